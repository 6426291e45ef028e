"""The model that marks a passage's voices, its lasting facts and the projects that it names.

A passage is split into words, the network gives probabilities for each word, and those are decoded into spans.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from lumen_pipeline.core.rows.claims import Frame, Kind, Voice
from lumen_pipeline.models.cache import Origins, ResultCache
from lumen_pipeline.models.memory import Unloadable
from lumen_pipeline.models.weights import Weights
from lumen_pipeline.models.words import word_spans

if TYPE_CHECKING:
    from lumen_pipeline.models.encoder import TaggerNetwork


Outputs = dict[str, NDArray[Any]]
"""For each of the network's outputs, a row of probabilities for each word."""
Offsets = Sequence[tuple[int, int]]
Label = TypeVar("Label")

DECODER_VERSION = 4

TITLE, CONTEXT, TEXT = range(3)
OUTSIDE, BEGIN, INSIDE, END, SINGLE = range(5)
FRAMES = (*get_args(Frame), "confirmation")
KINDS = get_args(Kind)
VOICES = get_args(Voice)
OUTPUT_SIZES = {"segment": 5, "voice": len(VOICES), "name": 2, "frame": len(FRAMES), "kind": len(KINDS), "change": 2}

OUTSIDE_DISCOUNT = 0.3  # decoding leans towards marking a span; the score then decides whether it is kept
SPAN_TRANSITIONS = np.full((5, 5), -np.inf)
SPAN_TRANSITIONS[np.ix_([OUTSIDE, END, SINGLE], [OUTSIDE, BEGIN, SINGLE])] = 0
SPAN_TRANSITIONS[np.ix_([BEGIN, INSIDE], [INSIDE, END])] = 0
VOICE_TRANSITIONS = 3.0 * (np.eye(len(VOICES)) - 1)  # one doubtful word is not enough to change the voice


@dataclass(frozen=True, slots=True)
class Passage:
    role: str
    title: str
    context: str
    """Excerpts of the conversation so far, and of the rest of a long message."""
    text: str


@dataclass(frozen=True, slots=True)
class Span:
    """The words that state one fact. Offsets are into the passage's text."""

    start: int
    end: int
    frame: Frame | Literal["confirmation"]
    kind: Kind
    marks_change: bool
    score: float


@dataclass(frozen=True, slots=True)
class Stretch:
    """A run of words in one voice."""

    start: int
    end: int
    voice: Voice


@dataclass(frozen=True, slots=True)
class Tags:
    spans: tuple[Span, ...]
    stretches: tuple[Stretch, ...]
    projects: tuple[tuple[int, int], ...]
    """The offsets at which the text names a project."""
    title_project: str | None


TAGS = TypeAdapter(Tags)


@dataclass(frozen=True, slots=True)
class TokenisedPassage:
    """A passage as the network reads it: title, context and text, word by word."""

    ids: list[int]
    words: list[tuple[int, int, int]]
    """Each word's section, and its offsets within that section."""
    first_tokens: list[int]
    """The index of each word's first token."""


class Tagger(Unloadable):
    def __init__(self, weights: Weights, results: ResultCache) -> None:
        self.weights = weights
        self._results = results

    def tag(self, passages: Sequence[Passage], origins: Origins) -> list[Tags]:
        """Return each passage's tags. The model is loaded only for a passage that is not in the cache."""
        model = f"{self.weights.version} {DECODER_VERSION}"
        blobs = self._results.fetch(model, passages, origins, self._compute, "Reading messages")
        return [TAGS.validate_json(blob) for blob in blobs]

    def _compute(self, passages: list[Passage]) -> list[bytes]:
        return [TAGS.dump_json(tags) for tags in predict(self._network, passages)]

    @cached_property
    def _network(self) -> "TaggerNetwork":
        from lumen_pipeline.models.encoder import TaggerNetwork

        return TaggerNetwork(OUTPUT_SIZES).load(self.weights).merge()


