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
LEAST_LIKENESS = 0.3**3  # what unrelated sentences can have by chance

Numbers = NDArray[np.float64]
Flags = NDArray[np.bool_]


class Knobs(BaseModel):
    """All that a tuning may change. Neither can be negative, so it never lets through what the models refuse."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    bar: float = Field(default=0, ge=0, le=0.5, description="How sure the models must be of anything.")
    strength: float = Field(default=0, ge=0, le=1.5, description="How much likeness to a mistake counts.")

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

    It is fitted in milliseconds wherever it is used, so no weight is ever stored that forgetting would have to find.
    """

    def __init__(self, examples: Sequence[Example], ordinary: Sequence[Case]) -> None:
        self._cases = [example.case for example in examples]
        nearest = _kernel(self._cases, ordinary).max(axis=1, initial=LEAST_LIKENESS)
        self._targets = np.array([example.wrong for example in examples], np.float64) / nearest
        self._inverse = np.linalg.inv(_kernel(self._cases, self._cases) + RIDGE * np.eye(len(examples)))
        self._weights = self._inverse @ self._targets

    def likeness(self, cases: Sequence[Case]) -> Numbers:
        return np.asarray((_kernel(cases, self._cases) @ self._weights).round(4))

    def held_back(self) -> Numbers:
        """Each example's likeness under a head fitted on all the others. Ridge regression has this in closed form."""
        return np.asarray((self._targets - self._weights / self._inverse.diagonal()).round(4))


def sureness_of(cases: Sequence[Case]) -> Numbers:
    return np.array([case.sureness for case in cases], np.float64)


def _kernel(left: Sequence[Case], right: Sequence[Case]) -> Numbers:
    """Powers of the cosine, so that the slight likeness of unrelated sentences does not add up over many examples."""
    if not (left and right):
        return np.zeros((len(left), len(right)))
    ours, theirs = (np.stack([case.vectors for case in cases]).astype(np.float64) for cases in (left, right))

    def cosine(one: int, other: int) -> Numbers:
        return np.asarray(ours[:, one] @ theirs[:, other].T)

    if ours.shape[1] == 1:
        return cosine(0, 0) ** 3
    # Two clashes are alike only if both sides are, in either order.
    return (cosine(0, 0) * cosine(1, 1)) ** 2 + (cosine(0, 1) * cosine(1, 0)) ** 2
