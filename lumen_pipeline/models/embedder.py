"""Sentence vectors."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lumen_pipeline.models.cache import Origins, ResultCache
from lumen_pipeline.models.loading import load_pretrained

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

Vectors = NDArray[np.float32]


class Embedder:
    def __init__(self, name: str, results: ResultCache) -> None:
        self.name = name
        self._results = results

    def embed(self, texts: Sequence[str], origins: Origins) -> Vectors:
        """One unit row for each text. The model is loaded only for a text that it has not seen."""
        blobs = self._results.fetch(f"embedding {self.name}", texts, origins, self._compute, "Embedding")
        if not blobs:
            return np.zeros((0, 0), np.float32)
        return np.stack([np.frombuffer(blob, "<f4") for blob in blobs])

    def _compute(self, texts: list[str]) -> list[bytes]:
        vectors = _load(self.name).encode(texts, normalize_embeddings=True, show_progress_bar=False)
        return [np.asarray(vector, "<f4").tobytes() for vector in vectors]


@cache
def _load(name: str) -> "SentenceTransformer":
    from sentence_transformers import SentenceTransformer

    return load_pretrained(name, lambda local: SentenceTransformer(name, local_files_only=local))
