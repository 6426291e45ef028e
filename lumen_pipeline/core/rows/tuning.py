"""What `lumen tune` has adopted."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal


@dataclass(frozen=True, slots=True)
class Tuning:
    """One head of one adopted tuning."""

    version: Annotated[int, "Counts from 1. Version 0 is the shipped models alone, and has no row."]
    head: Annotated[Literal["claims", "clashes"], "What it doubts: claims, or clashes between them."]
    in_use: Annotated[bool, "True for the version that runs apply."]
    adopted_at: Annotated[datetime, "When the version was adopted, in UTC."]
    replaces: Annotated[int, "The version that was in use until then."]
    bar: Annotated[float, "How sure the shipped models must be of anything."]
    strength: Annotated[float, "How much likeness to a corrected mistake counts."]
    learns_until: Annotated[datetime, "It learns from the corrections made up to this time, in UTC."]
    held_back: Annotated[int, "How many corrections it was tested on, each held back in turn."]
    held_back_right_before: Annotated[int, "How many of them the head before it judged rightly."]
    held_back_right: Annotated[int, "How many of them it judged rightly."]
    regression: Annotated[int, "How many built-in examples it was tested on."]
    regression_right_before: Annotated[int, "How many of them it had to judge rightly."]
    regression_right: Annotated[int, "How many of them it judged rightly."]
