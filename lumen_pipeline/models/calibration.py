"""Join several models' probabilities into one, by a logistic regression on their log odds."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

MARGIN = 0.005  # no model is surer than this of anything


def log_odds(chance: float) -> float:
    bounded = min(max(chance, MARGIN), 1 - MARGIN)
    return math.log(bounded / (1 - bounded))


def calibrated(card: Mapping[str, Any], chances: Sequence[float]) -> float:
    """`card` is that of the last of the models, and holds a bias and a weight for each chance."""
    bias, *weights = card["calibration"]
    total = bias + sum(weight * log_odds(chance) for weight, chance in zip(weights, chances, strict=True))
    return round(1 / (1 + math.exp(-total)), 3)
