"""Retraction, contraction, recovery and revision. Each checks first, so one that fails changes nothing."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

from lumen_pipeline.beliefs.composition import CEILING
from lumen_pipeline.beliefs.declaring import take_snapshots
from lumen_pipeline.beliefs.graph import GONE, Graph
from lumen_pipeline.beliefs.model import DECLARED, Event, EventKind, Node, Record
from lumen_pipeline.beliefs.walks import CycleError
from lumen_pipeline.errors import LumenError

Item = TypeVar("Item", Record, Node)

DEAD = ("retracted", "contracted")


def retract(graph: Graph, records: Iterable[str], reason: str, at: datetime) -> None:
    """Every descendant turns suspect, whatever else supports it."""
    standing = [record for record in map(graph.record, records) if not record.retraction]
    graph.put([_after(record, "retracted", at, reason) for record in standing])


def minimal_contraction(graph: Graph, records: Sequence[str]) -> dict[str, str]:
    """The beliefs that have no source left without the records, parents first, each with a record that it fell with."""
    fell_with = {name: name for name in records}
    removed = {}
    for name in graph.descendants(records):
        sources = graph.sources(name)
        if graph.beliefs[name].contraction or not all(s in fell_with or graph.signal(s) in DEAD for s in sources):
            continue
        removed[name] = fell_with[name] = next((fell_with[s] for s in sources if s in fell_with), records[0])
    return removed


def contract(graph: Graph, records: Sequence[str], reason: str, at: datetime) -> None:
    """Retract the records, and remove just the beliefs that rest on nothing else. Their edges stay, for recovery."""
    removed = minimal_contraction(graph, [graph.record(name).id for name in records])
    changed: list[Record | Node] = [_after(graph.beliefs[name], "contracted", at, by) for name, by in removed.items()]
    for record in map(graph.record, records):
        if graph.signal(record.id) != "contracted":
            changed.append(
                _after(record, "contracted", at, reason or (record.retraction or Event("retracted", at)).note)
            )
    graph.put(changed)


def reinstate(graph: Graph, names: Iterable[str], at: datetime) -> None:
    """Take back the retraction of records, or the dispute of a belief."""
    changed: list[Record | Node] = []
    for name in names:
        if (record := graph.records.get(name)) and record.retraction:
            changed.append(_after(record, "reinstated", at))
        elif (node := graph.beliefs.get(name)) and node.dispute:
            changed.append(_after(node, "reinstated", at))
    graph.put(changed)


def recover(graph: Graph, name: str, at: datetime) -> None:
    """Bring a contracted belief back, with the confidence and the clock that it had."""
    node = graph.belief(name)
    if obstacle := _obstacle(graph, node, set()):
        raise LumenError(f"{name} cannot be recovered: {obstacle}")
    graph.put([_after(node, "recovered", at)])


def recover_under(graph: Graph, records: Iterable[str], at: datetime) -> None:
    """Recover every belief under the records that can be."""
    recovered: set[str] = set()
    contracted = [name for name in graph.descendants(records) if graph.beliefs[name].contraction]
    for name in contracted:
        if not _obstacle(graph, graph.beliefs[name], recovered):
            recovered.add(name)
    if contracted and not recovered:
        recover(graph, contracted[0], at)  # for its error
    graph.put([_after(graph.beliefs[name], "recovered", at) for name in sorted(recovered)])


def dispute(graph: Graph, name: str, reason: str, at: datetime) -> None:
    graph.put([_after(graph.belief(name), "disputed", at, reason)])


def confirm(graph: Graph, name: str, at: datetime) -> None:
    """The user vouches for the belief. The replay of claims has already given an extracted one its new confidence."""
    node = graph.belief(name)
    if successor := node.version_at(at).superseded_by:
        raise LumenError(f"{name} was replaced by {successor}: undo that decision first")
    if node.contraction:
        raise LumenError(f"{name} is contracted: recover it first")
    if not node.extracted:
        reassert(graph, name, at, None, max(CEILING, node.latest.confidence), None)
    graph.put([_after(graph.beliefs[name], "confirmed", at)])


def supersede(graph: Graph, name: str, successor: str, at: datetime) -> None:
    node = graph.belief(name)
    if graph.belief(successor) is node:
        raise LumenError(f"{name} cannot replace itself")
    if not node.latest.superseded_by:
        ended = replace(node.latest, at=max(at, node.latest.at), superseded_by=successor)
        graph.put([replace(node, versions=(*node.versions, ended))])


def reconcile(graph: Graph, one: str, other: str) -> None:
    """Both hold: neither contrasts with the other any more."""
    graph.put(
        replace(node, links=tuple(link for link in node.links if link != ("contrasts", rival)))
        for node, rival in ((graph.belief(one), other), (graph.belief(other), one))
    )


def revise_record(graph: Graph, name: str, content: str, at: datetime) -> None:
    """Each descendant is suspect until it is asserted again."""
    record = graph.record(name)
    if content != record.content:
        doubted = [_after(graph.beliefs[other], "doubted", at, name) for other in graph.descendants([name])]
        graph.put([replace(_after(record, "revised", at, record.content), content=content), *doubted])


def reassert(
    graph: Graph, name: str, at: datetime, content: str | None, confidence: float | None, sources: Sequence[str] | None
) -> None:
    """Restart the belief's clock and retake its snapshots. What is None stays as it is."""
    node = graph.belief(name)
    if node.contraction or node.version_at(at).superseded_by:
        raise LumenError(f"{name} is {graph.signal(name)}, so it cannot be revised")
    if confidence is not None and not 0 <= confidence <= 1:
        raise LumenError("a confidence is a number from 0 to 1")
    if sources is not None and node.extracted:
        raise LumenError(f"{name} rests on its quotes: to drop one, contract its message")
    if sources and {name, *graph.descendants([name])} & {*sources}:
        raise CycleError(name)
    at = max(at, node.versions[0].at, *(event.at for event in node.events if event.kind == "reasserted"))
    place = bisect_right(node.versions, at, key=lambda version: version.at)
    version = replace(node.versions[place - 1], at=at, asserted_at=at)
    if confidence is not None:
        version = replace(version, confidence=confidence)
    if sources is not None:
        version = replace(version, sources=tuple(dict.fromkeys(sources)))
        if composition := version.composition:
            kept = tuple(item for item in composition.evidence if item.source is None or item.source in sources)
            version = replace(version, composition=replace(composition, evidence=kept))
    since = [replace(version, snapshots=take_snapshots(graph, version, {})), *node.versions[place:]]
    if content is not None and content != version.content:
        # Claims said later still move the confidence of an extracted belief, but the words stay the user's.
        since = [replace(each, content=content, origin=DECLARED) for each in since]
    graph.put([replace(_after(node, "reasserted", at), versions=(*node.versions[:place], *since))])


def _obstacle(graph: Graph, node: Node, recovered: set[str]) -> str | None:
    if not node.contraction:
        return "it is not contracted"
    for name in (node.contraction.note, *node.latest.sources):
        signal = graph.signal(name)
        if name in graph.records and signal in DEAD:
            return f"reinstate {name} first"
        if signal == "contracted" and name not in recovered:
            return f"recover {name} first"
        if signal == "missing" or (signal in GONE and name not in recovered):
            return f"its source {name} is {signal}"
    return None


def _after(item: Item, kind: EventKind, at: datetime, note: str = "") -> Item:
    return replace(item, events=(*item.events, Event(kind, at, note)))
