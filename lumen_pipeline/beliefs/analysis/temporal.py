"""The graph in time: its timeline, and how it stood at a moment."""

from dataclasses import replace
from datetime import datetime

from lumen_pipeline.beliefs.analysis.items import Item, item
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.model import Event, Node, Record
from lumen_pipeline.beliefs.walks import reach


def timeline(graph: Graph, clock: datetime) -> list[Item]:
    """Oldest first. Ties keep the order of insertion, records before beliefs."""
    names = (*(record.id for record in graph.notable_records()), *graph.beliefs)
    return sorted((item(graph, name, clock) for name in names), key=lambda row: row.at or datetime.min)


def supportable_from(graph: Graph, name: str) -> datetime | None:
    """The earliest time at which the belief could have had all its sources."""
    return max((_begun(graph, source) for source in graph.sources(name) if source in graph), default=None)


def snapshot(graph: Graph, moment: datetime) -> Graph:
    """Contents, confidences and decisions as they were. A belief whose sources came later is left out."""
    nodes = {node.id: _node_at(node, moment) for node in graph.beliefs.values() if node.versions[0].at <= moment}
    dependants: dict[str, list[str]] = {}
    for node in nodes.values():
        for source in node.latest.sources:
            dependants.setdefault(source, []).append(node.id)
    later = [name for name in dependants if name in graph and _begun(graph, name) > moment]
    for name in reach(later, lambda name: dependants.get(name, ())):
        del nodes[name]
    then = Graph(graph.frames)
    then.bridges, then.entities, then.correlations = dict(graph.bridges), dict(graph.entities), dict(graph.correlations)
    then.queries = {name: query for name, query in graph.queries.items() if query.target in nodes}
    then.put(_record_at(record, moment) for record in graph.records.values() if record.at <= moment)
    then.put(replace(n, links=tuple(k for k in n.links if k[1] in nodes or k[1] in then)) for n in nodes.values())
    return then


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
