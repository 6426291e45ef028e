"""From a prior and items of evidence to a posterior: Bayesian, correlation-aware, credal and Dempster-Shafer."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

from lumen_pipeline.beliefs.composition import posterior, weight, witness_share
from lumen_pipeline.errors import LumenError

Method = Literal["bayesian", "dempster-shafer", "opaque"]
Interval = tuple[float, float]
Correlations = Mapping[str, Mapping[str, float]]

EDGE = 1e-6  # a prior of 0 or 1 moves inward by this, since no evidence could move it


@dataclass(frozen=True, slots=True)
class Evidence:
    id: str
    ratio: Interval = (1.0, 1.0)
    reliability: float = 1.0
    source: str | None = None
    correlations: tuple[tuple[str, float], ...] = ()
    witness: str | None = None
    """Items with one witness count as the strongest of them, as the claims of a conversation do."""
    mass: Interval | None = None
    """For Dempster-Shafer, the masses on true and on false. Without it they follow from the ratio."""

    @property
    def favours(self) -> bool:
        return self.mass[0] > self.mass[1] if self.mass else sum(self.ratio) > 2


@dataclass(frozen=True, slots=True)
class Composition:
    prior: Interval
    evidence: tuple[Evidence, ...] = ()


@dataclass(frozen=True, slots=True)
class Posterior:
    low: float
    high: float
    value: float


@dataclass(frozen=True, slots=True)
class Mass:
    true: float
    false: float

    @property
    def unknown(self) -> float:
        return max(0.0, 1 - self.true - self.false)


def compose(
    composition: Composition, method: Method = "bayesian", shared: Correlations | None = None, extracted: bool = False
) -> Posterior:
    """The credal interval and its midpoint; or belief, plausibility and the prior's share of what lies between."""
    weights = correlation_weights(composition.evidence, shared, extracted)
    weighted = list(zip(composition.evidence, weights, strict=True))
    if method == "dempster-shafer":
        mass = reduce(combine, (_mass(item, share) for item, share in weighted), Mass(0.0, 0.0))
        return Posterior(mass.true, mass.true + mass.unknown, mass.true + mass.unknown * sum(composition.prior) / 2)
    low, high = (
        update(
            composition.prior[end], sum(share * weight(item.ratio[end], item.reliability) for item, share in weighted)
        )
        for end in (0, 1)
    )
    return Posterior(low, high, (low + high) / 2)


def update(prior: float, log_odds: float) -> float:
    return posterior(min(max(prior, EDGE), 1 - EDGE), log_odds)


def combine(one: Mass, other: Mass) -> Mass:
    """Dempster's rule."""
    agreement = 1 - one.true * other.false - one.false * other.true
    if agreement < 1e-12:
        raise LumenError("the evidence is in total conflict, so Dempster's rule gives no answer")
    return Mass(
        (one.true * other.true + one.true * other.unknown + one.unknown * other.true) / agreement,
        (one.false * other.false + one.false * other.unknown + one.unknown * other.false) / agreement,
    )


def correlation_weights(
    evidence: Sequence[Evidence], shared: Correlations | None = None, extracted: bool = False
) -> list[float]:
    """Each item counts `1 / (1 + its correlations)`, whichever side declared them, so n identical items total one.

    Each witness of an `extracted` belief also counts for less than the stronger one before it.
    """
    pairs = _pairs(evidence, shared or {})
    twin = list(range(len(evidence)))
    for (first, second), strength in pairs.items():
        if strength == 1:  # being identical is transitive
            twin = [twin[first] if label == twin[second] else label for label in twin]
    sizes = Counter(twin)
    totals = [float(sizes[label]) for label in twin]
    for (first, second), strength in pairs.items():
        if twin[first] != twin[second]:
            totals[first] += strength
            totals[second] += strength
    strongest: dict[str | None, Evidence] = {}
    for item in evidence:
        strongest[item.witness] = max(strongest.get(item.witness, item), item, key=force)
    ranked = sorted((item for item in strongest.values() if extracted and item.witness), key=force, reverse=True)
    shares = {item.witness: witness_share(rank) for rank, item in enumerate(ranked)}
    return [
        shares.get(item.witness, 1) / total if item.witness is None or strongest[item.witness] is item else 0.0
        for item, total in zip(evidence, totals, strict=True)
    ]


def _pairs(evidence: Sequence[Evidence], shared: Correlations) -> dict[tuple[int, int], float]:
    """A correlation may name an item or its source. An item's own declaration outranks a shared one."""
    named: dict[str, list[int]] = {}
    for index, item in enumerate(evidence):
        for name in dict.fromkeys((item.id, item.source or item.id)):
            named.setdefault(name, []).append(index)
    general = [(index, *pair) for name in named for index in named[name] for pair in shared.get(name, {}).items()]
    own = [(index, *pair) for index, item in enumerate(evidence) for pair in item.correlations]
    return {
        (min(index, other), max(index, other)): strength
        for declared in (general, own)
        for index, name, strength in sorted(declared, key=lambda row: row[2])
        for other in named.get(name, ())
        if other != index
    }


def force(item: Evidence) -> float:
    return abs(weight(sum(item.ratio) / 2, item.reliability))


def _mass(item: Evidence, share: float) -> Mass:
    ratio = sum(item.ratio) / 2
    true, false = item.mass or (max(0.0, 1 - 1 / ratio), max(0.0, 1 - ratio))
    committed = min(1.0, (true + false) * item.reliability)
    if not committed:
        return Mass(0.0, 0.0)
    scale = (1 - math.pow(1 - committed, share)) / (true + false)
    return Mass(true * scale, false * scale)
