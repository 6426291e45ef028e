"""Beliefs as a pure function of the evidence and a clock."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from lumen_pipeline.beliefs.challenges import Challenge
from lumen_pipeline.beliefs.composition import certainties
from lumen_pipeline.beliefs.disputes import SEVERITY, Disputes
from lumen_pipeline.beliefs.model import FrameDefinition
from lumen_pipeline.beliefs.period import Period, belief_at
from lumen_pipeline.beliefs.rulings import Ruling, Rulings
from lumen_pipeline.core.rows.beliefs import Belief, BeliefVersion, Contradiction, Support
from lumen_pipeline.core.rows.claims import Claim, Conflict, Grouping, Verification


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
    rulings: Rulings | None = None,
) -> Replay:
    """Take the verified claims in the order in which they were said, whatever order the inputs come in.

    `as_of` is only the decay clock: claims said after it count too. `orphaned` holds message keys.
    """
    verified = certainties(verifications)
    group_of = {row.claim_id: row.group_id for row in groupings}
    raised_by = _by_later_claim(conflicts)
    periods: list[Period] = []
    latest_of_group: dict[tuple[str, bool], Period] = {}
    holder: dict[str, Period] = {}
    disputes = Disputes()
    rulings = rulings or Rulings()
    pending = deque(sorted(rulings.timed, key=lambda ruling: ruling.at))
    vouched = {ruling.claim_id: ruling.at for ruling in pending if ruling.verb == "confirm"}

    for claim in sorted((claim for claim in claims if claim.claim_id in verified), key=lambda claim: claim.order):
        while pending and pending[0].at < claim.said_at:
            _rule(pending.popleft(), holder, disputes)
        muting = rulings.muted.get(claim.claim_id)
        # Kept apart, a disputed belief does not swallow what the user goes on to say.
        group = (group_of.get(claim.claim_id, claim.claim_id), muting == "disputed")
        period = latest_of_group.get(group)
        # A summary that retells what its conversation has since taken back does not bring it back.
        if period is None or (period.retired and not period.is_retold_by(claim)):
            period = latest_of_group[group] = Period(claim, frames)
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
        _rule(ruling, holder, disputes)

    return Replay(
        beliefs=[belief_at(period.versions[-1], as_of) for period in periods],
        supports=[Support(claim_id, period.belief_id) for claim_id, period in holder.items()],
        contradictions=disputes.contradictions(),
        history=[version for period in periods for version in period.versions],
        challenges=disputes.challenges,
    )


def _rule(ruling: Ruling, holder: Mapping[str, Period], disputes: Disputes) -> None:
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
