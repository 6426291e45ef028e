from dataclasses import replace

from lumen_pipeline.core.rows.runs import Run
from lumen_pipeline.query import Memory
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import publish
from lumen_pipeline.store.runs import read_runs, record_run
from tests.beliefs.histories import day, moves


def test_every_end_reaches_the_store(tmp_path):
    home, run = Home(tmp_path), Run("r2", "cli", day(1))
    record_run(home, Run("r1", "cli", day(0), day(0), "failed", "messages"))
    record_run(home, run)
    publish(home, replace(moves().contents(day(1)), runs=read_runs(home)), day(1))
    record_run(home, replace(run, ended_at=day(2), outcome="succeeded", beliefs=5))
    record_run(home, Run("r3", "schedule", day(3), day(3), "failed", "topics"))
    memory = Memory(home)
    assert [Run(**row) for row in memory.sql("FROM runs")] == read_runs(home)
    assert [run.outcome for run in read_runs(home)] == ["failed", "succeeded", "failed"]
    assert len(memory.beliefs(state=None)) == 5


def test_a_torn_line_costs_only_itself(tmp_path):
    home, runs = Home(tmp_path), [Run("r1", "cli", day(0)), Run("r2", "cli", day(1))]
    record_run(home, runs[0])
    with (home.history / "runs.jsonl").open("a") as audit:
        audit.write('\n{"run_id": "r1", "trig')
    record_run(home, runs[1])
    assert read_runs(home) == runs


def test_a_damaged_store_does_not_stop_the_audit(tmp_path):
    home, run = Home(tmp_path), Run("r1", "cli", day(0), day(0), "failed", "topics")
    home.database.write_text("not a database")
    record_run(home, run)
    assert read_runs(home) == [run]
