"""Confidence: how evidence composes into it, and how it decays.

Extracted beliefs are composed by Bayes' rule from their claims. Declared ones may also use correlations, credal
intervals and Dempster-Shafer. `sql/macros.sql` repeats the rules of decay for the store.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import reduce
from typing import Literal

from lumen_pipeline.core.rows.beliefs import Band, DecayPolicy
from lumen_pipeline.core.rows.claims import Claim, Origin, Verification
from lumen_pipeline.errors import LumenError
from lumen_pipeline.language.words import tokenise

PRIOR = 0.2
DEFAULT_CERTAINTY = 0.85  # of a verified claim that no calibrated model has scored
SURE = 0.75

# How much of a claim's certainty above the prior is kept. A summary may itself be wrong, which no verifier can see.
ORIGIN_SHARE: dict[Origin, float] = {"stated": 1.0, "summary": 0.9, "inferred": 0.6}
ORIGIN_CREDIBILITY: dict[Origin, float] = {"stated": 1.0, "summary": 0.7, "inferred": 0.5}
HEDGED_SHARE = 0.3
CONFIRMATION_RATIO = 100.0  # the user has read the statement itself, so no extractor stands in between

# One person repeating a thing is never proof.
CEILING = 0.99

Method = Literal["bayesian", "dempster-shafer", "opaque"]
Interval = tuple[float, float]
Correlations = Mapping[str, Mapping[str, float]]

PRIOR_MARGIN = 1e-6  # a prior of 0 or 1 moves inward by this, since no evidence could move it

BAND_FLOORS: tuple[tuple[Band, float], ...] = (("HIGH", 0.8), ("MED", 0.5), ("LOW", 0.2))


class Witnesses:
    """The conversations behind a belief. Those that use the same words count once, as their strongest claim."""

    def __init__(self) -> None:
        self._by_conversation: dict[str, str] = {}
        self._by_wording: dict[frozenset[str], str] = {}
        self._unread: list[tuple[str, str]] = []  # quotes and their witnesses, not yet in `_by_wording`
        self._ratios: dict[str, float] = {}
        self._weight = 0.0
        self.confirmed = False

    def __len__(self) -> int:
        return len(self._by_conversation)

    def __contains__(self, conversation_key: str) -> bool:
        return conversation_key in self._by_conversation

    def add(self, claim: Claim, certainty: float) -> str:
        """Count a claim, and return the key of the conversation that it counts under."""
        if (witness := self._by_conversation.get(claim.conversation_key)) is None:
            witness = self._by_conversation[claim.conversation_key] = self._witness_for(claim)
        self._unread.append((claim.quote, witness))
        if (ratio := likelihood_ratio(claim, certainty)) > self._ratios.get(witness, 0.0):
            self._ratios[witness] = ratio
            ranked = enumerate(sorted(self._ratios.values(), reverse=True))
            self._weight = sum(witness_share(rank) * math.log(each) for rank, each in ranked)
        return witness

    def _witness_for(self, claim: Claim) -> str:
        """Return the witness of a new conversation. Most beliefs have only one, and their words need no reading."""
        if not self._by_conversation:
            return claim.conversation_key
        for quote, witness in self._unread:
            self._by_wording.setdefault(frozenset(tokenise(quote)), witness)
        self._unread.clear()
        return self._by_wording.get(frozenset(tokenise(claim.quote)), claim.conversation_key)

    @property
    def confidence(self) -> float:
        total = self._weight + weight(CONFIRMATION_RATIO, float(self.confirmed))
        # Rounded, so that a certainty on the floor of a band does not come back from the logarithms just under it.
        return min(CEILING, round(posterior(PRIOR, total), 12))


@dataclass(frozen=True, slots=True)
class Evidence:
    """One item of evidence for a belief, with an interval of likelihood ratios."""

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
    """A prior, and the evidence that updates it."""

    prior: Interval
    evidence: tuple[Evidence, ...] = ()


@dataclass(frozen=True, slots=True)
class Posterior:
    low: float
    high: float
    value: float


@dataclass(frozen=True, slots=True)
class Mass:
    """A Dempster-Shafer mass function over true and false."""

    true: float
    false: float

    @property
    def unknown(self) -> float:
        return max(0.0, 1 - self.true - self.false)


@dataclass(frozen=True, slots=True)
class Decay:
    """How a confidence falls with age.

    `days` is the half-life or the age of the step. `amount` is the loss per day or the level after the step.
    """

    policy: DecayPolicy = "none"
    days: float = 0.0
    amount: float = 0.0

    def apply(self, confidence: float, age: timedelta) -> float:
        """Return what is left of a confidence at an age. A negative age counts as zero."""
        elapsed = max(0.0, age / timedelta(days=1))
        match self.policy:
            case "none":
                return confidence
            case "exponential":
                return confidence * float(0.5 ** (elapsed / self.days))
            case "linear":
                return max(0.0, confidence - self.amount * elapsed)
            case "step":
                return min(confidence, self.amount) if elapsed >= self.days else confidence

    def days_until_below(self, confidence: float, level: float) -> float:
        """Return the age at which a confidence falls under a level above zero, or infinity if it never does."""
        if confidence < level:
            return 0.0
        match self.policy:
            case "exponential":
                return self.days * math.log2(confidence / level)
            case "linear" if self.amount:
                return (confidence - level) / self.amount
            case "step" if self.amount < level:
                return self.days
        return math.inf


def certainties(verifications: Iterable[Verification]) -> dict[str, float]:
    """Return the certainty of each verified claim, by its id."""
    return {
        row.claim_id: DEFAULT_CERTAINTY if row.certainty is None else row.certainty
        for row in verifications
        if row.verdict == "verified"
    }


def credibility(claim: Claim) -> float:
    """Return how firmly and directly a claim was said, from 0 to 1. It picks wordings and weighs conflicts."""
    return ORIGIN_CREDIBILITY[claim.origin] * (HEDGED_SHARE if claim.hedged else 1.0)


def likelihood_ratio(claim: Claim, certainty: float) -> float:
    """Return the ratio that takes the prior to the confidence that this claim gives alone."""
    share = ORIGIN_SHARE[claim.origin] * (HEDGED_SHARE if claim.hedged else 1.0)
    alone = PRIOR + share * (min(max(certainty, PRIOR), CEILING) - PRIOR)
    return alone / (1 - alone) * (1 - PRIOR) / PRIOR


def witness_share(rank: int) -> float:
    """Return how much a witness counts, the strongest being rank 0: 1, 1/4, 1/8 and so on.

    The same models read every witness and repeat their mistakes, so all the others add at most half of one.
    """
    return 0.5 ** (rank + 1) if rank else 1.0


def weight(ratio: float, reliability: float) -> float:
    """Return the log-odds that one piece of evidence adds. Unreliable evidence has its ratio pulled towards 1."""
    return math.log1p(reliability * (ratio - 1))


def posterior(prior: float, total_weight: float) -> float:
    log_odds = math.log(prior / (1 - prior)) + total_weight
    # The logistic function in a form that cannot overflow.
    return (1 + math.tanh(log_odds / 2)) / 2


def compose(
    composition: Composition, method: Method = "bayesian", shared: Correlations | None = None, extracted: bool = False
) -> Posterior:
    """Return the posterior of a composition.

    By Bayes' rule, that is the credal interval and its midpoint. By Dempster-Shafer it is belief, plausibility, and
    belief plus the prior's share of the gap.
    """
    weights = correlation_weights(composition.evidence, shared, extracted)
    weighted = list(zip(composition.evidence, weights, strict=True))
    if method == "dempster-shafer":
        mass = reduce(combine_masses, (_mass(item, share) for item, share in weighted), Mass(0.0, 0.0))
        return Posterior(mass.true, mass.true + mass.unknown, mass.true + mass.unknown * sum(composition.prior) / 2)
    low, high = (
        bayes_update(
            composition.prior[end], sum(share * weight(item.ratio[end], item.reliability) for item, share in weighted)
        )
        for end in (0, 1)
    )
    return Posterior(low, high, (low + high) / 2)


def bayes_update(prior: float, log_odds: float) -> float:
    """Return a prior moved by some log-odds. The prior may be 0 or 1."""
    return posterior(min(max(prior, PRIOR_MARGIN), 1 - PRIOR_MARGIN), log_odds)


def combine_masses(one: Mass, other: Mass) -> Mass:
    """Combine two mass functions by Dempster's rule."""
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
    """Return how much each item counts: `1 / (1 + its correlations)`, so that n identical items total one.

    Either side may declare a correlation. Each witness of an `extracted` belief also counts for less than the stronger
    one before it.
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
        strongest[item.witness] = max(strongest.get(item.witness, item), item, key=evidence_strength)
    ranked = sorted(
        (item for item in strongest.values() if extracted and item.witness), key=evidence_strength, reverse=True
    )
    shares = {item.witness: witness_share(rank) for rank, item in enumerate(ranked)}
    return [
        shares.get(item.witness, 1) / total if item.witness is None or strongest[item.witness] is item else 0.0
        for item, total in zip(evidence, totals, strict=True)
    ]


def evidence_strength(item: Evidence) -> float:
    """Return how far an item moves the log-odds, in either direction."""
    return abs(weight(sum(item.ratio) / 2, item.reliability))


def band_of(confidence: float) -> Band:
    for band, floor in BAND_FLOORS:
        if confidence >= floor:
            return band
    return "decayed"


def _pairs(evidence: Sequence[Evidence], shared: Correlations) -> dict[tuple[int, int], float]:
    """Return the correlation of each pair of items. One may name an item or its source; an item's own wins."""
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


def _mass(item: Evidence, share: float) -> Mass:
    ratio = sum(item.ratio) / 2
    true, false = item.mass or (max(0.0, 1 - 1 / ratio), max(0.0, 1 - ratio))
    committed = min(1.0, (true + false) * item.reliability)
    if not committed:
        return Mass(0.0, 0.0)
    scale = (1 - math.pow(1 - committed, share)) / (true + false)
    return Mass(true * scale, false * scale)
