"""One run at a time in a home, whoever starts it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from lumen_pipeline.core.progress import note, warn
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.mending import mend
from lumen_pipeline.query.connection import is_locked
from lumen_pipeline.steps.shifts import end_shift
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.checked import Checked, distrust, read_checked, write_checked
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import PRUNED, RESTORED
from lumen_pipeline.store.tombstones import Tombstones


@contextmanager
def run_lock(home: Home) -> Iterator[None]:
    lock = home.create().lock("run")
    try:
        lock.acquire(blocking=False)
    except TimeoutError:
        note("Waiting for another run in this home to finish")
        lock.acquire()
    try:
        checked = _make_ready(home, utc_now())
        yield
        write_checked(home, checked)
    except Exception:
        distrust(home)
        raise
    finally:
        lock.release()


def _make_ready(home: Home, now: datetime) -> Checked:
    """Whoever holds the lock next deals with what a crash cut short or damaged, before anything else."""
    end_shift(home)
    if (home.root / RESTORED).exists():
        from lumen_pipeline.maintenance.restoring import finish_restoring

        note("Finishing an interrupted restore")
        finish_restoring(home)
    _reclaim_store(home)
    checked = read_checked(home, now)
    mend(home, checked, now)
    if Tombstones(home).pending():
        from lumen_pipeline.maintenance.forget.finish import finish_forgetting

        note("Finishing an interrupted forget")
        finish_forgetting(home)
    if unchecked := [each for each in Tombstones(home).all() if not each.checked]:
        from lumen_pipeline.maintenance.forget.returned import remove_returned

        remove_returned(home, unchecked)
    _prune_daily(home, now)
    return checked


def _reclaim_store(home: Home) -> None:
    """Make the store readable as it was published, whatever a SQL client has done or is doing with it."""
    if home.database.is_file() and is_locked(home):
        from lumen_pipeline.store.publish import publish_copy

        warn(f"another program has {home.database} open for writing. It keeps the old file, and its changes are lost.")
        publish_copy(home)
    home.database_log.unlink(missing_ok=True)


def _prune_daily(home: Home, now: datetime) -> None:
    mark, today = home.root / PRUNED, now.date().isoformat()
    if not mark.exists() or mark.read_bytes() != today.encode():
        from lumen_pipeline.maintenance.pruning import prune

        try:
            prune(home, now)
            write_text(mark, today)
        except (LumenError, OSError) as error:
            warn(f"old records were not pruned: {error}")
