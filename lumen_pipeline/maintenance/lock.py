"""The run lock: one run at a time in a home. Whoever takes it first recovers from what a crash left behind.

Most runs have nothing to recover, so the modules that do that work are imported only when they are needed.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from lumen_pipeline.core.progress import note, warn, working
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.damage import (
    LastCheck,
    clear_last_check,
    damaged_files,
    file_stats,
    read_last_check,
    write_last_check,
)
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.connection import is_locked
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import PRUNED, RESTORED
from lumen_pipeline.store.tombstones import Tombstones
from lumen_pipeline.store.worker_locks import wait_for_workers


@contextmanager
def run_lock(home: Home) -> Iterator[None]:
    """Wait for the home's run lock, recover the home, and hold the lock for the block, which shows progress."""
    lock = home.create().lock("run")
    try:
        lock.acquire(blocking=False)
    except TimeoutError:
        note("Waiting for another run in this home to finish")
        with working("Waiting"):
            lock.acquire()
    try:
        with working("Working"):
            with working("Checking the home"):
                last_check = _recover(home, utc_now())
            yield
            write_last_check(home, last_check)
    except Exception:
        clear_last_check(home)
        raise
    finally:
        lock.release()


def _recover(home: Home, now: datetime) -> LastCheck:
    """Finish an interrupted restore or forget, repair damaged files, and prune once a day."""
    wait_for_workers(home)
    if (home.root / RESTORED).exists():
        from lumen_pipeline.maintenance.backup import finish_restoring

        note("Finishing an interrupted restore")
        finish_restoring(home)
    _reclaim_store(home)
    last_check = read_last_check(home, now)
    _repair_damage(home, last_check, now)
    if Tombstones(home).pending():
        from lumen_pipeline.maintenance.forget.purge import finish_forgetting

        note("Finishing an interrupted forget")
        finish_forgetting(home)
    if unchecked := [each for each in Tombstones(home).all() if not each.checked]:
        from lumen_pipeline.maintenance.forget.purge import remove_reimported

        remove_reimported(home, unchecked)
    _prune_daily(home, now)
    return last_check


def _reclaim_store(home: Home) -> None:
    """Make the store readable as it was published, even if a SQL client has opened it for writing."""
    if home.database.is_file() and is_locked(home):
        from lumen_pipeline.store.publish import publish_copy

        warn(f"another program has {home.database} open for writing. It keeps the old file, and its changes are lost.")
        publish_copy(home)
    home.database_log.unlink(missing_ok=True)


def _prune_daily(home: Home, now: datetime) -> None:
    marker, today = home.root / PRUNED, now.date().isoformat()
    if not marker.exists() or marker.read_bytes() != today.encode():
        from lumen_pipeline.maintenance.cleanup import prune

        try:
            prune(home, now)
            write_text(marker, today)
        except (LumenError, OSError) as error:
            warn(f"old records were not pruned: {error}")


def _repair_damage(home: Home, last_check: LastCheck, now: datetime) -> None:
    """Check the files that changed since the last run, and repair those that are damaged."""
    files = file_stats(home)
    if damaged := damaged_files(home, files, last_check.files):
        from lumen_pipeline.maintenance.repair import repair_files

        repair_files(home, damaged, now)
    cache = ResultCache(home.cache)
    name = cache.path.relative_to(home.root).as_posix()
    if name in files and files[name] != last_check.files.get(name):
        cache.file.set_aside_if_damaged()
