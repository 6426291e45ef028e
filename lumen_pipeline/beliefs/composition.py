"""Bayesian composition: from what was said, and how surely it was read, to one confidence."""

import math
from collections.abc import Iterable

from lumen_pipeline.beliefs.words import words
from lumen_pipeline.core.rows.claims import Claim, Origin, Verification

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


def certainties(verifications: Iterable[Verification]) -> dict[str, float]:
    """Return the certainty of each verified claim, by its id."""
    return {
        row.claim_id: DEFAULT_CERTAINTY if row.certainty is None else row.certainty
        for row in verifications
        if row.verdict == "verified"
    }


def credibility(claim: Claim) -> float:
    """From 0 to 1: how firmly and directly it was said. It picks a belief's wording and weighs contradictions."""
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
    """The log-odds that one piece of evidence adds. Unreliable evidence has its likelihood ratio pulled towards 1."""
    return math.log1p(reliability * (ratio - 1))


def posterior(prior: float, total_weight: float) -> float:
    log_odds = math.log(prior / (1 - prior)) + total_weight
    # The logistic function in a form that cannot overflow.
    return (1 + math.tanh(log_odds / 2)) / 2


class Witnesses:
    """The conversations behind a belief. Those that use the same words count once, as their strongest claim."""

    def __init__(self) -> None:
        self._by_conversation: dict[str, str] = {}
        self._by_wording: dict[frozenset[str], str] = {}
        self._ratios: dict[str, float] = {}
        self._weight = 0.0
        self.confirmed = False

    def __len__(self) -> int:
        return len(self._by_conversation)

    def __contains__(self, conversation_key: str) -> bool:
        return conversation_key in self._by_conversation

    def hear(self, claim: Claim, certainty: float) -> str:
        """Count a claim, and return the key of the conversation that it counts under."""
        wording, conversation = frozenset(words(claim.quote)), claim.conversation_key
        witness = self._by_conversation.setdefault(conversation, self._by_wording.get(wording, conversation))
        self._by_wording.setdefault(wording, witness)
        if (ratio := likelihood_ratio(claim, certainty)) > self._ratios.get(witness, 0.0):
            self._ratios[witness] = ratio
            ranked = enumerate(sorted(self._ratios.values(), reverse=True))
            self._weight = sum(witness_share(rank) * math.log(each) for rank, each in ranked)
        return witness

    @property
    def confidence(self) -> float:
        total = self._weight + weight(CONFIRMATION_RATIO, float(self.confirmed))
        # Rounded, so that a certainty on the floor of a band does not come back from the logarithms just under it.
        return min(CEILING, round(posterior(PRIOR, total), 12))
