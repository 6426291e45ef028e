"""A shift: the time in which the holder of the run lock lets workers write months.

A worker takes its month's lock and then looks for its shift. Whoever ends a shift removes it and then takes each
month's lock. So once `end_shift` returns, no worker writes, however late its task arrives.
"""

import json
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lumen_pipeline.core.progress import note
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home

if TYPE_CHECKING:
    from filelock import BaseFileLock


@dataclass(frozen=True, slots=True)
class Shift:
    token: str
    now: str
    reconcile: bool
    tables: Sequence[str]


@contextmanager
def open_shift(home: Home, now: str, reconcile: bool, tables: Sequence[str]) -> Iterator[Shift]:
    """The caller holds the run lock, and calls `end_shift` before it writes a month itself."""
    shift = Shift(uuid.uuid4().hex, now, reconcile, tables)
    write_text(_file(home), json.dumps(asdict(shift)))
    try:
        yield shift
    finally:
        _file(home).unlink(missing_ok=True)


def current_shift(home: Home) -> Shift | None:
    try:
        return Shift(**json.loads(_file(home).read_bytes()))
    except FileNotFoundError:
        return None


def end_shift(home: Home) -> None:
    """Turn away the tasks that are still queued, and wait for the workers that are in the middle of a month."""
    _file(home).unlink(missing_ok=True)
    for path in sorted(_file(home).parent.glob("month-*.lock")):
        month = path.stem.removeprefix("month-")
        lock = month_lock(home, month)
        try:
            lock.acquire(blocking=False)
        except TimeoutError:
            note(f"Waiting for a worker to finish {month}")
            lock.acquire()
        lock.release()


def month_lock(home: Home, month: str) -> "BaseFileLock":
    return home.lock(f"month-{month}")


def _file(home: Home) -> Path:
    return home.root / "locks" / "shift.json"
