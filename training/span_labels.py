"""Turn a marked-up example into a label for each word."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lumen_pipeline.claims.passages import CONTEXT_WORDS, last_words
from lumen_pipeline.models.tagger import Passage
from lumen_pipeline.models.tagger_network import (
    BEGIN,
    END,
    FRAMES,
    INSIDE,
    KINDS,
    OUTSIDE,
    PREVIOUS,
    SINGLE,
    TEXT,
    TITLE,
    Layout,
    lay_out,
)
from lumen_pipeline.models.words import word_spans
from training.markup import Edit, Example, Span

IGNORED = -100
OUTPUTS = ("segment", "dropped", "phrase", "first", "last", "name", "case", "frame", "kind", "change")
FRAME_CODES = dict(zip("petswgo", FRAMES, strict=True))
KIND_CODES = dict(zip("fcvar", KINDS, strict=True))


@dataclass(frozen=True)
class Labelled:
    example: Example
    passage: Passage
    layout: Layout
    labels: dict[str, list[int]]


def label(example: Example, cased_text: str, phrases: Sequence[str]) -> Labelled:
    """`cased_text` is the text before any lowercasing, from which capitals are learnt."""
    passage = Passage(example.role, example.title, last_words(example.previous, CONTEXT_WORDS), example.text)
    layout = lay_out(passage)
    sections = (passage.title, passage.previous, passage.text)
    words = [sections[section][start:end] for section, start, end in layout.words]
    labels = {name: [IGNORED] * len(words) for name in OUTPUTS}
    title_name = re.search(re.escape(example.title_name), example.title) if example.title_name else None
    names = {TITLE: [title_name.span()] if title_name else [], TEXT: example.names}
    named = {sections[section][start:end].lower() for section, found in names.items() for start, end in found}
    for index, (section, start, end) in enumerate(layout.words):
        if section != PREVIOUS:
            inside = any(first < end and start < last for first, last in names[section])
            # Only a name's first mention is marked.
            repeated = any(words[index].lower().removesuffix("'s") in name.split() for name in named)
            labels["name"][index] = 1 if inside else IGNORED if repeated else 0
        if section == TEXT:
            labels["segment"][index] = OUTSIDE
            labels["case"][index] = _case(cased_text, start, end) if words[index].islower() else IGNORED
    for span in example.spans:
        _label_span(span, layout, words, labels, phrases)
    return Labelled(example, passage, layout, labels)


def _case(text: str, start: int, end: int) -> int:
    word = text[start:end]
    if not re.match(r"[^a-z]*[A-Z]", text) or re.search(r"(?:^|[.!?:\n])\W*$", text[:start]):
        return IGNORED
    return 2 if word.isupper() and len(word) > 1 else int(word[0].isupper())


def _label_span(
    span: Span, layout: Layout, words: list[str], labels: dict[str, list[int]], phrases: Sequence[str]
) -> None:
    inside = [
        i for i, (section, start, _) in enumerate(layout.words) if section == TEXT and span.start <= start < span.end
    ]
    for index in inside:
        first, last = index == inside[0], index == inside[-1]
        labels["segment"][index] = SINGLE if first and last else BEGIN if first else END if last else INSIDE
        labels["frame"][index] = FRAMES.index(FRAME_CODES[span.code[0]])
        labels["dropped"][index] = int(any(edit.start <= layout.words[index][1] < edit.end for edit in span.edits))
        labels["phrase"][index] = 0
        if span.code != "ok":
            labels["kind"][index] = KINDS.index(KIND_CODES[span.code[1]])
            labels["change"][index] = int(span.code.endswith("!"))
    for edit in span.edits:
        at = next((i for i in inside if layout.words[i][1] >= edit.start), None)
        if at is not None and edit.phrase:
            phrase = normal_phrase(edit.phrase)
            labels["phrase"][at] = phrases.index(phrase) if phrase in phrases else IGNORED
            labels["first"][at], labels["last"][at] = _antecedent(edit, words[:at])


def normal_phrase(phrase: str) -> str:
    phrase = phrase.replace("I'm", "I am").replace("I've", "I have")
    return phrase if re.match(r"I\b", phrase) else phrase[:1].lower() + phrase[1:]


def _antecedent(edit: Edit, earlier: list[str]) -> tuple[int, int]:
    """The nearest earlier place where the copied words stand."""
    copied = edit.copied or ""
    wanted = [copied[start:end].lower() for start, end in word_spans(copied)]
    plain = [word.lower() for word in earlier]
    for first in reversed(range(len(plain) - len(wanted) + 1) if wanted else ()):
        found = plain[first : first + len(wanted)]
        if found[:-1] == wanted[:-1] and found[-1] in (wanted[-1], f"{wanted[-1]}'s"):
            return first, first + len(wanted) - 1
    return IGNORED, IGNORED
