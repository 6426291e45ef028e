"""Schedule the nightly run under the user's own service manager: systemd or launchd, or else cron by hand."""

import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Protocol
from xml.parsers.expat import ExpatError

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home

# -P keeps the working folder off the import path.
LUMEN = (sys.executable, "-P", "-m", "lumen_pipeline.cli")
# A service starts without the shell's variables. These say where files lie; never list one that may hold a key.
INHERITED_VARIABLES = (
    "HF_HOME",
    "HF_HUB_CACHE",
    "NUMBA_CACHE_DIR",
    "XDG_CACHE_HOME",
    "LUMEN_DEVICE",
    "ES_LCM_DB",
    "ES_SYNTHESIS_OUTPUT_DIR",
)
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


@dataclass(frozen=True, slots=True)
class NightlyJob:
    """One night's work on a home, whichever manager starts it."""

    home: Home
    at: time = time(4)

    @property
    def name(self) -> str:
        return f"lumen-{content_hash(str(self.home.root), length=8)}"

    @property
    def log(self) -> Path:
        return self.home.root / "nightly.log"

    def command(self, if_due: bool) -> list[str]:
        """Return the command line. `if_due` is for a manager that cannot tell what was missed, and so starts often."""
        words = [*LUMEN, "schedule", "run", "--home", str(self.home.root)]
        return [*map(_checked_text, words), *(("--if-due", f"{self.at:%H:%M}") if if_due else ())]

    def environment(self) -> dict[str, str]:
        return {name: _checked_text(os.environ[name]) for name in INHERITED_VARIABLES if os.environ.get(name)}

    def is_due(self, now: datetime) -> bool:
        """Return True if the scheduled time has passed since the last success. Times are the machine's own."""
        hour = datetime.combine(now.date(), self.at)
        try:
            done = datetime.fromisoformat(self._last_success_file.read_text(encoding="utf-8"))
        except (FileNotFoundError, ValueError):
            return True
        return not (hour if hour <= now else hour - timedelta(days=1)) <= done <= now

    def mark_done(self, moment: datetime) -> None:
        write_text(self._last_success_file, moment.isoformat())

    def run(self) -> None:
        """Run and reflect. Their results quote the user and are dropped: `forget` cannot erase the system's log."""
        started = datetime.now()
        self.log.unlink(missing_ok=True)
        with self.log.open("ab") as log:
            for verb in ("run", "reflect"):
                command = [*LUMEN, verb, "--home", str(self.home.root)]
                if subprocess.call(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=log):
                    raise LumenError(f"`lumen {verb}` failed: see {self.log}")
        self.mark_done(started)

    @property
    def _last_success_file(self) -> Path:
        return self.home.root / ".nightly"


class ServiceManager(Protocol):
    name: str
    program: str

    def paths(self, job: NightlyJob) -> list[Path]: ...

    def files(self, job: NightlyJob) -> Mapping[Path, str]: ...

    def installed_time(self, job: NightlyJob) -> str | None:
        """Return the time of day in the installed files, as HH:MM."""

    def is_reachable(self) -> bool: ...

    def is_active(self, job: NightlyJob) -> bool: ...

    def start(self, job: NightlyJob) -> None: ...

    def stop(self, job: NightlyJob) -> None: ...


class Systemd:
    """A user timer and its service."""

    name = "systemd"
    program = "systemctl"

    def paths(self, job: NightlyJob) -> list[Path]:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"
        return [folder / f"{job.name}.service", folder / _timer_name(job)]

    def files(self, job: NightlyJob) -> dict[Path, str]:
        service, timer = self.paths(job)
        lines = (f"Environment={_systemd_quoted(f'{name}={value}')}\n" for name, value in job.environment().items())
        command = _systemd_command(job.command(if_due=False))
        return {service: SERVICE.format(environment="".join(lines), command=command), timer: TIMER.format(at=job.at)}

    def installed_time(self, job: NightlyJob) -> str | None:
        found = re.search(r"^OnCalendar=\S+ (\d\d:\d\d)", self.paths(job)[1].read_text(encoding="utf-8"), re.MULTILINE)
        return found[1] if found else None

    def is_reachable(self) -> bool:
        return _succeeds(*SYSTEMCTL, "show", "--property=Version")

    def is_active(self, job: NightlyJob) -> bool:
        return _succeeds(*SYSTEMCTL, "is-active", "--quiet", _timer_name(job))

    def start(self, job: NightlyJob) -> None:
        _check_call(*SYSTEMCTL, "daemon-reload")
        _check_call(*SYSTEMCTL, "enable", "--now", _timer_name(job))

    def stop(self, job: NightlyJob) -> None:
        _check_call(*SYSTEMCTL, "disable", "--now", _timer_name(job))


