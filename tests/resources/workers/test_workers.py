"""Two real workers, a real Redis, and Dagster on a real Postgres. The last test forgets part of the shared home."""

import gc
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dagster as dg
import pytest
from redis import Redis

from lumen_pipeline.assets.common import range_tags
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.definitions import FULL_SYNTHESIS, build_definitions
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.resources import workers as module
from lumen_pipeline.resources.instance import open_instance
from lumen_pipeline.resources.workers import JOB_NAME, QUIET, precompute_months, require_broker, require_worker
from lumen_pipeline.store import worker_locks
from lumen_pipeline.store.home import Home
from tests.pipeline.histories import AS_OF, MONTHS
from tests.pipeline.running import knowledge, lumen
from tests.resources.workers.processes import ROOT, program, redis_server, until

PRIVATE = ("Boston", "peanuts", "violin", "Denver", "Dana", "sesame")


@pytest.fixture
def computed_here(monkeypatch):
    """The labels of the model work that this process does not find in the cache."""
    labels, fetch = set(), ResultCache.fetch

    def recording(cache, model, items, origins, compute, label, *rest, **options):
        return fetch(
            cache, model, items, origins, lambda new: labels.add(label) or compute(new), label, *rest, **options
        )

    monkeypatch.setattr(ResultCache, "fetch", recording)
    return labels


def run_on_workers(home):
    command = lumen("run", "--workers", "--as-of", AS_OF, "--home", home.root)
    assert command.code == 0, command.err
    return command


def precompute(home, months=MONTHS):
    return precompute_months(home, months, now=utc_now(), extract=False, parent_run_id="parent")


def unserved_home(folder, broker):
    home = Home(folder).create()
    home.edit_settings(lambda document: document.update(workers={"broker": broker}))
    return home


def workers_runs(home):
    """Newest first."""
    with open_instance(home) as instance:
        return instance.get_runs(dg.RunsFilter(job_name=JOB_NAME))


def dump(postgres):
    return subprocess.check_output([program("pg_dump"), postgres], text=True)


def failures(home, run):
    with open_instance(home) as instance:
        return instance.get_records_for_run(run.run_id, of_type=dg.DagsterEventType.STEP_FAILURE).records


def holding(folder, *words):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "history.jsonl")
    return [path for path in files if any(word.encode() in path.read_bytes() for word in words)]


def queued(address):
    with Redis.from_url(address) as redis:
        return sum(redis.llen(key) for key in redis.scan_iter("lumen-*", _type="list"))


def test_two_workers_give_the_store_of_one_process(home, in_process, workers, postgres, computed_here):
    workers.start(2)
    command = run_on_workers(home)
    assert knowledge(home) == in_process and in_process["beliefs"]
    assert "Warning" not in command.err
    assert computed_here and not computed_here & {"Screening messages", "Reading messages", "Writing claims"}

    attempts = workers.attempts()
    assert [month for month, _ in attempts] == MONTHS and len({pid for _, pid in attempts}) == 2
    (run,) = workers_runs(home)
    with open_instance(home) as instance:
        assert run.is_success and instance.get_run_by_id(run.tags["lumen/part_of"]).is_success
    assert run.run_id in dump(postgres)


def test_a_backfill_from_the_ui_gives_the_workers_its_range(home, workers, computed_here):
    workers.start(2)
    job = build_definitions(home).resolve_job_def(FULL_SYNTHESIS)
    job.execute_in_process(
        {**QUIET, "resources": {"build": {"config": {"home": str(home.root)}}}},
        tags={**range_tags(MONTHS[:2]), "dagster/backfill": "abcdefgh"},
        asset_selection=[dg.AssetKey(name) for name in ("messages", "summaries", "embeddings")],
    )
    assert [month for month, _ in workers.attempts()] == MONTHS[:2] and not computed_here


