"""Belief revision during a replay: how claims build up one belief, and how conflicts between beliefs end."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from lumen_pipeline.beliefs.challenges import Challenge
from lumen_pipeline.beliefs.confidence import ORIGIN_CREDIBILITY, SURE, Witnesses, credibility
from lumen_pipeline.beliefs.model import FrameDefinition
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.beliefs import BeliefVersion, Contradiction, Resolution
from lumen_pipeline.core.rows.claims import Claim, ConflictKind
from lumen_pipeline.core.rows.columns import replaced

Action = Literal["revise", "investigate", "hold"]

REVISE_RATIO = 1.2
INVESTIGATE_RATIO = 0.7

# The confidence that a belief loses while it is in an open conflict, or has lost one.
DOUBT_PENALTY = 0.1

MuteReason = Literal["retracted", "contracted", "disputed", "ended"]

MAX_ENTRENCHMENT = 10

SEVERITY: dict[ConflictKind, int] = {"nuance": 0, "possible": 1, "direct": 2, "update": 3}


def belief_id_of(first: Claim) -> str:
    """Return the id of a belief that begins with this claim."""
    return "b" + content_hash("belief", first.claim_id, length=15)


class TrackedBelief:
    """A belief from its first claim until something supersedes it, with the versions that it has had."""

    def __init__(self, first: Claim, frames: Mapping[str, FrameDefinition]) -> None:
        self.belief_id = belief_id_of(first)
        self.superseded_by: str | None = None
        self.doubted_by: set[str] = set()
        self.withdrawn = True
        """Whether the user has muted every claim so far."""
        self.user_confirmed_at = datetime.min
        """Nothing said before the user confirmed it can retire it."""
        self._frames = frames
        self._contracted = True
        self._retracted_in: set[str] = set()
        self._begin(first)

    def _begin(self, first: Claim) -> None:
        self.versions: list[BeliefVersion] = []
        self._lead = first
        self._origin = first.origin
        self._valid_from = self._confirmed_at = first.said_at
        self._valid_to: datetime | None = None
        self._witnesses = Witnesses()
        self._stated_in: set[str] = set()
        self._days: set[date] = set()
        self._topics: dict[str, int] = {}
        self._orphaned = True

    @property
    def retired(self) -> bool:
        return self.superseded_by is not None

    @property
    def entrenchment(self) -> int:
        """One point for each day on which a new conversation said it: a burst of chats is one occasion."""
        return min(MAX_ENTRENCHMENT, len(self._days))

    @property
    def credibility(self) -> float:
        return 1.0 if self._witnesses.confirmed else credibility(self._lead)

    @property
    def strength(self) -> float:
        return side_strength(self._witnesses.confidence, self.entrenchment, self.credibility)

    def is_retold_by(self, claim: Claim) -> bool:
        """Return True if the claim is a summary of a conversation whose own words already support this belief."""
        return claim.origin == "summary" and claim.conversation_key in self._stated_in

    def retells_a_retraction(self, claim: Claim) -> bool:
        return claim.origin == "summary" and claim.conversation_key in self._retracted_in

    def add_claim(
        self, claim: Claim, certainty: float, topic_id: str | None, orphaned: bool, mute_reason: MuteReason | None
    ) -> None:
        """Count a claim.

        Contracted ones count only while there is no other, so a contracted belief keeps its figures.
        """
        if mute_reason == "contracted" and not self._contracted:
            return
        if mute_reason != "contracted" and self._contracted:
            self._contracted = False
            if self.versions:
                self._begin(claim)
        if mute_reason == "retracted":
            self._retracted_in.add(claim.conversation_key)
        self.withdrawn &= mute_reason is not None
        self._orphaned &= orphaned
        if claim.conversation_key not in self._witnesses:
            self._days.add(claim.said_at.date())
        self._witnesses.add(claim, certainty)
        self._confirmed_at = claim.said_at
        self._lead = max(self._lead, claim, key=credibility)
        self._origin = max(self._origin, claim.origin, key=ORIGIN_CREDIBILITY.__getitem__)
        if claim.origin != "summary":
            self._stated_in.add(claim.conversation_key)
        if topic_id is not None:
            self._topics[topic_id] = self._topics.get(topic_id, 0) + 1
        self.save_version(claim.said_at)

    def confirm(self, moment: datetime) -> None:
        """Count the user's confirmation, which also ends all doubts."""
        self._witnesses.confirmed, self._orphaned, self._confirmed_at = True, False, moment
        self._days.add(moment.date())
        self.doubted_by.clear()
        self.save_version(moment)

    def supersede(self, successor: str, moment: datetime) -> None:
        self.superseded_by, self._valid_to = successor, moment
        self.save_version(moment)

    def save_version(self, moment: datetime) -> None:
        """Save the present state as a version. Several changes at one moment make one version."""
        if self.versions:
            last = self.versions.pop()
            if last.known_from < moment:
                self.versions.append(replaced(last, known_to=moment))
        decay, confidence = self._frames[self._lead.frame].decay, self._witnesses.confidence
        self.versions.append(
            BeliefVersion(
                belief_id=self.belief_id,
                known_from=moment,
                known_to=None,
                subject=self._lead.subject,
                entity_id=self._lead.entity_id,
                written_subject=self._lead.written_subject,
                statement=self._lead.statement,
                kind=self._lead.kind,
                origin=self._origin,
                frame=self._lead.frame,
                fresh_confidence=confidence - (DOUBT_PENALTY if self.doubted_by else 0.0),
                decay_policy=decay.policy,
                decay_days=decay.days,
                decay_amount=decay.amount,
                entrenchment=self.entrenchment,
                witnesses=len(self._witnesses),
                valid_from=self._valid_from,
                valid_to=self._valid_to,
                last_confirmed_at=self._confirmed_at,
                superseded_by=self.superseded_by,
                topic_id=max(self._topics, key=self._topics.__getitem__, default=None),
                doubt="orphaned" if self._orphaned else None,
                sure=confidence >= SURE,
            )
        )


