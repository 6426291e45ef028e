"""Put the nightly job in the hands of whichever manager this machine has, and take it back."""

import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from datetime import datetime

from lumen_pipeline.cli.nightly.job import Nightly
from lumen_pipeline.cli.nightly.launchd import Launchd
from lumen_pipeline.cli.nightly.manager import Manager
from lumen_pipeline.cli.nightly.systemd import Systemd
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.atomic import write_text

MANAGERS: tuple[Manager, ...] = (Launchd(), Systemd())


@dataclass(frozen=True, slots=True)
class Schedule:
    manager: str | None
    installed: bool
    active: bool
    at: str | None
    files: list[str]
    log: str


def find_manager() -> Manager | None:
    return next((manager for manager in MANAGERS if shutil.which(manager.program)), None)


def inspect(job: Nightly, manager: Manager | None) -> Schedule:
    if manager is None or not all(path.exists() for path in manager.paths(job)):
        return Schedule(manager.name if manager else None, False, False, None, [], str(job.log))
    files = [str(path) for path in manager.paths(job)]
    return Schedule(manager.name, True, manager.is_active(job), manager.hour(job), files, str(job.log))


def install(job: Nightly, manager: Manager) -> None:
    """Installing again replaces the job. A manager that refuses it is left with no files."""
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


def remove(job: Nightly, manager: Manager) -> bool:
    """Whether there was anything to remove."""
    found = [path for path in manager.paths(job) if path.exists()]
    if found and manager.is_active(job):
        manager.stop(job)
    for path in found:
        path.unlink()
    return bool(found)


def by_hand(job: Nightly) -> str:
    """How to get the same from cron or the Task Scheduler: start it every hour, and let it see whether it is due."""
    words, minute = job.command(if_due=True), job.at.minute
    if sys.platform == "win32":
        task = ["schtasks", "/Create", "/TN", job.name, "/SC", "HOURLY", "/ST", f"{job.at:%H:%M}"]
        line = subprocess.list2cmdline([*task, "/TR", subprocess.list2cmdline(words)])
        return f"Add it to the Task Scheduler, in a command prompt:\n\n{line}"
    variables = [f"{name}={shlex.quote(value)}" for name, value in job.environment().items()]
    line = " ".join([*variables, shlex.join(words)]).replace("%", r"\%")
    return f"Add this line with `crontab -e`:\n\n{minute} * * * * {line}"
