"""Records and beliefs as they are at a moment: one by its id, or lists of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from lumen_pipeline.beliefs.graph import Graph, gc_paused
from lumen_pipeline.beliefs.lm.conditions import BELIEF_FIELDS, compile_condition
from lumen_pipeline.beliefs.model import DECLARED, RETIRED, STALE, state_of, withdrawal
from lumen_pipeline.core.rows.beliefs import Doubt
from lumen_pipeline.errors import LumenError


@dataclass(frozen=True, slots=True)
class Item:
    """A record or a belief at a moment."""

    id: str
    kind: Literal["belief", "record", "foundational", "missing"]
    content: str
    frame: str
    state: str
    """A belief's state; for a record standing, orphaned, retracted or contracted."""
    confidence: float
    at: datetime | None
    """When it was recorded, or first believed."""
    origin: str | None = None
    subject: str | None = None
    doubt: Doubt | None = None


def item(graph: Graph, name: str, clock: datetime) -> Item:
    """Return a record or a belief as it is at the clock."""
    confidence = graph.confidence(name, clock)
    if record := graph.records.get(name):
        state: str = "standing" if graph.status(name) == "sound" else graph.status(name)
        kind: Literal["record", "foundational"] = "foundational" if record.foundational else "record"
        origin = "message" if record.conversation else DECLARED
        return Item(name, kind, record.content, record.frame, state, confidence, record.at, origin)
    if not (node := graph.beliefs.get(name)):
        return Item(name, "missing", "", "", "missing", 0.0, None)
    now, doubt = node.latest, graph.doubts.get(name)
    if (
        not doubt
        and graph.frames[now.frame].on_stale in ("mark_suspect", "retry")
        and stale_sources(graph, name, clock)
    ):
        doubt = "stale"
    state = state_of(withdrawal(node), now.superseded_by, doubt, confidence)
    doubt = doubt if state == "suspect" else None
    begun = node.versions[0].at
    return Item(name, "belief", now.content, now.frame, state, confidence, begun, now.origin, node.subject, doubt)


def stale_sources(graph: Graph, name: str, clock: datetime) -> list[str]:
    """Return the source beliefs that have decayed below `STALE`."""
    return [s for s in graph.sources(name) if s in graph.beliefs and graph.confidence(s, clock) < STALE]


def checked_item(graph: Graph, name: str, clock: datetime) -> Item:
    """Return the item, or raise if its frame forbids answers from stale sources and it has one."""
    action = graph.frames[graph.frame_of(name)].on_stale
    if action in ("fail", "retry") and (sources := stale_sources(graph, name, clock)):
        advice = "; assert them again, then retry" if action == "retry" else ""
        raise LumenError(f"{name} rests on stale sources: {', '.join(sources)}{advice}")
    return item(graph, name, clock)


def ranked_items(graph: Graph, names: Iterable[str], clock: datetime) -> list[Item]:
    """Return the items, surest first."""
    with gc_paused():
        return sorted((item(graph, name, clock) for name in names), key=lambda row: (-row.confidence, row.id))


def held_items(graph: Graph, clock: datetime) -> list[Item]:
    """Return the beliefs that are held, surest first."""
    return ranked_items(graph, (node.id for node in graph.held()), clock)


def find_items(graph: Graph, condition: str, clock: datetime) -> list[Item]:
    """Return the beliefs that meet a condition. Retired ones are found only if it names their state."""
    holds = compile_condition(condition, BELIEF_FIELDS)
    asked = {state for state in RETIRED if state in condition.casefold()} if "state" in condition.casefold() else set()
    names = (name for name in graph.beliefs if graph.status(name) not in RETIRED - asked)
    return [row for row in ranked_items(graph, names, clock) if holds(row)]
