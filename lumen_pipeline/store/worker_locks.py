"""Keep workers away from a home, except while a run waits for them.

A worker takes its month's lock, checks that its run still admits workers, and only then reads the evidence. Whoever
takes the run lock ends that admission and then waits for each month's lock. So no worker can put text back into the
cache once a forget or a restore has begun, however late its task arrives.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from lumen_pipeline.core.progress import note
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home

if TYPE_CHECKING:
    from filelock import BaseFileLock


@contextmanager
def admitting_workers(home: Home, run_id: str) -> Iterator[None]:
    """Let workers compute months for a run. The caller holds the run lock."""
    write_text(_admission_file(home), run_id)
    try:
        yield
    finally:
        _admission_file(home).unlink(missing_ok=True)


def admits_workers(home: Home, run_id: str) -> bool:
    """Return True if workers may still compute for this run. The answer holds while the caller keeps a month's lock."""
    try:
        return _admission_file(home).read_bytes() == run_id.encode()
    except FileNotFoundError:
        return False


def wait_for_workers(home: Home) -> None:
    """Turn away the months that are still queued, and wait for those in progress."""
    _admission_file(home).unlink(missing_ok=True)
    for month in locked_months(home):
        note(f"Waiting for a worker to finish {month}")
        with month_lock(home, month):
            pass


def month_lock(home: Home, month: str) -> "BaseFileLock":
    return home.lock(f"month-{month}")


def locked_months(home: Home) -> list[str]:
    """Return the months on which a worker is working. The lock of one that was killed falls free."""
    locked = []
    for path in sorted(_admission_file(home).parent.glob("month-*.lock")):
        month = path.stem.removeprefix("month-")
        try:
            with month_lock(home, month).acquire(blocking=False):
                pass
        except TimeoutError:
            locked.append(month)
    return locked


def _admission_file(home: Home) -> Path:
    return home.root / "locks" / "workers"
