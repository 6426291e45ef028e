"""What the user's decisions say about the models' work."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from lumen_pipeline.beliefs.changes import Change
from lumen_pipeline.beliefs.decisions import ClaimFinder, Decision
from lumen_pipeline.core.rows.claims import Claim, Conflict, Grouping
from lumen_pipeline.core.rows.evidence import Message

About = TypeVar("About", Claim, Conflict)

# The loser of a review may well have been said, and been true: only these two verbs blame the extraction.
BLAMING = ("dispute", "correct")
ONCE_TRUE = re.compile(
    r"\b(?:no longer|any ?more|used to|was true|(?:has|have|things) changed|out ?dated|out of date|stale)\b", re.I
)


@dataclass(frozen=True, slots=True)
class Lesson(Generic[About]):
    about: About
    wrong: bool
    at: datetime
    instead: str = ""
    """The words that the user put in the place of a wrong claim."""


class Corrections:
    """The decisions that stand, found among claims that the shipped checks have verified."""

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

    def about_claims(self) -> list[Lesson[Claim]]:
        """One lesson a belief, so that what is held back has no twin to learn from. The user's last word counts."""
        lessons: dict[str, Lesson[Claim]] = {}
        for decision, located in self._decisions:
            for change in decision.changes:
                if change.verb in ("dispute", "confirm", "reinstate") and (claims := located.get(change.target)):
                    for claim in claims:
                        lessons.pop(claim.claim_id, None)
                    if change.verb == "confirm" or _blames(decision, change):
                        wrong = change.verb == "dispute"
                        lessons[claims[-1].claim_id] = Lesson(claims[-1], wrong, decision.at, _own_words(decision))
        return list(lessons.values())

    def about_clashes(self, conflicts: Iterable[Conflict]) -> list[Lesson[Conflict]]:
        between = self._between(row for row in conflicts if row.kind != "nuance")
        lessons = {
            pair: Lesson(max(between[pair], key=lambda row: row.score), wrong, at)
            for pair, wrong, at in self._rulings()
            if pair in between
        }
        return list(lessons.values())

    def ruled_claims(self) -> set[str]:
        """A decision lies dormant once its claims are refused, so none that it names may be held back.

        Nor may a later repeat of what the user stands by.
        """
        named = {claim.claim_id for _, located in self._decisions for claims in located.values() for claim in claims}
        wrong = {self._group(lesson.about.claim_id) for lesson in self.about_claims() if lesson.wrong}
        upheld = set(map(self._group, named)) - wrong
        return named | {claim.claim_id for claim in self._claims if self._group(claim.claim_id) in upheld}

    def ruled_clashes(self, conflicts: Iterable[Conflict]) -> set[Conflict]:
        between = self._between(conflicts)
        return {row for pair, _, _ in self._rulings() for row in between.get(pair, ())}

    def _rulings(self) -> Iterator[tuple[frozenset[str], bool, datetime]]:
        """Each pair of groups that the user has ruled on, and whether the clash was a false one."""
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


def _blames(decision: Decision, change: Change) -> bool:
    return change.verb == "dispute" and decision.verb in BLAMING and not ONCE_TRUE.search(change.reason)


def _own_words(decision: Decision) -> str:
    declared = (node for change in decision.changes if change.document for node in change.document.beliefs)
    return next((node.latest.content for node in declared), "") if decision.verb == "correct" else ""
