"""Drop old runs from the Dagster instance, which by itself keeps them for ever."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg

from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import remove

RUNS_KEPT_FOR = timedelta(days=30)
MOST_RUNS = 100
MOST_AT_ONCE = 200  # so that the first run after a long time is not held up


def prune_instance(home: Home, instance: dg.DagsterInstance, now: datetime) -> None:
    """A run that last built some asset or month stays, or the UI would show that as never built."""
    if Path(instance.root_directory).resolve() != home.dagster.resolve():
        return  # an instance outside the home may hold the runs of other projects
    since = (now - RUNS_KEPT_FOR).replace(tzinfo=UTC)
    records = instance.get_run_records()
    old = {
        record.dagster_run.run_id
        for place, record in enumerate(records)
        if record.dagster_run.is_finished and (place >= MOST_RUNS or record.create_timestamp < since)
    }
    for run_id in sorted(old and old - _last_builders(instance))[:MOST_AT_ONCE]:
        instance.delete_run(run_id)
        _remove_leftovers(home, run_id)


def _last_builders(instance: dg.DagsterInstance) -> set[str]:
    run_ids = set()
    for key in instance.get_asset_keys():
        by_month = instance.get_latest_storage_id_by_partition(key, dg.DagsterEventType.ASSET_MATERIALIZATION)
        latest = dg.AssetRecordsFilter(key, storage_ids=list(by_month.values()) or None)
        run_ids |= {record.run_id for record in instance.fetch_materializations(latest, len(by_month) or 1).records}
    return run_ids


def _remove_leftovers(home: Home, run_id: str) -> None:
    """Dagster empties a deleted run's database but leaves the file, its output, and the results of its checks."""
    events = home.dagster / "history" / "runs"
    for path in (*events.glob(f"{run_id}.db*"), home.dagster / "storage" / run_id):
        remove(path)
    if (events / "index.db").exists():
        with closing(sqlite3.connect(events / "index.db", timeout=60)) as db, db:
            db.execute("DELETE FROM asset_check_executions WHERE run_id = ?", (run_id,))
