"""The model that marks a passage's voices, its lasting facts and the projects that it names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from pydantic import TypeAdapter

from lumen_pipeline.core.rows.claims import Frame, Kind, Voice
from lumen_pipeline.models.cache import Origins, ResultCache
from lumen_pipeline.models.weights import Weights

if TYPE_CHECKING:
    from lumen_pipeline.models.tagger_network import TaggerNetwork


WORD = re.compile(r"[£$€]?\w+(?:(?:['’./@=+-]|(?<=\d)[:,](?=\d))\w+)*[%+#]*|\n|\S")


def word_spans(text: str) -> list[tuple[int, int]]:
    """Offsets of each word, punctuation mark and line break. Contractions, numbers and paths are one word."""
    return [match.span() for match in WORD.finditer(text)]


DECODER_VERSION = 4


@dataclass(frozen=True, slots=True)
class Passage:
    role: str
    title: str
    context: str
    """Excerpts of the conversation so far, and of the rest of a long message."""
    text: str


@dataclass(frozen=True, slots=True)
class Span:
    """The words that tell one fact. Offsets are into the passage's text."""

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
    """Where the text names a project."""
    title_project: str | None


TAGS = TypeAdapter(Tags)


class Tagger:
    def __init__(self, weights: Weights, results: ResultCache) -> None:
        self.weights = weights
        self._results = results

    def tag(self, passages: Sequence[Passage], origins: Origins) -> list[Tags]:
        model = f"{self.weights.version} {DECODER_VERSION}"
        blobs = self._results.fetch(model, passages, origins, self._compute, "Reading messages")
        return [TAGS.validate_json(blob) for blob in blobs]

    def _compute(self, passages: list[Passage]) -> list[bytes]:
        from lumen_pipeline.models.tagger_decoding import predict

        return [TAGS.dump_json(tags) for tags in predict(self._network, passages)]

    @cached_property
    def _network(self) -> "TaggerNetwork":
        from lumen_pipeline.models.encoder import frozen
        from lumen_pipeline.models.tagger_network import TaggerNetwork

        return frozen(self.weights.load_into(TaggerNetwork()))
