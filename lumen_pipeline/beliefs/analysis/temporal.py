"""The graph in time: its timeline, its state at a moment, and the history of one belief."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

from lumen_pipeline.beliefs.analysis.items import Item, item
from lumen_pipeline.beliefs.graph import Graph, reachable
from lumen_pipeline.beliefs.lm.conditions import EVENT_FIELDS, compile_condition
from lumen_pipeline.beliefs.model import Event, NamedQuery, Node, Record, Version


@dataclass(frozen=True, slots=True)
class HistoryEvent:
    """A change in a belief's confidence or sources, or the retraction of a source."""

    at: datetime
    action: str
    reason: str = ""
    before: float | None = None
    after: float | None = None
    change: float | None = None
    source: str | None = None
    record: str | None = None


def timeline(graph: Graph, clock: datetime) -> list[Item]:
    """Return the records and beliefs, oldest first. Ties keep the order of insertion, records first."""
    names = (*(record.id for record in graph.notable_records()), *graph.beliefs)
    return sorted((item(graph, name, clock) for name in names), key=lambda row: row.at or datetime.min)


def supportable_from(graph: Graph, name: str) -> datetime | None:
    """Return the earliest time at which the belief could have had all its sources."""
    return max((_begun(graph, source) for source in graph.sources(name) if source in graph), default=None)


def snapshot(graph: Graph, moment: datetime) -> Graph:
    """Return the graph as it was at a moment. A belief whose sources came later is left out."""
    nodes = {node.id: _node_at(node, moment) for node in graph.beliefs.values() if node.versions[0].at <= moment}
    dependants: dict[str, list[str]] = {}
    for node in nodes.values():
        for source in node.latest.sources:
            dependants.setdefault(source, []).append(node.id)
    later = [name for name in dependants if name in graph and _begun(graph, name) > moment]
    for name in reachable(later, lambda name: dependants.get(name, ())):
        del nodes[name]
    then = Graph(graph.frames)
    then.bridges, then.entities, then.correlations = dict(graph.bridges), dict(graph.entities), dict(graph.correlations)
    then.queries = {name: query for name, query in graph.queries.items() if query.target in nodes}
    then.put(_record_at(record, moment) for record in graph.records.values() if record.at <= moment)
    then.put(replace(n, links=tuple(k for k in n.links if k[1] in nodes or k[1] in then)) for n in nodes.values())
    return then


def run_query(graph: Graph, query: NamedQuery) -> list[HistoryEvent]:
    """Return the events that a query selects, oldest first."""
    node = graph.belief(query.target)
    holds = compile_condition(query.where, EVENT_FIELDS) if query.where else lambda row: True
    selections = {
        "confidence-changes": confidence_changes(node),
        "source-changes": source_changes(node),
        "retraction-events": retractions(graph, node),
    }
    return [row for row in selections[query.select] if row.at >= (query.since or datetime.min) and holds(row)]


def confidence_changes(node: Node) -> Iterator[HistoryEvent]:
    """Yield each change of the confidence as declared or composed. Decay is not an event."""
    for old, new in pairwise(node.versions):
        if change := new.confidence - old.confidence:
            action = "raised" if change > 0 else "lowered"
            yield HistoryEvent(new.at, action, _cause(node, old, new), old.confidence, new.confidence, change)


def source_changes(node: Node) -> Iterator[HistoryEvent]:
    for old, new in pairwise(node.versions):
        for action, has, lacks in (("added", new, old), ("removed", old, new)):
            for source in sorted({*has.sources} - {*lacks.sources}):
                yield HistoryEvent(new.at, action, _cause(node, old, new), source=source)


def retractions(graph: Graph, node: Node) -> Iterator[HistoryEvent]:
    records = (graph.records[name] for name in sorted(graph.ancestors(node.id)) if name in graph.records)
    events = [(event, record.id) for record in records for event in record.events if event.kind != "revised"]
    for event, name in sorted(events, key=lambda pair: pair[0].at):
        yield HistoryEvent(event.at, event.kind, event.note, record=name)


def _begun(graph: Graph, name: str) -> datetime:
    return graph.records[name].at if name in graph.records else graph.beliefs[name].versions[0].at


def _until(events: tuple[Event, ...], moment: datetime) -> tuple[Event, ...]:
    return tuple(event for event in events if event.at <= moment)


def _record_at(record: Record, moment: datetime) -> Record:
    former = (event.note for event in record.events if event.kind == "revised" and event.at > moment)
    return replace(record, content=next(former, record.content), events=_until(record.events, moment))


def _node_at(node: Node, moment: datetime) -> Node:
    versions = [version for version in node.versions if version.at <= moment]
    if node.extracted and (composition := node.latest.composition) and not versions[-1].composition:
        said = tuple(each for each in composition.evidence if each.source in versions[-1].sources)
        versions[-1] = replace(versions[-1], composition=replace(composition, evidence=said))
    return replace(node, versions=tuple(versions), events=_until(node.events, moment))


def _cause(node: Node, old: Version, new: Version) -> str:
    for event in node.events:
        if event.at == new.at and event.kind in ("reasserted", "confirmed"):
            return event.kind
    if not node.extracted:
        return "reasserted"
    return "said again" if new.sources != old.sources else "challenged" if new.confidence < old.confidence else "upheld"
