"""The two models that classify a pair of texts, and the calibration that combines several models' probabilities.

The pair model reads a claim against another claim. The verifier reads a claim against its source.
"""

import json
import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from lumen_pipeline.models.cache import Origins, ResultCache
from lumen_pipeline.models.memory import Unloadable
from lumen_pipeline.models.weights import Weights

if TYPE_CHECKING:
    from lumen_pipeline.models.encoder import PairNetwork

Probabilities = dict[str, float]

MIN_PROBABILITY = 0.005  # no model is trusted to be surer than this, either way


class PairClassifier(Unloadable):
    def __init__(self, weights: Weights, results: ResultCache, activity: str) -> None:
        """`activity` labels the progress bar."""
        self.weights = weights
        self._results = results
        self._activity = activity

    def threshold(self, name: str) -> float:
        return float(self.weights.card["thresholds"][name])

    def classify(self, pairs: Sequence[tuple[str, str]], origins: Origins) -> list[Probabilities]:
        """Return each pair's probabilities by label. The model is loaded only for a pair that is not in the cache."""
        blobs = self._results.fetch(self.weights.version, pairs, origins, self._compute, self._activity)
        return [dict(zip(self.weights.card["labels"], json.loads(blob), strict=True)) for blob in blobs]

    def _compute(self, pairs: list[tuple[str, str]]) -> list[bytes]:
        return [json.dumps(row).encode() for row in self._network.probabilities(pairs)]

    @cached_property
    def _network(self) -> "PairNetwork":
        from lumen_pipeline.models.encoder import PairNetwork

        return PairNetwork(len(self.weights.card["labels"])).load(self.weights).merge()


def log_odds(probability: float) -> float:
    bounded = min(max(probability, MIN_PROBABILITY), 1 - MIN_PROBABILITY)
    return math.log(bounded / (1 - bounded))


def calibrated(coefficients: Sequence[float], probabilities: Sequence[float]) -> float:
    """Combine probabilities by a logistic regression on their log odds. The first coefficient is the bias."""
    bias, *weights = coefficients
    total = bias + sum(weight * log_odds(each) for weight, each in zip(weights, probabilities, strict=True))
    return round(1 / (1 + math.exp(-total)), 3)
