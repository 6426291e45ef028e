"""Launch the nightly job, or one stage of it, over the months that are out of date."""

from typing import cast

from lumen_pipeline.assets.partitions import range_tags
from lumen_pipeline.cli.execution import QUIET as QUIET
from lumen_pipeline.cli.execution import execute
from lumen_pipeline.cli.stages import find_stage
from lumen_pipeline.core.progress import note
from lumen_pipeline.definitions import FULL_SYNTHESIS, build_definitions
from lumen_pipeline.resources.build import given_build
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.steps.months import stale_months
from lumen_pipeline.steps.upstream import require_upstream


def launch(build: RunContext, only: str | None = None) -> str:
    """Return the id of the run, which has succeeded. `only` names a stage. The caller holds the run lock."""
    stage = find_stage("full" if only is None else only)
    build.discovery = stage.discovery or build.discovery
    build.reconcile |= stage.reconcile
    if stage.assets:
        require_upstream(build, stage.assets[0])
    definitions = build_definitions(build.home, given_build(build))
    result = execute(build, definitions, FULL_SYNTHESIS, stage.assets, range_tags(stale_months(build)))
    took = {}
    for event in result.get_asset_materialization_events():
        if seconds := event.materialization.metadata.get("seconds"):
            # A monthly asset reports the same figure for each month of the run's range.
            took[event.materialization.asset_key.to_user_string()] = cast(float, seconds.value)
    build.seconds |= {name: build.seconds.get(name, 0.0) + seconds for name, seconds in took.items()}
    if not stage.publishes:
        note("Nothing was published: the store and the pages are as they were. `lumen run` brings them up to date.")
    return result.run_id
