"""The similarity of texts: a blend of their embeddings, their general themes and their shared words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.topics.embeddings import centred
from lumen_pipeline.topics.terms import Sparse, term_weights
from lumen_pipeline.topics.themes import theme_profiles

Indices = NDArray[np.int64]

WORD_SHARE = 0.35
ENOUGH_TERMS = 25  # in shorter texts one chance word is most of the overlap, so words count for less
# The themes' share falls between these numbers of texts: a long history has finer subjects than they tell apart.
THEME_SHARE, THEME_SIZES = (0.35, 0.0), (100, 500)
BLOCK_ROWS = 512  # rows compared at a time, which keeps memory linear in the number of texts


@dataclass(frozen=True, slots=True)
class SimilaritySpace:
    vectors: Vectors
    words: Sparse
    word_share: float

    @classmethod
    def of(cls, vectors: Vectors, texts: Sequence[str]) -> Self:
        words = term_weights(texts)
        share = WORD_SHARE * min(1.0, float(np.median(words.getnnz(axis=1))) / ENOUGH_TERMS)
        return cls(vectors, words, share)

    def centred(self) -> Self:
        """Return the space without what all texts share, such as one person's style or one agent's format."""
        return replace(self, vectors=centred(self.vectors))

    def themed(self, themes: Vectors) -> Self:
        """Return the centred space, with each row's theme profile added to its vector."""
        share = float(np.interp(len(self.vectors), THEME_SIZES, THEME_SHARE))
        if not share:
            return self.centred()
        parts = (1 - share) ** 0.5 * centred(self.vectors), share**0.5 * theme_profiles(self.vectors, themes)
        return replace(self, vectors=np.hstack(parts))

    def similarities(self, rows: slice) -> Vectors:
        """Return the similarity of these rows to all rows."""
        return self._blend(self.vectors[rows] @ self.vectors.T, (self.words[rows] @ self.words.T).toarray())

    def own_similarity(self) -> Vectors:
        """Return each row's similarity to itself. It is below 1 for a text that shares no word."""
        return self._blend((self.vectors**2).sum(axis=1), np.asarray(self.words.power(2).sum(axis=1)).ravel())

    def totals(self, groups: Sequence[Indices]) -> Vectors:
        """Return each row's summed similarity to the rows of each group, without comparing all pairs."""
        from scipy.sparse import csr_matrix

        rows = np.concatenate(groups)
        numbers = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        adder = csr_matrix((np.ones(len(rows), np.float32), (numbers, rows)), (len(groups), len(self.vectors)))
        return self._blend(self.vectors @ (adder @ self.vectors).T, (self.words @ (adder @ self.words).T).toarray())

    def nearest(self, count: int) -> tuple[Indices, Vectors]:
        """Return each row's `count` nearest rows, itself first, and their distances. The search is exact."""
        indices, distances = [], []
        for start in range(0, len(self.vectors), BLOCK_ROWS):
            apart = np.maximum(1 - self.similarities(slice(start, start + BLOCK_ROWS)), 1e-6)
            np.fill_diagonal(apart[:, start:], 0)
            near = np.argpartition(apart, count - 1, axis=1)[:, :count]
            near = np.take_along_axis(near, np.take_along_axis(apart, near, 1).argsort(axis=1, kind="stable"), 1)
            indices.append(near)
            distances.append(np.take_along_axis(apart, near, 1))
        return np.concatenate(indices), np.concatenate(distances)

    def _blend(self, by_meaning: Vectors, by_words: Vectors) -> Vectors:
        return np.asarray((1 - self.word_share) * by_meaning + self.word_share * by_words, np.float32)
