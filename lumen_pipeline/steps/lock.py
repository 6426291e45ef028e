"""One run at a time in a home, whoever starts it."""

from collections.abc import Iterator
from contextlib import contextmanager

from lumen_pipeline.progress import note
from lumen_pipeline.store.home import Home


@contextmanager
def run_lock(home: Home) -> Iterator[None]:
    lock = home.create().lock("run")
    try:
        lock.acquire(blocking=False)
    except TimeoutError:
        note("Waiting for another run in this home to finish")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
