"""Join several models' probabilities into one, by a logistic regression on their log odds."""

import math
from collections.abc import Sequence

MARGIN = 0.005  # no model is surer than this of anything


def log_odds(chance: float) -> float:
    bounded = min(max(chance, MARGIN), 1 - MARGIN)
    return math.log(bounded / (1 - bounded))


def calibrated(coefficients: Sequence[float], chances: Sequence[float]) -> float:
    """`coefficients` holds a bias, and a weight for each chance."""
    bias, *weights = coefficients
    total = bias + sum(weight * log_odds(chance) for weight, chance in zip(weights, chances, strict=True))
    return round(1 / (1 + math.exp(-total)), 3)
