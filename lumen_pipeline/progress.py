"""Progress on stderr: a bar on a terminal, an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_INTERVAL_SECONDS = 10.0


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def counting(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each number of finished items. Quick work prints nothing that stays."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(label, total=total)
            yield lambda count: bar.advance(task, count)
        return
    done, started = 0, time.monotonic()
    reported = started

    def advance(count: int) -> None:
        nonlocal done, reported
        done += count
        now = time.monotonic()
        if now - reported >= LOG_INTERVAL_SECONDS and 0 < done < total:
            reported = now
            note(f"  {label}: {done:,} of {total:,}, about {(now - started) * (total - done) / done:.0f} s left")

    yield advance
