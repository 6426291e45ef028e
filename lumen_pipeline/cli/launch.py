"""Run the nightly job in this process, against the Dagster instance that the UI shows."""

import signal
import warnings
from typing import cast

from dagster import AssetKey

from lumen_pipeline.assets.partitions import range_tags
from lumen_pipeline.cli.stages import find_stage
from lumen_pipeline.definitions import FULL_SYNTHESIS, build_definitions
from lumen_pipeline.errors import LumenError
from lumen_pipeline.progress import note
from lumen_pipeline.resources.build import TRIGGER_TAG, given_build
from lumen_pipeline.resources.instance import open_instance
from lumen_pipeline.steps.build import Build
from lumen_pipeline.steps.months import stale_months
from lumen_pipeline.steps.upstream import require_upstream

# Every event still reaches the instance. Steps print their own progress.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def launch(build: Build, only: str | None = None) -> str:
    """Return the id of the run, which has succeeded. `only` names a stage. The caller holds the run lock."""
    stage = find_stage("full" if only is None else only)
    build.discovery = stage.discovery or build.discovery
    build.reconcile |= stage.reconcile
    if stage.assets:
        require_upstream(build, stage.assets[0])
    tags = {**range_tags(stale_months(build)), TRIGGER_TAG: "command line"}
    # Stopped as by Ctrl-C, a run is closed in Dagster and in the audit.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings(), open_instance(build.home) as instance:
            warnings.simplefilter("ignore")  # libraries' advice to programmers, which cron would mail every night
            job = build_definitions(build.home, given_build(build)).resolve_job_def(FULL_SYNTHESIS)
            result = job.execute_in_process(
                QUIET,
                instance,
                raise_on_error=False,
                asset_selection=[AssetKey(name) for name in stage.assets] or None,
                tags=tags,
            )
    finally:
        signal.signal(signal.SIGTERM, previous)
    took = {}
    for event in result.get_asset_materialization_events():
        if seconds := event.materialization.metadata.get("seconds"):
            # A monthly asset reports the same figure for each month of the run's range.
            took[event.materialization.asset_key.to_user_string()] = cast(float, seconds.value)
    build.seconds |= {name: build.seconds.get(name, 0.0) + seconds for name, seconds in took.items()}
    if not result.success:
        raise LumenError(build.error or f"run {result.run_id[:8]} did not finish; `lumen ui` shows its log")
    if not stage.publishes:
        note("Nothing was published: the store and the pages are as they were. `lumen run` brings them up to date.")
    return result.run_id
