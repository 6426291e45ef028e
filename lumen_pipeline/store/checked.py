"""Which files were sound when the last run ended, so that the next one reads only those that changed since."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.damage import Stamps, stamps
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import CHECKED
from lumen_pipeline.store.runs import read_runs

# A failing disk changes a file and leaves its time as it was.
TRUSTED_FOR = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class Checked:
    at: datetime
    """When every file was last read."""
    files: Stamps = field(default_factory=dict)


def read_checked(home: Home, now: datetime) -> Checked:
    """Nothing is trusted after a run that did not succeed, as damage may be what stopped it."""
    try:
        saved = json.loads((home.root / CHECKED).read_bytes())
        checked = Checked(datetime.fromisoformat(saved["at"]), dict(saved["files"]))
    except (OSError, ValueError, KeyError, TypeError):
        return Checked(now)
    failed = any(run.outcome != "succeeded" for run in read_runs(home)[-1:])
    return Checked(now) if failed or abs(now - checked.at) > TRUSTED_FOR else checked


def write_checked(home: Home, before: Checked) -> None:
    """The caller has checked the files, and has held the run lock since."""
    if (files := stamps(home)) != before.files:
        with suppress(OSError):  # without it, the next run reads more
            write_text(home.root / CHECKED, json.dumps({"at": before.at.isoformat(), "files": files}))


def distrust(home: Home) -> None:
    with suppress(OSError):
        (home.root / CHECKED).unlink()
