"""The work on a month that touches no other month, and so can be done by a worker."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.steps.months import CLAIMS, EVERY_TABLE, Monthly
from lumen_pipeline.steps.shifts import Shift
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.tables import TableFiles


@dataclass(frozen=True)
class _MonthTables(TableFiles):
    month: str

    def parts(self, asset: str) -> list[str]:
        """A table catches up every part that it sees, and the others belong to other workers."""
        return [part for part in super().parts(asset) if part == self.month]


@dataclass
class _MonthBuild(RunContext):
    month: str = ""

    @property
    def tables(self) -> TableFiles:
        return _MonthTables(self.home, self.month)


def for_workers(build: RunContext, assets: Collection[str]) -> list[Monthly[Any]]:
    """An LLM's claims stay with the coordinator: it alone has the key and keeps the account against the cap."""
    kept = CLAIMS if build.llm.serves("extract") else None
    return [table for table in EVERY_TABLE if table.name in assets and table is not kept]


def build_month(home: Home, shift: Shift, month: str) -> dict[str, int]:
    """The caller holds the month's lock. Returns the rows of each table that was out of date, and the model calls."""
    now = datetime.fromisoformat(shift.now)
    build = _MonthBuild(home, now, reconcile=shift.reconcile, backend="none", month=month)
    for table in EVERY_TABLE:
        if table.name in shift.tables:
            table.refresh(build, [month])
    return {name: rows for name, _, rows in build.rebuilt} | {"model_calls": build.models.results.computed}