@dataclass(frozen=True, slots=True)
class _Resolved:
    """A conflict between two beliefs, and the action taken on it."""

    challenged: TrackedBelief
    challenger: TrackedBelief
    kind: ConflictKind
    action: Action | None
    """None when the user has resolved it."""

    @property
    def resolution(self) -> Resolution:
        """The outcome as it is now. A tension also ends when a third belief supersedes either side."""
        if self.action is None:
            return "by_user"
        if self.kind == "nuance":
            return "held"
        if self.challenged.retired:
            return "superseded"
        return "open" if self.action == "investigate" and not self.challenger.retired else "held"


class ConflictResolver:
    """Resolves conflicts as they arise, and keeps the latest for each pair of beliefs."""

    def __init__(self) -> None:
        self._by_pair: dict[frozenset[str], _Resolved] = {}
        self._rivals: defaultdict[str, list[TrackedBelief]] = defaultdict(list)
        self._reconciled: set[frozenset[str]] = set()
        self._corrected: set[str] = set()
        self.challenges: list[Challenge] = []
        """Challenges to the user's corrections, raised by changes from the words that they replaced."""

    def resolve_conflict(
        self, challenged: TrackedBelief, challenger: TrackedBelief, kind: ConflictKind, claim: Claim, muted: bool
    ) -> None:
        """Resolve the conflict that `claim`, the challenger's newest, has raised."""
        if challenged is challenger or challenger.retired:
            return
        pair = frozenset((challenged.belief_id, challenger.belief_id))
        earlier = self._by_pair.get(pair)
        if muted or (kind != "update" and (challenged.withdrawn or pair in self._reconciled)):
            self._by_pair.setdefault(pair, _Resolved(challenged, challenger, kind, None))
            return
        # A correction may be a mere fragment, so a change from the words that it replaced counts as a change from it.
        if kind == "update" and challenged.superseded_by in self._corrected and not claim.time_estimated:
            self.challenges.append(Challenge(str(challenged.superseded_by), challenger.belief_id, claim.said_at, True))
        # Repeating the winner does not change how it won, and a nuance does not end a real conflict.
        if earlier and (challenged.retired or (kind == "nuance" and earlier.kind != "nuance")):
            return
        action = _action_for(challenged, challenger, kind, claim)
        if action == "investigate" and earlier and earlier.action == "hold" and earlier.challenged is challenger:
            return  # the side that held has only grown
        self._by_pair[pair] = _Resolved(challenged, challenger, kind, action)
        if kind == "nuance" or challenged.retired:
            return
        if action == "revise":
            self._retire(challenged, challenger.belief_id, claim.said_at)
        else:
            if kind != "possible":  # if things did change, the later words are true all the same
                self._doubt(challenger, challenged, claim.said_at)
            if action == "investigate":
                self._doubt(challenged, challenger, claim.said_at)
            else:
                _clear_doubt(challenged, challenger, claim.said_at)

    def reconcile(self, one: TrackedBelief, other: TrackedBelief, moment: datetime) -> None:
        """Record that the user holds both. After that, only a stated change can end either."""
        self._reconciled.add(frozenset((one.belief_id, other.belief_id)))
        _clear_doubt(one, other, moment)
        _clear_doubt(other, one, moment)

    def supersede(self, loser: TrackedBelief, successor: TrackedBelief | str, moment: datetime) -> None:
        """End a belief on the user's word, in favour of another or of a correction that has no claims."""
        if isinstance(successor, str):
            self._corrected.add(successor)
        if not loser.retired and loser is not successor:
            self._retire(loser, successor if isinstance(successor, str) else successor.belief_id, moment)

    def contradictions(self) -> list[Contradiction]:
        return [
            Contradiction(each.challenged.belief_id, each.challenger.belief_id, each.kind, each.resolution)
            for each in self._by_pair.values()
        ]

    def _doubt(self, doubted: TrackedBelief, rival: TrackedBelief, moment: datetime) -> None:
        if rival.belief_id not in doubted.doubted_by:
            doubted.doubted_by.add(rival.belief_id)
            self._rivals[rival.belief_id].append(doubted)
            doubted.save_version(moment)

    def _retire(self, loser: TrackedBelief, winner: str, moment: datetime) -> None:
        loser.supersede(winner, moment)
        for doubted in self._rivals.pop(loser.belief_id, []):
            _clear_doubt(doubted, loser, moment)


