"""Beliefs as a pure function of the evidence and a clock."""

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


@dataclass(frozen=True, slots=True)
class ClaimDecision:
    """A decision about the belief that holds a claim. It takes its place among the claims by its time."""

    verb: str
    at: datetime
    claim_id: str
    other: str = ""
    """A claim of the second belief, or the id of a declared one."""


@dataclass(frozen=True, slots=True)
class ReplayDecisions:
    muted: Mapping[str, MuteReason] = field(default_factory=dict)
    """The claims that challenge nothing, and why."""
    timed: Sequence[ClaimDecision] = ()


@dataclass(frozen=True, slots=True)
class Replay:
    """Every list is in event order. `history` holds each version of each belief, for `beliefs_as_of`."""

    beliefs: list[Belief]
    supports: list[Support]
    contradictions: list[Contradiction]
    history: list[BeliefVersion]
    challenges: list[Challenge]
    """To the user's corrections, by changes from the words that they replaced."""


def replay(
    claims: Iterable[Claim],
    groupings: Iterable[Grouping],
    verifications: Iterable[Verification],
    conflicts: Iterable[Conflict],
    frames: Mapping[str, FrameDefinition],
    topic_of_message: Mapping[str, str],
    as_of: datetime,
    orphaned: Collection[str] = (),
    rulings: ReplayDecisions | None = None,
) -> Replay:
    """Take the verified claims in the order in which they were said, whatever order the inputs come in.

    `as_of` is only the decay clock: claims said after it count too. `orphaned` holds message keys.
    """
    verified = certainties(verifications)
    group_of = {row.claim_id: row.group_id for row in groupings}
    raised_by = _by_later_claim(conflicts)
    periods: list[TrackedBelief] = []
    latest_of_group: dict[tuple[str, bool], TrackedBelief] = {}
    holder: dict[str, TrackedBelief] = {}
    disputes = ConflictResolver()
    rulings = rulings or ReplayDecisions()
    pending = deque(sorted(rulings.timed, key=lambda ruling: ruling.at))
    vouched = {ruling.claim_id: ruling.at for ruling in pending if ruling.verb == "confirm"}

    for claim in sorted((claim for claim in claims if claim.claim_id in verified), key=lambda claim: claim.order):
        while pending and pending[0].at < claim.said_at:
            _apply_decision(pending.popleft(), holder, disputes)
        muting = rulings.muted.get(claim.claim_id)
        # Kept apart, a disputed belief does not swallow what the user goes on to say.
        group = (group_of.get(claim.claim_id, claim.claim_id), muting == "disputed")
        period = latest_of_group.get(group)
        # A summary that retells what its conversation has since taken back does not bring it back.
        if period is None or (period.retired and not period.is_retold_by(claim)):
            period = latest_of_group[group] = TrackedBelief(claim, frames)
            periods.append(period)
        muting = muting or ("retracted" if period.retells_a_retraction(claim) else None)
        period.vouched_until = max(period.vouched_until, vouched.get(claim.claim_id, datetime.min))
        if not period.retired:
            topic_id = topic_of_message.get(claim.message_key)
            period.confirm(claim, verified[claim.claim_id], topic_id, claim.message_key in orphaned, muting)
        holder[claim.claim_id] = period
        for conflict in raised_by.get(claim.claim_id, ()):
            if challenged := holder.get(conflict.earlier_claim_id):
                disputes.settle(challenged, period, conflict.kind, claim, muting is not None)
    for ruling in pending:
        _apply_decision(ruling, holder, disputes)

    return Replay(
        beliefs=[belief_at(period.versions[-1], as_of) for period in periods],
        supports=[Support(claim_id, period.belief_id) for claim_id, period in holder.items()],
        contradictions=disputes.contradictions(),
        history=[version for period in periods for version in period.versions],
        challenges=disputes.challenges,
    )


def _apply_decision(ruling: ClaimDecision, holder: Mapping[str, TrackedBelief], disputes: ConflictResolver) -> None:
    period, other = holder[ruling.claim_id], holder.get(ruling.other)
    if ruling.verb == "supersede":
        disputes.replace(period, other or ruling.other, ruling.at)
    elif ruling.verb == "reconcile" and other:
        disputes.reconcile(period, other, ruling.at)
    elif ruling.verb == "confirm" and not period.retired:
        period.vouch(ruling.at)


def _by_later_claim(conflicts: Iterable[Conflict]) -> dict[str, list[Conflict]]:
    raised_by = defaultdict(list)
    for conflict in sorted(conflicts, key=lambda conflict: (-SEVERITY[conflict.kind], conflict.earlier_claim_id)):
        raised_by[conflict.later_claim_id].append(conflict)
    return raised_by


def attribute_retellings(
    claims: Sequence[Claim], groupings: Iterable[Grouping], verifications: Iterable[Verification]
) -> list[Claim]:
    """Place each claim of an agent's note in the conversation that says the same, and no later than that said it."""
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


def _attributed(note: Claim, originals: Sequence[Claim]) -> Claim:
    if not is_retelling(note.conversation_key):  # the note names its conversation
        originals = [claim for claim in originals if claim.conversation_key == note.conversation_key]
        if not originals:
            return note
    if earlier := [claim for claim in originals if claim.said_at <= note.said_at]:
        heard = earlier[-1]
        return replace(
            note, conversation_key=heard.conversation_key, said_at=heard.said_at, position=heard.position + 1
        )
    # Notes copy one another too, so those with no original are one witness together.
    return replace(note, conversation_key=originals[0].conversation_key if originals else RETELLING)


MESSAGE_FRAME = "event"
CONFIRMATION = Evidence("confirmation", (CONFIRMATION_RATIO, CONFIRMATION_RATIO))


def record_of(message: Message) -> Record:
    key, conversation = message.message_key, message.conversation_key
    return Record(key, MESSAGE_FRAME, message.text, message.said_at, False, message.orphaned, conversation)


def nodes_of(
    found: Replay, claims_of: Mapping[str, Sequence[Claim]], certainty_of: Mapping[str, float], rulings: ReplayDecisions
) -> Iterator[Node]:
    rivals: dict[str, list[tuple[LinkKind, str]]] = defaultdict(list)
    for row in found.contradictions:
        if row.kind != "nuance" and row.resolution in ("open", "held"):
            rivals[row.later_belief_id].append(("contrasts", row.earlier_belief_id))
    confirmed = {ruling.claim_id for ruling in rulings.timed if ruling.verb == "confirm"}
    for name, group in groupby(found.history, key=lambda row: row.belief_id):
        rows, claims = list(group), claims_of[name]
        first_said = {claim.message_key: claim.said_at for claim in claims}
        sources, times = tuple(first_said), list(first_said.values())
        counted = [claim for claim in claims if rulings.muted.get(claim.claim_id) != "contracted"] or claims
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


def _evidence_items(claims: Sequence[Claim], certainty_of: Mapping[str, float]) -> Iterator[Evidence]:
    witnesses = Witnesses()
    for claim in claims:
        certainty = certainty_of[claim.claim_id]
        ratio, witness = likelihood_ratio(claim, certainty), witnesses.hear(claim, certainty)
        yield Evidence(claim.claim_id, (ratio, ratio), source=claim.message_key, witness=witness)
