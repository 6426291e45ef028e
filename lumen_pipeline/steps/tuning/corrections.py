"""Make training data of the user's corrections, and apply a fitted head to a run's results.

A head comes after the shipped checks, and can only take away from what they passed.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from typing import Generic, TypeVar

from lumen_pipeline.beliefs.changes import Change
from lumen_pipeline.beliefs.decisions import ClaimFinder, Decision
from lumen_pipeline.claims.neighbours import without_subject
from lumen_pipeline.core.rows.claims import Claim, Conflict, Grouping, Verification
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.models.suite import Models
from lumen_pipeline.steps.tuning.head import (
    MIN_MISTAKES,
    BuiltInExamples,
    Case,
    Example,
    Head,
    Hyperparameters,
    claim_cases,
    clash_cases,
    read_built_in,
    sureness_of,
)
from lumen_pipeline.steps.tuning.versions import Fit

About = TypeVar("About", Claim, Conflict)

# The loser of a review may well have been said, and been true: only these two verbs blame the extraction.
BLAMING = ("dispute", "correct")
ONCE_TRUE = re.compile(
    r"\b(?:no longer|any ?more|used to|was true|(?:has|have|things) changed|out ?dated|out of date|stale)\b", re.I
)

HELD_BACK = "tuning holds it back: it is like the extractions that the user corrected"


@dataclass(frozen=True, slots=True)
class Label(Generic[About]):
    """The user's ruling on one claim or clash."""

    about: About
    wrong: bool
    at: datetime
    instead: str = ""
    """The words with which the user replaced a wrong claim."""


@dataclass(frozen=True, slots=True)
class Dataset:
    """The examples that one head learns from, and the cases that it may act on."""

    examples: Sequence[Example]
    labelled_at: Sequence[datetime]
    others: Sequence[Case]
    """The cases that the user has not ruled on."""
    built_in: Callable[[], BuiltInExamples]
    """Called only when there is something to fit, since the first call runs the embedding model."""

    def head(self, known: Sequence[int]) -> Head:
        return Head([self.examples[number] for number in known], self.built_in().ordinary if known else ())

    def known(self, knobs: Hyperparameters, until: datetime) -> list[int]:
        """Return the positions of the examples that a head fitted at `until` still has, or none if it has lapsed.

        An undo, a forget or another embedding model changes the head, so it must pass the regression set again.
        """
        found = [number for number, at in enumerate(self.labelled_at) if at <= until]
        if sum(self.examples[number].wrong for number in found) < MIN_MISTAKES:
            return []
        regression = self.built_in().regression
        cases = [example.case for example in regression]
        doubted = knobs.doubts(sureness_of(cases), self.head(found).likeness(cases)).nonzero()[0].tolist()
        return found if sum(1 if regression[number].wrong else -1 for number in doubted) >= 0 else []

    def doubted(self, knobs: Hyperparameters, until: datetime = datetime.max) -> list[int] | None:
        """Return the positions in `others` of the doubted cases, or None if the head has lapsed."""
        if not (known := self.known(knobs, until)):
            return None
        likeness = self.head(known).likeness(self.others)
        return [int(number) for number in knobs.doubts(sureness_of(self.others), likeness).nonzero()[0]]


class Corrections:
    """The user's standing decisions, matched to the claims that the shipped checks verified."""

    def __init__(
        self,
        decisions: Sequence[Decision],
        claims: Sequence[Claim],
        groupings: Iterable[Grouping],
        messages: Iterable[Message],
    ) -> None:
        finder = ClaimFinder(claims, {message.message_key: message.text for message in messages})
        self._claims = claims
        self._group_of = {row.claim_id: row.group_id for row in groupings}
        self._decisions = [
            (decision, {name: found for name, anchors in decision.anchors.items() if (found := finder.find(anchors))})
            for decision in decisions
        ]

    def about_claims(self) -> list[Label[Claim]]:
        """Return one label for each belief, so that a held-out example has no twin. The user's last decision counts."""
        labels: dict[str, Label[Claim]] = {}
        for decision, located in self._decisions:
            for change in decision.changes:
                if change.verb in ("dispute", "confirm", "reinstate") and (claims := located.get(change.target)):
                    for claim in claims:
                        labels.pop(claim.claim_id, None)
                    if change.verb == "confirm" or _blames(decision, change):
                        wrong = change.verb == "dispute"
                        labels[claims[-1].claim_id] = Label(claims[-1], wrong, decision.at, _own_words(decision))
        return list(labels.values())

    def about_clashes(self, conflicts: Iterable[Conflict]) -> list[Label[Conflict]]:
        """Return one label for each pair of groups that the user has ruled on."""
        between = self._between(row for row in conflicts if row.kind != "nuance")
        labels = {
            pair: Label(max(between[pair], key=lambda row: row.score), wrong, at)
            for pair, wrong, at in self._rulings()
            if pair in between
        }
        return list(labels.values())

    def ruled_claims(self) -> set[str]:
        """Return the ids of the claims that may not be held back.

        They are those that a decision names, since it lies dormant once they are refused, and the repeats of what the
        user upheld.
        """
        named = {claim.claim_id for _, located in self._decisions for claims in located.values() for claim in claims}
        wrong = {self._group(label.about.claim_id) for label in self.about_claims() if label.wrong}
        upheld = set(map(self._group, named)) - wrong
        return named | {claim.claim_id for claim in self._claims if self._group(claim.claim_id) in upheld}

    def ruled_clashes(self, conflicts: Iterable[Conflict]) -> set[Conflict]:
        between = self._between(conflicts)
        return {row for pair, _, _ in self._rulings() for row in between.get(pair, ())}

    def _rulings(self) -> Iterator[tuple[frozenset[str], bool, datetime]]:
        """Yield each pair of groups that the user has ruled on, whether the clash was false, and when."""
        for decision, located in self._decisions:
            verbs = {change.verb for change in decision.changes}
            names = {name for change in decision.changes for name in (change.target, change.other) if name in located}
            if len(names) == 2 and (verbs & {"reconcile", "supersede"} or verbs >= {"dispute", "confirm"}):
                pair = frozenset(self._group(located[name][-1].claim_id) for name in names)
                yield pair, "reconcile" in verbs, decision.at

    def _between(self, conflicts: Iterable[Conflict]) -> dict[frozenset[str], list[Conflict]]:
        found = defaultdict(list)
        for row in conflicts:
            found[frozenset(map(self._group, (row.earlier_claim_id, row.later_claim_id)))].append(row)
        return found

    def _group(self, claim_id: str) -> str:
        return self._group_of.get(claim_id, claim_id)


