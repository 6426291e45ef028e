import json
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from lumen_pipeline.core.rows.runs import Run
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.runs import record_run
from tests.pipeline.histories import HISTORY, write_source
from tests.pipeline.running import lumen

LOADED = """
import atexit, sys
from lumen_pipeline.cli import main
atexit.register(lambda: print(sorted({"numpy", "pandas", "pyarrow", "dagster"} & sys.modules.keys())))
main(["status", "--home", sys.argv[1]])
"""


def record(home, days_ago, outcome="succeeded", beliefs=1):
    moment = utc_now() - timedelta(days=days_ago)
    record_run(home, Run(f"run-{days_ago}", "command line", moment, moment, outcome, beliefs=beliefs))


@pytest.mark.parametrize(("days", "warned"), [(1.9, False), (5.1, True)])
def test_status_warns_when_the_last_success_is_old(tmp_path, days, warned):
    home = Home(tmp_path)
    record(home, days)
    record(home, 0.2, "failed", None)
    record(home, 0.1, beliefs=None)  # such as a tagging, which publishes nothing
    command = lumen("status", "--home", tmp_path)
    assert command.code == 0 and ("5 days" in command.err) == warned
    assert bool(json.loads(lumen("status", "--home", tmp_path, "--json").out)["warnings"]) == warned


def test_status_reads_the_ledger_without_arrow(tmp_path):
    home = Home(tmp_path / "it's [a]=b*").create()
    source = write_source(home, HISTORY)
    source.write_text(source.read_text() + "{broken\n")
    add_source(home, source)
    scan(home, utc_now())
    command = [sys.executable, "-c", LOADED, home.root]
    out = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert "(native; messages: 20)" in out and "1 record" in out and out.endswith("[]\n")