def side_strength(confidence: float, entrenchment: int, credibility: float) -> float:
    """Return the strength of one side of a conflict. `confidence` is before decay: age alone retires nothing."""
    return confidence * math.sqrt(entrenchment) * credibility


def choose_action(challenged: float, challenger: float) -> Action:
    """Compare the strengths of two sides. Both are measured alike, so equals end in `investigate`."""
    if challenger >= REVISE_RATIO * challenged:
        return "revise"
    return "investigate" if challenger >= INVESTIGATE_RATIO * challenged else "hold"


def _action_for(challenged: TrackedBelief, challenger: TrackedBelief, kind: ConflictKind, claim: Claim) -> Action:
    """Choose the action on a conflict. Where a revision may be a mistake, it becomes an investigation."""
    if kind == "possible":
        return "investigate"
    action = "revise" if kind == "update" else choose_action(challenged.strength, challenger.strength)
    unsure = (
        claim.time_estimated  # it may really be the older of the two
        or claim.said_at <= challenged.user_confirmed_at
        # The conflict may be the model's mistake, and saying one side more often does not make that less likely.
        or (kind != "update" and challenger.credibility <= challenged.credibility)
    )
    return "investigate" if action == "revise" and unsure else action


def _clear_doubt(doubted: TrackedBelief, rival: TrackedBelief, moment: datetime) -> None:
    if rival.belief_id in doubted.doubted_by and not doubted.retired:
        doubted.doubted_by.remove(rival.belief_id)
        doubted.save_version(moment)
