"""From the tagger's probabilities to spans, voices and project names."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lumen_pipeline.models.hardware import in_batches
from lumen_pipeline.models.tagger import Passage, Span, Stretch, Tags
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
    TaggerNetwork,
    lay_out,
)

Chances = dict[str, NDArray[Any]]
Places = Sequence[tuple[int, int]]
Label = TypeVar("Label")

# Decoding leans towards marking a span; the score then decides whether it is kept.
OUTSIDE_DISCOUNT = 0.3
SPAN_STEPS = np.full((5, 5), -np.inf)
SPAN_STEPS[np.ix_([OUTSIDE, END, SINGLE], [OUTSIDE, BEGIN, SINGLE])] = 0
SPAN_STEPS[np.ix_([BEGIN, INSIDE], [INSIDE, END])] = 0
VOICE_STEPS = 3.0 * (np.eye(len(VOICES)) - 1)  # a change of voice must be worth more than one doubtful word


def predict(network: TaggerNetwork, passages: Sequence[Passage]) -> list[Tags]:
    layouts = [lay_out(passage) for passage in passages]

    def read(batch: list[int]) -> list[Tags]:
        outputs = {name: each.softmax(-1).cpu().numpy() for name, each in network([layouts[i] for i in batch]).items()}
        return [
            _tags(passages[index], layouts[index], {name: values[row] for name, values in outputs.items()})
            for row, index in enumerate(batch)
        ]

    return in_batches([len(layout.ids) for layout in layouts], read)


def _tags(passage: Passage, layout: Layout, chances: Chances) -> Tags:
    def section(wanted: int) -> tuple[Places, Chances]:
        rows = [row for row, (found, _, _) in enumerate(layout.words) if found == wanted]
        return [layout.words[row][1:] for row in rows], {name: values[rows] for name, values in chances.items()}

    places, text = section(TEXT)
    voices = _best_path(np.log(text["voice"] + 1e-9), VOICE_STEPS)
    return Tags(
        tuple(_spans(places, text)),
        tuple(Stretch(start, end, VOICES[voice]) for start, end, voice in _runs(places, voices)),
        _names(places, text),
        next((passage.title[start:end] for start, end in _names(*section(TITLE))), None),
    )


def _spans(places: Places, chances: Chances) -> Iterator[Span]:
    scores = np.log(chances["segment"] + 1e-9)
    scores[:, OUTSIDE] += np.log(OUTSIDE_DISCOUNT)
    scores[0] += SPAN_STEPS[OUTSIDE]
    scores[-1] += SPAN_STEPS[:, OUTSIDE]
    first = 0
    for last, label in enumerate(_best_path(scores, SPAN_STEPS)):
        first = last if label in (BEGIN, SINGLE) else first
        if label in (END, SINGLE):
            means = {name: values[first : last + 1].mean(0) for name, values in chances.items()}
            frame, kind, change = (means[name].argmax() for name in ("frame", "kind", "change"))
            score = round(1 - float(means["segment"][OUTSIDE]), 3)
            yield Span(places[first][0], places[last][1], FRAMES[frame], KINDS[kind], bool(change), score)


def _names(places: Places, chances: Chances) -> tuple[tuple[int, int], ...]:
    return tuple((start, end) for start, end, named in _runs(places, list(chances["name"][:, 1] >= 0.5)) if named)


def _runs(places: Places, labels: Sequence[Label]) -> Iterator[tuple[int, int, Label]]:
    """The start, end and label of each run of words with one label."""
    for label, run in groupby(zip(labels, places, strict=True), lambda pair: pair[0]):
        inside = [place for _, place in run]
        yield inside[0][0], inside[-1][1], label


def _best_path(scores: NDArray[Any], steps: NDArray[Any]) -> list[int]:
    """Viterbi: a label for each word, given the score of each label there and of each step between labels."""
    best, trail = scores[0], []
    for row in scores[1:]:
        paths = best[:, None] + steps
        trail.append(paths.argmax(0))
        best = paths.max(0) + row
    labels = [int(best.argmax())]
    for back in reversed(trail):
        labels.append(int(back[labels[-1]]))
    return labels[::-1]
