"""The home as a folder: who may read it, room to grow, and who is at work in it."""

import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from lumen_pipeline.core.text import counted
from lumen_pipeline.maintenance.doctor.diagnosis import Diagnosis, ok, problem, warning
from lumen_pipeline.maintenance.doctor.patient import Patient
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import DURABLE, RESTORED
from lumen_pipeline.store.runs import days_overdue, last_run, read_runs
from lumen_pipeline.store.tombstones import Tombstones

LEAST_ROOM = 50 << 20


def permissions(patient: Patient) -> Iterator[Diagnosis]:
    home = patient.home
    root = shlex.quote(str(home.root))
    tops = [*(home.root / name for name in (*DURABLE, "locks")), home.parquet, home.dagster, home.database]
    paths = [home.root, *(path for top in tops if top.exists() for path in (top, *top.rglob("*")))]
    if barred := [path for path in paths if not _may_use(path) and path.exists()]:
        more = f", nor {counted(len(barred) - 1, 'other')}" if barred[1:] else ""
        yield problem(f"you may not use {barred[0]}{more}", f"chown -R $USER {root} && chmod -R u+rwX {root}")
    elif os.name == "posix" and home.root.stat().st_mode & 0o077:
        yield problem("other users can open the home", f"chmod 700 {root}")
    else:
        yield ok("only you can open the home")


def disk(patient: Patient) -> Iterator[Diagnosis]:
    """A run writes the next store beside the last."""
    home = patient.home
    needed = LEAST_ROOM + (2 * home.database.stat().st_size if home.database.exists() else 0)
    free = shutil.disk_usage(home.root).free
    if free < needed:
        yield problem(f"{_size(free)} free, and a run needs about {_size(needed)}", "free some space, or move the home")
    else:
        yield ok(f"{_size(free)} free")


def pages(patient: Patient) -> Iterator[Diagnosis]:
    folder = patient.home.resolve(patient.settings.pages.folder)
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not (nearest.is_dir() and _may_use(nearest)):
        yield problem(f"pages cannot be written to {folder}", "make it a folder of yours, or change pages.folder")
    elif patient.home.database.exists() and not (folder / "index.md").exists():
        yield problem(f"{folder} has no index.md", "`lumen run` writes the pages again")
    else:
        yield ok(str(folder))


def locks(patient: Patient) -> Iterator[Diagnosis]:
    held = [path.stem for path in sorted((patient.home.root / "locks").glob("*.lock")) if _is_held(path)]
    yield ok(f"held by a live process: {', '.join(held)}" if held else "none is held")


def unfinished(patient: Patient) -> Iterator[Diagnosis]:
    home = patient.home
    begun = {"restore": (home.root / RESTORED).exists(), "forget": bool(Tombstones(home).pending())}
    cut_short = [] if _is_running(home) else [name for name, found in begun.items() if found]
    for name in cut_short:
        yield problem(f"a {name} was cut short", "`lumen run` finishes it")
    if not cut_short:
        yield ok("no forget or restore was cut short")


def runs(patient: Patient) -> Iterator[Diagnosis]:
    audit = read_runs(patient.home)
    last, success = audit[-1] if audit else None, last_run(audit, "succeeded")
    if last and last.outcome == "failed":
        yield problem(f"the last run failed: {last.error}", "remove that cause, then `lumen run`")
    elif last and last.outcome == "running" and not _is_running(patient.home):
        yield problem(f"the run of {last.started_at:%Y-%m-%d %H:%M} UTC was killed", "`lumen run` takes up its work")
    if success is None:
        yield warning("none has succeeded yet", "`lumen run`")
    elif days := days_overdue(audit, patient.now):
        yield warning(f"the last success was {days} days ago", "`lumen run`, and `lumen schedule install`")
    else:
        yield ok(f"the last success was at {success.started_at:%Y-%m-%d %H:%M} UTC")


def _may_use(path: Path) -> bool:
    """A file is replaced rather than written to, unless it is a log, a lock or a database."""
    if path.is_dir():
        return os.access(path, os.R_OK | os.W_OK | os.X_OK)
    return os.access(path, os.R_OK | (os.W_OK if path.suffix in (".jsonl", ".lock", ".sqlite", ".db") else 0))


def _is_running(home: Home) -> bool:
    return _is_held(home.root / "locks" / "run.lock")


def _is_held(path: Path) -> bool:
    """`Home.lock` would create the file, or change its time."""
    try:
        import fcntl

        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (OSError, ImportError) as error:
        return isinstance(error, BlockingIOError)
    return False


def _size(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"
