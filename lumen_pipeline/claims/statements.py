"""Turn a tagged span into a statement that stands alone: the speaker's words restated, or the writer's sentence."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from difflib import get_close_matches

from lumen_pipeline.claims.passages import surroundings
from lumen_pipeline.claims.third_person import SECOND_PERSON, has_verb, speaks_of_self, to_third_person
from lumen_pipeline.core.settings import DEFAULT_USER
from lumen_pipeline.language.dates import MONTHS
from lumen_pipeline.language.detection import is_function_word
from lumen_pipeline.language.relative_dates import resolve_dates
from lumen_pipeline.language.words import in_dictionary
from lumen_pipeline.models.cache import Origins
from lumen_pipeline.models.tagger import Passage, Span
from lumen_pipeline.models.writer import Draft, Writer

MIN_WORDS, MAX_QUOTED_WORDS, MAX_WORDS = 3, 14, 35
PREFIX_LENGTH = 4
ANAPHOR = r"(?:he|she|it|they|him|his|her|its|their|them|this|that|these|those|there|here|one)(?:['’]\w+)?\b(?!-)"
DANGLING = re.compile(
    rf"(?!there |one |her?e ){ANAPHOR}|(?:which|who|and|but|or|because|the project (?:\w+ )?wants)\b", re.IGNORECASE
)
NEEDS_CONTEXT = re.compile(rf"\b{ANAPHOR}|[\n:\"“`*]", re.IGNORECASE)
QUOTED = re.compile(r'("[^"]{1,80}"|“[^”]{1,120}”)')
THE_PROJECT = re.compile(r"\b[Tt]he project\b(?! [a-z]*(?:er|ad)\b)")
REPETITION = re.compile(r"\b(\w+(?: \w+)+)\b.{0,12}\b\1\b", re.IGNORECASE)

# The writer sees one of these in place of the speaker's name, so that the name cannot affect its output.
PLACEHOLDER_NAMES = ("Robin", "Morgan", "Taylor", "Jordan", "Casey", "Riley")
PLAIN_SIGNS = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "`": "", "~": "about ", "→": " to ", "*": ""})
PLAIN_LETTERS = str.maketrans({"ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đ": "d", "Đ": "D", "ı": "i", "æ": "ae"})
MISSPELLING_SIMILARITY = 0.75  # a name this close to one in the source is a misspelling of it
WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True, slots=True)
class Prompt:
    """The writer's input for one span, with what is needed to restore the source's names in its output."""

    text: str
    stand_in: str
    source: str

    def restore(self, sentence: str, name: str) -> str:
        """Return the sentence with the speaker's name, and with names and accents spelled as in the source."""
        typed = {plain_spelling(word).lower(): word for word in WORD.findall(self.source)}
        unused = {word for word in typed.keys() - set(WORD.findall(sentence.lower())) if _is_name(word)}

        def respell(match: re.Match[str]) -> str:
            if match[0] == self.stand_in:
                return name
            written = match[0].lower()
            if written not in typed and not match[0].islower() and _is_name(written):
                written = next(iter(get_close_matches(written, unused, 1, MISSPELLING_SIMILARITY)), written)
            if written not in typed or typed[written].lower() == match[0].lower():
                return match[0]
            word: str = typed[written]
            return word.upper() if match[0].isupper() else word[0].upper() + word[1:] if match[0].istitle() else word

        return WORD.sub(respell, sentence)


def spoken_name(speaker: str) -> str:
    """Return the speaker's name as it is written in the middle of a sentence."""
    return speaker.lower() if speaker == DEFAULT_USER else speaker


def restate_quote(quote: str, span: Span, name: str) -> str | None:
    """Return the quote in the third person, if it is a whole sentence about the speaker and needs no context."""
    if not re.match(r"(?:I|Im|Ive|My|We|Our)\b", quote, re.IGNORECASE) or NEEDS_CONTEXT.search(quote):
        return None
    if quote.lower().startswith(("my ", "our ")) and not has_verb(quote):
        return None
    name = "the project" if span.frame == "project" and quote.lower().startswith("we ") else name
    sentence = to_third_person(quote, name, past=span.frame == "event" or span.marks_change)
    return f"{sentence.rstrip(' ,;.!')}."


