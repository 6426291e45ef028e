"""Replay the verified claims in the order said, and turn the resulting beliefs into nodes of a graph."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import groupby

from lumen_pipeline.beliefs.challenges import Challenge
from lumen_pipeline.beliefs.confidence import (
    CONFIRMATION_RATIO,
    PRIOR,
    Composition,
    Evidence,
    Witnesses,
    certainties,
    likelihood_ratio,
)
from lumen_pipeline.beliefs.model import FrameDefinition, LinkKind, Node, Record, Version, belief_at
from lumen_pipeline.beliefs.revision import SEVERITY, ConflictResolver, MuteReason, TrackedBelief
from lumen_pipeline.core.rows.beliefs import Belief, BeliefVersion, Contradiction, Support
from lumen_pipeline.core.rows.claims import Claim, Conflict, Grouping, Verification
from lumen_pipeline.core.rows.evidence import RETELLING, Message, is_retelling

MESSAGE_FRAME = "event"
CONFIRMATION = Evidence("confirmation", (CONFIRMATION_RATIO, CONFIRMATION_RATIO))


@dataclass(frozen=True, slots=True)
class ClaimDecision:
    """A decision about the belief that holds a claim. It is replayed among the claims, in order of time."""

    verb: str
    at: datetime
    claim_id: str
    other: str = ""
    """A claim of the second belief, or the id of a declared one."""


@dataclass(frozen=True, slots=True)
class ReplayDecisions:
    """The user's decisions as the replay needs them."""

    muted: Mapping[str, MuteReason] = field(default_factory=dict)
    """The claims that challenge nothing, and why."""
    timed: Sequence[ClaimDecision] = ()


@dataclass(frozen=True, slots=True)
class Replay:
    """The result of a replay. Every list is in order of time, and `history` has each version of each belief."""

    as_of: datetime
    supports: list[Support]
    contradictions: list[Contradiction]
    history: list[BeliefVersion]
    challenges: list[Challenge]
    """Challenges to the user's corrections, raised by changes from the words that they replaced."""

    @property
    def beliefs(self) -> list[Belief]:
        """Each belief's latest version, decayed to `as_of`."""
        return [belief_at(version, self.as_of) for version in self.history if version.known_to is None]


def replay(
    claims: Iterable[Claim],
    groupings: Iterable[Grouping],
    verifications: Iterable[Verification],
    conflicts: Iterable[Conflict],
    frames: Mapping[str, FrameDefinition],
    topic_of_message: Mapping[str, str],
    as_of: datetime,
    orphaned: Collection[str] = (),
    decisions: ReplayDecisions | None = None,
) -> Replay:
    """Form beliefs from the verified claims, in the order said, whatever order the inputs come in.

    `as_of` is only the decay clock: claims said after it count too. `orphaned` holds message keys.
    """
    verified = certainties(verifications)
    group_of = {row.claim_id: row.group_id for row in groupings}
    raised_by = _by_later_claim(conflicts)
    beliefs: list[TrackedBelief] = []
    latest_of_group: dict[tuple[str, bool], TrackedBelief] = {}
    holder: dict[str, TrackedBelief] = {}
    resolver = ConflictResolver()
    decisions = decisions or ReplayDecisions()
    pending = deque(sorted(decisions.timed, key=lambda decision: decision.at))
    confirmed_at = {decision.claim_id: decision.at for decision in pending if decision.verb == "confirm"}

    for claim in sorted((claim for claim in claims if claim.claim_id in verified), key=lambda claim: claim.order):
        while pending and pending[0].at < claim.said_at:
            _apply_decision(pending.popleft(), holder, resolver)
        mute_reason = decisions.muted.get(claim.claim_id)
        # Kept apart, a disputed belief does not swallow what the user goes on to say.
        group = (group_of.get(claim.claim_id, claim.claim_id), mute_reason in ("disputed", "ended"))
        belief = latest_of_group.get(group)
        # A summary that retells what its conversation has since taken back does not bring it back.
        if belief is None or (belief.retired and not belief.is_retold_by(claim)):
            belief = latest_of_group[group] = TrackedBelief(claim, frames)
            beliefs.append(belief)
        mute_reason = mute_reason or ("retracted" if belief.retells_a_retraction(claim) else None)
        belief.user_confirmed_at = max(belief.user_confirmed_at, confirmed_at.get(claim.claim_id, datetime.min))
        if not belief.retired:
            topic_id = topic_of_message.get(claim.message_key)
            belief.add_claim(claim, verified[claim.claim_id], topic_id, claim.message_key in orphaned, mute_reason)
        holder[claim.claim_id] = belief
        for conflict in raised_by.get(claim.claim_id, ()):
            if challenged := holder.get(conflict.earlier_claim_id):
                # A belief that has only ended was true once, so what it replaced stays replaced.
                muted = mute_reason is not None and (mute_reason, conflict.kind) != ("ended", "update")
                resolver.resolve_conflict(challenged, belief, conflict.kind, claim, muted)
    for decision in pending:
        _apply_decision(decision, holder, resolver)

    return Replay(
        as_of=as_of,
        supports=[Support(claim_id, belief.belief_id) for claim_id, belief in holder.items()],
        contradictions=resolver.contradictions(),
        history=[version for belief in beliefs for version in belief.versions],
        challenges=resolver.challenges,
    )


