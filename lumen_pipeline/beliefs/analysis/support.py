"""How much a belief owes to each source: impact, fragility and counterfactuals."""

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from lumen_pipeline.beliefs.agm import minimal_contraction
from lumen_pipeline.beliefs.analysis.composed import composition_of, posterior_of, without_each
from lumen_pipeline.beliefs.analysis.items import Item, item
from lumen_pipeline.beliefs.bulk import bulk
from lumen_pipeline.beliefs.evidence import Interval, correlation_weights, update
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.walks import parents_first, reach
from lumen_pipeline.errors import LumenError

# No source is certain support. If one were, noisy-or would saturate and every other source would count for nothing.
RECORD_SUPPORT = 0.9
BELIEF_SUPPORT = 0.99


@dataclass(frozen=True, slots=True)
class Effect:
    belief: Item
    estimate: float
    drop: float
    hops: int


@dataclass(frozen=True, slots=True)
class Impact:
    target: str
    effects: list[Effect]
    returning: list[Item]
    """Beliefs that are held again once the target is retracted, since it was what superseded them."""
    pages: list[str]


@dataclass(frozen=True, slots=True)
class Fragility:
    belief: Item
    weakest: str
    """The source, or item of evidence, whose loss costs most."""
    without: float
    drop: float
    min_cut: int


@dataclass(frozen=True, slots=True)
class Counterfactual:
    belief: Item
    source: Item
    estimate: float
    """As `impact` gives it."""
    interval: Interval
    interval_without: Interval
    survives: bool
    """Whether any source would be left."""


class Supports(dict[str, float]):
    """What each record or belief lends to those that cite it, worked out once."""

    def __init__(self, graph: Graph, clock: datetime) -> None:
        self._graph, self._clock = graph, clock

    def __missing__(self, name: str) -> float:
        withdrawn = self._graph.signal(name) in ("contracted", "disputed")
        most = RECORD_SUPPORT if name in self._graph.records else BELIEF_SUPPORT
        self[name] = 0.0 if withdrawn else min(most, self._graph.confidence(name, self._clock))
        return self[name]


def impact(graph: Graph, names: Sequence[str], clock: datetime) -> list[Effect]:
    """Set the records or beliefs to 0 and follow that down. The largest drop comes first."""
    with bulk():
        hops, supports = reach(names, graph.dependants), Supports(graph, clock)
        weakened, effects = dict.fromkeys(names, 0.0), []
        # The order of insertion is nearly parents first already, and it is the order in memory.
        for name in parents_first((name for name in graph.beliefs if name in hops), graph.sources):
            if (now := item(graph, name, clock)).state not in ("contracted", "disputed"):
                estimate = min(1.0, now.confidence * _share_left(graph, name, supports, weakened))
                supports[name], weakened[name] = min(BELIEF_SUPPORT, now.confidence), min(BELIEF_SUPPORT, estimate)
                effects.append(Effect(now, estimate, now.confidence - estimate, hops[name]))
        return sorted(effects, key=lambda effect: (-effect.drop, effect.hops, effect.belief.id))


def fragility(graph: Graph, clock: datetime, limit: int) -> list[Fragility]:
    with bulk():
        supports = Supports(graph, clock)
        supports.update((name, supports[name]) for name in (*graph.records, *graph.beliefs))  # faster in this order
        rows = filter(None, (_fragility(graph, item(graph, node.id, clock), supports) for node in graph.held()))
        return heapq.nsmallest(limit, rows, key=lambda row: (-row.drop, -row.belief.confidence, row.belief.id))


def counterfactual(graph: Graph, name: str, source: str, clock: datetime) -> Counterfactual:
    ancestors = graph.ancestors(graph.belief(name).id)
    if source not in ancestors:
        raise LumenError(f"{name} does not rest on {source}")
    now = item(graph, name, clock)
    estimate = next((e.estimate for e in impact(graph, [source], clock) if e.belief.id == name), now.confidence)
    order = parents_first([*ancestors, name], graph.sources)
    intervals = (_intervals(graph, order, zeroed, clock)[name] for zeroed in (None, source))
    survives = name not in minimal_contraction(graph, [source])
    return Counterfactual(now, item(graph, source, clock), estimate, next(intervals), next(intervals), survives)


def noisy_or(values: Iterable[float]) -> float:
    return 1 - math.prod(1 - value for value in values)


def _share_left(graph: Graph, name: str, supports: Supports, weakened: Mapping[str, float]) -> float:
    before = {source: supports[source] for source in graph.sources(name)}
    after = {source: weakened.get(source, value) for source, value in before.items()}
    composition = composition_of(graph, name)
    if not any(after.values()) and not (composition and any(not each.source for each in composition.evidence)):
        return 0.0
    share = 1.0
    if composition:
        kept = {source: min(1.0, after[source] / value) for source, value in before.items() if value}
        scaled = (replace(e, reliability=e.reliability * kept.get(e.source or "", 1)) for e in composition.evidence)
        left = tuple(each for each in scaled if each.reliability)  # what is gone discounts nothing by correlation
        share = posterior_of(graph, name, left).value / (posterior_of(graph, name).value or 1.0)
        after |= {each.source: before[each.source] for each in composition.evidence if each.source in before}
    whole = noisy_or(before.values())
    return share * noisy_or(after.values()) / whole if whole > 1e-9 else share


def _fragility(graph: Graph, now: Item, lent: Supports) -> Fragility | None:
    if now.state != "active":
        return None
    name, sources, composition = now.id, graph.sources(now.id), composition_of(graph, now.id)
    if composition and (full := posterior_of(graph, name).value):
        weights = zip(composition.evidence, correlation_weights(composition.evidence, graph.correlations), strict=True)
        min_cut = sum(1 for each, weight in weights if weight and each.favours)
        weakest, value = min(without_each(graph, name, strongest_only=True).items(), key=lambda pair: pair[1])
        if value < full - 1e-12 or graph.beliefs[name].extracted:
            without = now.confidence * value / full
            return Fragility(now, weakest, without, now.confidence - without, min_cut)
    if not sources:
        return None
    supports = [lent[source] for source in sources]
    whole, place = noisy_or(supports), supports.index(max(supports))
    without = now.confidence * noisy_or(supports[:place] + supports[place + 1 :]) / whole if whole > 1e-9 else 0.0
    return Fragility(now, sources[place], without, now.confidence - without, sum(map(bool, supports)))


def _intervals(graph: Graph, order: Sequence[str], zeroed: str | None, clock: datetime) -> dict[str, Interval]:
    """Each belief's interval, updated by the noisy-or of its parents' intervals."""
    found: dict[str, Interval] = {}
    for name in order:
        low = high = 0.0 if name == zeroed else graph.confidence(name, clock)
        if high and name in graph.beliefs and graph.frames[graph.frame_of(name)].composition != "opaque":
            if composition_of(graph, name) and (bounds := posterior_of(graph, name)).value:
                low, high = (min(1.0, end * high / bounds.value) for end in (bounds.low, bounds.high))
            if parents := [found[source] for source in graph.sources(name)]:
                ends = (_updated(own, noisy_or(p[end] for p in parents)) for end, own in enumerate((low, high)))
                low, high = sorted(ends)
        found[name] = (low, high)
    return found


def _updated(confidence: float, support: float) -> float:
    if support == 0 or support >= 0.999:
        return confidence if support else 0.0
    return update(confidence, math.log(min(100.0, max(1e-6, support / (1 - support + 1e-6)))))
