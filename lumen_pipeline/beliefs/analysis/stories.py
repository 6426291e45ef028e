"""All about one belief: how it stands now, and its life so far."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from lumen_pipeline.beliefs.analysis.composed import Composed, composed
from lumen_pipeline.beliefs.analysis.entities import EntityIndex
from lumen_pipeline.beliefs.analysis.events import Happening, confidence_changes, retractions, source_changes
from lumen_pipeline.beliefs.analysis.health import Health, belief_health
from lumen_pipeline.beliefs.analysis.items import Item, item, ranked
from lumen_pipeline.beliefs.analysis.provenance import Crossing, Provenance, provenance
from lumen_pipeline.beliefs.analysis.temporal import supportable_from
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.lm.writing import write_decay
from lumen_pipeline.beliefs.model import Event

STRENGTHS = (("high", 0.9), ("solid", 0.7), ("moderate", 0.5), ("low", 0.0))
SIZES = (("decisive", 0.30), ("large", 0.15), ("moderate", 0.07), ("small", 0.0))
SAMPLES = 11


@dataclass(frozen=True, slots=True)
class Explanation:
    belief: Item
    strength: str
    declared: float
    asserted_at: datetime
    decay: str
    frame_notes: dict[str, str]
    opaque: bool
    composed: Composed | None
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
    event: Happening


@dataclass(frozen=True, slots=True)
class Biography:
    belief: Item
    arc: list[Point]
    mind_changes: list[MindChange]
    decay: list[Point]
    source_changes: list[Happening]
    retractions: list[Happening]
    supportable_from: datetime | None
    health: Health
    provenance: Provenance


def explain(graph: Graph, name: str, clock: datetime, quotes: Mapping[str, list[str]]) -> Explanation:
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
        dependants=ranked(graph, graph.dependants(name), clock),
        events=list(node.events),
    )


def biography(graph: Graph, name: str, clock: datetime, threshold: float) -> Biography:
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
        decay=[Point(at, graph.fade(node, node.version_at(at), at), "decay") for at in moments if fades],
        source_changes=list(source_changes(node)),
        retractions=list(retractions(graph, node)),
        supportable_from=supportable_from(graph, name),
        health=belief_health(graph, name, clock),
        provenance=origins,
    )
