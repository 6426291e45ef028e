"""Other programs that open the store for writing. Each is a process of its own, as locks are."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from lumen_pipeline.maintenance.lock import run_lock
from lumen_pipeline.query.run_changes import snapshot
from tests.pipeline.running import column, lumen
from tests.synthesis.report.lives import dana, published

CLIENT = """
import duckdb, os, sys
db = duckdb.connect(sys.argv[1])
print(flush=True)
db.execute(sys.stdin.read())
os._exit(0)
"""
COUNT = "SELECT count(*) FROM beliefs"


@contextmanager
def client(home):
    """It holds the store during the block. Then it saves a view, and dies."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", CLIENT, home.database], text=True, **pipes) as process:
        process.stdout.readline()
        yield
        process.communicate("CREATE VIEW mine AS SELECT statement FROM beliefs")
    assert home.database_log.exists()


@pytest.fixture
def home(tmp_path):
    return published(tmp_path, dana())


def test_a_dead_clients_log_goes_with_the_store_that_it_was_for(home):
    before = column(home, COUNT)
    with client(home):
        pass
    assert column(home, COUNT) == before
    published(home.root, dana())
    assert not home.database_log.exists() and column(home, COUNT) == before


@pytest.mark.parametrize("first", ["reader", "run"])
def test_a_log_for_an_earlier_store_stops_nothing(home, first, capsys):
    before = column(home, COUNT)
    with client(home):
        published(home.root, dana())
    if first == "run":
        with run_lock(home):
            assert not home.database_log.exists() and "damaged" not in capsys.readouterr().err
    assert column(home, COUNT) == before


def test_a_client_that_holds_the_store_is_named_and_a_run_gets_past_it(home):
    before = snapshot(home)
    with client(home):
        ran = lumen("sql", COUNT, "--home", home.root)
        assert ran.code == 1 and "PID" in ran.err and "open the file read-only" in ran.err
        assert "lumen run" not in ran.err
        with run_lock(home):
            assert snapshot(home) == before and before.belief_ids
