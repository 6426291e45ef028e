"""How a faculty joins the tick, the store and forgetting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.store.erasure import Erasure
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import PlainTable, StoreContents

Upcoming = tuple[StoreContents, datetime]
"""The store that is about to be published, and its clock."""


@dataclass(frozen=True, kw_only=True)
class Faculty:
    name: str
    """Of its asset: a noun."""
    doing: str
    description: str
    """Says what one row is."""
    row_type: type
    work: Callable[[Tick], int]
    """Runs in every tick that is not idle, and returns its number of rows. With nothing new it calls no model."""
    is_due: Callable[[Tick], bool] | None = None
    """Whether it has work left although the store, the journal and the date are as they were. It loads no model."""
    tables: Callable[[Home, Upcoming | None], Sequence[PlainTable]] | None = None
    """What every publish carries. Without `Upcoming`, the store stays as it is published. It loads no model."""
    forget: Callable[[Home, Erasure], None] | None = None
    """Runs under every lock, with no store, before the journal is rewritten. It is safe to repeat."""
