"""What systemd and launchd have in common."""

import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from lumen_pipeline.cli.nightly.job import Nightly
from lumen_pipeline.errors import LumenError


class Manager(Protocol):
    name: str
    program: str

    def paths(self, job: Nightly) -> list[Path]: ...

    def files(self, job: Nightly) -> Mapping[Path, str]: ...

    def hour(self, job: Nightly) -> str | None:
        """The time of day in the installed files, as HH:MM."""

    def is_reachable(self) -> bool: ...

    def is_active(self, job: Nightly) -> bool: ...

    def start(self, job: Nightly) -> None: ...

    def stop(self, job: Nightly) -> None: ...


def succeeds(*command: str) -> bool:
    return _call(command).returncode == 0


def require(*command: str) -> None:
    done = _call(command)
    if done.returncode:
        raise LumenError(f"`{' '.join(command)}` failed: {done.stderr.strip() or f'status {done.returncode}'}")


def _call(command: tuple[str, ...]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