def attribute_retellings(
    claims: Sequence[Claim], groupings: Iterable[Grouping], verifications: Iterable[Verification]
) -> list[Claim]:
    """Move each claim of an agent's note to the conversation that says the same, and to no later time.

    A note repeats what the agent heard, so it must never be a second witness.
    """
    if not any(is_retelling(claim.message_key) for claim in claims):
        return list(claims)
    group_of = {row.claim_id: row.group_id for row in groupings}
    verified = {row.claim_id for row in verifications if row.verdict == "verified"}
    originals = defaultdict(list)
    for claim in sorted(claims, key=lambda claim: claim.order):
        if claim.claim_id in verified and not is_retelling(claim.message_key):
            originals[group_of.get(claim.claim_id, claim.claim_id)].append(claim)
    return [
        _attributed(claim, originals[group_of.get(claim.claim_id, claim.claim_id)])
        if is_retelling(claim.message_key)
        else claim
        for claim in claims
    ]


def record_of(message: Message) -> Record:
    """Return a message as a record of the graph."""
    key, conversation = message.message_key, message.conversation_key
    return Record(key, MESSAGE_FRAME, message.text, message.said_at, False, message.orphaned, conversation)


def nodes_of(
    found: Replay,
    claims_of: Mapping[str, Sequence[Claim]],
    certainty_of: Mapping[str, float],
    decisions: ReplayDecisions,
) -> Iterator[Node]:
    """Yield each replayed belief as a node of the graph, with its claims as evidence."""
    rivals: dict[str, list[tuple[LinkKind, str]]] = defaultdict(list)
    for row in found.contradictions:
        if row.kind != "nuance" and row.resolution in ("open", "held"):
            rivals[row.later_belief_id].append(("contrasts", row.earlier_belief_id))
    confirmed = {decision.claim_id for decision in decisions.timed if decision.verb == "confirm"}
    for name, group in groupby(found.history, key=lambda row: row.belief_id):
        rows, claims = list(group), claims_of[name]
        first_said = {claim.message_key: claim.said_at for claim in claims}
        sources, times = tuple(first_said), list(first_said.values())
        counted = [claim for claim in claims if decisions.muted.get(claim.claim_id) != "contracted"] or claims
        evidence = list(_evidence_items(counted, certainty_of))
        if any(claim.claim_id in confirmed for claim in claims):
            evidence.append(CONFIRMATION)
        versions = (
            Version(
                at=row.known_from,
                content=row.statement,
                confidence=row.fresh_confidence,
                asserted_at=row.last_confirmed_at,
                frame=row.frame,
                sources=sources[: bisect_right(times, row.known_from)] if row.known_to else sources,
                # An earlier version's evidence is the part of this that its sources gave.
                composition=None if row.known_to else Composition((PRIOR, PRIOR), tuple(evidence)),
                origin=row.origin,
                superseded_by=row.superseded_by,
            )
            for row in rows
        )
        yield Node(name, tuple(versions), rows[-1].subject, links=tuple(rivals.get(name, ())))


def _apply_decision(decision: ClaimDecision, holder: Mapping[str, TrackedBelief], resolver: ConflictResolver) -> None:
    belief, other = holder[decision.claim_id], holder.get(decision.other)
    if decision.verb == "supersede":
        resolver.supersede(belief, other or decision.other, decision.at)
    elif decision.verb == "reconcile" and other:
        resolver.reconcile(belief, other, decision.at)
    elif decision.verb == "confirm" and not belief.retired:
        belief.confirm(decision.at)


def _by_later_claim(conflicts: Iterable[Conflict]) -> dict[str, list[Conflict]]:
    raised_by = defaultdict(list)
    for conflict in sorted(conflicts, key=lambda conflict: (-SEVERITY[conflict.kind], conflict.earlier_claim_id)):
        raised_by[conflict.later_claim_id].append(conflict)
    return raised_by


def _attributed(note: Claim, originals: Sequence[Claim]) -> Claim:
    if not is_retelling(note.conversation_key):  # the note names its conversation
        originals = [claim for claim in originals if claim.conversation_key == note.conversation_key]
        if not originals:
            return note
    if earlier := [claim for claim in originals if claim.said_at <= note.said_at]:
        original = earlier[-1]
        return replace(
            note, conversation_key=original.conversation_key, said_at=original.said_at, position=original.position + 1
        )
    # Notes copy one another too, so those with no original are one witness together.
    return replace(note, conversation_key=originals[0].conversation_key if originals else RETELLING)


def _evidence_items(claims: Sequence[Claim], certainty_of: Mapping[str, float]) -> Iterator[Evidence]:
    witnesses = Witnesses()
    for claim in claims:
        certainty = certainty_of[claim.claim_id]
        ratio, witness = likelihood_ratio(claim, certainty), witnesses.add(claim, certainty)
        yield Evidence(claim.claim_id, (ratio, ratio), source=claim.message_key, witness=witness)
