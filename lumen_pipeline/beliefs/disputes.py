"""Conflicts between claims, settled as contradictions between beliefs."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from lumen_pipeline.beliefs.period import Period
from lumen_pipeline.beliefs.revision import Decision, decide
from lumen_pipeline.rows.beliefs import Contradiction, Resolution
from lumen_pipeline.rows.claims import Claim, ConflictKind

SEVERITY: dict[ConflictKind, int] = {"nuance": 0, "direct": 1, "update": 2}


@dataclass(frozen=True, slots=True)
class Dispute:
    challenged: Period
    challenger: Period
    kind: ConflictKind
    decision: Decision

    @property
    def resolution(self) -> Resolution:
        """A tension also ends when a third belief supersedes either side."""
        if self.kind == "nuance":
            return "held"
        if self.challenged.retired:
            return "superseded"
        return "open" if self.decision == "investigate" and not self.challenger.retired else "held"


class Disputes:
    """The latest dispute of each pair of beliefs."""

    def __init__(self) -> None:
        self._by_pair: dict[frozenset[str], Dispute] = {}
        self._rivals: defaultdict[str, list[Period]] = defaultdict(list)

    def settle(self, challenged: Period, challenger: Period, kind: ConflictKind, claim: Claim) -> None:
        """Weigh the challenge that `claim`, the challenger's newest, has raised."""
        if challenged is challenger or challenger.retired:
            return
        pair = frozenset((challenged.belief_id, challenger.belief_id))
        earlier = self._by_pair.get(pair)
        # Saying the winner again does not rewrite how it won, and a nuance does not close a real clash.
        if earlier and (challenged.retired or (kind == "nuance" and earlier.kind != "nuance")):
            return
        decision = _decision(challenged, challenger, kind, claim)
        self._by_pair[pair] = Dispute(challenged, challenger, kind, decision)
        if kind == "nuance" or challenged.retired:
            return
        if decision == "revise":
            self._retire(challenged, challenger, claim.said_at)
        else:
            self._doubt(challenger, challenged, claim.said_at)
            if decision == "investigate":
                self._doubt(challenged, challenger, claim.said_at)
            else:
                _clear(challenged, challenger, claim.said_at)

    def contradictions(self) -> list[Contradiction]:
        return [
            Contradiction(dispute.challenged.belief_id, dispute.challenger.belief_id, dispute.kind, dispute.resolution)
            for dispute in self._by_pair.values()
        ]

    def _doubt(self, doubted: Period, rival: Period, moment: datetime) -> None:
        if rival.belief_id not in doubted.doubted_by:
            doubted.doubted_by.add(rival.belief_id)
            self._rivals[rival.belief_id].append(doubted)
            doubted.record(moment)

    def _retire(self, loser: Period, winner: Period, moment: datetime) -> None:
        loser.supersede(winner, moment)
        for doubted in self._rivals.pop(loser.belief_id, []):
            _clear(doubted, loser, moment)


def _decision(challenged: Period, challenger: Period, kind: ConflictKind, claim: Claim) -> Decision:
    decision = "revise" if kind == "update" else decide(challenged.standing, challenger.standing)
    # A claim whose time is a guess may really be the older of the two.
    return "investigate" if decision == "revise" and claim.time_estimated else decision


def _clear(doubted: Period, rival: Period, moment: datetime) -> None:
    if rival.belief_id in doubted.doubted_by and not doubted.retired:
        doubted.doubted_by.remove(rival.belief_id)
        doubted.record(moment)