def claims_dataset(
    corrections: Corrections,
    claims: Sequence[Claim],
    verdicts: Sequence[Verification],
    models: Models,
) -> tuple[Dataset, list[Claim]]:
    """Return the dataset of claims, and the claims that its `others` stand for."""
    cases, labels = claim_cases(claims, verdicts, models), corrections.about_claims()
    reworded = [label for label in labels if label.instead]
    # These vectors name no message, so every forget removes them.
    texts = [without_subject(replace(label.about.as_written(), statement=label.instead)) for label in reworded]
    vectors = models.embedder.embed(texts, [()] * len(texts))
    examples = [Example(cases[label.about.claim_id], label.wrong) for label in labels]
    examples += [Example(Case(vector[None], 1), wrong=False, testable=False) for vector in vectors]
    ruled = corrections.ruled_claims()
    others = [claim for claim in claims if claim.claim_id not in ruled]
    times = [label.at for label in (*labels, *reworded)]
    built_in = cache(partial(read_built_in, "claims", models.embedder))
    return Dataset(examples, times, [cases[claim.claim_id] for claim in others], built_in), others


def clashes_dataset(
    corrections: Corrections, claims: Sequence[Claim], conflicts: Sequence[Conflict], models: Models
) -> tuple[Dataset, list[Conflict]]:
    """Return the dataset of clashes, and the conflicts that its `others` stand for."""
    cases, labels = clash_cases(conflicts, claims, models), corrections.about_clashes(conflicts)
    ruled = corrections.ruled_clashes(conflicts)
    others = [row for row in cases if row not in ruled]
    examples = [Example(cases[label.about], label.wrong) for label in labels]
    built_in = cache(partial(read_built_in, "clashes", models.embedder))
    return Dataset(examples, [label.at for label in labels], [cases[row] for row in others], built_in), others


def hold_back(
    fit: Fit,
    corrections: Corrections,
    verified: Sequence[Claim],
    verdicts: Sequence[Verification],
    models: Models,
) -> list[Verification] | None:
    """Return the verdicts with the doubted claims refused, or None if the head has lapsed."""
    dataset, others = claims_dataset(corrections, verified, verdicts, models)
    if (positions := dataset.doubted(fit.knobs, fit.until)) is None:
        return None
    held = {others[number].claim_id for number in positions}
    return [replace(row, verdict="unsupported", reason=HELD_BACK) if row.claim_id in held else row for row in verdicts]


def soften(
    fit: Fit, corrections: Corrections, verified: Sequence[Claim], conflicts: Sequence[Conflict], models: Models
) -> list[Conflict] | None:
    """Return the conflicts with the doubted ones as nuances, or None if the head has lapsed.

    A nuance stays on the pages, and neither retires nor weakens a belief.
    """
    dataset, others = clashes_dataset(corrections, verified, conflicts, models)
    if (positions := dataset.doubted(fit.knobs, fit.until)) is None:
        return None
    doubted = {others[number] for number in positions}
    return [replace(row, kind="nuance") if row in doubted else row for row in conflicts]


def _blames(decision: Decision, change: Change) -> bool:
    return change.verb == "dispute" and decision.verb in BLAMING and not ONCE_TRUE.search(change.reason)


def _own_words(decision: Decision) -> str:
    declared = (node for change in decision.changes if change.document for node in change.document.beliefs)
    return next((node.latest.content for node in declared), "") if decision.verb == "correct" else ""
