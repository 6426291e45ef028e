"""A launch agent."""

import os
import plistlib
from pathlib import Path
from xml.parsers.expat import ExpatError

from lumen_pipeline.cli.nightly.job import Nightly
from lumen_pipeline.cli.nightly.manager import require, succeeds


class Launchd:
    name = "launchd"
    program = "launchctl"

    def paths(self, job: Nightly) -> list[Path]:
        return [Path.home() / "Library" / "LaunchAgents" / f"{_label(job)}.plist"]

    def files(self, job: Nightly) -> dict[Path, str]:
        agent = {
            "Label": _label(job),
            "ProgramArguments": job.command(if_due=True),
            "EnvironmentVariables": job.environment(),
            # launchd makes up once for times that passed in sleep, but not for those when the machine was off.
            "StartCalendarInterval": {"Hour": job.at.hour, "Minute": job.at.minute},
            "RunAtLoad": True,
            "Nice": 10,
        }
        return {self.paths(job)[0]: plistlib.dumps(agent).decode()}

    def hour(self, job: Nightly) -> str | None:
        try:
            return "{Hour:02}:{Minute:02}".format(
                **plistlib.loads(self.paths(job)[0].read_bytes())["StartCalendarInterval"]
            )
        except (ExpatError, KeyError, TypeError, ValueError):
            return None

    def is_reachable(self) -> bool:
        return succeeds("launchctl", "print", _domain())

    def is_active(self, job: Nightly) -> bool:
        return succeeds("launchctl", "print", f"{_domain()}/{_label(job)}")

    def start(self, job: Nightly) -> None:
        require("launchctl", "bootstrap", _domain(), str(self.paths(job)[0]))

    def stop(self, job: Nightly) -> None:
        require("launchctl", "bootout", f"{_domain()}/{_label(job)}")


def _label(job: Nightly) -> str:
    return f"local.{job.name}"


def _domain() -> str:
    return f"gui/{os.getuid()}"
