"""A run that is killed, interrupted, out of disk, or not alone."""

import random
import signal

import pytest

from lumen_pipeline.belief_store import HomeStore
from lumen_pipeline.store.runs import read_runs
from tests.maintenance.faults.children import Child
from tests.maintenance.faults.nights import outcome, published
from tests.pipeline.running import column

SEED = 20250106
# Each point is drawn from a stretch of its own, so that they cover the run from end to end.
DRAWS = {(0, "files"): 7, (0, "cache"): 2, (0, "dagster"): 1, (1, "files"): 17, (1, "cache"): 2, (1, "dagster"): 1}
POINTS = [(number, area, stretch) for (number, area), count in DRAWS.items() for stretch in range(count)]


@pytest.mark.parametrize(("number", "area", "stretch"), POINTS)
def test_after_a_kill_the_store_is_whole_and_the_next_run_ends_as_if_undisturbed(
    nights, tmp_path, number, area, stretch
):
    night, logged = nights[number], area == "dagster"
    draw = random.Random(f"{SEED} {number} {area} {stretch}").random()
    place = int((stretch + draw) / DRAWS[number, area] * len(night.operations(area)))
    print(night.operations(area)[place])
    home = night.copy(tmp_path)
    assert night.run(home, fault="kill", at=(area, place), logged=logged).ending().code == -signal.SIGKILL
    assert night.is_whole(home)
    assert "Warning" not in night.recovers(home, logged=logged).err


@pytest.mark.parametrize(
    "operation", ["write evidence", "INSERT dagster", "INSERT cache", "write parquet/beliefs", "open syntheses"]
)
def test_a_full_disk_is_one_line_and_loses_nothing(night, tmp_path, operation):
    home = night.copy(tmp_path)
    logged = operation in ("INSERT dagster", "INSERT cache")
    ending = night.run(home, fault="fill", at=night.first(operation), logged=logged).ending()
    assert ending.code == 1 and "Traceback" not in ending.err
    assert ending.err.splitlines()[-1].startswith(f"lumen: {home.root}")
    assert night.is_whole(home)
    assert not list(home.root.rglob(".*.tmp"))
    night.recovers(home)


def test_a_disk_that_fills_under_the_new_store_leaves_the_old_one(night, tmp_path):
    home = night.copy(tmp_path)
    ending = night.run(home, fault="fill", at=night.first("mkdir .publishing")).ending()
    assert ending.code == 1 and f"lumen: {home.database}" in ending.err
    assert published(home) == published(night.before)
    assert not (home.root / ".publishing").exists()


@pytest.mark.parametrize("operation", ["write evidence", "write parquet/verified_claims"])
def test_ctrl_c_stops_a_run_without_a_traceback(night, tmp_path, operation):
    home, in_dagster = night.copy(tmp_path), "parquet" in operation
    ending = night.run(home, fault="interrupt", at=night.first(operation), logged=in_dagster).ending()
    assert ending.code in (1, 130) and "Traceback" not in ending.err
    assert published(home) == published(night.before)
    assert not list(home.root.rglob(".*.tmp"))
    assert read_runs(home)[-1].error == ("The run was interrupted" if in_dagster else None)
    night.recovers(home)


def test_a_second_run_waits_for_the_first(night, tmp_path):
    home = night.copy(tmp_path)
    first = night.run(home, fault="pause", at=night.first("write parquet/topics")).paused()
    second = night.run(home).waiting()
    assert published(home) == published(night.before)
    assert (first.resume().ending().code, second.ending().code) == (0, 0)
    assert outcome(home) == night.outcome
    earlier, later = read_runs(home)[-2:]
    assert (earlier.outcome, later.outcome) == ("succeeded", "succeeded") and earlier.ended_at <= later.started_at


def test_a_correction_does_not_wait_for_a_run_and_is_not_overwritten_by_it(night, tmp_path):
    home, state = night.copy(tmp_path), "SELECT state FROM beliefs WHERE statement ILIKE '%violin%'"
    run = night.run(home, fault="pause", at=night.first("write parquet/syntheses")).paused()
    (violin,) = column(home, "SELECT belief_id FROM beliefs WHERE statement ILIKE '%violin%'")
    HomeStore(home).dispute(violin, "a joke")
    assert column(home, state) == ["disputed"]
    assert run.resume().ending().code == 0
    assert column(home, state) == ["disputed"]
    pages = "".join(outcome(home)[1][name] for name in outcome(home)[1] if name != "index.md")
    assert "Denver" in pages and "Dana plays the violin" not in pages


def test_with_the_models_on_disk_no_connection_is_attempted(nights, home):
    """The first night's run loaded every model."""
    assert [night.undisturbed.connections for night in nights] == [[], []]
    for command in (["recall", "Where does Dana live?"], ["context", "peanuts"], ["doctor"]):
        ending = Child(home, *command).ending()
        assert (ending.code, ending.connections) == (0, []), ending.err
