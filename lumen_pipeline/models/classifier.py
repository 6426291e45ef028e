"""The two models that read a pair of texts: claim against claim, and source against claim."""

import json
import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from lumen_pipeline.models.cache import Origins, ResultCache
from lumen_pipeline.models.weights import Weights

if TYPE_CHECKING:
    from lumen_pipeline.models.pair_network import PairNetwork


Probabilities = dict[str, float]


class PairClassifier:
    def __init__(self, weights: Weights, results: ResultCache, activity: str) -> None:
        self.weights = weights
        self._results = results
        self._activity = activity

    def threshold(self, name: str) -> float:
        return float(self.weights.card["thresholds"][name])

    def classify(self, pairs: Sequence[tuple[str, str]], origins: Origins) -> list[Probabilities]:
        blobs = self._results.fetch(self.weights.version, pairs, origins, self._compute, self._activity)
        return [dict(zip(self.weights.card["labels"], json.loads(blob), strict=True)) for blob in blobs]

    def _compute(self, pairs: list[tuple[str, str]]) -> list[bytes]:
        return [json.dumps(row).encode() for row in self._network.probabilities(pairs)]

    @cached_property
    def _network(self) -> "PairNetwork":
        from lumen_pipeline.models.encoder import frozen
        from lumen_pipeline.models.pair_network import PairNetwork

        return frozen(self.weights.load_into(PairNetwork(len(self.weights.card["labels"]))))


MARGIN = 0.005  # no model is surer than this of anything


def log_odds(chance: float) -> float:
    bounded = min(max(chance, MARGIN), 1 - MARGIN)
    return math.log(bounded / (1 - bounded))


def calibrated(coefficients: Sequence[float], chances: Sequence[float]) -> float:
    """`coefficients` holds a bias, and a weight for each chance."""
    bias, *weights = coefficients
    total = bias + sum(weight * log_odds(chance) for weight, chance in zip(weights, chances, strict=True))
    return round(1 / (1 + math.exp(-total)), 3)
