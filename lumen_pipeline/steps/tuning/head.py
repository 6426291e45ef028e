"""A small head over the shipped models, which doubts whatever resembles a mistake that the user corrected.

Its inputs are model results that a run has already paid for. The built-in examples are model-written, and `python -m
training.tuning` writes their files. Those hold words and not vectors, since a home may use any embedding model.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from lumen_pipeline.claims.neighbours import without_subject
from lumen_pipeline.core.rows.claims import Claim, Conflict, Verification
from lumen_pipeline.models.embedder import Embedder, Vectors
from lumen_pipeline.models.suite import Models

HeadName = Literal["claims", "clashes"]
HEADS: tuple[HeadName, ...] = get_args(HeadName)

MIN_MISTAKES = 2  # one to learn from, and one to hold back
RIDGE = 0.1
MIN_LIKENESS = 0.2**2  # what unrelated sentences can have by chance

Numbers = NDArray[np.float64]
Flags = NDArray[np.bool_]

REGRESSION, ORDINARY = (Path(__file__).with_name(f"{name}.json") for name in ("regression", "ordinary"))
ORIGIN = "built-in"  # stands for a message's key, since forgetting removes the cached results that name none


class Hyperparameters(BaseModel):
    """All that a tuning may change. Neither can be negative, so a tuning never accepts what the models refuse."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    bar: float = Field(default=0, ge=0, le=0.5, description="How sure the models must be of anything.")
    strength: float = Field(default=0, ge=0, le=2, description="How much likeness to a mistake counts.")

    def doubts(self, sureness: Numbers, likeness: Numbers) -> Flags:
        """Return which cases are doubted. Half as much likeness suffices where the models were unsure."""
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


@dataclass(frozen=True, slots=True)
class BuiltInExamples:
    regression: Sequence[Example]
    """Right and wrong results of the shipped models. No head is fitted on them, and none may do worse on them."""
    ordinary: Sequence[Case]
    """True claims, or real clashes, of other people than those in `regression`."""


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
        self._peaks = self._wrong / self._kernel(ordinary).max(axis=0, initial=MIN_LIKENESS)
        self._between = self._kernel(self._cases)

    def likeness(self, cases: Sequence[Case]) -> Numbers:
        """Return how much each case resembles the mistakes."""
        return np.asarray((self._kernel(cases) @ self._weights(without=None)).round(4))

    def leave_one_out(self) -> Numbers:
        """Return each example's likeness under a head that is fitted on all the others."""
        return np.array([row @ self._weights(without=number) for number, row in enumerate(self._between)]).round(4)

    def _weights(self, without: int | None) -> Numbers:
        """Fit the weights.

        Once some mistakes recur, the one-offs are left out, as they would only cast doubt on true claims.
        """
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
        """Return a row for each case and a column for each example. Squaring keeps slight likenesses from adding up."""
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


def claim_cases(claims: Sequence[Claim], verdicts: Iterable[Verification], models: Models) -> dict[str, Case]:
    """Return the cases by claim id. Sureness is the claim's certainty, or 1 if only an LLM has read it."""
    certainty = {row.claim_id: row.certainty or 1 for row in verdicts}
    return {
        claim.claim_id: Case(vector[None], certainty.get(claim.claim_id, 1))
        for claim, vector in zip(claims, _embed_claims(claims, models), strict=True)
    }


def clash_cases(conflicts: Iterable[Conflict], claims: Sequence[Claim], models: Models) -> dict[Conflict, Case]:
    """Return a case for each conflict but the nuances. Sureness runs from 0 at the pair model's threshold to 1."""
    clashes = [row for row in conflicts if row.kind != "nuance"]
    named = {claim_id for row in clashes for claim_id in (row.earlier_claim_id, row.later_claim_id)}
    sides = [claim for claim in claims if claim.claim_id in named]
    vectors, position = _embed_claims(sides, models), {claim.claim_id: number for number, claim in enumerate(sides)}
    least = models.pairs.threshold("clash")
    return {
        row: Case(
            vectors[[position[row.earlier_claim_id], position[row.later_claim_id]]],
            # Only an LLM finds a clash below the threshold, and then the small model's score says nothing.
            round((row.score - least) / (1 - least), 3) if row.score >= least else 1,
        )
        for row in clashes
    }


def read_built_in(head: HeadName, embedder: Embedder) -> BuiltInExamples:
    rows = _read_examples(REGRESSION, head)
    vectors = _embed_rows([row["statements"] for row in rows], embedder)
    return BuiltInExamples(
        [Example(Case(each, row["sureness"]), row["wrong"]) for row, each in zip(rows, vectors, strict=True)],
        [Case(each, 1) for each in _embed_rows(_read_examples(ORDINARY, head), embedder)],
    )


def _embed_claims(claims: Sequence[Claim], models: Models) -> Vectors:
    texts = [without_subject(claim.as_written()) for claim in claims]
    return models.embedder.embed(texts, [[claim.message_key] for claim in claims])


def _read_examples(path: Path, head: HeadName) -> list[Any]:
    return list(json.loads(path.read_text(encoding="utf-8"))[head])


def _embed_rows(rows: list[list[str]], embedder: Embedder) -> Vectors:
    texts = [text for row in rows for text in row]
    return embedder.embed(texts, [(ORIGIN,)] * len(texts)).reshape(len(rows), len(rows[0]), -1)
