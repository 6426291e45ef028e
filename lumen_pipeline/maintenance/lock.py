"""One run at a time in a home, whoever starts it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from lumen_pipeline.core.progress import note, warn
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
from lumen_pipeline.query.connection import is_locked
from lumen_pipeline.steps.shifts import end_shift
from lumen_pipeline.store.atomic import write_text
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
        checked = _recover(home, utc_now())
        yield
        write_last_check(home, checked)
    except Exception:
        clear_last_check(home)
        raise
    finally:
        lock.release()


def _recover(home: Home, now: datetime) -> LastCheck:
    """Whoever holds the lock next deals with what a crash cut short or damaged, before anything else."""
    end_shift(home)
    if (home.root / RESTORED).exists():
        from lumen_pipeline.maintenance.backup import finish_restoring

        note("Finishing an interrupted restore")
        finish_restoring(home)
    _reclaim_store(home)
    checked = read_last_check(home, now)
    _repair_damage(home, checked, now)
    if Tombstones(home).pending():
        from lumen_pipeline.maintenance.forget.purge import finish_forgetting

        note("Finishing an interrupted forget")
        finish_forgetting(home)
    if unchecked := [each for each in Tombstones(home).all() if not each.checked]:
        from lumen_pipeline.maintenance.forget.purge import remove_reimported

        remove_reimported(home, unchecked)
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
        from lumen_pipeline.maintenance.cleanup import prune

        try:
            prune(home, now)
            write_text(mark, today)
        except (LumenError, OSError) as error:
            warn(f"old records were not pruned: {error}")


def _repair_damage(home: Home, checked: LastCheck, now: datetime) -> None:
    """The caller holds the run lock. When no file has changed, none is opened."""
    files = file_stats(home)
    if damaged := damaged_files(home, files, checked.files):
        from lumen_pipeline.maintenance.repair import repair_files

        repair_files(home, damaged, now)
    cache = ResultCache(home.cache)
    name = cache.path.relative_to(home.root).as_posix()
    if name in files and files[name] != checked.files.get(name):
        cache.file.set_aside_if_damaged()
