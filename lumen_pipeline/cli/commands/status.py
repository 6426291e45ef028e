"""`lumen status`."""

import glob
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.core.progress import warn
from lumen_pipeline.core.rows.evidence import SkippedRecord
from lumen_pipeline.core.rows.runs import Run
from lumen_pipeline.core.text import counted
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.observations import approval_notices
from lumen_pipeline.sql import script
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.runs import days_overdue, last_run, read_runs

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

app = typer.Typer()

SKIPS_SHOWN = 10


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


@app.command()
def status(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Show the sources, their skipped records, what the store holds, and the last successful and failed runs."""
    found = _inspect(Home.locate(home))
    if as_json:
        print(json.dumps(asdict(found), default=datetime.isoformat, indent=2))
    else:
        for label, text in _lines(found):
            print(f"{label:<14}{text}")
    for warning in found.warnings:
        warn(warning)


def _inspect(home: Home) -> Status:
    settings, runs = home.settings(), read_runs(home)
    as_of = counts = store_error = None
    if home.database.exists():
        from lumen_pipeline.query.connection import opened

        # A damaged store is when the rest of the report is needed most.
        try:
            with opened(home) as db:
                (counts,) = _records(db.sql(script("select_counts")))
            as_of = counts.pop("as_of")
        except LumenError as error:
            store_error = str(error)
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
        warnings=[*_staleness(runs), *approval_notices(home)],
    )


def _staleness(runs: list[Run]) -> Iterator[str]:
    if days := days_overdue(runs, utc_now()):
        yield (
            f"the last successful run was {days} days ago, so the memory may be out of date. "
            "Run `lumen run`; `lumen schedule status` shows whether that is done every night."
        )


def _records(found: "DuckDBPyRelation") -> list[dict[str, Any]]:
    return [dict(zip(found.columns, row, strict=True)) for row in found.fetchall()]


def _read_rows(path: Path, row_type: type[Any]) -> list[Any]:
    """Through DuckDB, which is loaded anyway. Importing Arrow would double the time of the command."""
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


def _source_lines(sources: list[SourceStatus]) -> Iterator[tuple[str, str]]:
    for index, source in enumerate(sources):
        facts = [] if source.state == "read" else [source.state]
        facts += [source.format, f"messages: {source.messages:,}"] if source.format else []
        yield "" if index else "Sources", f"{source.path} ({'; '.join(facts) or 'no messages'})"
    if not sources:
        yield "Sources", "none"
    if total := sum(source.skipped for source in sources):
        yield "Skipped", counted(total, "record")
        shown = [row for source in sources for row in source.skipped_records][:SKIPS_SHOWN]
        yield from (("", f"{row.file}, {row.position}: {row.cause}") for row in shown)
        if total > len(shown):
            yield "", f"and {total - len(shown):,} more: see `lumen status --json` or the table `skipped_records`"


def _lines(found: Status) -> Iterator[tuple[str, str]]:
    yield "Home", found.home
    yield from _source_lines(found.sources)
    if counts := found.counts:
        yield "Store", f"as of {found.as_of:%Y-%m-%d %H:%M} UTC"
        yield "Conversations", "{conversations:,} (messages: {messages:,})".format(**counts)
        yield "Topics", "{topics:,}".format(**counts)
        yield "Claims", "{claims:,} ({verified_claims:,} verified)".format(**counts)
        states = ", ".join(f"{counts[f'{state}_beliefs']:,} {state}" for state in ("active", "superseded", "decayed"))
        yield "Beliefs", f"{counts['beliefs']:,} ({states})"
        yield "Open tensions", "{open_tensions:,}".format(**counts)
        yield "Pages", f"{counts['pages']:,} in {found.pages}"
    else:
        command = "lumen run" if found.sources else "lumen run SOURCE"
        yield "Store", found.store_error or f"none yet: build it with `{command}`"
    yield "Last success", _describe(found.last_success)
    yield "Last failure", _describe(found.last_failure)
    if found.unfinished:
        yield "Unfinished", _describe(found.unfinished) + ": still running, or killed"


def _describe(run: Run | None) -> str:
    if run is None:
        return "none"
    took = f", {(run.ended_at - run.started_at).total_seconds():,.0f} s" if run.ended_at else ""
    cause = f": {run.error}" if run.error else ""
    return f"{run.started_at:%Y-%m-%d %H:%M} UTC ({run.trigger}{took}, run {run.run_id[:8]}){cause}"
