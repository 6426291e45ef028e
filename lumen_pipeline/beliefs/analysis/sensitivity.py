"""How much a belief owes to each source: sensitivity, impact, fragility and counterfactuals."""

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from lumen_pipeline.beliefs.analysis.items import Item, item
from lumen_pipeline.beliefs.changes import minimal_contraction
from lumen_pipeline.beliefs.confidence import (
    Composition,
    Evidence,
    Interval,
    Posterior,
    bayes_update,
    compose,
    correlation_weights,
    evidence_strength,
)
from lumen_pipeline.beliefs.graph import Graph, gc_paused, reachable, topological_order
from lumen_pipeline.errors import LumenError

TOLERATED_GAP = 0.15
STRONGEST = 16  # leaving out each of n items is quadratic, and a much repeated belief has hundreds

# No source is certain support. If one were, noisy-or would saturate and every other source would count for nothing.
RECORD_SUPPORT = 0.9
BELIEF_SUPPORT = 0.99


@dataclass(frozen=True, slots=True)
class CompositionReport:
    """What a belief's evidence comes to, and how the declared confidence compares."""

    method: str
    prior: Interval
    posterior: Posterior
    naive: float
    """The posterior if every item were independent."""
    weights: dict[str, float]
    declared: float
    discrepancy: float
    flag: Literal["overconfident", "underconfident"] | None


@dataclass(frozen=True, slots=True)
class Omission:
    name: str
    content: str
    without: float
    change: float


@dataclass(frozen=True, slots=True)
class Sensitivity:
    belief: Item
    composed: CompositionReport | None
    omissions: list[Omission]
    """The posterior without each source or item of evidence, the largest change first."""
    ancestors: list[Item]
    """Least sure first."""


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


class _SupportCache(dict[str, float]):
    """The support that each record or belief gives to those that cite it, computed on first use."""

    def __init__(self, graph: Graph, clock: datetime) -> None:
        self._graph, self._clock = graph, clock

    def __missing__(self, name: str) -> float:
        withdrawn = self._graph.status(name) in ("contracted", "disputed")
        most = RECORD_SUPPORT if name in self._graph.records else BELIEF_SUPPORT
        self[name] = 0.0 if withdrawn else min(most, self._graph.confidence(name, self._clock))
        return self[name]


def composition_of(graph: Graph, name: str) -> Composition | None:
    """Return a belief's composition, or None unless evidence decides its confidence."""
    version = graph.beliefs[name].latest
    if version.composition and version.composition.evidence and graph.frames[version.frame].composition != "opaque":
        return version.composition
    return None


def posterior_of(graph: Graph, name: str, evidence: tuple[Evidence, ...] | None = None) -> Posterior:
    """Return a belief's posterior from its own evidence, or from `evidence` in its place."""
    node = graph.beliefs[name]
    composition = node.latest.composition or Composition((node.latest.confidence,) * 2)
    method = "bayesian" if node.extracted else graph.frames[node.latest.frame].composition
    composition = composition if evidence is None else replace(composition, evidence=evidence)
    return compose(composition, method, graph.correlations, node.extracted)


def without_each(graph: Graph, name: str, strongest_only: bool = False) -> dict[str, float]:
    """Return the posterior without each source in turn. An extracted belief with no evidence left gets 0."""
    composition = composition_of(graph, name)
    evidence = composition.evidence if composition else ()
    candidates = sorted(evidence, key=evidence_strength, reverse=True)[:STRONGEST] if strongest_only else evidence
    found = {}
    for left_out in dict.fromkeys(each.source or each.id for each in candidates):
        rest = tuple(each for each in evidence if (each.source or each.id) != left_out)
        found[left_out] = posterior_of(graph, name, rest).value if rest or not graph.beliefs[name].extracted else 0.0
    return found


def composed(graph: Graph, name: str) -> CompositionReport | None:
    """Report on a belief's composition, if evidence decides its confidence."""
    if not (composition := composition_of(graph, name)):
        return None
    version, posterior = graph.beliefs[name].latest, posterior_of(graph, name)
    method = "bayesian" if graph.beliefs[name].extracted else graph.frames[version.frame].composition
    independent = tuple(replace(each, correlations=(), witness=None) for each in composition.evidence)
    weights = correlation_weights(composition.evidence, graph.correlations, graph.beliefs[name].extracted)
    gap = version.confidence - posterior.value
    return CompositionReport(
        method=method,
        prior=composition.prior,
        posterior=posterior,
        naive=compose(replace(composition, evidence=independent), method).value,
        weights={each.id: weight for each, weight in zip(composition.evidence, weights, strict=True)},
        declared=version.confidence,
        discrepancy=abs(gap),
        flag=None if abs(gap) <= TOLERATED_GAP + 1e-12 else "overconfident" if gap > 0 else "underconfident",
    )


