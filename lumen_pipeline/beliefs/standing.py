"""When a belief is suspect. That is never stored: it follows from how its sources stand."""

from collections.abc import Collection
from typing import Literal

from lumen_pipeline.beliefs.decay import band_of
from lumen_pipeline.beliefs.model import Node, Record, Version
from lumen_pipeline.core.rows.beliefs import Doubt, State, Withdrawal

# How a record or belief stands, as the beliefs that cite it see it.
Signal = Literal["sound", "orphaned", "contracted", "retracted", "missing", "disputed", "superseded", "inherited"]

REASONS: dict[Doubt, str] = {
    "retracted": "a source was retracted",
    "revised": "a source was revised",
    "orphaned": "its source has dropped the summary that it rests on",
    "missing": "a source is gone",
    "disputed": "a source was disputed",
    "superseded": "a source was superseded",
    "inherited": "a source is suspect",
    "stale": "a source has faded",
}

STALE = 0.3  # a source belief below this is stale

# One such source is enough, whatever other support there is. The first that applies is the reason given.
TAINTS: tuple[Doubt, ...] = ("retracted", "missing", "disputed", "superseded", "inherited")


def doubt_of(node: Node, signals: Collection[Signal]) -> Doubt | None:
    for taint in TAINTS:
        if taint in signals:
            return taint
    if signals and "sound" not in signals:
        if "orphaned" not in signals:
            return "retracted"
        if not node.confirmed:
            return "orphaned"
    return "revised" if node.events and node.revision else None


def record_signal(record: Record) -> Signal:
    if record.events and (retraction := record.retraction):
        return "contracted" if retraction.kind == "contracted" else "retracted"
    return "orphaned" if record.orphaned else "sound"


def belief_signal(node: Node, version: Version, doubt: Doubt | None) -> Signal:
    if node.events and (withdrawn := withdrawal(node)):
        return withdrawn
    if version.superseded_by:
        return "superseded"
    return "inherited" if doubt else "sound"


def withdrawal(node: Node) -> Withdrawal | None:
    return "disputed" if node.dispute else "contracted" if node.contraction else None


def state_of(withdrawn: Withdrawal | None, successor: str | None, doubt: Doubt | None, confidence: float) -> State:
    if withdrawn or successor:
        return withdrawn or "superseded"
    return "suspect" if doubt else "decayed" if band_of(confidence) == "decayed" else "active"
