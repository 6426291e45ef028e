"""A small head over the shipped models: it doubts whatever resembles a mistake that the user corrected."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

Job = Literal["claims", "clashes"]
JOBS: tuple[Job, ...] = get_args(Job)

LEAST_MISTAKES = 2  # one to learn from, and one to hold back
RIDGE = 0.1
LEAST_LIKENESS = 0.2**2  # what unrelated sentences can have by chance

Numbers = NDArray[np.float64]
Flags = NDArray[np.bool_]


class Knobs(BaseModel):
    """All that a tuning may change. Neither can be negative, so it never lets through what the models refuse."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    bar: float = Field(default=0, ge=0, le=0.5, description="How sure the models must be of anything.")
    strength: float = Field(default=0, ge=0, le=2, description="How much likeness to a mistake counts.")

    def doubts(self, sureness: Numbers, likeness: Numbers) -> Flags:
        """Half as much likeness will do where the models were unsure."""
        return (sureness < self.bar) | ((1 + sureness) / 2 < self.strength * likeness)


@dataclass(frozen=True, slots=True)
class Case:
    """A claim or a clash, as the head sees it."""

    vectors: NDArray[np.float32]
    """A unit row for the statement, or for each of the two."""
    sureness: float
    """How sure the shipped models are of it, from 0 to 1."""


@dataclass(frozen=True, slots=True)
class Example:
    case: Case
    wrong: bool
    testable: bool = True
    """False for the user's own wording. No model has judged that, so it can teach but not test."""


class Head:
    """Kernel ridge regression, which is 0 at each right example and peaks at each mistake.

    A peak is so high that it has fallen to 1 at the nearest `ordinary` case. So an outlandish mistake casts doubt far,
    and one that looks like any true claim casts it only on near repeats.

    It is fitted wherever it is used, so no weight is ever stored that forgetting would have to find.
    """

    def __init__(self, examples: Sequence[Example], ordinary: Sequence[Case]) -> None:
        self._cases = [example.case for example in examples]
        self._wrong = np.array([example.wrong for example in examples], np.bool_)
        # What all statements have in common says nothing about a mistake.
        self._centre = np.mean([case.vectors for case in ordinary], axis=(0, 1)) if ordinary else 0
        self._peaks = self._wrong / self._kernel(ordinary).max(axis=0, initial=LEAST_LIKENESS)
        self._between = self._kernel(self._cases)

    def likeness(self, cases: Sequence[Case]) -> Numbers:
        return np.asarray((self._kernel(cases) @ self._weights(without=None)).round(4))

    def held_back(self) -> Numbers:
        """Each example's likeness under a head fitted on all the others."""
        return np.array([row @ self._weights(without=number) for number, row in enumerate(self._between)]).round(4)

    def _weights(self, without: int | None) -> Numbers:
        """Once some mistakes recur, the one-offs are left out: they would only cast doubt on true claims."""
        given = np.arange(len(self._cases)) != without
        mistakes = self._wrong & given
        reached = (self._between * self._peaks[:, None] >= 1) & ~np.eye(len(given), dtype=np.bool_)
        recurring = mistakes & reached[:, mistakes].any(axis=1)
        used = recurring | (given & ~mistakes) if recurring.any() else given
        weights = np.zeros(len(given))
        system = self._between[used][:, used] + RIDGE * np.eye(used.sum())
        weights[used] = np.linalg.solve(system, self._peaks[used])
        return weights

    def _kernel(self, cases: Sequence[Case]) -> Numbers:
        """A row for each case, a column for each example. Squaring keeps slight likenesses from adding up."""
        if not (cases and self._cases):
            return np.zeros((len(cases), len(self._cases)))
        ours, theirs = self._centred(cases), self._centred(self._cases)

        def cosine(one: int, other: int) -> Numbers:
            return np.asarray(ours[:, one] @ theirs[:, other].T)

        if ours.shape[1] == 1:
            return cosine(0, 0) ** 2
        # Two clashes are alike only if both sides are, in either order.
        return (cosine(0, 0) * cosine(1, 1)) ** 2 + (cosine(0, 1) * cosine(1, 0)) ** 2

    def _centred(self, cases: Sequence[Case]) -> Numbers:
        vectors = np.stack([case.vectors for case in cases]).astype(np.float64) - self._centre
        return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9))


def sureness_of(cases: Sequence[Case]) -> Numbers:
    return np.array([case.sureness for case in cases], np.float64)
