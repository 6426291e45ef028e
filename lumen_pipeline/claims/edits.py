"""Apply the edits that the tagger chose for a span."""

import re

from lumen_pipeline.claims.markers import is_hedged, is_negated
from lumen_pipeline.claims.person import second_to_first, singular_after
from lumen_pipeline.models.tagger import Passage, Span, Word

GROUP = re.compile(r"my (?:team|company|household|family|lab|group|firm)$")


def apply_edits(span: Span, passage: Passage) -> str:
    """The span as a sentence, still in the speaker's own voice."""
    text, last_end = "", -1
    negation_restored = any(is_negated(word.inserted) for word in span.words)
    for word in reversed(span.words):
        typed = passage.text[word.start : word.end]
        # An edit may mend grammar, but not remove what the speaker denied or doubted.
        needed = (is_negated(typed) and typed.lower() != "no" and not negation_restored) or is_hedged(typed)
        if needed or not word.dropped:
            starts_clause = bool(word.inserted) and word is span.words[0]
            text = _cased(typed, word, starts_clause) + ("" if word.end == last_end else " ") + text
            last_end = word.start
        if word.inserted:
            phrase = _phrase(word)
            text, last_end = f"{phrase}{'' if text[:1] in ':,' else ' '}{text}", -1
            if GROUP.match(phrase) and typed.lower() == "we":
                text = singular_after(text, 2, past=is_past(span))
    return text


def is_past(span: Span) -> bool:
    return span.frame == "event" or span.marks_change


def _phrase(word: Word) -> str:
    copied = second_to_first(word.copied) if word.copied_from_previous else word.copied
    copied = re.sub(r"['’]s$", "", copied)
    if re.search(r"\b(?:my|the) @", word.inserted) or re.match(r"(?:The|An?|My) ", copied):
        copied = uncapitalised(copied)
    phrase = word.inserted
    if re.match(r"(?:my|our|the|an?) ", copied, re.IGNORECASE):
        phrase = re.sub(r"\b(?:my|the) @", "@", phrase)
    return phrase.replace("@", copied)


def _cased(typed: str, word: Word, starts_clause: bool) -> str:
    if starts_clause and word.case == "typed":
        return uncapitalised(typed)
    if not typed.islower() or word.case == "typed":
        return typed
    return typed.upper() if word.case == "upper" and typed.isalpha() else typed[0].upper() + typed[1:]


def uncapitalised(text: str, name: str | None = None) -> str:
    """Lower a first word that has its capital only for starting a sentence."""
    from lemminflect import getAllLemmas

    first, second, *_ = [*text.split(), "", ""]
    common = first.lower() in ("the", "a", "an", "all", "every", "each", "no", "only", "my") or getAllLemmas(
        first.lower()
    )
    in_name = second.istitle() and first not in ("The", "A", "My") and not first.endswith(("ed", "s"))
    if first.istitle() and common and not in_name and not (name and text.startswith(name)):
        return text[0].lower() + text[1:]
    return text
