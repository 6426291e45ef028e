"""One run at a time in a home, whoever starts it."""

from collections.abc import Iterator
from contextlib import contextmanager

from lumen_pipeline.progress import note
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import RESTORED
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
        _finish_interrupted(home)
        yield
    finally:
        lock.release()


def _finish_interrupted(home: Home) -> None:
    """Whoever holds the lock next finishes a restore or a forget that a crash cut short, before anything else."""
    if (home.root / RESTORED).exists():
        from lumen_pipeline.steps.restoring import finish_restoring

        note("Finishing an interrupted restore")
        finish_restoring(home)
    if Tombstones(home).pending():
        from lumen_pipeline.steps.forgetting.finish import finish_forgetting

        note("Finishing an interrupted forget")
        finish_forgetting(home)
