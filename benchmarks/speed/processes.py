"""Lumen and its baselines as a user starts them: each in a process of its own."""

import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

LUMEN = str(Path(sys.executable).with_name("lumen"))
REPEATS = 5
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True, slots=True)
class Usage:
    seconds: float = 0.0
    peak_gb: float = 0.0
    longest_silence: float = 0.0
    """The most seconds without a line on stderr, also before the first and after the last."""

    def followed_by(self, later: "Usage") -> "Usage":
        peak, silence = max(self.peak_gb, later.peak_gb), max(self.longest_silence, later.longest_silence)
        return Usage(self.seconds + later.seconds, peak, silence)


@dataclass(frozen=True, slots=True)
class Finished:
    usage: Usage
    output: str

    @property
    def seconds(self) -> float:
        return self.usage.seconds

    @property
    def report(self) -> dict[str, Any]:
        return dict(json.loads(self.output))


class Process:
    """A running command whose time, memory and stderr are watched."""

    def __init__(self, popen: subprocess.Popen[str], started: float) -> None:
        self._popen = popen
        self._heard = started
        self.usage = Usage()
        """Up to its last line, or to its end."""

    def lines(self) -> Iterator[str]:
        """Yield the lines of its stderr, and pass them on."""
        assert self._popen.stderr
        for line in self._popen.stderr:
            self._record(_peak_so_far(self._popen.pid))
            print(line, end="", file=sys.stderr, flush=True)
            yield line

    def stop(self) -> None:
        # `Popen.terminate` may reap it, and its usage would be lost. A job in the background ignores SIGINT.
        os.kill(self._popen.pid, signal.SIGTERM)

    def wait(self) -> bool:
        """Wait for its end, and return True if it succeeded."""
        for _ in self.lines():
            pass
        _, status, usage = os.wait4(self._popen.pid, 0)
        self._popen.returncode = os.waitstatus_to_exitcode(status)
        self._record(usage.ru_maxrss * RSS_UNIT / 1e9)
        return not status

    def _record(self, peak_gb: float) -> None:
        now = time.perf_counter()
        self.usage = self.usage.followed_by(Usage(now - self._heard, peak_gb, now - self._heard))
        self._heard = now


@contextmanager
def started(
    *command: str | Path, stdin: Any = subprocess.DEVNULL, stdout: Any = subprocess.DEVNULL
) -> Iterator[Process]:
    """Start a command. It is stopped if the block ends before it does."""
    # The baselines were compiled when pip installed them. A checkout is compiled at its first start, if it may be.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    begun = time.perf_counter()
    with subprocess.Popen(
        command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, text=True, env=environment
    ) as popen:
        process = Process(popen, begun)
        try:
            yield process
        finally:
            if popen.returncode is None:
                process.stop()
                process.wait()


def run(*command: str | Path, stdin: str = "") -> Finished:
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
        given.write(stdin.encode())
        given.seek(0)
        with started(*command, stdin=given, stdout=output) as process:
            if not process.wait():
                raise SystemExit(f"{' '.join(map(str, command))} failed")
        output.seek(0)
        return Finished(process.usage, output.read().decode())


def median_seconds(*command: str | Path, stdin: str = "") -> float:
    """After one untimed start, which compiles the modules and reads them from disk."""
    run(*command, stdin=stdin)
    return statistics.median(run(*command, stdin=stdin).seconds for _ in range(REPEATS))


def importing(modules: str) -> float:
    return median_seconds(sys.executable, "-c", f"import {modules}")


def _peak_so_far(pid: int) -> float:
    """Return a running process's peak memory in GB. Only Linux tells; elsewhere it is known at the end."""
    with suppress(OSError):
        if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(encoding="utf-8")):
            return int(peak[1]) * 1024 / 1e9
    return 0.0