def sensitivity(graph: Graph, name: str, clock: datetime) -> Sensitivity:
    """Report how a belief's posterior depends on each source."""
    report = composed(graph, graph.belief(name).id)
    omissions = [
        Omission(other, graph.content(other) if other in graph else "", value, value - report.posterior.value)
        for other, value in without_each(graph, name).items()
        if report
    ]
    ancestors = (item(graph, other, clock) for other in graph.ancestors(name))
    return Sensitivity(
        item(graph, name, clock),
        report,
        sorted(omissions, key=lambda row: (-abs(row.change), row.name)),
        sorted(ancestors, key=lambda row: (row.confidence, row.id)),
    )


def impact(graph: Graph, names: Sequence[str], clock: datetime) -> list[Effect]:
    """Set the records or beliefs to 0, and return the effect on each descendant, the largest drop first."""
    with gc_paused():
        hops, supports = reachable(names, graph.dependants), _SupportCache(graph, clock)
        weakened, effects = dict.fromkeys(names, 0.0), []
        # The order of insertion is nearly parents first already, and it is the order in memory.
        for name in topological_order((name for name in graph.beliefs if name in hops), graph.sources):
            if (now := item(graph, name, clock)).state not in ("contracted", "disputed"):
                estimate = min(1.0, now.confidence * _share_left(graph, name, supports, weakened))
                supports[name], weakened[name] = min(BELIEF_SUPPORT, now.confidence), min(BELIEF_SUPPORT, estimate)
                effects.append(Effect(now, estimate, now.confidence - estimate, hops[name]))
        return sorted(effects, key=lambda effect: (-effect.drop, effect.hops, effect.belief.id))


def fragility(graph: Graph, clock: datetime, limit: int) -> list[Fragility]:
    """Return the active beliefs that would lose most with one source."""
    with gc_paused():
        supports = _SupportCache(graph, clock)
        supports.update((name, supports[name]) for name in (*graph.records, *graph.beliefs))  # faster in this order
        rows = filter(None, (_fragility(graph, item(graph, node.id, clock), supports) for node in graph.held()))
        return heapq.nsmallest(limit, rows, key=lambda row: (-row.drop, -row.belief.confidence, row.belief.id))


def counterfactual(graph: Graph, name: str, source: str, clock: datetime) -> Counterfactual:
    """Report what a belief would be without one of its ancestors."""
    ancestors = graph.ancestors(graph.belief(name).id)
    if source not in ancestors:
        raise LumenError(f"{name} does not rest on {source}")
    now = item(graph, name, clock)
    estimate = next((e.estimate for e in impact(graph, [source], clock) if e.belief.id == name), now.confidence)
    order = topological_order([*ancestors, name], graph.sources)
    intervals = (_intervals(graph, order, zeroed, clock)[name] for zeroed in (None, source))
    survives = name not in minimal_contraction(graph, [source])
    return Counterfactual(now, item(graph, source, clock), estimate, next(intervals), next(intervals), survives)


def noisy_or(values: Iterable[float]) -> float:
    return 1 - math.prod(1 - value for value in values)


def _share_left(graph: Graph, name: str, supports: _SupportCache, weakened: Mapping[str, float]) -> float:
    """Return the share of a belief's confidence that is left when its sources are `weakened`."""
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


def _fragility(graph: Graph, now: Item, cache: _SupportCache) -> Fragility | None:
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
    supports = [cache[source] for source in sources]
    whole, strongest = noisy_or(supports), supports.index(max(supports))
    without = (
        now.confidence * noisy_or(supports[:strongest] + supports[strongest + 1 :]) / whole if whole > 1e-9 else 0.0
    )
    return Fragility(now, sources[strongest], without, now.confidence - without, sum(map(bool, supports)))


def _intervals(graph: Graph, order: Sequence[str], zeroed: str | None, clock: datetime) -> dict[str, Interval]:
    """Return each belief's interval, updated by the noisy-or of its parents' intervals."""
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
    return bayes_update(confidence, math.log(min(100.0, max(1e-6, support / (1 - support + 1e-6)))))
