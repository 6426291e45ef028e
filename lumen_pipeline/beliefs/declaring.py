"""Bring a document into a graph. All of it is checked before any of it is added."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from itertools import chain

from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.model import Document, Event, Node, Record, Version
from lumen_pipeline.beliefs.walks import CycleError, parents_first, reach
from lumen_pipeline.errors import LumenError


def declare(graph: Graph, document: Document, at: datetime) -> None:
    """`at` is the time of the document's retractions."""
    for kind, name, problem in _problems(graph, document):
        raise _error(document, kind, name, problem)
    new = {node.id: node for node in document.beliefs}
    try:
        # A belief may cite an id that has gone missing, so what is here already can close a cycle too.
        order = parents_first(
            chain(new, reach(new, graph.dependants)),
            lambda name: new[name].latest.sources if name in new else graph.sources(name),
        )
    except CycleError as error:
        raise _error(document, "belief", error.member, str(error)) from None

    graph.frames |= {frame.name: frame for frame in document.frames}
    graph.bridges |= {bridge.name: bridge for bridge in document.bridges}
    graph.queries |= {query.name: query for query in document.queries}
    for name, *aliases in document.entities:
        graph.entities[name] = tuple(dict.fromkeys([*graph.entities.get(name, ()), *aliases]))
    for one, other, strength in document.correlations:
        graph.correlations.setdefault(one, {})[other] = graph.correlations.setdefault(other, {})[one] = strength
    for name in order:
        if (node := new.get(name)) and len(node.versions) == 1 and node.latest.sources and not node.events:
            version = node.latest
            if not version.snapshots and (snapshots := take_snapshots(graph, version, new)):
                new[name] = replace(node, versions=(replace(version, snapshots=snapshots),))
    records = {record.id: record for record in document.records}
    for name, reason in document.retractions:
        record = records.get(name) or graph.records[name]
        if not record.retraction:
            records[name] = replace(record, events=(*record.events, Event("retracted", at, reason)))
    graph.put([*records.values(), *new.values()])


def take_snapshots(graph: Graph, version: Version, new: Mapping[str, Node]) -> tuple[tuple[str, float], ...]:
    """The confidence that each source belief of another frame had when the version was asserted."""
    snapshots = []
    for name in version.sources:
        if source := new.get(name) or graph.beliefs.get(name):
            then = source.version_at(version.asserted_at)
            if then.frame != version.frame:
                snapshots.append((name, graph.fade(source, then, version.asserted_at)))
    return tuple(snapshots)


def _problems(graph: Graph, document: Document) -> Iterator[tuple[str, str, str]]:
    frames = graph.frames.keys() | {frame.name for frame in document.frames}
    for bridge in document.bridges:
        if graph.bridges.get(bridge.name, bridge) != bridge:
            yield "bridge", bridge.name, f"another bridge is already called {bridge.name}"
    new: dict[str, Record | Node] = {}
    items: list[Record | Node] = [*document.records, *document.beliefs]
    for item in items:
        kind = "record" if isinstance(item, Record) else "belief"
        if not item.id.strip() or not item.id.isprintable():
            yield kind, item.id, "an id cannot be empty or hold control characters"
        if item.id in new or item.id in graph:
            yield kind, item.id, f"the id {item.id} is already taken"
        new[item.id] = item
        for part in (item,) if isinstance(item, Record) else item.versions:
            if part.frame not in frames:
                yield kind, item.id, f"no frame is called {part.frame}; the frames are {', '.join(sorted(frames))}"
    for node in document.beliefs:
        version = node.latest
        if not 0 <= version.confidence <= 1:
            yield "belief", node.id, "a confidence is a number from 0 to 1"
        for name in cited_by(node):
            if name not in new and name not in graph and name not in document.missing:
                yield "belief", node.id, f"{node.id} cites {name}, but no record or belief is called that"
    for name, _ in document.retractions:
        if not isinstance(new.get(name) or graph.records.get(name), Record):
            yield "retract", name, f"no record is called {name}"


def cited_by(node: Node) -> tuple[str, ...]:
    """Every id that the belief names now."""
    version = node.versions[-1]
    if not node.links and not version.superseded_by:
        return version.sources
    return (*version.sources, *(name for _, name in node.links), *filter(None, [version.superseded_by]))


def _error(document: Document, kind: str, name: str, problem: str) -> LumenError:
    place = document.places.get((kind, name))
    return LumenError(f"{place}: {problem}" if place else problem)