def test_a_killed_workers_month_goes_to_the_other(home, in_process, workers, monkeypatch, computed_here):
    def kill():
        month, worker = workers.paused()
        until(lambda: not queued(require_broker(home)) and worker_locks.locked_months(home) == [month])
        workers.kill(worker)
        with monkeypatch.context() as patch:  # spares the test the minute of waiting
            patch.setattr(module, "IDLE_SECONDS", 3)
            until(lambda: workers_runs(home)[0].is_failure or workers_runs(home)[0].parent_run_id)
        return month, worker.pid

    workers.start(2)
    workers.pause_next()
    with ThreadPoolExecutor() as pool:
        killing = pool.submit(kill)
        command = run_on_workers(home)
    month, killed = killing.result()
    assert knowledge(home) == in_process
    assert "Warning" not in command.err and not computed_here & {
        "Screening messages",
        "Reading messages",
        "Writing claims",
    }
    (survivor,) = workers.alive()
    assert {(month, killed), (month, survivor.pid)} <= set(workers.attempts())
    retry, first, *_ = workers_runs(home)
    assert retry.is_success and retry.parent_run_id == first.run_id


def test_a_month_that_fails_or_kills_its_process_is_tried_twice(home, workers, broker, postgres):
    workers.start(1)
    alive = workers.alive()
    workers.break_month(MONTHS[0], "error")
    workers.break_month(MONTHS[1], "crash")
    (warning,) = precompute(home, MONTHS[:2])
    assert "left 2 months" in warning and workers.alive() == alive
    assert [month for month, _ in workers.attempts()] == [MONTHS[0], MONTHS[0], MONTHS[1], MONTHS[1]]

    stored = dump(postgres)
    assert "failed with ValueError" in stored and not [word for word in PRIVATE if word in stored]
    assert holding(broker[1], "month_2025_02") and not holding(broker[1], *PRIVATE)
    assert not holding(home.root, "sesame")


def test_another_homes_workers_do_not_answer(tmp_path, broker, workers, monkeypatch):
    workers.start(1)
    require_worker(workers.home)
    monkeypatch.setattr(module, "PING_SECONDS", 0.5)
    with pytest.raises(LumenError, match="No worker answers"):
        precompute(unserved_home(tmp_path, broker[0]))


# Celery's results try to unsubscribe from the dead broker when they are collected.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("event", ["nothing", "broker dies", "Ctrl-C"])
def test_a_run_stops_waiting_for_months_that_no_worker_takes(tmp_path, broker, monkeypatch, request, event):
    def disturb():
        until(lambda: queued(require_broker(home)) == len(MONTHS))
        monkeypatch.setattr(module, "require_worker", require_worker)
        if event == "broker dies":
            server.kill()
        elif event == "Ctrl-C":
            os.kill(os.getpid(), signal.SIGINT)
        else:
            monkeypatch.setattr(module, "IDLE_SECONDS", 0)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    monkeypatch.setattr(module, "require_worker", lambda home: None)  # the last one dies after it has answered
    monkeypatch.setattr(module, "PING_SECONDS", 0.2)
    with redis_server(tmp_path) as (address, server), ThreadPoolExecutor() as pool:
        home = unserved_home(tmp_path / "home", address)
        pool.submit(disturb)
        if event == "Ctrl-C":
            with pytest.raises(KeyboardInterrupt):
                precompute(home)
        else:
            assert "left 3 months" in precompute(home)[0]
        gc.collect()
    (run,) = workers_runs(home)
    assert run.is_failure and not worker_locks.admits_workers(home, "parent")


def test_forget_waits_for_an_orphaned_worker_and_turns_away_its_queue(home, workers, monkeypatch):
    workers.start(1)
    for extra in workers.alive()[1:]:
        workers.kill(extra)
    workers.pause_next()
    command = [sys.executable, "-m", "lumen_pipeline.cli", "run", "--workers", "--home", home.root]
    with subprocess.Popen(command, cwd=ROOT) as run:
        try:
            month, _ = workers.paused()
            until(lambda: queued(require_broker(home)) == len(MONTHS) - 1)
        finally:
            run.kill()

    notes = []
    monkeypatch.setattr(worker_locks, "note", lambda text: (notes.append(text), workers.resume()))
    forgetting = lumen("forget", "--matching", "violin", "--yes", "--home", home.root)
    assert forgetting.code == 0, forgetting.err
    assert notes[0] == f"Waiting for a worker to finish {month}"
    until(lambda: len(failures(home, workers_runs(home)[0])) == len(MONTHS) - 1)
    assert [attempted for attempted, _ in workers.attempts()] == [month]
    assert not holding(home.root, "violin")
    assert all(each.is_finished for each in workers_runs(home))
