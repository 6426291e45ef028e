"""Turn a labelled passage into a label for each word."""

import re
from dataclasses import dataclass

from lumen_pipeline.models.tagger_network import (
    BEGIN,
    END,
    FRAMES,
    INSIDE,
    KINDS,
    OUTSIDE,
    SINGLE,
    TEXT,
    TITLE,
    VOICES,
    Layout,
    lay_out,
)
from training.examples import Example
from training.markup import Span

IGNORED = -100
OUTPUTS = ("segment", "minor", "voice", "name", "frame", "kind", "change")
FRAME_CODES = dict(zip("petswgo", FRAMES, strict=True))
KIND_CODES = dict(zip("fcvar", KINDS, strict=True))


@dataclass(frozen=True)
class Labelled:
    layout: Layout
    labels: dict[str, list[int]]


def label(example: Example) -> Labelled:
    passage, turn, layout = example.passage, example.turn, lay_out(example.passage)
    labels = {name: [IGNORED] * len(layout.words) for name in OUTPUTS}
    names = [turn.text[start:end] for start, end in turn.names] + [example.title_name or ""]
    for index, (section, start, end) in enumerate(layout.words):
        if section in (TITLE, TEXT):
            text = passage.title if section == TITLE else passage.text
            places = (found.span() for name in names if name for found in re.finditer(re.escape(name), text))
            labels["name"][index] = int(any(first < end and start < last for first, last in places))
        if section == TEXT:
            labels["segment"][index] = OUTSIDE
            if voice := turn.voice_at(start + example.offset):
                labels["voice"][index] = VOICES.index(voice)
    for span in example.spans:
        _label_span(span, layout, labels, passage.role)
    return Labelled(layout, labels)


def _label_span(span: Span, layout: Layout, labels: dict[str, list[int]], role: str) -> None:
    inside = [
        i for i, (section, start, _) in enumerate(layout.words) if section == TEXT and span.start <= start < span.end
    ]
    for index in inside:
        first, last = index == inside[0], index == inside[-1]
        labels["segment"][index] = SINGLE if first and last else BEGIN if first else END if last else INSIDE
        labels["minor"][index] = int(span.is_minor)
        labels["voice"][index] = VOICES.index("own") if role == "user" else IGNORED
        labels["frame"][index] = FRAMES.index(FRAME_CODES[span.code[0]])
        if span.code != "ok":
            labels["kind"][index] = KINDS.index(KIND_CODES[span.code[1]])
            labels["change"][index] = int("!" in span.code)
