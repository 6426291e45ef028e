"""Progress on stderr: a bar on a terminal, an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from lumen_pipeline.core.text import printable

LOG_INTERVAL_SECONDS = 10.0

_expected_end: ContextVar[float | None] = ContextVar("expected_end", default=None)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def warn(text: str) -> None:
    note(printable(f"Warning: {text}"))


def note_progress(text: str) -> None:
    note(f"  {text}{_outlook()}")


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


@contextmanager
def expecting(seconds: float) -> Iterator[None]:
    """Within the block, the progress of each piece of work also says how long the whole will still take."""
    token = _expected_end.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _expected_end.reset(token)


def _outlook() -> str:
    end = _expected_end.get()
    if end is None:
        return ""
    left = end - time.monotonic()
    return f" (the whole import: {f'about {duration(left)} left' if left > 0 else 'longer than estimated'})"


@contextmanager
def counting(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each number of finished items. Quick work prints nothing that stays."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(label + _outlook(), total=total)
            yield lambda count: bar.update(task, advance=count, description=label + _outlook())
        return
    done, started = 0, time.monotonic()
    reported = started

    def advance(count: int) -> None:
        nonlocal done, reported
        done += count
        now = time.monotonic()
        if now - reported >= LOG_INTERVAL_SECONDS and 0 < done < total:
            reported, left = now, (now - started) * (total - done) / done
            note_progress(f"{label}: {done:,} of {total:,}, about {duration(left)} left")

    yield advance
