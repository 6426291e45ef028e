"""How alike texts are, by meaning and by shared words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.topics.terms import Sparse, term_weights

Indices = NDArray[np.int64]

WORD_SHARE = 0.5
BLOCK = 512  # rows compared at a time, which keeps memory linear in the number of texts


@dataclass(frozen=True, slots=True)
class Space:
    vectors: Vectors
    words: Sparse

    @classmethod
    def of(cls, vectors: Vectors, texts: Sequence[str]) -> Self:
        return cls(vectors, term_weights(texts))

    def similarities(self, rows: slice) -> Vectors:
        """These rows against all rows."""
        by_words = (self.words[rows] @ self.words.T).toarray()
        return np.asarray((1 - WORD_SHARE) * (self.vectors[rows] @ self.vectors.T) + WORD_SHARE * by_words, np.float32)

    def nearest(self, count: int) -> tuple[Indices, Vectors]:
        """Each row's `count` nearest rows, itself first, and their distances. Exact, so no seed is involved."""
        indices, distances = [], []
        for start in range(0, len(self.vectors), BLOCK):
            apart = np.maximum(1 - self.similarities(slice(start, start + BLOCK)), 1e-6)
            np.fill_diagonal(apart[:, start:], 0)
            near = np.argpartition(apart, count - 1, axis=1)[:, :count]
            near = np.take_along_axis(near, np.take_along_axis(apart, near, 1).argsort(axis=1, kind="stable"), 1)
            indices.append(near)
            distances.append(np.take_along_axis(apart, near, 1))
        return np.concatenate(indices), np.concatenate(distances)
