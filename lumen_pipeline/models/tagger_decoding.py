"""From the tagger's probabilities to spans, edits and a project name."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lumen_pipeline.models.hardware import in_batches
from lumen_pipeline.models.tagger import Passage, Span, Tags, Word
from lumen_pipeline.models.tagger_network import (
    BEGIN,
    CASES,
    END,
    FRAMES,
    INSIDE,
    KINDS,
    OUTSIDE,
    PREVIOUS,
    SINGLE,
    TEXT,
    Layout,
    TaggerNetwork,
    lay_out,
)

Chances = dict[str, NDArray[Any]]

LONGEST_COPY = 12
PROPER_NAME = re.compile(r"[a-z]\S*|\S+(?:(?: (?:of|the|and|&|for|in|on))* (?:[^\Wa-z_][^\WA-Z]*(?:[-'’]\w+)*)\b)*")
# Decoding leans towards marking a span; the score then decides whether it is kept.
OUTSIDE_DISCOUNT = 0.5
STEPS = np.full((5, 5), -np.inf)
STEPS[np.ix_([OUTSIDE, END, SINGLE], [OUTSIDE, BEGIN, SINGLE])] = 0
STEPS[np.ix_([BEGIN, INSIDE], [INSIDE, END])] = 0


def predict(network: TaggerNetwork, passages: Sequence[Passage]) -> list[Tags]:
    layouts = [lay_out(passage) for passage in passages]

    def read(batch: list[int]) -> list[Tags]:
        outputs = {name: each.softmax(-1).cpu().numpy() for name, each in network([layouts[i] for i in batch]).items()}
        found = []
        for row, index in enumerate(batch):
            chances = {name: values[row, : len(layouts[index].words)] for name, values in outputs.items()}
            found.append(_Decoder(passages[index], layouts[index], chances, network.phrases).tags())
        return found

    return in_batches([len(layout.ids) for layout in layouts], read)


class _Decoder:
    def __init__(self, passage: Passage, layout: Layout, chances: Chances, phrases: Sequence[str]) -> None:
        self.sections = (passage.title, passage.previous, passage.text)
        self.words = layout.words
        self.chances = chances
        self.phrases = phrases

    def tags(self) -> Tags:
        offset = sum(section != TEXT for section, _, _ in self.words)
        ranges = _best_ranges(self.chances["segment"][offset:])
        return Tags(tuple(self._span(first + offset, last + offset) for first, last in ranges), self._project())

    def _span(self, first: int, last: int) -> Span:
        inside = slice(first, last + 1)
        words, certainties = zip(*(self._word(index) for index in range(first, last + 1)), strict=True)
        segment = self.chances["segment"]
        marked = 1 - segment[inside, OUTSIDE].mean()
        edges = segment[first, [BEGIN, SINGLE]].sum() * segment[last, [END, SINGLE]].sum()
        # Being a fact counts most. Doubt about its ends or its edits is what makes a garbled claim.
        score = marked**2 * edges**0.2 * min(certainties) ** 0.3
        frame, kind, change = (self.chances[name][inside].mean(0).argmax() for name in ("frame", "kind", "change"))
        return Span(words, FRAMES[frame], KINDS[kind], bool(change), round(float(score), 3))

    def _word(self, index: int) -> tuple[Word, float]:
        _, start, end = self.words[index]
        phrases = self.chances["phrase"][index]
        # Several phrases may share the chance that something is missing here.
        phrase = self.phrases[0 if phrases[0] >= 0.5 else 1 + phrases[1:].argmax()]
        certainty = float(phrases[self.phrases.index(phrase)])
        copied, section = "", TEXT
        if "@" in phrase:
            copied, section, chance = self._copy(index)
            certainty *= chance
        dropped = bool(self.chances["dropped"][index].argmax())
        case: Any = CASES[self.chances["case"][index].argmax()]
        return Word(start, end, dropped, phrase, copied, section == PREVIOUS, case), certainty

    def _copy(self, index: int) -> tuple[str, int, float]:
        firsts, lasts = self.chances["first"][index], self.chances["last"][index]
        options = [
            (firsts[first] * lasts[last], first, last)
            for first in range(index)
            for last in range(first, min(first + LONGEST_COPY, index))
            if self.words[first][0] == self.words[last][0]
        ]
        if not options:
            return "", TEXT, 0.0
        chance, first, last = max(options)
        return self._text(first, last), self.words[first][0], float(chance)

    def _project(self) -> str | None:
        named = self.chances["name"][:, 1] * [section != PREVIOUS for section, _, _ in self.words]
        first = last = int(named.argmax())
        if named[first] < 0.5:
            return None
        section = self.words[first][0]
        while first and named[first - 1] >= 0.5 and self.words[first - 1][0] == section:
            first -= 1
        while last + 1 < len(named) and named[last + 1] >= 0.5 and self.words[last + 1][0] == section:
            last += 1
        name = self._text(first, last).removesuffix("'s").removesuffix("’s")
        # One project must get one name, so what follows it in a heading is cut: "Kelp Line API review".
        match = PROPER_NAME.match(name) if section == TEXT else None
        return match[0] if match else name

    def _text(self, first: int, last: int) -> str:
        section, start, _ = self.words[first]
        return self.sections[section][start : self.words[last][2]]


def _best_ranges(chances: NDArray[Any]) -> list[tuple[int, int]]:
    """Viterbi over the well-formed label sequences: the first and last word of each span."""
    scores = np.log(chances + 1e-9)
    scores[:, OUTSIDE] += np.log(OUTSIDE_DISCOUNT)
    best, trail = np.where(np.arange(5) == OUTSIDE, 0, -np.inf), []
    for row in scores:
        paths = best[:, None] + STEPS
        trail.append(paths.argmax(0))
        best = paths.max(0) + row
    label, ranges, last = (best + STEPS[:, OUTSIDE]).argmax(), [], 0
    for index in reversed(range(len(scores))):
        last = index if label in (END, SINGLE) else last
        if label in (BEGIN, SINGLE):
            ranges.append((index, last))
        label = trail[index][label]
    return ranges[::-1]
