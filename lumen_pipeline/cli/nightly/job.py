"""What is scheduled, whichever manager starts it."""

import os
import subprocess
import sys
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from pathlib import Path

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home

# -P keeps the working folder off the import path.
LUMEN = (sys.executable, "-P", "-m", "lumen_pipeline.cli")
# A service starts without the shell's variables. These say where files lie; never list one that may hold a key.
CARRIED = ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME", "LUMEN_DEVICE", "ES_LCM_DB", "ES_SYNTHESIS_OUTPUT_DIR")


@dataclass(frozen=True, slots=True)
class Nightly:
    home: Home
    at: time = time(4)

    @property
    def name(self) -> str:
        return f"lumen-{content_hash(str(self.home.root), length=8)}"

    @property
    def log(self) -> Path:
        return self.home.root / "nightly.log"

    def command(self, if_due: bool) -> list[str]:
        """`if_due` is for a manager that starts the job at every login, because it cannot tell what was missed."""
        words = [*LUMEN, "schedule", "run", "--home", str(self.home.root)]
        return [*map(_writable, words), *(("--if-due", f"{self.at:%H:%M}") if if_due else ())]

    def environment(self) -> dict[str, str]:
        return {name: _writable(os.environ[name]) for name in CARRIED if os.environ.get(name)}

    def is_due(self, now: datetime) -> bool:
        """Whether the hour has come round since the last night's work succeeded. Times are the machine's own."""
        hour = datetime.combine(now.date(), self.at)
        try:
            done = datetime.fromisoformat(self._stamp.read_text(encoding="utf-8"))
        except (FileNotFoundError, ValueError):
            return True
        return not (hour if hour <= now else hour - timedelta(days=1)) <= done <= now

    def mark_done(self, moment: datetime) -> None:
        write_text(self._stamp, moment.isoformat())

    def run(self) -> None:
        """Results quote the user, so none reaches the system's log, where `lumen forget` could not erase it."""
        started = datetime.now()
        self.log.unlink(missing_ok=True)
        with self.log.open("ab") as log:
            for verb in ("run", "reflect"):
                command = [*LUMEN, verb, "--home", str(self.home.root)]
                if subprocess.call(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=log):
                    raise LumenError(f"`lumen {verb}` failed: see {self.log}")
        self.mark_done(started)

    @property
    def _stamp(self) -> Path:
        return self.home.root / ".nightly"


def _writable(text: str) -> str:
    if any(character < " " or character == "\x7f" or "\ud800" <= character <= "\udfff" for character in text):
        raise LumenError(f"{text!r} cannot be written into a schedule: it holds a control character or is not UTF-8")
    return text
