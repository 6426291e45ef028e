"""Turn a marked span into a statement that stands alone: the speaker's own words, or the writer's sentence."""

import re
from datetime import date

from lumen_pipeline.claims.language import is_common, is_function_word
from lumen_pipeline.claims.person import SECOND_PERSON, has_verb, speaks_of_self, to_third_person
from lumen_pipeline.core.settings import DEFAULT_USER
from lumen_pipeline.language.relative_dates import resolve_dates
from lumen_pipeline.models.tagger import Span

FEWEST_WORDS, MOST_QUOTED, MOST_WORDS = 3, 14, 35
STEM = 4
POINTING = r"(?:he|she|it|they|him|his|her|its|their|them|this|that|these|those|there|here|one)(?:['’]\w+)?\b(?!-)"
DANGLING = re.compile(
    rf"(?!there |one |her?e ){POINTING}|(?:which|who|and|but|or|because|the project (?:\w+ )?wants)\b", re.IGNORECASE
)
NEEDS_CONTEXT = re.compile(rf"\b{POINTING}|[\n:\"“`*]", re.IGNORECASE)
QUOTED = re.compile(r'("[^"]{1,80}"|“[^”]{1,120}”)')
THE_PROJECT = re.compile(r"\b[Tt]he project\b(?! [a-z]*(?:er|ad)\b)")
STAMMER = re.compile(r"\b(\w+(?: \w+)+)\b.{0,12}\b\1\b", re.IGNORECASE)


def spoken_name(speaker: str) -> str:
    """The speaker as the middle of a sentence has them."""
    return speaker.lower() if speaker == DEFAULT_USER else speaker


def own_words(quote: str, span: Span, name: str) -> str | None:
    """The quote in the third person, if it is a whole sentence about the speaker that points to nothing else."""
    if not re.match(r"(?:I|Im|Ive|My|We|Our)\b", quote, re.IGNORECASE) or NEEDS_CONTEXT.search(quote):
        return None
    if quote.lower().startswith(("my ", "our ")) and not has_verb(quote):
        return None
    name = "the project" if span.frame == "project" and quote.lower().startswith("we ") else name
    sentence = to_third_person(quote, name, past=span.frame == "event" or span.marks_change)
    return f"{sentence.rstrip(' ,;.!')}."


def as_said(quote: str, span: Span, name: str) -> str | None:
    """A terse rule or view in quotation marks, if it points to nothing else. Such words are easily turned round."""
    is_rule_or_view = span.frame in ("project", "preference") and span.kind in ("procedural", "evaluative")
    if not is_rule_or_view or not FEWEST_WORDS <= len(quote.split()) <= MOST_QUOTED:
        return None
    if NEEDS_CONTEXT.search(re.sub(r"\b(?:here|this (?:repo|project))\b", "", quote)) or speaks_of_self(quote):
        return None
    return f"{name} said{' of the project' if span.frame == 'project' else ''}: “{quote}”."


def stands_alone(sentence: str) -> bool:
    """An "I" or a "you" may stand only in quotation marks, where it belongs to a title or to someone else."""
    bare = QUOTED.sub("it", sentence)
    if speaks_of_self(bare) or any(found[0].islower() for found in SECOND_PERSON.finditer(bare)):
        return False
    is_whole = FEWEST_WORDS <= len(sentence.split()) <= MOST_WORDS and not sentence.endswith("?")
    return is_whole and not DANGLING.match(sentence) and not STAMMER.search(sentence)


def tells(sentence: str, quote: str) -> bool:
    """False for a sentence about other words of the message than those quoted. A bare "yes" fits any."""
    if "[" in sentence and "[" not in quote:  # the prompt's own mark
        return False
    quoted = stems(quote)
    return len(quoted) < 2 or any(stem in sentence.lower() for stem in quoted)


def stems(text: str) -> set[str]:
    """The first letters of each word of some weight."""
    return {word[:STEM] for word in re.findall(r"\w{4,}", text.lower()) if not is_function_word(word)}


def finish(sentence: str, span: Span, name: str, project: str | None, said_on: date | None) -> str:
    """The sentence with its dates resolved, and with the project that it is about."""
    if said_on:
        parts, ahead = QUOTED.split(sentence), span.frame == "plan"
        parts[::2] = [resolve_dates(part, said_on, ahead=ahead) for part in parts[::2]]
        sentence = "".join(parts)
    if project and project.casefold() not in sentence.casefold():
        named = THE_PROJECT.sub(lambda _: project, sentence, count=1)
        sentence = named if named != sentence else f"{project}: {_uncapitalised(sentence, name)}"
    elif not project:
        owned = "their project" if sentence.startswith(name) else f"{name}'s project"
        sentence = THE_PROJECT.sub(lambda _: owned, sentence, count=1)
        if span.frame == "project" and span.kind != "causal" and name not in sentence:
            sentence = f"In {name}'s project, {_uncapitalised(sentence, name)}"
    is_word = re.match(r"[a-z]+(?:'s)?[ :]", sentence) and not (project and sentence.startswith(project))
    return sentence[0].upper() + sentence[1:] if is_word else sentence


def _uncapitalised(sentence: str, name: str) -> str:
    """Lower a first word that has its capital only for starting the sentence."""
    first, second = sentence.split()[:2]
    is_small = is_function_word(first.lower()) or first in ("A", "An", "Each", "Every", "No", "Only")
    is_name = sentence.startswith(name) or not (is_small or (is_common(first.lower()) and not second.istitle()))
    return sentence if is_name or not first.istitle() else sentence[0].lower() + sentence[1:]
