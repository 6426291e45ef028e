"""The model that judges whether marked words state a lasting fact, and writes it as a sentence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from lumen_pipeline.models.cache import Origins, ResultCache
from lumen_pipeline.models.memory import discard, release_memory
from lumen_pipeline.models.weights import WRITER, Weights

if TYPE_CHECKING:
    from lumen_pipeline.models.generator import WriterNetwork

DECODER_VERSION = 1
CHUNK = 256  # smaller than the cache's own, as each result takes long


@dataclass(frozen=True, slots=True)
class Draft:
    worth: float
    """The probability that the words state a lasting fact."""
    sentence: str = ""
    """Empty if they clearly do not."""
    fluency: float = 0
    """The geometric mean of the probabilities of the sentence's tokens."""


DRAFT = TypeAdapter(Draft)


class Writer:
    def __init__(self, weights: Weights, results: ResultCache, make_room: Callable[[], None]) -> None:
        """`make_room` is called before the model is loaded."""
        self.weights = weights
        self._results = results
        self._make_room = make_room

    def write(self, prompts: Sequence[str], origins: Origins) -> list[Draft]:
        """Return a draft for each prompt. The model is loaded only for a prompt that is not in the cache."""
        model = f"{self.weights.version} {WRITER} {DECODER_VERSION}"
        blobs = self._results.fetch(model, prompts, origins, self._compute, "Writing claims", chunk=CHUNK)
        return [DRAFT.validate_json(blob) for blob in blobs]

    def unload(self) -> None:
        """Free the model's gigabyte of memory, which the later stages need."""
        if _network.cache_info().currsize:
            discard(_network(self.weights))
            _network.cache_clear()
            release_memory()

    def _compute(self, prompts: list[str]) -> list[bytes]:
        if not _network.cache_info().currsize:
            self._make_room()
            release_memory()
        return [DRAFT.dump_json(Draft(*answer)) for answer in _network(self.weights).write(prompts)]


@cache
def _network(weights: Weights) -> "WriterNetwork":
    from lumen_pipeline.models.generator import WriterNetwork

    return WriterNetwork().load(weights).merge()
