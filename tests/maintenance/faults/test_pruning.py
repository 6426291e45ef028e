"""Months of ticks, on a clock that is passed in."""

import os
import sqlite3
import sys
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.core.rows.runs import LlmFailure, Run, Usage
from lumen_pipeline.core.times import month_of, utc_now
from lumen_pipeline.maintenance.cleanup import prune
from lumen_pipeline.maintenance.lock import run_lock
from lumen_pipeline.models.llm.usage import UsageLog
from lumen_pipeline.resources import instance as pruning
from lumen_pipeline.resources.build import BuildResource
from lumen_pipeline.resources.instance import open_instance
from lumen_pipeline.resources.tick import TickResource
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import StoreContents, publish
from lumen_pipeline.store.runs import prune_runs, read_runs, record_run
from lumen_pipeline.synthesis.history import read_versions, record_versions

START = datetime(2025, 1, 1)


@pytest.fixture
def empty(tmp_path):
    return Home(tmp_path).create()


def live_a_month(home, number):
    """A run every half hour, and each day ten calls, a failure and a new version of a page."""
    days = range(30 * number, 30 * number + 30)
    ticks = [START + timedelta(day, minutes=30 * n) for day in days for n in range(48)]
    prune_runs(home, lambda runs: [*runs, *(Run(str(at), "schedule", at, at, "succeeded") for at in ticks)])
    calls = [
        Usage(
            f"{day} {n}",
            "run",
            START + timedelta(day),
            "write",
            "local",
            "m",
            False,
            "answered",
            1,
            1,
            9,
            0,
            0,
            3,
            0.25,
        )
        for day in days
        for n in range(10)
    ]
    log = UsageLog(home.history)
    log.append(calls)
    log.append([LlmFailure(str(day), "run", START + timedelta(day), "write", "m", "refused", ()) for day in days])
    record_versions(home, "t", [Synthesis("t", day + 1, "t.md", f"Day {day}", "") for day in days])
    prune(home, ticks[-1])
    return calls


def by_month(calls):
    totals = Counter()
    for call in calls:
        totals.update({(month_of(call.called_at), name): getattr(call, name) for name in ("cost", "input_tokens")})
    return totals


def test_two_years_of_ticks_take_little_more_room_than_half_a_year(empty):
    write_text(empty.history / "edits" / "t.kept-1.md", "---\nversion: 37\n---\nMy own line.")
    failed = Run("failed", "UI", START - timedelta(1), START, "failed", "topics")
    record_run(empty, failed)
    calls, sizes = [], []
    for number in range(24):
        calls += live_a_month(empty, number)
        sizes.append(sum(path.stat().st_size for path in empty.root.rglob("*") if path.is_file()))
    assert max(sizes[18:]) < 1.1 * max(sizes[:6])

    assert by_month(UsageLog(empty.history).calls()) == by_month(calls)
    assert UsageLog(empty.history).calls()[-900:] == calls[-900:]
    assert read_runs(empty)[0] == failed
    versions = [row.version for row in read_versions(empty, "t")]
    assert versions[-20:] == list(range(701, 721)) and {1, 37} < set(versions) and len(versions) < 35


def test_a_batch_that_is_not_collected_yet_is_not_folded(empty):
    waiting = replace(live_a_month(empty, 0)[0], call_id="waiting", outcome="submitted")
    UsageLog(empty.history).append([waiting])
    prune(empty, START + timedelta(999))
    assert waiting in UsageLog(empty.history).calls()


def test_what_is_durable_by_promise_stays_and_scratch_goes(home):
    def files():
        return {path: path.read_bytes() for path in home.root.rglob("*") if path.is_file() and path.suffix != ".jsonl"}

    write_text(home.root / "syntheses" / ".editor.tmp", "the user's")
    write_text(home.history / "notes" / "t.md", "Buy stamps.")
    before = files()
    for folder in (".", "syntheses", "evidence/messages", "parquet/beliefs/all"):
        (home.root / folder / f".{'a' * 32}.tmp").touch()
    prune(home, utc_now() + timedelta(9999))
    assert files() == before
    assert len(read_runs(home)) == 1


