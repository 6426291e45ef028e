"""Where a belief comes from, and what was lost between frames on the way."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from lumen_pipeline.beliefs.analysis.items import Item, item
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.model import Bridge
from lumen_pipeline.beliefs.walks import parents_first, reach
from lumen_pipeline.errors import LumenError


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


def provenance(graph: Graph, name: str, clock: datetime) -> Provenance:
    """Paths are never listed: a lattice has exponentially many. One pass carries each node's extremes down."""
    depths = graph.ancestors(graph.belief(name).id)
    items = {other: item(graph, other, clock) for other in (name, *depths)}
    order = parents_first(items, graph.sources)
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
        accumulate(graph.bridges[bridge].loss for crossing in crossings for bridge in crossing.bridges),
    )


def route(graph: Graph, source: str, target: str) -> Route:
    """The fewest bridges that lead from one frame to another."""
    bridges = sorted(graph.bridges.values(), key=lambda bridge: bridge.name)
    hops = {source: 0} | reach([source], lambda frame: [each.target for each in bridges if each.source == frame])
    if target not in hops:
        raise LumenError(f"no bridges lead from {source} to {target}")
    path: list[Bridge] = []
    while hops[target]:
        path.insert(0, next(b for b in bridges if b.target == target and hops.get(b.source) == hops[target] - 1))
        target = path[0].source
    return Route(path, accumulate(bridge.loss for bridge in path))


def accumulate(losses: Iterable[str]) -> str:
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
