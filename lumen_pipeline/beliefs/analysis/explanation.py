"""All about one belief: where it comes from, why it is held, and how it has changed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from lumen_pipeline.beliefs.analysis.audit import Health, belief_health
from lumen_pipeline.beliefs.analysis.items import Item, item, ranked_items
from lumen_pipeline.beliefs.analysis.search import EntityIndex
from lumen_pipeline.beliefs.analysis.sensitivity import CompositionReport, composed
from lumen_pipeline.beliefs.analysis.temporal import (
    HistoryEvent,
    confidence_changes,
    retractions,
    source_changes,
    supportable_from,
)
from lumen_pipeline.beliefs.graph import Graph, reachable, topological_order
from lumen_pipeline.beliefs.lm.writing import write_decay
from lumen_pipeline.beliefs.model import Bridge, Event
from lumen_pipeline.errors import LumenError

STRENGTHS = (("high", 0.9), ("solid", 0.7), ("moderate", 0.5), ("low", 0.0))
SIZES = (("decisive", 0.30), ("large", 0.15), ("moderate", 0.07), ("small", 0.0))
SAMPLES = 11


@dataclass(frozen=True, slots=True)
class Ancestor:
    depth: int
    item: Item
    weakest_path: float
    """The least confidence on any path from the belief down to it, both included."""
    strongest_path: float
    """The least confidence on the best such path."""


@dataclass(frozen=True, slots=True)
class Crossing:
    """A derivation from a belief of another frame."""

    source: str
    belief: str
    from_frame: str
    to_frame: str
    snapshot: float | None
    bridges: list[str]


@dataclass(frozen=True, slots=True)
class Provenance:
    belief: Item
    ancestors: list[Ancestor]
    weakest_link: str | None
    crossings: list[Crossing]
    loss: str


@dataclass(frozen=True, slots=True)
class Route:
    bridges: list[Bridge]
    loss: str


@dataclass(frozen=True, slots=True)
class Explanation:
    belief: Item
    strength: str
    declared: float
    asserted_at: datetime
    decay: str
    frame_notes: dict[str, str]
    opaque: bool
    composed: CompositionReport | None
    sources: list[Item]
    quotes: dict[str, list[str]]
    """For each source that is a message, the words in it that the belief rests on."""
    crossings: list[Crossing]
    loss: str
    superseded_by: Item | None
    links: list[tuple[str, Item]]
    entities: list[str]
    dependants: list[Item]
    events: list[Event]


@dataclass(frozen=True, slots=True)
class Point:
    at: datetime
    confidence: float
    cause: str


@dataclass(frozen=True, slots=True)
class MindChange:
    size: str
    event: HistoryEvent


@dataclass(frozen=True, slots=True)
class Biography:
    belief: Item
    arc: list[Point]
    mind_changes: list[MindChange]
    decay: list[Point]
    source_changes: list[HistoryEvent]
    retractions: list[HistoryEvent]
    supportable_from: datetime | None
    health: Health
    provenance: Provenance


def explain(graph: Graph, name: str, clock: datetime, quotes: Mapping[str, list[str]]) -> Explanation:
    """Report why a belief is held. `quotes` has the quoted words of each source that is a message."""
    node, origins = graph.belief(name), provenance(graph, name, clock)
    version, frame = node.latest, graph.frames[node.latest.frame]
    rivals = [("contrasts", other.id) for other in graph.beliefs.values() if ("contrasts", name) in other.links]
    return Explanation(
        belief=origins.belief,
        strength=next(word for word, floor in STRENGTHS if origins.belief.confidence >= floor),
        declared=version.confidence,
        asserted_at=version.asserted_at,
        decay=write_decay(graph.decay(node, version)),
        frame_notes=dict(frame.notes),
        opaque=frame.composition == "opaque",
        composed=composed(graph, name),
        sources=[item(graph, source, clock) for source in version.sources],
        quotes=dict(quotes),
        crossings=origins.crossings,
        loss=origins.loss,
        superseded_by=item(graph, version.superseded_by, clock) if version.superseded_by else None,
        links=[(kind, item(graph, other, clock)) for kind, other in dict.fromkeys([*node.links, *rivals])],
        entities=sorted(graph.index(EntityIndex).of.get(name, ())),
        dependants=ranked_items(graph, graph.dependants(name), clock),
        events=list(node.events),
    )


def biography(graph: Graph, name: str, clock: datetime, threshold: float) -> Biography:
    """Report a belief's history. A change of confidence counts as a change of mind from `threshold` up."""
    node, origins = graph.belief(name), provenance(graph, name, clock)
    first, last, changes = node.versions[0], node.latest, list(confidence_changes(node))
    arc = [Point(first.at, first.confidence, "said" if node.extracted else "asserted")]
    arc += [Point(each.at, each.after or 0.0, each.reason) for each in changes]
    if last.capped < last.confidence:
        arc.append(Point(last.asserted_at, last.capped, "capped by a source in another frame"))
    faded = origins.belief.confidence < last.capped
    arc.append(Point(max(clock, last.at), origins.belief.confidence, "decay" if faded else "now"))
    moments = [first.at + (clock - first.at) * step / (SAMPLES - 1) for step in range(SAMPLES)]
    fades = graph.decay(node, last).policy != "none" and clock > first.at
    return Biography(
        belief=origins.belief,
        arc=arc,
        mind_changes=[
            MindChange(next(size for size, floor in SIZES if step >= floor), each)
            for each in changes
            if (step := round(abs(each.change or 0.0), 9)) >= threshold
        ],
        decay=[Point(at, graph.decayed(node, node.version_at(at), at), "decay") for at in moments if fades],
        source_changes=list(source_changes(node)),
        retractions=list(retractions(graph, node)),
        supportable_from=supportable_from(graph, name),
        health=belief_health(graph, name, clock),
        provenance=origins,
    )


