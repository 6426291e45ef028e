"""How confidence fades, and the bands that it falls through. `sql/macros.sql` holds the same rules for the store."""

import math
from dataclasses import dataclass
from datetime import timedelta

from lumen_pipeline.core.rows.beliefs import Band, DecayPolicy

BAND_FLOORS: tuple[tuple[Band, float], ...] = (("HIGH", 0.8), ("MED", 0.5), ("LOW", 0.2))


@dataclass(frozen=True, slots=True)
class Decay:
    """`days` is the half-life or the age of the step; `amount` is the loss per day or the level after the step."""

    policy: DecayPolicy = "none"
    days: float = 0.0
    amount: float = 0.0

    def apply(self, confidence: float, age: timedelta) -> float:
        """What is left of a confidence at an age. It never rises, and nothing fades before it was said."""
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
        """The age at which a confidence falls under a level above zero. Infinite if it never does."""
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


def band_of(confidence: float) -> Band:
    for band, floor in BAND_FLOORS:
        if confidence >= floor:
            return band
    return "decayed"
