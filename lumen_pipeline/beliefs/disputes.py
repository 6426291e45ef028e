"""Conflicts between claims, settled as contradictions between beliefs."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from lumen_pipeline.beliefs.challenges import Challenge
from lumen_pipeline.beliefs.period import Period
from lumen_pipeline.beliefs.revision import Decision, decide
from lumen_pipeline.core.rows.beliefs import Contradiction, Resolution
from lumen_pipeline.core.rows.claims import Claim, ConflictKind

SEVERITY: dict[ConflictKind, int] = {"nuance": 0, "direct": 1, "update": 2}


@dataclass(frozen=True, slots=True)
class Dispute:
    challenged: Period
    challenger: Period
    kind: ConflictKind
    decision: Decision | None
    """None when the user has settled it."""

    @property
    def resolution(self) -> Resolution:
        """A tension also ends when a third belief supersedes either side."""
        if self.decision is None:
            return "by_user"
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
        self._reconciled: set[frozenset[str]] = set()
        self._corrected: set[str] = set()
        self.challenges: list[Challenge] = []
        """To the user's corrections, by changes from the words that they replaced."""

    def settle(self, challenged: Period, challenger: Period, kind: ConflictKind, claim: Claim, muted: bool) -> None:
        """Weigh the challenge that `claim`, the challenger's newest, has raised."""
        if challenged is challenger or challenger.retired:
            return
        pair = frozenset((challenged.belief_id, challenger.belief_id))
        earlier = self._by_pair.get(pair)
        if muted or (kind != "update" and (challenged.withdrawn or pair in self._reconciled)):
            self._by_pair.setdefault(pair, Dispute(challenged, challenger, kind, None))
            return
        # A correction may be a mere fragment, so a change from the words that it replaced counts as a change from it.
        if kind == "update" and challenged.superseded_by in self._corrected and not claim.time_estimated:
            self.challenges.append(Challenge(str(challenged.superseded_by), challenger.belief_id, claim.said_at, True))
        # Saying the winner again does not rewrite how it won, and a nuance does not close a real clash.
        if earlier and (challenged.retired or (kind == "nuance" and earlier.kind != "nuance")):
            return
        decision = _decision(challenged, challenger, kind, claim)
        if decision == "investigate" and earlier and earlier.decision == "hold" and earlier.challenged is challenger:
            return  # the side that held has only grown
        self._by_pair[pair] = Dispute(challenged, challenger, kind, decision)
        if kind == "nuance" or challenged.retired:
            return
        if decision == "revise":
            self._retire(challenged, challenger.belief_id, claim.said_at)
        else:
            self._doubt(challenger, challenged, claim.said_at)
            if decision == "investigate":
                self._doubt(challenged, challenger, claim.said_at)
            else:
                _clear(challenged, challenger, claim.said_at)

    def reconcile(self, one: Period, other: Period, moment: datetime) -> None:
        """The user says that both hold. Only words of change can part them now."""
        self._reconciled.add(frozenset((one.belief_id, other.belief_id)))
        _clear(one, other, moment)
        _clear(other, one, moment)

    def replace(self, loser: Period, successor: Period | str, moment: datetime) -> None:
        """The user ends a belief in favour of another, or of a correction that has no claims."""
        if isinstance(successor, str):
            self._corrected.add(successor)
        if not loser.retired and loser is not successor:
            self._retire(loser, successor if isinstance(successor, str) else successor.belief_id, moment)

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

    def _retire(self, loser: Period, winner: str, moment: datetime) -> None:
        loser.supersede(winner, moment)
        for doubted in self._rivals.pop(loser.belief_id, []):
            _clear(doubted, loser, moment)


def _decision(challenged: Period, challenger: Period, kind: ConflictKind, claim: Claim) -> Decision:
    decision = "revise" if kind == "update" else decide(challenged.standing, challenger.standing)
    unsure = (
        claim.time_estimated  # it may really be the older of the two
        or claim.said_at <= challenged.vouched_until
        # The clash may be the model's mistake, and saying one side more often does not make that less likely.
        or (kind != "update" and challenger.credibility <= challenged.credibility)
    )
    return "investigate" if decision == "revise" and unsure else decision


def _clear(doubted: Period, rival: Period, moment: datetime) -> None:
    if rival.belief_id in doubted.doubted_by and not doubted.retired:
        doubted.doubted_by.remove(rival.belief_id)
        doubted.record(moment)
