"""Progress on stderr: a bar on a terminal, and in a log a line whenever nothing else has been said for a while.

A thread does the reporting, so work that has nothing to count, or is held up by one item, still shows that it is alive.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from threading import Event, Lock, Thread
from typing import TYPE_CHECKING

from lumen_pipeline.core.text import printable

if TYPE_CHECKING:
    from rich.live import Live
    from rich.table import Table

# Below ten seconds, since a long call into a library can keep the thread waiting for the interpreter.
LOG_INTERVAL_SECONDS = 7.0
BAR_DELAY_SECONDS = 1.0
TICK_SECONDS = 0.25
BAR_WIDTH = 12


@dataclass(eq=False, slots=True)
class Activity:
    """Work that is under way."""

    label: str
    started: float
    is_counted: bool = False
    total: int | None = None
    chunk: int = 1
    """How many items are counted at a time."""
    done: int = 0
    share: float = 0.0
    """How much of the next chunk is finished."""

    def advance(self, count: int) -> None:
        self.done, self.share = self.done + count, 0.0

    @property
    def position(self) -> int:
        return self.done + int(self.share * min(self.chunk, (self.total or 0) - self.done))

    def describe_count(self, now: float) -> str:
        done = self.position
        if self.total is None:
            return f"{done:,}"
        left = (now - self.started) * (self.total - done) / done if done else 0
        return f"{done:,} of {self.total:,}" + (f", about {duration(left)} left" if left >= 1 else "")


class Reporter:
    """Shows the activities that are under way, for as long as there is one."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock = clock
        self.activities: list[Activity] = []
        self.expected_end: float | None = None
        self._said_at = clock()
        self._lock = Lock()
        self._stopped = Event()
        self._bar: Live | None = None

    def say(self, text: str) -> None:
        with self._lock:
            self._write(text)

    @contextmanager
    def showing(self, activity: Activity) -> Iterator[None]:
        try:
            with self._lock:
                self.activities.append(activity)
                if len(self.activities) == 1:
                    self._start()
            yield
        finally:
            with self._lock:
                self.activities = [each for each in self.activities if each is not activity]
                if not self.activities:
                    self._stop()

    def tick(self) -> None:
        """Draw the bar again, or write a line if the log has been silent for long enough."""
        with self._lock:
            if not self.activities:
                return
            if not self._bar:
                if self.clock() - self._said_at >= LOG_INTERVAL_SECONDS:
                    self._write(f"  {self._describe()}")
            elif self.clock() - self.activities[0].started >= BAR_DELAY_SECONDS:
                self._bar.update(_with_bar(self._describe(), self.activities[-1]), refresh=True)

    def _describe(self) -> str:
        """Return the innermost step with the time that it has taken, and the counts within it."""
        now = self.clock()
        start = max((index for index, each in enumerate(self.activities) if not each.is_counted), default=0)
        step, *within = self.activities[start:]
        count = f": {step.describe_count(now)}" if step.is_counted else ""
        parts = [f"{timedelta(seconds=int(now - step.started))} {step.label}{count}"]
        parts += [f"{each.label.lower()}: {each.describe_count(now)}" for each in within if each.total != 1]
        if self.expected_end is not None:
            left = self.expected_end - now
            parts.append(f"the whole import: {f'about {duration(left)} left' if left > 0 else 'longer than estimated'}")
        return "; ".join(parts)

    def _write(self, text: str) -> None:
        self._said_at = self.clock()
        if self._bar:
            self._bar.console.out(text, highlight=False)
        else:
            print(text, file=sys.stderr, flush=True)

    def _start(self) -> None:
        self._said_at, self._stopped = self.clock(), Event()
        self._bar = _start_bar() if sys.stderr.isatty() else None
        Thread(target=self._keep_ticking, args=[self._stopped], name="progress", daemon=True).start()

    def _keep_ticking(self, stopped: Event) -> None:
        while not stopped.wait(TICK_SECONDS):
            self.tick()

    def _stop(self) -> None:
        self._stopped.set()
        if bar := self._bar:
            self._bar = None
            bar.stop()


_reporter = Reporter()


def note(text: str) -> None:
    _reporter.say(text)


def warn(text: str) -> None:
    note(printable(f"Warning: {text}"))


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


@contextmanager
def working(label: str) -> Iterator[None]:
    """Show the label and the time taken while the block runs. Quick work prints nothing.

    Within the block, print only with `note` and `warn`, and ask nothing: the bar would overwrite it.
    """
    with _reporter.showing(Activity(label, _reporter.clock())):
        yield


@contextmanager
def counting(label: str, total: int | None = None, chunk: int = 1) -> Iterator[Callable[[int], None]]:
    """Like `working`, but yield a function to call with each number of finished items.

    Where items are counted a `chunk` at a time, `report_share` moves the counter in between.
    """
    activity = Activity(label, _reporter.clock(), True, total, chunk)
    with _reporter.showing(activity):
        yield activity.advance


def report_share(share: float) -> None:
    """Say how much of the innermost counter's next chunk is finished, from 0 to 1. The counter never goes back."""
    for activity in _reporter.activities[-1:]:
        activity.share = max(activity.share, share)


@contextmanager
def expecting(seconds: float) -> Iterator[None]:
    """Within the block, the progress of each piece of work also says how long the whole import will still take."""
    _reporter.expected_end = _reporter.clock() + seconds
    try:
        yield
    finally:
        _reporter.expected_end = None


def _start_bar() -> "Live | None":
    """Return the display for a bar, or None if the terminal cannot draw over a line."""
    from rich.console import Console
    from rich.live import Live

    console = Console(stderr=True)
    if not console.is_interactive:
        return None
    # Redirecting would send stdout to stderr, and print a line for each update of a download's own bar.
    bar = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False)
    bar.start()
    console.show_cursor()  # a process that is killed would leave it hidden
    return bar


def _with_bar(text: str, activity: Activity) -> "Table":
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    row = Table.grid(padding=(0, 1))
    row.add_column(width=BAR_WIDTH)
    row.add_row(ProgressBar(activity.total, activity.position), Text(text))
    return row
