"""Beliefs as a pure function of the evidence and a clock."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from lumen_pipeline.beliefs.disputes import SEVERITY, Disputes
from lumen_pipeline.beliefs.frames import FrameDefinition
from lumen_pipeline.beliefs.period import Period, belief_at
from lumen_pipeline.rows.beliefs import Belief, BeliefVersion, Contradiction, Support
from lumen_pipeline.rows.claims import Claim, Conflict, Grouping, Verification


@dataclass(frozen=True, slots=True)
class Replay:
    """Every list is in event order. `history` holds each version of each belief, for `beliefs_as_of`."""

    beliefs: list[Belief]
    supports: list[Support]
    contradictions: list[Contradiction]
    history: list[BeliefVersion]


def replay(
    claims: Iterable[Claim],
    groupings: Iterable[Grouping],
    verifications: Iterable[Verification],
    conflicts: Iterable[Conflict],
    frames: Mapping[str, FrameDefinition],
    topic_of_message: Mapping[str, str],
    as_of: datetime,
    orphaned: Collection[str] = (),
) -> Replay:
    """Take the verified claims in the order in which they were said, whatever order the inputs come in.

    `as_of` is only the decay clock: claims said after it count too. `orphaned` holds message keys.
    """
    verified = {row.claim_id for row in verifications if row.verdict == "verified"}
    group_of = {row.claim_id: row.group_id for row in groupings}
    raised_by = _by_later_claim(conflicts)
    periods: list[Period] = []
    latest_of_group: dict[str, Period] = {}
    holder: dict[str, Period] = {}
    disputes = Disputes()

    for claim in sorted((claim for claim in claims if claim.claim_id in verified), key=lambda claim: claim.order):
        group = group_of.get(claim.claim_id, claim.claim_id)
        period = latest_of_group.get(group)
        # A summary that retells what its conversation has since taken back does not bring it back.
        if period is None or (period.retired and not period.is_retold_by(claim)):
            period = latest_of_group[group] = Period(claim, frames)
            periods.append(period)
        if not period.retired:
            period.confirm(claim, topic_of_message.get(claim.message_key), claim.message_key in orphaned)
        holder[claim.claim_id] = period
        for conflict in raised_by.get(claim.claim_id, ()):
            if challenged := holder.get(conflict.earlier_claim_id):
                disputes.settle(challenged, period, conflict.kind, claim)

    return Replay(
        beliefs=[belief_at(period.versions[-1], as_of) for period in periods],
        supports=[Support(claim_id, period.belief_id) for claim_id, period in holder.items()],
        contradictions=disputes.contradictions(),
        history=[version for period in periods for version in period.versions],
    )


def _by_later_claim(conflicts: Iterable[Conflict]) -> dict[str, list[Conflict]]:
    raised_by = defaultdict(list)
    for conflict in sorted(conflicts, key=lambda conflict: (-SEVERITY[conflict.kind], conflict.earlier_claim_id)):
        raised_by[conflict.later_claim_id].append(conflict)
    return raised_by
