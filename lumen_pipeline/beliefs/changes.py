"""The changes that can be made to a graph: declaration, and the AGM operations of belief revision.

Each checks before it writes, so one that fails changes nothing.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain
from typing import Literal, TypeVar

from lumen_pipeline.beliefs.confidence import CEILING
from lumen_pipeline.beliefs.graph import CycleError, Graph, reachable, topological_order
from lumen_pipeline.beliefs.model import DECLARED, RETIRED, Document, Event, EventKind, Node, Record, Version, cited_by
from lumen_pipeline.errors import LumenError

Verb = Literal[
    "declare", "retract", "contract", "reinstate", "recover", "revise", "dispute", "confirm", "supersede", "reconcile"
]

Item = TypeVar("Item", Record, Node)

WITHDRAWN = ("retracted", "contracted")


@dataclass(frozen=True, slots=True)
class Change:
    """One operation as a value, so that it can be applied now and again from the journal."""

    verb: Verb
    target: str = ""
    """A record, a belief or a conversation."""
    reason: str = ""
    other: str = ""
    """The belief that supersedes the target, or is reconciled with it."""
    content: str | None = None
    confidence: float | None = None
    sources: tuple[str, ...] | None = None
    document: Document | None = None


def apply_change(graph: Graph, change: Change, at: datetime) -> None:
    """Apply a change, made at the time `at`, to the graph."""
    target = change.target
    match change.verb:
        case "declare":
            declare(graph, change.document or Document(), at)
        case "retract":
            retract(graph, members(graph, target), change.reason, at)
        case "contract":
            contract(graph, members(graph, target), change.reason, at)
        case "reinstate":
            reinstate(graph, members(graph, target), at)
        case "recover" if target in graph.beliefs:
            recover(graph, target, at)
        case "recover":
            recover_under(graph, members(graph, target), at)
        case "dispute":
            dispute(graph, target, change.reason, at)
        case "confirm":
            confirm(graph, target, at)
        case "supersede":
            supersede(graph, target, change.other, at)
        case "reconcile":
            reconcile(graph, target, change.other)
        case "revise" if target in graph.records:
            if change.content is None or change.confidence is not None or change.sources is not None:
                raise LumenError(f"{target} is a record: it takes new content, and has no confidence or sources")
            revise_record(graph, target, change.content, at)
        case "revise":
            reassert(graph, target, at, change.content, change.confidence, change.sources)


def members(graph: Graph, target: str) -> list[str]:
    """Return the records of a conversation, or the name itself for a record or a belief."""
    found = [target] if target in graph else graph.index(conversations).get(target)
    if not found:
        raise LumenError(f"nothing is called {target}")
    return found


def conversations(graph: Graph) -> dict[str, list[str]]:
    """Return the ids of each conversation's records."""
    found: dict[str, list[str]] = {}
    for record in graph.records.values():
        if record.conversation:
            found.setdefault(record.conversation, []).append(record.id)
    return found