def test_the_log_of_a_ui_that_runs_for_months_is_emptied(empty):
    write_text(path := empty.dagster / "ui.log", "started\n")
    with path.open("ab", buffering=0) as log:
        prune(empty, START)
        assert path.read_text() == "started\n"
        log.write(b"a step succeeded\n" * 200_000)
        prune(empty, START)
        log.write(b"still running\n")
    assert path.read_text() == "still running\n"


def test_the_first_run_of_a_day_prunes(empty):
    (scratch := empty.root / f".{'a' * 32}.tmp").touch()
    os.utime(scratch, (0, 0))
    write_text(empty.root / ".pruned", str(utc_now().date() - timedelta(1)))
    with run_lock(empty):
        assert not scratch.exists()


def test_dagster_keeps_recent_runs_and_the_last_of_each_month(empty, monkeypatch):
    months = dg.StaticPartitionsDefinition(["january", "february"])

    @dg.asset(partitions_def=months, check_specs=[dg.AssetCheckSpec("whole", asset="table")])
    def table():
        return dg.MaterializeResult(check_results=[dg.AssetCheckResult(passed=True)])

    with open_instance(empty) as instance:
        runs = [
            dg.materialize([table], instance=instance, partition_key=month).run_id
            for month in ("january", "february", "february", "february")
        ]

        def kept(now):
            pruning.prune_instance(empty, instance, now)
            return [run.run_id for run in instance.get_runs(ascending=True)]

        now = datetime.now(UTC).replace(tzinfo=None)
        assert kept(now + timedelta(29)) == runs
        monkeypatch.setattr(pruning, "MAX_RUNS", 2)
        assert kept(now) == [runs[0], *runs[2:]]
        assert kept(now + timedelta(31)) == [runs[0], runs[3]]
        assert instance.get_materialized_partitions(table.key) == {"january", "february"}
        retention = {kind: each["purge_after_days"] for kind, each in instance.get_settings("retention").items()}
        assert retention["schedule"].keys() == {"skipped", "success", "failure", "started"}
        assert all(0 < days <= 90 for days in (*retention["schedule"].values(), retention["sensor"]))

    rows = [str(path) for path in empty.dagster.rglob("*")]
    for path in list(empty.dagster.rglob("*.db")):
        with closing(sqlite3.connect(path)) as db:
            rows += db.iterdump()
    rows = [row for row in rows if "asset_check_executions" not in row]  # Dagster has no call that deletes these
    assert [row[:80] for row in rows if runs[1] in row or runs[2] in row] == []


def test_a_runs_output_stays_on_the_terminal_and_is_not_kept(empty):
    @dg.asset
    def table():
        seen.append(os.fstat(sys.stderr.fileno()).st_ino)
        print("a user's words", file=sys.stderr, flush=True)

    seen = []
    with open_instance(empty) as instance:
        dg.materialize([table], instance=instance)
    assert seen == [os.fstat(sys.stderr.fileno()).st_ino]
    assert not any(b"a user's words" in path.read_bytes() for path in empty.root.rglob("*") if path.is_file())


@pytest.mark.parametrize("resource", [BuildResource, TickResource])
@pytest.mark.parametrize("own", [True, False])
def test_runs_and_ticks_prune_the_homes_instance_and_no_other(tmp_path, monkeypatch, resource, own):
    home = Home(tmp_path / "home")
    publish(home, StoreContents(user="Dana"), START)

    @dg.op(required_resource_keys={"held"})
    def rest():
        pass

    @dg.job(resource_defs={"held": resource(home=str(home.root))})
    def idle():
        rest()

    monkeypatch.setattr(pruning, "MAX_RUNS", 1)
    with open_instance(home if own else Home(tmp_path / "other")) as instance:
        first, second = (idle.execute_in_process(instance=instance).run_id for _ in range(2))
        assert (instance.has_run(first), instance.has_run(second)) == (not own, True)
