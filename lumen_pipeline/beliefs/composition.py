"""Bayesian composition: from what was said, and how credibly, to one confidence."""

import math

from lumen_pipeline.rows.claims import Claim, Origin

# Together these put one plain statement in MED, a second conversation in HIGH, and one hedged remark in LOW.
PRIOR = 0.2
WITNESS_RATIO = 10.0
ORIGIN_CREDIBILITY: dict[Origin, float] = {"stated": 1.0, "summary": 0.7, "inferred": 0.5}
HEDGED_SHARE = 0.3
CONFIRMATION_RATIO = 100.0  # the user has read the statement itself, so no extractor stands in between

# One person repeating a thing is never proof.
CEILING = 0.99


def credibility(claim: Claim) -> float:
    """From 0 to 1: how much of a full witness this claim is."""
    return ORIGIN_CREDIBILITY[claim.origin] * (HEDGED_SHARE if claim.hedged else 1.0)


def weight(ratio: float, reliability: float) -> float:
    """The log-odds that one piece of evidence adds. Unreliable evidence has its likelihood ratio pulled towards 1."""
    return math.log1p(reliability * (ratio - 1))


def posterior(prior: float, total_weight: float) -> float:
    log_odds = math.log(prior / (1 - prior)) + total_weight
    # The logistic function in a form that cannot overflow.
    return (1 + math.tanh(log_odds / 2)) / 2


class Witnesses:
    """The conversations behind a belief. Each counts once, as its most credible claim."""

    def __init__(self) -> None:
        self._credibility: dict[str, float] = {}
        self._weight = 0.0
        self.confirmed = False

    def __len__(self) -> int:
        return len(self._credibility)

    def __contains__(self, conversation_key: str) -> bool:
        return conversation_key in self._credibility

    def hear(self, claim: Claim) -> None:
        before, now = self._credibility.get(claim.conversation_key, 0.0), credibility(claim)
        if now > before:
            self._credibility[claim.conversation_key] = now
            self._weight += weight(WITNESS_RATIO, now) - weight(WITNESS_RATIO, before)

    @property
    def confidence(self) -> float:
        return min(CEILING, posterior(PRIOR, self._weight + weight(CONFIRMATION_RATIO, float(self.confirmed))))