def declare(graph: Graph, document: Document, at: datetime) -> None:
    """Add a document to the graph, once all of it is checked. `at` is the time of its retractions."""
    for kind, name, problem in _problems(graph, document):
        raise _error(document, kind, name, problem)
    new = {node.id: node for node in document.beliefs}
    try:
        # A belief may cite an id that has gone missing, so what is here already can close a cycle too.
        order = topological_order(
            chain(new, reachable(new, graph.dependants)),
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
            records[name] = _with_event(record, "retracted", at, reason)
    graph.put([*records.values(), *new.values()])


def take_snapshots(graph: Graph, version: Version, new: Mapping[str, Node]) -> tuple[tuple[str, float], ...]:
    """Return the confidence that each source belief of another frame had when the version was asserted."""
    snapshots = []
    for name in version.sources:
        if source := new.get(name) or graph.beliefs.get(name):
            then = source.version_at(version.asserted_at)
            if then.frame != version.frame:
                snapshots.append((name, graph.decayed(source, then, version.asserted_at)))
    return tuple(snapshots)


def retract(graph: Graph, records: Iterable[str], reason: str, at: datetime) -> None:
    """Retract the records. Every descendant turns suspect, whatever else supports it."""
    found = map(graph.record, records)
    graph.put([_with_event(record, "retracted", at, reason) for record in found if not record.retraction])


def minimal_contraction(graph: Graph, records: Sequence[str]) -> dict[str, str]:
    """Return the beliefs that have no source left without the records, sources first, each with such a record."""
    cause_of = {name: name for name in records}
    removed = {}
    for name in graph.descendants(records):
        sources = graph.sources(name)
        if graph.beliefs[name].contraction or not all(s in cause_of or graph.status(s) in WITHDRAWN for s in sources):
            continue
        removed[name] = cause_of[name] = next((cause_of[s] for s in sources if s in cause_of), records[0])
    return removed


def contract(graph: Graph, records: Sequence[str], reason: str, at: datetime) -> None:
    """Retract the records, and remove just the beliefs that rest on nothing else. Their edges stay, for recovery."""
    removed = minimal_contraction(graph, [graph.record(name).id for name in records])
    changed: list[Record | Node] = [
        _with_event(graph.beliefs[name], "contracted", at, by) for name, by in removed.items()
    ]
    for record in map(graph.record, records):
        if graph.status(record.id) != "contracted":
            changed.append(
                _with_event(record, "contracted", at, reason or (record.retraction or Event("retracted", at)).note)
            )
    graph.put(changed)


def reinstate(graph: Graph, names: Iterable[str], at: datetime) -> None:
    """Take back the retraction of records, or the dispute of a belief."""
    changed: list[Record | Node] = []
    for name in names:
        if (record := graph.records.get(name)) and record.retraction:
            changed.append(_with_event(record, "reinstated", at))
        elif (node := graph.beliefs.get(name)) and node.dispute:
            changed.append(_with_event(node, "reinstated", at))
    graph.put(changed)


def recover(graph: Graph, name: str, at: datetime) -> None:
    """Bring a contracted belief back, with the confidence and the clock that it had."""
    node = graph.belief(name)
    if obstacle := _recovery_obstacle(graph, node, set()):
        raise LumenError(f"{name} cannot be recovered: {obstacle}")
    graph.put([_with_event(node, "recovered", at)])


def recover_under(graph: Graph, records: Iterable[str], at: datetime) -> None:
    """Recover every contracted belief that rests on the records and can be recovered."""
    recovered: set[str] = set()
    contracted = [name for name in graph.descendants(records) if graph.beliefs[name].contraction]
    for name in contracted:
        if not _recovery_obstacle(graph, graph.beliefs[name], recovered):
            recovered.add(name)
    if contracted and not recovered:
        recover(graph, contracted[0], at)  # raises the reason
    graph.put([_with_event(graph.beliefs[name], "recovered", at) for name in sorted(recovered)])


def dispute(graph: Graph, name: str, reason: str, at: datetime) -> None:
    """Mark a belief as never true."""
    graph.put([_with_event(graph.belief(name), "disputed", at, reason)])


def confirm(graph: Graph, name: str, at: datetime) -> None:
    """Mark a belief as confirmed by the user. An extracted one has its new confidence from the replay of claims."""
    node = graph.belief(name)
    if successor := node.version_at(at).superseded_by:
        raise LumenError(f"{name} was replaced by {successor}: undo that decision first")
    if node.contraction:
        raise LumenError(f"{name} is contracted: recover it first")
    if not node.extracted:
        reassert(graph, name, at, None, max(CEILING, node.latest.confidence), None)
    graph.put([_with_event(graph.beliefs[name], "confirmed", at)])


def supersede(graph: Graph, name: str, successor: str, at: datetime) -> None:
    """End a belief in favour of its successor."""
    node = graph.belief(name)
    if graph.belief(successor) is node:
        raise LumenError(f"{name} cannot replace itself")
    if not node.latest.superseded_by:
        ended = replace(node.latest, at=max(at, node.latest.at), superseded_by=successor)
        graph.put([replace(node, versions=(*node.versions, ended))])


def reconcile(graph: Graph, one: str, other: str) -> None:
    """Remove the contrast between two beliefs, since both hold."""
    graph.put(
        replace(node, links=tuple(link for link in node.links if link != ("contrasts", rival)))
        for node, rival in ((graph.belief(one), other), (graph.belief(other), one))
    )


def revise_record(graph: Graph, name: str, content: str, at: datetime) -> None:
    """Change a record's content. Each descendant is suspect until it is asserted again."""
    record = graph.record(name)
    if content != record.content:
        doubted = [_with_event(graph.beliefs[other], "doubted", at, name) for other in graph.descendants([name])]
        graph.put([replace(_with_event(record, "revised", at, record.content), content=content), *doubted])


def reassert(
    graph: Graph, name: str, at: datetime, content: str | None, confidence: float | None, sources: Sequence[str] | None
) -> None:
    """Assert a belief again: restart its decay and retake its snapshots. An argument of None changes nothing."""
    node = graph.belief(name)
    if node.contraction or node.version_at(at).superseded_by:
        raise LumenError(f"{name} is {graph.status(name)}, so it cannot be revised")
    if confidence is not None and not 0 <= confidence <= 1:
        raise LumenError("a confidence is a number from 0 to 1")
    if sources is not None and node.extracted:
        raise LumenError(f"{name} rests on its quotes: to drop one, contract its message")
    if sources and {name, *graph.descendants([name])} & {*sources}:
        raise CycleError(name)
    at = max(at, node.versions[0].at, *(event.at for event in node.events if event.kind == "reasserted"))
    position = bisect_right(node.versions, at, key=lambda version: version.at)
    version = replace(node.versions[position - 1], at=at, asserted_at=at)
    if confidence is not None:
        version = replace(version, confidence=confidence)
    if sources is not None:
        version = replace(version, sources=tuple(dict.fromkeys(sources)))
        if composition := version.composition:
            kept = tuple(item for item in composition.evidence if item.source is None or item.source in sources)
            version = replace(version, composition=replace(composition, evidence=kept))
    since = [replace(version, snapshots=take_snapshots(graph, version, {})), *node.versions[position:]]
    if content is not None and content != version.content:
        # Claims said later still move the confidence of an extracted belief, but the words stay the user's.
        since = [replace(each, content=content, origin=DECLARED) for each in since]
    graph.put([replace(_with_event(node, "reasserted", at), versions=(*node.versions[:position], *since))])


def _problems(graph: Graph, document: Document) -> Iterator[tuple[str, str, str]]:
    """Yield the kind, the name and the problem of each declaration that cannot be added."""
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


def _error(document: Document, kind: str, name: str, problem: str) -> LumenError:
    location = document.locations.get((kind, name))
    return LumenError(f"{location}: {problem}" if location else problem)


def _recovery_obstacle(graph: Graph, node: Node, recovered: set[str]) -> str | None:
    """Return why a belief cannot be recovered, or None if it can."""
    if not node.contraction:
        return "it is not contracted"
    for name in (node.contraction.note, *node.latest.sources):
        status = graph.status(name)
        if name in graph.records and status in WITHDRAWN:
            return f"reinstate {name} first"
        if status == "contracted" and name not in recovered:
            return f"recover {name} first"
        if status == "missing" or (status in RETIRED and name not in recovered):
            return f"its source {name} is {status}"
    return None


def _with_event(item: Item, kind: EventKind, at: datetime, note: str = "") -> Item:
    return replace(item, events=(*item.events, Event(kind, at, note)))
