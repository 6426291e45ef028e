"""The durable audit of runs: one JSON line per change, so that a run leaves a trace even if it is killed."""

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
    """Record a run when it starts and again when it ends. Its end also reaches the store's `runs` table."""
    with home.create().lock("runs"):
        home.history.mkdir(exist_ok=True)
        with _log_file(home).open("a", encoding="utf-8") as audit:
            audit.write(_line(run))
            audit.flush()
            os.fsync(audit.fileno())
    if run.outcome != "running":
        from lumen_pipeline.store.publish import publish_runs

        try:
            with home.lock("publish"):
                publish_runs(home, read_runs(home))
        except LumenError as error:
            # The audit is safe and the next store will hold it. Raising would hide how the run itself went.
            note(f"warning: the runs table is out of date: {error}")


def read_runs(home: Home) -> list[Run]:
    """Every run as it was last recorded, oldest first."""
    if not _log_file(home).exists():
        return []
    lines = _log_file(home).read_text(encoding="utf-8", errors="replace").splitlines()
    latest = {run.run_id: run for run in map(_parse, lines) if run}
    return sorted(latest.values(), key=lambda run: run.started_at)


def last_run(runs: Iterable[Run], outcome: Outcome) -> Run | None:
    return max((run for run in runs if run.outcome == outcome), key=lambda run: run.started_at, default=None)


def days_overdue(runs: Sequence[Run], now: datetime) -> int | None:
    """The age of the last success, if it is old. A run that stops at the topics leaves the store as old as it was."""
    last = last_run((run for run in runs if run.beliefs is not None), "succeeded") or last_run(runs, "succeeded")
    if last and (age := now - (last.ended_at or last.started_at)) > OVERDUE_AFTER:
        return age.days
    return None


def prune_runs(home: Home, keep: Callable[[list[Run]], list[Run]]) -> None:
    with home.lock("runs"):
        runs = read_runs(home)
        if (kept := keep(runs)) != runs:
            write_text(_log_file(home), "".join(map(_line, kept)))


def _line(run: Run) -> str:
    """The newline comes first, so that a line cut short by a crash cannot swallow this one."""
    return "\n" + json.dumps(asdict(run), default=datetime.isoformat)


def _log_file(home: Home) -> Path:
    return home.history / "runs.jsonl"


def _parse(line: str) -> Run | None:
    """None for a line that a crash cut short, or that is damaged."""
    try:
        values = json.loads(line)
        for name in ("started_at", "ended_at"):
            values[name] = values[name] and datetime.fromisoformat(values[name])
        return Run(**{field.name: values[field.name] for field in fields(Run) if field.name in values})
    except (ValueError, KeyError, TypeError):
        return None
