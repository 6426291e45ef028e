"""The model that judges whether marked words tell a lasting fact, and writes it as a sentence."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from lumen_pipeline.models.cache import Origins, ResultCache
from lumen_pipeline.models.weights import Weights

if TYPE_CHECKING:
    from lumen_pipeline.models.writer_network import WriterNetwork

WRITER = "google/flan-t5-base"
WRITER_VERSION = 1  # of its decoding


@dataclass(frozen=True, slots=True)
class Draft:
    worth: float
    """The probability that the words tell a lasting fact."""
    sentence: str = ""
    """Empty if they clearly do not."""
    fluency: float = 0
    """The geometric mean of the probabilities of the sentence's tokens."""


DRAFT = TypeAdapter(Draft)


class Writer:
    def __init__(self, weights: Weights, results: ResultCache) -> None:
        self.weights = weights
        self._results = results

    def write(self, prompts: Sequence[str], origins: Origins) -> list[Draft]:
        model = f"{self.weights.version} {WRITER} {WRITER_VERSION}"
        blobs = self._results.fetch(model, prompts, origins, self._compute, "Writing claims", chunk=48)
        return [DRAFT.validate_json(blob) for blob in blobs]

    def unload(self) -> None:
        """Give back the model's gigabyte of memory, which the later stages need."""
        if _network.cache_info().currsize:
            _network.cache_clear()
            gc.collect()

    def _compute(self, prompts: list[str]) -> list[bytes]:
        return [DRAFT.dump_json(draft) for draft in _network(self.weights.tensors).write(prompts)]


@cache
def _network(adapters: Path) -> "WriterNetwork":
    from lumen_pipeline.models.writer_network import trained_writer

    return trained_writer(adapters)
