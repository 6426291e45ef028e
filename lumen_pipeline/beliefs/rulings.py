"""The user's decisions as the replay of claims needs them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Muting = Literal["retracted", "contracted", "disputed"]


@dataclass(frozen=True, slots=True)
class Ruling:
    """A decision about the belief that holds a claim. It takes its place among the claims by its time."""

    verb: str
    at: datetime
    claim_id: str
    other: str = ""
    """A claim of the second belief, or the id of a declared one."""


@dataclass(frozen=True, slots=True)
class Rulings:
    muted: Mapping[str, Muting] = field(default_factory=dict)
    """The claims that challenge nothing, and why."""
    timed: Sequence[Ruling] = ()
