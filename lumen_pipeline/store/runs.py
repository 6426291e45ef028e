"""The log of runs, `history/runs.jsonl`. A run's start is logged too, so a killed run leaves a record."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, fields
from datetime import datetime, timedelta
from pathlib import Path

from lumen_pipeline.core.progress import note
from lumen_pipeline.core.rows.runs import Outcome, Run
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home

OVERDUE_AFTER = timedelta(days=2)  # one missed night is a closed laptop


def record_run(home: Home, run: Run) -> None:
    """Log a run's start or end. An end also updates the store's `runs` table."""
    with home.create().lock("runs"):
        home.history.mkdir(exist_ok=True)
        with _log_file(home).open("a", encoding="utf-8") as log:
            log.write(_line(run))
            log.flush()
            os.fsync(log.fileno())
    if run.outcome != "running":
        from lumen_pipeline.store.publish import publish_runs

        try:
            with home.lock("publish"):
                publish_runs(home, read_runs(home))
        except LumenError as error:
            # The log is safe and the next store will hold it. Raising would hide how the run itself went.
            note(f"warning: the runs table is out of date: {error}")


def read_runs(home: Home) -> list[Run]:
    """Return the latest record of every run, oldest first."""
    if not _log_file(home).exists():
        return []
    lines = _log_file(home).read_text(encoding="utf-8", errors="replace").splitlines()
    latest = {run.run_id: run for run in map(_parse, lines) if run}
    return sorted(latest.values(), key=lambda run: run.started_at)


def last_run(runs: Iterable[Run], outcome: Outcome) -> Run | None:
    return max((run for run in runs if run.outcome == outcome), key=lambda run: run.started_at, default=None)


def days_overdue(runs: Sequence[Run], now: datetime) -> int | None:
    """Return the age in days of the last success, or None if it is recent.

    A run that published counts before one that stopped earlier, which left the store as old as it was.
    """
    last = last_run((run for run in runs if run.beliefs is not None), "succeeded") or last_run(runs, "succeeded")
    if last and (age := now - (last.ended_at or last.started_at)) > OVERDUE_AFTER:
        return age.days
    return None


def prune_runs(home: Home, keep: Callable[[list[Run]], list[Run]]) -> None:
    """Rewrite the log with only the runs that `keep` returns."""
    with home.lock("runs"):
        runs = read_runs(home)
        if (kept := keep(runs)) != runs:
            write_text(_log_file(home), "".join(map(_line, kept)))


def _line(run: Run) -> str:
    """Return the run as JSON. The newline comes first, so that a line cut short by a crash cannot spoil this one."""
    return "\n" + json.dumps(asdict(run), default=datetime.isoformat)


def _log_file(home: Home) -> Path:
    return home.history / "runs.jsonl"


def _parse(line: str) -> Run | None:
    """Return the run, or None if the line is damaged."""
    try:
        values = json.loads(line)
        for name in ("started_at", "ended_at"):
            values[name] = values[name] and datetime.fromisoformat(values[name])
        return Run(**{field.name: values[field.name] for field in fields(Run) if field.name in values})
    except (ValueError, KeyError, TypeError):
        return None
