"""Delete what a home can do without: derived files on demand, and old records once a day."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.core.rows.runs import LlmFailure, Run, Usage
from lumen_pipeline.core.times import month_of
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.llm.usage import FILES, UsageLog
from lumen_pipeline.store.atomic import SCRATCH, replacing, write_text
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import (
    CONTEXT_BLOCK,
    DAMAGED,
    DISPOSABLE,
    DURABLE,
    MANIFEST,
    REPORT,
    is_report,
    owned_files,
    remove,
    remove_older,
    remove_owned,
    remove_scratch_files,
)
from lumen_pipeline.store.parquet import read_rows, write_rows
from lumen_pipeline.store.runs import last_run, prune_runs
from lumen_pipeline.store.tables import read_manifest, write_manifest

DETAIL_KEPT = timedelta(days=90)
MAX_RUNS = 1000
RECENT_VERSIONS = 20
MAX_UI_LOG_BYTES = 2 << 20
SUMMED = ("items", "items_answered", "input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "cost")


def discard_derived(home: Home) -> None:
    """Delete the store, the derived tables, scratch files, and whatever else is `DISPOSABLE`."""
    for name in DISPOSABLE:
        discard(home, name)
    discard_tables(home)
    for path in [*home.root.glob(SCRATCH), *(path for name in DURABLE for path in (home.root / name).rglob(SCRATCH))]:
        path.unlink()


def discard_tables(home: Home, folder: Path | None = None) -> None:
    """Delete the derived tables, or those in one folder, and void their manifests.

    The manifests stay so that the next run builds every month that was built, whatever range it is given.
    """
    for path in sorted(owned_files(home, folder or home.parquet), key=lambda path: path.name != MANIFEST):
        if path.name == MANIFEST and (manifest := read_manifest(path)):
            write_manifest(path, manifest.voided())
        else:
            path.unlink()


def discard_dagster_logs(home: Home) -> None:
    """Delete Dagster's runs and logs, unless a running UI has them open. The schedules' state stays.

    They should hold no users' text, so this is only a precaution. The id of a killed run stays too: Postgres keeps
    that run, and the next one must still mark it as failed.
    """
    try:
        with home.lock("ui").acquire(blocking=False), home.lock("dagster"):
            for path in home.dagster.glob("*"):
                if path.name not in ("schedules", "running"):
                    remove_owned(home, path)
    except TimeoutError:
        return


def discard(home: Home, name: str) -> None:
    """Delete one of `DISPOSABLE`, or as much of it as Lumen wrote."""
    path = home.root / name
    if path == home.context_file:
        _discard_context(path)
    elif name in (DAMAGED, "cache/web"):
        remove_owned(home, path)
    elif name == "nightly.log":
        if (home.root / "locks" / "nightly.lock").exists():  # else no night's job has run here to write it
            remove(path)
    elif name != REPORT or is_report(path):
        remove(path)


def prune(home: Home, now: datetime) -> None:
    """Shrink the logs and page histories, which grow with time. The caller holds the run lock."""
    since, log = now - DETAIL_KEPT, UsageLog(home.history)
    remove_scratch_files(home, now)
    prune_runs(home, lambda runs: _runs_kept(runs, since))
    _rewrite_log(home.history / FILES[Usage], lambda: _sum_old_calls(log.calls(), since))
    _rewrite_log(home.history / FILES[LlmFailure], lambda: [r for r in log.failures().values() if r.failed_at >= since])
    _prune_page_versions(home)
    remove_older([ResultCache(home.cache).file.damaged], since)
    with suppress(FileNotFoundError):
        if (ui_log := home.dagster / "ui.log").stat().st_size > MAX_UI_LOG_BYTES:
            os.truncate(ui_log, 0)


def _discard_context(path: Path) -> None:
    """Empty Lumen's block in `context.md`, or delete the file if the user wrote nothing around the block."""
    if path.is_file() and CONTEXT_BLOCK.search(content := path.read_bytes()):
        if CONTEXT_BLOCK.sub(b"", content).strip():
            with replacing(path) as scratch:
                scratch.write_bytes(CONTEXT_BLOCK.sub(b"<lumen-context>\n</lumen-context>", content))
        else:
            path.unlink()


def _runs_kept(runs: list[Run], since: datetime) -> list[Run]:
    """Return the recent runs, and the last that succeeded, that failed and that published."""
    publishing = [run for run in runs if run.beliefs is not None]
    needed = {last_run(runs, "succeeded"), last_run(runs, "failed"), *publishing[-1:]}
    recent = {run for run in runs[-MAX_RUNS:] if run.started_at >= since}
    return [run for run in runs if run in recent or run in needed]


def _sum_old_calls(calls: list[Usage], since: datetime) -> list[Usage]:
    """Replace whole months of old calls with one row for each kind of call, so that monthly totals stay true."""
    groups, recent = defaultdict(list), []
    for call in calls:
        if call.called_at >= datetime(since.year, since.month, 1) or call.outcome == "submitted":
            recent.append(call)
        else:
            kind = (call.task, call.backend, call.model, call.batched, call.outcome)
            groups[month_of(call.called_at), *kind].append(call)
    return [*(_total(content_hash(key), group) for key, group in groups.items()), *recent]


def _rewrite_log(path: Path, kept: Callable[[], Sequence[Usage | LlmFailure]]) -> None:
    """Replace a log with the `kept` rows, if that shrinks it.

    Its writers take no lock, so what they add meanwhile is copied over. A line that ends up there twice counts once.
    """
    if path.exists():
        with path.open("rb") as old:
            size = old.seek(0, os.SEEK_END)
            lines = "".join("\n" + json.dumps(asdict(row), default=datetime.isoformat) for row in kept())
            if len(lines) < size:
                write_text(path, lines)
                with path.open("ab") as new:
                    new.write(old.read())


def _total(key: str, calls: list[Usage]) -> Usage:
    sums: dict[str, Any] = {name: sum(getattr(call, name) for call in calls) for name in SUMMED}
    return replace(calls[-1], call_id=f"month-{key}", run_id=None, **sums)


def _prune_page_versions(home: Home) -> None:
    """Drop most old versions of each page.

    A version that the user edited stays, because forgetting needs it to tell the user's lines from Lumen's.
    """
    with home.locked("publish", "pages"):
        copies = (path.read_bytes() for path in (home.history / "edits").glob("*.md"))
        edited = {int(number) for copy in copies for number in re.findall(rb"^version: (\d+)", copy, re.MULTILINE)}
        for path in (home.history / "pages").glob("*.parquet"):
            rows = read_rows(path, Synthesis) if path.stem != "digests" else []  # reflection keeps those by date
            kept = [row for row in rows if row.version in edited or _is_kept(row.version, rows[-1].version)]
            if kept != rows:
                write_rows(path, Synthesis, kept)


def _is_kept(version: int, latest: int) -> bool:
    """Return True for the first version, the recent ones, and two others for each doubling of age."""
    age = latest - version
    return version == 1 or age < RECENT_VERSIONS or version % (1 << (age.bit_length() - 2)) == 0
