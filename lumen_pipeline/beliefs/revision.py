"""What happens when a belief is contradicted and nothing says that things changed."""

import math
from typing import Literal

Decision = Literal["revise", "investigate", "hold"]

REVISE_RATIO = 1.2
INVESTIGATE_RATIO = 0.7

# What a belief loses while a rival that it has not beaten stands against it.
DOUBT = 0.1


def standing(confidence: float, entrenchment: int, credibility: float) -> float:
    """The force of one side. `confidence` is taken before decay: age alone is no reason to retire a belief."""
    return confidence * math.sqrt(entrenchment) * credibility


def decide(challenged: float, challenger: float) -> Decision:
    """Compare two standings. Both sides are measured alike, so equals end in `investigate`."""
    if challenger >= REVISE_RATIO * challenged:
        return "revise"
    return "investigate" if challenger >= INVESTIGATE_RATIO * challenged else "hold"
