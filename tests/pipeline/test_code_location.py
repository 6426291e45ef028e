import os
import subprocess
import sys
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import dagster as dg
import pytest

from lumen_pipeline.assets.common import MONTHS as PARTITIONS
from lumen_pipeline.core.times import month_of, utc_now
from lumen_pipeline.definitions import build_definitions, defs
from lumen_pipeline.maintenance.scanning import scan_sources
from lumen_pipeline.resources.instance import open_instance
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.store.home import Home
from tests.pipeline.histories import conversation, write_source
from tests.pipeline.running import backfill, column, metadata

ROOT = Path(__file__).parents[2]
CHAIN = [
    *("sources", "messages", "summaries", "embeddings", "topics", "extracted_claims", "entities"),
    "deduplicated_claims",
    *("verified_claims", "contradictions", "beliefs", "syntheses", "store"),
]
CRONS = {
    "tag_topics": "*/30 * * * *",
    "discover_topics": "0 3,15 * * *",
    "full_synthesis": "0 4 * * *",
    "reconcile_orphans": "0 5 * * 0",
    "reflect": "15,45 * * * *",
}
KILLED_RUN = """
import os, sys
from lumen_pipeline.cli import main
from lumen_pipeline.resources.tables import Tables
Tables.stale_months = lambda *_: os._exit(9)
main(["run", "--home", sys.argv[1]])
"""


def tick(home, name):
    definitions = build_definitions(home)
    with open_instance(home) as instance:
        reference = instance.get_ref()
    with dg.build_schedule_context(instance_ref=reference, repository_def=definitions.get_repository_def()) as context:
        return definitions.resolve_schedule_def(name).evaluate_tick(context)


def run_tick(home, name):
    (request,) = tick(home, name).run_requests
    job = build_definitions(home).resolve_job_def(name)
    return job.execute_in_process(request.run_config, tags=request.tags)


def test_the_code_location_loads_from_a_checkout_and_creates_no_home(tmp_path):
    command = [sys.executable, "-m", "dagster", "definitions", "validate"]
    environment = os.environ | {"LUMEN_HOME": str(tmp_path / "home")}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not (tmp_path / "home").exists()


def test_lineage_is_one_documented_chain():
    specs = {spec.key.to_user_string(): spec for spec in defs().resolve_all_asset_specs()}
    reflection = [
        "scrutinies",
        "resonances",
        "goals",
        "questions",
        "attention",
        "findings",
        "digest",
        "tunings",
        "thoughts",
    ]
    assert specs.keys() == {*CHAIN, *reflection}
    nightly = defs().resolve_job_def("full_synthesis").asset_layer.executable_asset_keys
    assert {key.to_user_string() for key in nightly} == set(CHAIN)
    for earlier, later in pairwise([*CHAIN, *reflection]):
        assert [earlier] in [dep.asset_key.path for dep in specs[later].deps]
        assert all(each.description for each in specs[later].metadata["dagster/column_schema"].columns)
    assert all(spec.description and spec.code_version and spec.group_name != "default" for spec in specs.values())
    monthly = [name for name in CHAIN if specs[name].partitions_def]
    assert monthly == ["messages", "summaries", "embeddings", "extracted_claims"]
    # Dagster drops from an asset backfill any partitioned asset that has no path of partitioned assets to the root.
    assert all(any(dep.asset_key.path[0] in monthly for dep in specs[name].deps) for name in monthly[1:])
    keys = PARTITIONS.get_partition_keys()
    assert (keys[0], keys[-1]) == ("2022-11", month_of(utc_now()))


def test_telemetry_is_off(tmp_path):
    with open_instance(Home(tmp_path)) as instance:
        assert not instance.telemetry_enabled
    assert (tmp_path / "dagster" / "dagster.yaml").read_text() == (ROOT / "dagster.yaml").read_text()


def test_schedules_are_on_in_the_users_zone(tmp_path):
    home = Home(tmp_path)
    home.edit_settings(lambda document: document.update(timezone="Europe/Oslo"))
    schedules = build_definitions(home).schedules
    assert {schedule.name: schedule.cron_schedule for schedule in schedules} == CRONS
    assert {(each.execution_timezone, each.default_status.value) for each in schedules} == {("Europe/Oslo", "RUNNING")}


def test_schedules_skip_a_home_without_sources(tmp_path):
    assert all(tick(Home(tmp_path), name).skip_message for name in CRONS)


def test_tagging_runs_only_when_something_is_new_and_the_night_publishes_it(built):
    scan_sources(RunContext(built))  # copying the home made its source a new file
    assert tick(built, "tag_topics").skip_message == "Nothing is new."
    write_source(built, [conversation("old", "2023-05-01T09:00", "I drink green tea every morning.")])
    result = run_tick(built, "tag_topics")
    assert metadata(result, "dagster/row_count").keys() == set(CHAIN[:5])
    assert tick(built, "tag_topics").skip_message == "Nothing is new."

    run_tick(built, "full_synthesis")
    assert column(built, "SELECT count(*) FROM topic_members WHERE conversation_id = 'old'") == [1]
    assert column(built, "SELECT count(*) FROM claims WHERE conversation_id = 'old'") == [1]
    assert column(built, "SELECT trigger FROM runs ORDER BY started_at")[-1] == "schedule full_synthesis"


@pytest.mark.parametrize(
    ("hours", "discovery", "expected"),
    [(0, "when_due", False), (13, "when_due", True), (13, "never", False), (0, "always", True)],
)
def test_topics_are_discovered_when_it_is_due(original, hours, discovery, expected):
    run = RunContext(original, now=utc_now() + timedelta(hours=hours), discovery=discovery)
    assert run.is_discovery_due() == expected


def test_reconciliation_removes_old_scratch_files_only(built):
    old, young = built.parquet / f".{'0' * 32}.tmp", built.history / f".{'1' * 32}.tmp"
    old.touch()
    young.touch()
    os.utime(old, (0, 0))
    backfill(built, only=["sources"], reconcile=True)
    assert (old.exists(), young.exists()) == (False, True)


def test_a_killed_run_does_not_hold_up_the_schedules(built):
    assert subprocess.run([sys.executable, "-c", KILLED_RUN, str(built.root)], capture_output=True).returncode == 9
    with open_instance(built) as instance:
        assert [record.dagster_run.status.value for record in instance.get_run_records()] == ["STARTED"]
        assert tick(built, "full_synthesis").run_requests
        assert [record.dagster_run.status.value for record in instance.get_run_records()] == ["FAILURE"]
