"""What has happened to a belief: the answers to named queries."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from lumen_pipeline.beliefs.conditions import EVENT_FIELDS, compile_condition
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.model import NamedQuery, Node, Version


@dataclass(frozen=True, slots=True)
class Happening:
    at: datetime
    action: str
    reason: str = ""
    before: float | None = None
    after: float | None = None
    change: float | None = None
    source: str | None = None
    record: str | None = None


def run(graph: Graph, query: NamedQuery) -> list[Happening]:
    """Oldest first."""
    node = graph.belief(query.target)
    holds = compile_condition(query.where, EVENT_FIELDS) if query.where else lambda row: True
    selections = {
        "confidence-changes": confidence_changes(node),
        "source-changes": source_changes(node),
        "retraction-events": retractions(graph, node),
    }
    return [row for row in selections[query.select] if row.at >= (query.since or datetime.min) and holds(row)]


def confidence_changes(node: Node) -> Iterator[Happening]:
    """Of the confidence as declared or composed. Decay is no event."""
    for old, new in pairwise(node.versions):
        if change := new.confidence - old.confidence:
            action = "raised" if change > 0 else "lowered"
            yield Happening(new.at, action, _cause(node, old, new), old.confidence, new.confidence, change)


def source_changes(node: Node) -> Iterator[Happening]:
    for old, new in pairwise(node.versions):
        for action, has, lacks in (("added", new, old), ("removed", old, new)):
            for source in sorted({*has.sources} - {*lacks.sources}):
                yield Happening(new.at, action, _cause(node, old, new), source=source)


def retractions(graph: Graph, node: Node) -> Iterator[Happening]:
    records = (graph.records[name] for name in sorted(graph.ancestors(node.id)) if name in graph.records)
    events = [(event, record.id) for record in records for event in record.events if event.kind != "revised"]
    for event, name in sorted(events, key=lambda pair: pair[0].at):
        yield Happening(event.at, event.kind, event.note, record=name)


def _cause(node: Node, old: Version, new: Version) -> str:
    for event in node.events:
        if event.at == new.at and event.kind in ("reasserted", "confirmed"):
            return event.kind
    if not node.extracted:
        return "reasserted"
    return "said again" if new.sources != old.sources else "challenged" if new.confidence < old.confidence else "upheld"
