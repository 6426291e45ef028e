"""Two real workers and a real Redis. The tests share them, and the last one forgets part of the home."""

import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import dagster as dg
from lumen_pipeline.steps.months import EVERY_TABLE
from redis import Redis

from lumen_pipeline.assets.common import range_tags
from lumen_pipeline.cli.launch import QUIET
from lumen_pipeline.definitions import FULL_SYNTHESIS, build_definitions
from lumen_pipeline.resources.instance import open_instance
from lumen_pipeline.resources.workers import require_broker, watch
from lumen_pipeline.resources.workers.broker import queue_of
from lumen_pipeline.steps import shifts
from lumen_pipeline.steps.context import RunContext
from tests.pipeline.histories import AS_OF, MONTHS
from tests.pipeline.running import knowledge, lumen, metadata
from tests.scale.conftest import PASSWORD
from tests.scale.crew import ROOT, until

EVERY_PART = {(table.name, month) for table in EVERY_TABLE for month in MONTHS}


def run_on_workers(home):
    command = lumen("run", "--workers", "--as-of", AS_OF, "--home", home.root)
    assert command.code == 0, command.err
    return command


def workers_runs(home):
    with open_instance(home) as instance:
        return instance.get_runs(dg.RunsFilter(job_name="months_on_workers"))


def holding(folder, *words):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "history.jsonl")
    return [path for path in files if any(word.encode() in path.read_bytes() for word in words)]


def test_two_workers_give_the_store_of_one_process(home, shared, crew, broker):
    shutil.rmtree(home.cache)
    crew.hire_up_to(2)
    command = run_on_workers(home)
    assert knowledge(home) == shared[1] and shared[1]["beliefs"]
    assert "Warning" not in command.err

    work = crew.work()
    assert {(asset, month) for asset, month, _ in work} == EVERY_PART and len(work) == len(EVERY_PART)
    assert len({pid for *_, pid in work}) == 2
    assert len({(month, pid) for _, month, pid in work}) == len(MONTHS)

    (run,) = workers_runs(home)
    with open_instance(home) as instance:
        assert run.is_success and instance.get_run_by_id(run.tags["lumen/part_of"]).is_success
    assert holding(broker[1], "month_2025_02") and not holding(broker[1], "Boston", "peanuts", "violin", "Dana")
    assert not holding(home.root, PASSWORD, "sesame")


def test_a_killed_workers_month_goes_to_the_other(home, shared, crew):
    def kill():
        month, worker = crew.paused()
        worker.kill()
        worker.wait()
        return month, worker.pid

    crew.hire_up_to(2)
    crew.pause_next()
    with ThreadPoolExecutor() as pool:
        killing = pool.submit(kill)
        command = run_on_workers(home)
    month, killed = killing.result()
    assert knowledge(home) == shared[1]
    assert f"The worker on {month} has died" in command.err and "Warning" not in command.err
    ((survivor, _),) = crew.alive()
    work = crew.work()
    assert {("summaries", month, killed), ("extracted_claims", month, survivor.pid)} <= work
    assert workers_runs(home)[0].is_success


def test_a_backfill_from_the_ui_gives_the_workers_its_range(home, crew):
    crew.hire_up_to(1)
    job = build_definitions(home).resolve_job_def(FULL_SYNTHESIS)
    result = job.execute_in_process(
        {**QUIET, "resources": {"build": {"config": {"home": str(home.root)}}}},
        tags={**range_tags(MONTHS[:2]), "dagster/backfill": "abcdefgh"},
        asset_selection=[dg.AssetKey("messages"), dg.AssetKey("summaries")],
    )
    assert metadata(result, "months_on_workers") == {"messages": 2}
    assert metadata(result, "months_built") == {"messages": 0, "summaries": 0}
    parts = {(asset, month) for asset, month, _ in crew.work()}
    assert parts == {(asset, month) for asset in ("messages", "summaries") for month in MONTHS[:2]}


def test_months_that_no_worker_takes_are_left_to_the_run(shared, tmp_path, monkeypatch):
    from lumen_pipeline.resources.workers import coordinator

    unserved = type(shared[0])(shutil.copytree(shared[0].root, tmp_path / "home"))
    shutil.rmtree(unserved.parquet, ignore_errors=True)
    monkeypatch.setattr(coordinator, "require_worker", lambda home: None)  # the last one dies after it has answered
    monkeypatch.setattr(watch, "PATIENCE_SECONDS", 0)
    built, (warning,) = coordinator.spread_months(RunContext(unserved), ["messages"], MONTHS)
    assert built == 0 and "left 3 months" in warning


def test_forget_waits_for_an_orphaned_worker_and_turns_away_its_queue(home, crew, monkeypatch):
    crew.hire_up_to(1)
    assert lumen("run", "--home", home.root).code == 0
    shutil.rmtree(home.parquet)
    crew.pause_next()
    command = [sys.executable, "-m", "lumen_pipeline.cli", "run", "--workers", "--home", home.root]
    with subprocess.Popen(command, cwd=ROOT) as coordinator, Redis.from_url(require_broker(home)) as redis:

        def queued():
            return sum(redis.llen(key) for key in redis.keys(f"{queue_of(home)}*"))

        try:
            month, _ = crew.paused()
            until(lambda: queued() == len(MONTHS) - 1 or len(crew.alive()) > 1)
        finally:
            coordinator.kill()
        coordinator.wait()

        waited = []
        monkeypatch.setattr(shifts, "note", lambda text: (waited.append(text), crew.resume()))
        forgetting = lumen("forget", "--conversation", "move", "--yes", "--home", home.root)
        assert forgetting.code == 0, forgetting.err
        assert f"Waiting for a worker to finish {month}" in waited
        until(lambda: not queued())
        time.sleep(1)  # for the last task to be turned away

    if len(crew.alive()) == 1:
        assert {written for _, written, _ in crew.work()} == {month}
    assert not holding(home.root, "Denver")
    assert all(run.is_finished for run in workers_runs(home))
