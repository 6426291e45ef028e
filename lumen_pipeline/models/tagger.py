"""The model that marks the lasting facts in a passage, and the edits that let each stand alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from pydantic import TypeAdapter

from lumen_pipeline.models.cache import Origins, ResultCache
from lumen_pipeline.models.weights import Weights
from lumen_pipeline.rows.claims import Frame, Kind

if TYPE_CHECKING:
    from lumen_pipeline.models.tagger_network import TaggerNetwork

DECODER_VERSION = 3


@dataclass(frozen=True, slots=True)
class Passage:
    role: str
    title: str
    previous: str
    """What came just before: the other side's turn, or earlier text of the same message."""
    text: str


@dataclass(frozen=True, slots=True)
class Word:
    """One word of a marked span. Offsets are into the passage's text."""

    start: int
    end: int
    dropped: bool = False
    inserted: str = ""
    """A phrase that goes before the word. An @ in it stands for `copied`."""
    copied: str = ""
    copied_from_previous: bool = False
    case: Literal["typed", "capital", "upper"] = "typed"


@dataclass(frozen=True, slots=True)
class Span:
    words: tuple[Word, ...]
    frame: Frame | Literal["confirmation"]
    kind: Kind
    marks_change: bool
    score: float


@dataclass(frozen=True, slots=True)
class Tags:
    spans: tuple[Span, ...]
    project: str | None


TAGS = TypeAdapter(Tags)


class Tagger:
    def __init__(self, weights: Weights, results: ResultCache) -> None:
        self.weights = weights
        self._results = results

    @property
    def threshold(self) -> float:
        """The score below which a span is not worth keeping."""
        return float(self.weights.card["thresholds"]["keep"])

    def tag(self, passages: Sequence[Passage], origins: Origins) -> list[Tags]:
        model = f"{self.weights.version} {DECODER_VERSION}"
        blobs = self._results.fetch(model, passages, origins, self._compute, "Reading messages")
        return [TAGS.validate_json(blob) for blob in blobs]

    def _compute(self, passages: list[Passage]) -> list[bytes]:
        from lumen_pipeline.models.tagger_decoding import predict

        return [TAGS.dump_json(tags, exclude_defaults=True) for tags in predict(self._network, passages)]

    @cached_property
    def _network(self) -> "TaggerNetwork":
        from lumen_pipeline.models.encoder import frozen
        from lumen_pipeline.models.tagger_network import TaggerNetwork

        # It makes many close choices in each message, and in eight bits one claim in twenty-five comes out otherwise.
        return frozen(self.weights.load_into(TaggerNetwork(self.weights.card["phrases"])), exact=True)