def quoted_statement(quote: str, span: Span, name: str) -> str | None:
    """Return a short rule or opinion as reported speech, if it needs no context. Rewording easily inverts it."""
    is_rule_or_view = span.frame in ("project", "preference") and span.kind in ("procedural", "evaluative")
    if not is_rule_or_view or not MIN_WORDS <= len(quote.split()) <= MAX_QUOTED_WORDS:
        return None
    if NEEDS_CONTEXT.search(re.sub(r"\b(?:here|this (?:repo|project))\b", "", quote)) or speaks_of_self(quote):
        return None
    return f"{name} said{' of the project' if span.frame == 'project' else ''}: “{quote}”."


def stands_alone(sentence: str) -> bool:
    """Return True for a whole third-person sentence. "I" and "you" may appear only inside quotation marks."""
    bare = QUOTED.sub("it", sentence)
    if speaks_of_self(bare) or any(found[0].islower() for found in SECOND_PERSON.finditer(bare)):
        return False
    is_whole = MIN_WORDS <= len(sentence.split()) <= MAX_WORDS and not sentence.endswith("?")
    return is_whole and not DANGLING.match(sentence) and not REPETITION.search(sentence)


def matches_quote(sentence: str, quote: str) -> bool:
    """Return False if the sentence is about other words of the message than the quote. A bare "yes" matches any."""
    if "[" in sentence and "[" not in quote:  # copied from the prompt's span marker
        return False
    quoted = _prefixes(quote)
    return len(quoted) < 2 or any(stem in sentence.lower() for stem in quoted)


def finish_statement(sentence: str, span: Span, name: str, project: str | None, said_on: date | None) -> str:
    """Resolve the sentence's relative dates, and name the project that it is about."""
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


def prompt_for(passage: Passage, start: int, end: int) -> Prompt:
    quote, (before, after) = passage.text[start:end], surroundings(passage.text[:start], passage.text[end:])
    lead = " | ".join(filter(None, (passage.title, passage.context)))
    source = f"{lead} {before} {quote} {after}"
    name = next((each for each in PLACEHOLDER_NAMES if each.lower() not in source.lower()), PLACEHOLDER_NAMES[0])
    speaker = name if passage.role == "user" else passage.role.title()
    text = f"{lead} {speaker}: {before} [{quote}] {after} Fact for {name} in: {quote}"
    return Prompt(" ".join(plain_spelling(text).split()), name, source)


def plain_spelling(text: str) -> str:
    """Remove the accents and signs that are not in the writer's vocabulary."""
    letters = unicodedata.normalize("NFKD", text.translate(PLAIN_SIGNS).translate(PLAIN_LETTERS))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def write_drafts(marked: Sequence[tuple[Passage, Span]], origins: Origins, writer: Writer) -> list[Draft]:
    """Return the writer's draft for each span.

    The writer tends to fill a gap from the title or an earlier turn, even when the message itself names the thing. Such
    a span is written again without that context. The second draft wins if it is more fluent and uses the message's
    words.
    """
    drafts = writer.write([prompt_for(passage, span.start, span.end).text for passage, span in marked], origins)
    borrowing = {n: each for n, each in enumerate(marked) if _uses_context(drafts[n], each[0])}
    bare = [prompt_for(replace(p, title="", context=""), span.start, span.end).text for p, span in borrowing.values()]
    seconds = writer.write(bare, [origins[n] for n in borrowing])
    for (n, (passage, span)), second in zip(borrowing.items(), seconds, strict=True):
        nearby = (
            _prefixes(passage.text) - _prefixes(passage.text[span.start : span.end]) - _prefixes(drafts[n].sentence)
        )
        if second.fluency > drafts[n].fluency and _prefixes(second.sentence) & nearby:
            drafts[n] = replace(second, worth=drafts[n].worth)
    return drafts


def _prefixes(text: str) -> set[str]:
    """Return the first letters of each content word."""
    return {word[:PREFIX_LENGTH] for word in re.findall(r"\w{4,}", text.lower()) if not is_function_word(word)}


def _uncapitalised(sentence: str, name: str) -> str:
    """Lower the first word's capital, unless the word is a name."""
    first, second = sentence.split()[:2]
    is_small = is_function_word(first.lower()) or first in ("A", "An", "Each", "Every", "No", "Only")
    is_name = sentence.startswith(name) or not (is_small or (in_dictionary(first.lower()) and not second.istitle()))
    return sentence if is_name or not first.istitle() else sentence[0].lower() + sentence[1:]


def _is_name(word: str) -> bool:
    return not (is_function_word(word) or in_dictionary(word) or word.title() in MONTHS)


def _uses_context(draft: Draft, passage: Passage) -> bool:
    return bool(_prefixes(draft.sentence) & _prefixes(f"{passage.title} {passage.context}") - _prefixes(passage.text))