class Launchd:
    """A launch agent."""

    name = "launchd"
    program = "launchctl"

    def paths(self, job: NightlyJob) -> list[Path]:
        return [Path.home() / "Library" / "LaunchAgents" / f"{_agent_label(job)}.plist"]

    def files(self, job: NightlyJob) -> dict[Path, str]:
        agent = {
            "Label": _agent_label(job),
            "ProgramArguments": job.command(if_due=True),
            "EnvironmentVariables": job.environment(),
            # launchd makes up once for times that passed in sleep, but not for those when the machine was off.
            "StartCalendarInterval": {"Hour": job.at.hour, "Minute": job.at.minute},
            "RunAtLoad": True,
            "Nice": 10,
        }
        return {self.paths(job)[0]: plistlib.dumps(agent).decode()}

    def installed_time(self, job: NightlyJob) -> str | None:
        try:
            return "{Hour:02}:{Minute:02}".format(
                **plistlib.loads(self.paths(job)[0].read_bytes())["StartCalendarInterval"]
            )
        except (ExpatError, KeyError, TypeError, ValueError):
            return None

    def is_reachable(self) -> bool:
        return _succeeds("launchctl", "print", _launchd_domain())

    def is_active(self, job: NightlyJob) -> bool:
        return _succeeds("launchctl", "print", f"{_launchd_domain()}/{_agent_label(job)}")

    def start(self, job: NightlyJob) -> None:
        _check_call("launchctl", "bootstrap", _launchd_domain(), str(self.paths(job)[0]))

    def stop(self, job: NightlyJob) -> None:
        _check_call("launchctl", "bootout", f"{_launchd_domain()}/{_agent_label(job)}")


@dataclass(frozen=True, slots=True)
class Schedule:
    manager: str | None
    installed: bool
    active: bool
    at: str | None
    files: list[str]
    log: str


def find_manager() -> ServiceManager | None:
    """Return the service manager whose program is on the PATH, if any."""
    managers: list[ServiceManager] = [Launchd(), Systemd()]
    return next((manager for manager in managers if shutil.which(manager.program)), None)


def read_schedule(job: NightlyJob, manager: ServiceManager | None) -> Schedule:
    if manager is None or not all(path.exists() for path in manager.paths(job)):
        return Schedule(manager.name if manager else None, False, False, None, [], str(job.log))
    files = [str(path) for path in manager.paths(job)]
    return Schedule(manager.name, True, manager.is_active(job), manager.installed_time(job), files, str(job.log))


def install(job: NightlyJob, manager: ServiceManager) -> None:
    """Install the job, or replace it. If the manager refuses it, its files are deleted."""
    files = manager.files(job)
    remove(job, manager)
    job.mark_done(datetime.now())  # or launchd would take this moment for a missed night
    try:
        for path, text in files.items():
            write_text(path, text)
        manager.start(job)
    except (LumenError, OSError):
        for path in files:
            path.unlink(missing_ok=True)
        raise


def remove(job: NightlyJob, manager: ServiceManager) -> bool:
    """Stop the job and delete its files. Return True if there were any."""
    found = [path for path in manager.paths(job) if path.exists()]
    if found and manager.is_active(job):
        manager.stop(job)
    for path in found:
        path.unlink()
    return bool(found)


def manual_instructions(job: NightlyJob) -> str:
    """Return the line for cron or the Task Scheduler. It starts the job hourly, which runs only when it is due."""
    words, minute = job.command(if_due=True), job.at.minute
    if sys.platform == "win32":
        task = ["schtasks", "/Create", "/TN", job.name, "/SC", "HOURLY", "/ST", f"{job.at:%H:%M}"]
        line = subprocess.list2cmdline([*task, "/TR", subprocess.list2cmdline(words)])
        return f"Add it to the Task Scheduler, in a command prompt:\n\n{line}"
    variables = [f"{name}={shlex.quote(value)}" for name, value in job.environment().items()]
    line = " ".join([*variables, shlex.join(words)]).replace("%", r"\%")
    return f"Add this line with `crontab -e`:\n\n{minute} * * * * {line}"


def _checked_text(text: str) -> str:
    if any(character < " " or character == "\x7f" or "\ud800" <= character <= "\udfff" for character in text):
        raise LumenError(f"{text!r} cannot be written into a schedule: it holds a control character or is not UTF-8")
    return text


def _succeeds(*command: str) -> bool:
    return _call(command).returncode == 0


def _check_call(*command: str) -> None:
    done = _call(command)
    if done.returncode:
        raise LumenError(f"`{' '.join(command)}` failed: {done.stderr.strip() or f'status {done.returncode}'}")


def _call(command: tuple[str, ...]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")


def _timer_name(job: NightlyJob) -> str:
    return f"{job.name}.timer"


def _systemd_command(words: list[str]) -> str:
    # systemd refuses a program with one of these in its path, however it is quoted, but takes it as an argument.
    if re.search(r"""["'\\$*?\[]""", words[0]):
        words = ["/bin/sh", "-c", 'exec "$0" "$@"', *words]
    return " ".join(_systemd_quoted(word.replace("$", "$$")) for word in words)


def _systemd_quoted(word: str) -> str:
    if re.fullmatch(r"[\w./=:-]+", word, re.ASCII):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _agent_label(job: NightlyJob) -> str:
    return f"local.{job.name}"


def _launchd_domain() -> str:
    return f"gui/{os.getuid()}"
