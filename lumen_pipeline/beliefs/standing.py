"""When a belief is suspect. That is never stored: it follows from how its sources stand."""

from collections.abc import Collection
from typing import Literal

from lumen_pipeline.beliefs.model import Node, Record, Version
from lumen_pipeline.rows.beliefs import Doubt

# How a record or belief stands, as the beliefs that cite it see it.
Signal = Literal["sound", "orphaned", "contracted", "retracted", "missing", "disputed", "superseded", "inherited"]

# One such source is enough, whatever other support there is. The first that applies is the reason given.
TAINTS: tuple[Doubt, ...] = ("retracted", "missing", "disputed", "superseded", "inherited")


def doubt_of(node: Node, signals: Collection[Signal]) -> Doubt | None:
    for taint in TAINTS:
        if taint in signals:
            return taint
    if signals and "sound" not in signals:
        return "orphaned" if "orphaned" in signals else "retracted"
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


def withdrawal(node: Node) -> Literal["disputed", "contracted"] | None:
    return "disputed" if node.dispute else "contracted" if node.contraction else None