def tokenise(passage: Passage) -> TokenisedPassage:
    from lumen_pipeline.models.encoder import tokenizer

    line, words, starts = f"{passage.role}:", [], []
    for section, text in enumerate((passage.title, passage.context, passage.text)):
        last_end = -1
        for start, end in word_spans(text):
            # The tokenizer reads a line break as a space, but lists and headings depend on it.
            word = text[start:end].replace("\n", "¶")
            line += " " if start != last_end or word == "¶" or line[-1] == "¶" else ""
            words.append((section, start, end))
            starts.append(len(line))
            line, last_end = line + word, end
        line += " [SEP]" if section != TEXT else ""
    encoded = tokenizer().encode(line)
    ends = [end for _, end in encoded.offsets[:-1]]
    first_tokens, token = [], 1
    for start in starts:
        while token < len(ends) and ends[token] <= start:
            token += 1
        first_tokens.append(token)
    return TokenisedPassage(encoded.ids, words, first_tokens)


def network_inputs(passages: Sequence[TokenisedPassage]) -> tuple[list[list[int]], list[list[int]], list[list[int]]]:
    """Return the three arguments that `TaggerNetwork` takes."""
    sections = [[section for section, _, _ in each.words] for each in passages]
    return [each.ids for each in passages], [each.first_tokens for each in passages], sections


def predict(network: "TaggerNetwork", passages: Sequence[Passage]) -> list[Tags]:
    """Tag the passages with this network, without the cache."""
    tokenised = [tokenise(passage) for passage in passages]
    outputs = network.probabilities(*network_inputs(tokenised))
    return [_decode(*each) for each in zip(passages, tokenised, outputs, strict=True)]


def decode_voices(offsets: Offsets, probabilities: NDArray[Any]) -> tuple[Stretch, ...]:
    """Return the runs of words in one voice, given each word's probability for each voice."""
    voices = _viterbi(np.log(probabilities + 1e-9), VOICE_TRANSITIONS)
    return tuple(Stretch(start, end, VOICES[voice]) for start, end, voice in _runs(offsets, voices))


def _decode(passage: Passage, tokenised: TokenisedPassage, outputs: Outputs) -> Tags:
    def section(wanted: int) -> tuple[Offsets, Outputs]:
        rows = [row for row, (found, _, _) in enumerate(tokenised.words) if found == wanted]
        return [tokenised.words[row][1:] for row in rows], {name: values[rows] for name, values in outputs.items()}

    offsets, text = section(TEXT)
    return Tags(
        tuple(_spans(offsets, text)),
        decode_voices(offsets, text["voice"]),
        _project_names(offsets, text),
        next((passage.title[start:end] for start, end in _project_names(*section(TITLE))), None),
    )


def _spans(offsets: Offsets, outputs: Outputs) -> Iterator[Span]:
    scores = np.log(outputs["segment"] + 1e-9)
    scores[:, OUTSIDE] += np.log(OUTSIDE_DISCOUNT)
    scores[0] += SPAN_TRANSITIONS[OUTSIDE]
    scores[-1] += SPAN_TRANSITIONS[:, OUTSIDE]
    first = 0
    for last, label in enumerate(_viterbi(scores, SPAN_TRANSITIONS)):
        first = last if label in (BEGIN, SINGLE) else first
        if label in (END, SINGLE):
            means = {name: values[first : last + 1].mean(0) for name, values in outputs.items()}
            frame, kind, change = (means[name].argmax() for name in ("frame", "kind", "change"))
            score = round(1 - float(means["segment"][OUTSIDE]), 3)
            yield Span(offsets[first][0], offsets[last][1], FRAMES[frame], KINDS[kind], bool(change), score)


def _project_names(offsets: Offsets, outputs: Outputs) -> tuple[tuple[int, int], ...]:
    return tuple((start, end) for start, end, named in _runs(offsets, list(outputs["name"][:, 1] >= 0.5)) if named)


def _runs(offsets: Offsets, labels: Sequence[Label]) -> Iterator[tuple[int, int, Label]]:
    """Yield the start, end and label of each run of words with one label."""
    for label, run in groupby(zip(labels, offsets, strict=True), lambda pair: pair[0]):
        words = [word for _, word in run]
        yield words[0][0], words[-1][1], label


def _viterbi(scores: NDArray[Any], transitions: NDArray[Any]) -> list[int]:
    """Return the best label for each word, given each label's score there and each transition's score."""
    best, pointers = scores[0], []
    for row in scores[1:]:
        paths = best[:, None] + transitions
        pointers.append(paths.argmax(0))
        best = paths.max(0) + row
    labels = [int(best.argmax())]
    for back in reversed(pointers):
        labels.append(int(back[labels[-1]]))
    return labels[::-1]
