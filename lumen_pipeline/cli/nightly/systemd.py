"""A user timer and its service."""

import os
import re
from pathlib import Path

from lumen_pipeline.cli.nightly.job import Nightly
from lumen_pipeline.cli.nightly.manager import require, succeeds

SYSTEMCTL = ("systemctl", "--user")

SERVICE = """\
# Written by `lumen schedule install`, which overwrites it. `systemctl --user edit` makes changes that last.
[Unit]
Description=Lumen's nightly run and reflection

[Service]
Type=oneshot
Nice=10
{environment}ExecStart={command}
"""
TIMER = """\
[Unit]
Description=Lumen's nightly run and reflection

[Timer]
OnCalendar=*-*-* {at:%H:%M}:00
# A time that passed in sleep fires on waking anyway. This does the same for a machine that was off.
Persistent=true

[Install]
WantedBy=timers.target
"""


class Systemd:
    name = "systemd"
    program = "systemctl"

    def paths(self, job: Nightly) -> list[Path]:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"
        return [folder / f"{job.name}.service", folder / _timer(job)]

    def files(self, job: Nightly) -> dict[Path, str]:
        service, timer = self.paths(job)
        lines = (f"Environment={_quoted(f'{name}={value}')}\n" for name, value in job.environment().items())
        command = _command_line(job.command(if_due=False))
        return {service: SERVICE.format(environment="".join(lines), command=command), timer: TIMER.format(at=job.at)}

    def hour(self, job: Nightly) -> str | None:
        found = re.search(r"^OnCalendar=\S+ (\d\d:\d\d)", self.paths(job)[1].read_text(encoding="utf-8"), re.MULTILINE)
        return found[1] if found else None

    def is_reachable(self) -> bool:
        return succeeds(*SYSTEMCTL, "show", "--property=Version")

    def is_active(self, job: Nightly) -> bool:
        return succeeds(*SYSTEMCTL, "is-active", "--quiet", _timer(job))

    def start(self, job: Nightly) -> None:
        require(*SYSTEMCTL, "daemon-reload")
        require(*SYSTEMCTL, "enable", "--now", _timer(job))

    def stop(self, job: Nightly) -> None:
        require(*SYSTEMCTL, "disable", "--now", _timer(job))


def _timer(job: Nightly) -> str:
    return f"{job.name}.timer"


def _command_line(words: list[str]) -> str:
    # systemd refuses a program with one of these in its path, however it is quoted, but takes it as an argument.
    if re.search(r"""["'\\$*?\[]""", words[0]):
        words = ["/bin/sh", "-c", 'exec "$0" "$@"', *words]
    return " ".join(_quoted(word.replace("$", "$$")) for word in words)


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w./=:-]+", word, re.ASCII):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