def provenance(graph: Graph, name: str, clock: datetime) -> Provenance:
    """Report a belief's ancestors, its weakest link, and what was lost between frames.

    Paths are never listed, as a lattice has exponentially many. One pass carries each node's extremes down.
    """
    depths = graph.ancestors(graph.belief(name).id)
    items = {other: item(graph, other, clock) for other in (name, *depths)}
    order = topological_order(items, graph.sources)
    weakest, strongest = {name: items[name].confidence}, {name: items[name].confidence}
    for child in reversed(order):
        for source in graph.sources(child):
            own = items[source].confidence
            weakest[source] = min(weakest.get(source, own), weakest[child])
            strongest[source] = max(strongest.get(source, 0.0), min(own, strongest[child]))
    nearest = sorted(depths, key=lambda other: (depths[other], other))
    links = (other for other in nearest if items[other].kind != "foundational")
    crossings = [crossing for child in order for crossing in _crossings(graph, child)]
    return Provenance(
        items[name],
        [Ancestor(depths[other], items[other], weakest[other], strongest[other]) for other in nearest],
        min(links, key=lambda other: items[other].confidence, default=None),
        crossings,
        _joined_losses(graph.bridges[bridge].loss for crossing in crossings for bridge in crossing.bridges),
    )


def route(graph: Graph, source: str, target: str) -> Route:
    """Return the fewest bridges that lead from one frame to another."""
    bridges = sorted(graph.bridges.values(), key=lambda bridge: bridge.name)
    hops = {source: 0} | reachable([source], lambda frame: [each.target for each in bridges if each.source == frame])
    if target not in hops:
        raise LumenError(f"no bridges lead from {source} to {target}")
    path: list[Bridge] = []
    while hops[target]:
        path.insert(0, next(b for b in bridges if b.target == target and hops.get(b.source) == hops[target] - 1))
        target = path[0].source
    return Route(path, _joined_losses(bridge.loss for bridge in path))


def _joined_losses(losses: Iterable[str]) -> str:
    """Join the losses of bridges into one text, without repeats."""
    joined = ""
    for loss in losses:
        if loss not in joined:
            joined = f"{joined}; {loss}" if joined else loss
    return joined


def _crossings(graph: Graph, name: str) -> Iterable[Crossing]:
    for source in graph.sources(name):
        if source in graph.beliefs and (frames := (graph.frame_of(source), graph.frame_of(name)))[0] != frames[1]:
            bridges = sorted(each.name for each in graph.bridges.values() if (each.source, each.target) == frames)
            yield Crossing(source, name, *frames, dict(graph.beliefs[name].latest.snapshots).get(source), bridges)
