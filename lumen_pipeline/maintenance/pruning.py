"""Bound what grows with time rather than with what was said."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.core.rows.runs import Run
from lumen_pipeline.core.rows.usage import LlmFailure, Usage
from lumen_pipeline.core.times import month_of
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.llm.usage import FILES, UsageLog
from lumen_pipeline.store.atomic import SCRATCH, write_text
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import DURABLE
from lumen_pipeline.store.parquet import read_rows, write_rows
from lumen_pipeline.store.runs import last_run, thin_runs

DETAIL_KEPT = timedelta(days=90)
MOST_RUNS = 1000
RECENT_VERSIONS = 20
LARGEST_UI_LOG = 2 << 20
# Commands that do not wait for a run, such as `lumen sources add`, may be writing a younger scratch file.
SCRATCH_AGE = timedelta(hours=1)
SUMMED = ("items", "items_answered", "input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "cost")


def prune(home: Home, now: datetime) -> None:
    """The caller holds the run lock."""
    since, log = now - DETAIL_KEPT, UsageLog(home.history)
    remove_scratch_files(home, now)
    thin_runs(home, lambda runs: _runs_kept(runs, since))
    _rewrite_log(home.history / FILES[Usage], lambda: _folded(log.calls(), since))
    _rewrite_log(home.history / FILES[LlmFailure], lambda: [r for r in log.failures().values() if r.failed_at >= since])
    _thin_versions(home)
    _remove_older([ResultCache(home.cache).file.damaged], since)
    with suppress(FileNotFoundError):
        if (ui_log := home.dagster / "ui.log").stat().st_size > LARGEST_UI_LOG:
            os.truncate(ui_log, 0)


def remove_scratch_files(home: Home, now: datetime) -> int:
    """Delete the half-written files that killed runs left behind."""
    folders = (home.parquet, *(home.root / name for name in DURABLE))
    # The user's own files may lie in any of these, so only names of Lumen's own making count.
    found = [path for folder in folders for path in folder.rglob(SCRATCH)]
    shared = (home.root, home.dagster, home.resolve(home.settings().pages.folder))
    found += [path for folder in shared for path in folder.glob(SCRATCH)]
    return _remove_older(found, now - SCRATCH_AGE)


def _remove_older(paths: list[Path], than: datetime) -> int:
    removed = 0
    for path in paths:
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < than.replace(tzinfo=UTC).timestamp():
                path.unlink()
                removed += 1
    return removed


def _runs_kept(runs: list[Run], since: datetime) -> list[Run]:
    publishing = [run for run in runs if run.beliefs is not None]
    landmarks = {last_run(runs, "succeeded"), last_run(runs, "failed"), *publishing[-1:]}
    recent = {run for run in runs[-MOST_RUNS:] if run.started_at >= since}
    return [run for run in runs if run in recent or run in landmarks]


def _folded(calls: list[Usage], since: datetime) -> list[Usage]:
    """Whole months of old calls become a row for each kind of call, so every total by month stays true."""
    groups, recent = defaultdict(list), []
    for call in calls:
        if call.called_at >= datetime(since.year, since.month, 1) or call.outcome == "submitted":
            recent.append(call)
        else:
            kind = (call.task, call.backend, call.model, call.batched, call.outcome)
            groups[month_of(call.called_at), *kind].append(call)
    return [*(_total(content_hash(key), group) for key, group in groups.items()), *recent]


def _rewrite_log(path: Path, kept: Callable[[], Sequence[Usage | LlmFailure]]) -> None:
    """Its writers take no lock, so what they add meanwhile is carried over. A line that is there twice counts once."""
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


def _thin_versions(home: Home) -> None:
    """Forgetting tells Lumen's lines from the user's in an edited page by the version that it was, so those stay."""
    with home.lock("publish"), home.lock("pages"):
        copies = (path.read_bytes() for path in (home.history / "edits").glob("*.md"))
        edited = {int(number) for copy in copies for number in re.findall(rb"^version: (\d+)", copy, re.MULTILINE)}
        for path in (home.history / "pages").glob("*.parquet"):
            rows = read_rows(path, Synthesis) if path.stem != "digests" else []  # reflection keeps those by date
            kept = [row for row in rows if row.version in edited or _is_kept(row.version, rows[-1].version)]
            if kept != rows:
                write_rows(path, Synthesis, kept)


def _is_kept(version: int, latest: int) -> bool:
    """The first, the recent, and of the others two each time that their age doubles."""
    age = latest - version
    return version == 1 or age < RECENT_VERSIONS or version % (1 << (age.bit_length() - 2)) == 0
