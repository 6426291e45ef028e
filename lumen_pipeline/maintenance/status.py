"""Gather what `lumen status` shows: the sources, the sizes of the store, and the last runs."""

import glob
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lumen_pipeline.core.rows.evidence import SkippedRecord
from lumen_pipeline.core.rows.runs import Run
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.observations import approval_notices
from lumen_pipeline.sql import script
from lumen_pipeline.steps.notices import flagged_notices, read_standing
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.runs import days_overdue, last_run, read_runs

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

NAMES_SHOWN = 20


@dataclass(frozen=True, slots=True)
class SourceStatus:
    path: str
    exists: bool
    state: str
    format: str | None
    messages: int
    skipped: int
    skipped_records: list[SkippedRecord]


@dataclass(frozen=True, slots=True)
class Status:
    home: str
    pages: str
    sources: list[SourceStatus]
    as_of: datetime | None
    counts: dict[str, int] | None
    store_error: str | None
    last_success: Run | None
    last_failure: Run | None
    unfinished: Run | None
    warnings: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    """The warnings of earlier runs that still stand. They name topics and conversations."""


def read_status(home: Home) -> Status:
    """Return the status of a home. A damaged store is reported in `store_error`, and does not raise."""
    settings, runs, standing = home.settings(), read_runs(home), read_standing(home)
    as_of = counts = store_error = flagged = None
    if home.database.exists():
        from lumen_pipeline.store.connection import opened

        try:
            with opened(home) as db:
                (counts,) = _records(db.sql(script("select_counts")))
                as_of = counts.pop("as_of")
                flagged = flagged_notices(home, standing, db=db)
        except LumenError as error:
            store_error = str(error)
    if flagged is None:
        flagged = flagged_notices(home, standing)
    return Status(
        home=str(home.root),
        pages=str(home.resolve(settings.pages.folder)),
        sources=_sources(home) if settings.sources else [],
        as_of=as_of,
        counts=counts,
        store_error=store_error,
        last_success=last_run(runs, "succeeded"),
        last_failure=last_run(runs, "failed"),
        unfinished=last_run(runs[-1:], "running"),
        warnings=[*_overdue_warnings(runs), *approval_notices(home)],
        notices=[*standing.warnings, *(each.with_names(NAMES_SHOWN) for each in flagged)],
    )


def _overdue_warnings(runs: list[Run]) -> Iterator[str]:
    if days := days_overdue(runs, utc_now()):
        yield (
            f"the last successful run was {days} days ago, so the memory may be out of date. "
            "Run `lumen run`; `lumen schedule status` shows whether that is done every night."
        )


def _records(found: "DuckDBPyRelation") -> list[dict[str, Any]]:
    return [dict(zip(found.columns, row, strict=True)) for row in found.fetchall()]


def _read_rows(path: Path, row_type: type[Any]) -> list[Any]:
    """Read a Parquet file with DuckDB, which is loaded anyway. Importing Arrow would double the command's time."""
    import duckdb

    if not path.exists():
        return []
    try:
        found = duckdb.read_parquet(glob.escape(str(path)), hive_partitioning=False)
        return [row_type(**values) for values in _records(found)]
    except (duckdb.Error, TypeError):
        from lumen_pipeline.store.parquet import read_rows

        return read_rows(path, row_type)  # which reads what DuckDB cannot, or names the damage


def _sources(home: Home) -> list[SourceStatus]:
    from lumen_pipeline.sources.ledger import Ledger
    from lumen_pipeline.sources.registry import list_sources

    ledger = Ledger(home, _read_rows)
    skipped = ledger.skipped()
    return [
        SourceStatus(
            path=str(source.path),
            exists=source.state != "missing",
            state=source.state,
            format=source.format,
            messages=source.messages,
            skipped=source.skipped,
            skipped_records=[row for row in skipped if row.source_id == source.source_id],
        )
        for source in list_sources(home, ledger)
    ]
