"""What the evidence of a composed belief comes to, and how the declared confidence compares."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from lumen_pipeline.beliefs.analysis.items import Item, item
from lumen_pipeline.beliefs.evidence import (
    Composition,
    Evidence,
    Interval,
    Posterior,
    compose,
    correlation_weights,
    force,
)
from lumen_pipeline.beliefs.graph import Graph

TOLERATED_GAP = 0.15
STRONGEST = 16  # leaving out each of n items is quadratic, and a much repeated belief has hundreds


@dataclass(frozen=True, slots=True)
class Composed:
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
    composed: Composed | None
    omissions: list[Omission]
    """The posterior without each source or item of evidence, the largest change first."""
    ancestors: list[Item]
    """Least sure first."""


def composition_of(graph: Graph, name: str) -> Composition | None:
    """None unless evidence decides the belief."""
    version = graph.beliefs[name].latest
    if version.composition and version.composition.evidence and graph.frames[version.frame].composition != "opaque":
        return version.composition
    return None


def posterior_of(graph: Graph, name: str, evidence: tuple[Evidence, ...] | None = None) -> Posterior:
    """From the belief's own evidence, or from this in its place."""
    node = graph.beliefs[name]
    composition = node.latest.composition or Composition((node.latest.confidence,) * 2)
    method = "bayesian" if node.extracted else graph.frames[node.latest.frame].composition
    composition = composition if evidence is None else replace(composition, evidence=evidence)
    return compose(composition, method, graph.correlations, node.extracted)


def without_each(graph: Graph, name: str, strongest_only: bool = False) -> dict[str, float]:
    """Items that share a source go together. An extracted belief without any evidence is not held at all."""
    composition = composition_of(graph, name)
    evidence = composition.evidence if composition else ()
    candidates = sorted(evidence, key=force, reverse=True)[:STRONGEST] if strongest_only else evidence
    found = {}
    for left_out in dict.fromkeys(each.source or each.id for each in candidates):
        rest = tuple(each for each in evidence if (each.source or each.id) != left_out)
        found[left_out] = posterior_of(graph, name, rest).value if rest or not graph.beliefs[name].extracted else 0.0
    return found


def composed(graph: Graph, name: str) -> Composed | None:
    if not (composition := composition_of(graph, name)):
        return None
    version, posterior = graph.beliefs[name].latest, posterior_of(graph, name)
    method = "bayesian" if graph.beliefs[name].extracted else graph.frames[version.frame].composition
    independent = tuple(replace(each, correlations=(), witness=None) for each in composition.evidence)
    weights = correlation_weights(composition.evidence, graph.correlations, graph.beliefs[name].extracted)
    gap = version.confidence - posterior.value
    return Composed(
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
