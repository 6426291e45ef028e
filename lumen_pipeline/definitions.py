"""The Dagster code location: assets, resources, jobs and schedules."""

from collections.abc import Callable
from typing import Any

import dagster as dg

from lumen_pipeline.assets import claims, evidence, memory, reflection, topics
from lumen_pipeline.assets.common import range_tags
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.reflection.state import is_on
from lumen_pipeline.reflection.tasks import is_idle, reflection_tables
from lumen_pipeline.reflection.tick import open_tick
from lumen_pipeline.resources.build import TRIGGER_TAG, BuildResource, derived_resources
from lumen_pipeline.resources.freshness import Freshness, Graph
from lumen_pipeline.resources.instance import fail_killed_run
from lumen_pipeline.resources.tick import TickResource
from lumen_pipeline.sources.observations import pending_observations
from lumen_pipeline.sources.registry import list_sources
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.tombstones import Tombstones

FULL_SYNTHESIS, REFLECT = "full_synthesis", "reflect"
UNFINISHED = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]

ASSETS = dg.load_assets_from_modules([evidence, topics, claims, memory, reflection])
SPECS = [spec for asset in ASSETS if isinstance(asset, dg.AssetsDefinition) for spec in asset.specs]
GRAPH = Graph(spec for spec in SPECS if spec.group_name != reflection.GROUP)
UP_TO_TOPICS = [*GRAPH.ancestors("topics"), "topics"]

Request = dg.RunRequest | dg.SkipReason


def build_definitions(
    home: Home, build: dg.ResourceDefinition | None = None, tick: dg.ResourceDefinition | None = None
) -> dg.Definitions:
    """Return a home's definitions. A caller that holds the run lock passes its own `build` or `tick`."""
    return dg.Definitions(
        assets=ASSETS,
        schedules=[
            _pipeline_schedule(
                home,
                "tag_topics",
                "*/30 * * * *",
                "Read what is new and tag it against the known topics.",
                UP_TO_TOPICS,
                _has_untagged_input,
                discovery="never",
            ),
            _pipeline_schedule(
                home, "discover_topics", "0 3,15 * * *", "Find the topics anew.", UP_TO_TOPICS, discovery="always"
            ),
            _pipeline_schedule(
                home, FULL_SYNTHESIS, "0 4 * * *", "From the sources to the published store and the pages.", GRAPH.order
            ),
            _pipeline_schedule(
                home,
                "reconcile_orphans",
                "0 5 * * 0",
                "Derive every month again, and drop the links, topics, pages and scratch files that nothing backs.",
                GRAPH.order,
                discovery="always",
                reconcile=True,
            ),
            _reflection_schedule(home),
        ],
        resources={
            "build": build or BuildResource(home=str(home.root)),
            **derived_resources(GRAPH),
            "extra_tables": dg.ResourceDefinition.hardcoded_resource(reflection_tables),
            "tick": tick or TickResource(home=str(home.root)),
        },
        # A process for each step would load the models a dozen times.
        executor=dg.in_process_executor,
    )


def _has_input(run: RunContext) -> bool:
    return bool(run.settings.sources or pending_observations(run.home) or run.scope.months())


def _has_untagged_input(run: RunContext) -> bool:
    """Return True if a source has changed or a table up to the topics is stale. It parses no source."""
    if pending_observations(run.home) or any(source.state in ("new", "changed") for source in list_sources(run.home)):
        return True
    return bool(run.scope.months()) and not all(map(Freshness(GRAPH, run).is_usable, UP_TO_TOPICS))


def _pipeline_schedule(
    home: Home,
    name: str,
    cron: str,
    description: str,
    assets: list[str],
    is_due: Callable[[RunContext], bool] = _has_input,
    **options: object,
) -> dg.ScheduleDefinition:
    config: dict[str, Any] = {"resources": {"build": {"config": {"home": str(home.root), **options}}}}

    def request() -> Request:
        if not is_due(run := RunContext(home)):
            return dg.SkipReason("Nothing is new.")
        # A tick has no time to read sources. The run also builds the months that only its own scan reveals.
        return dg.RunRequest(run_config=config, tags=range_tags(Freshness(GRAPH, run).months_to_build(assets)))

    return _schedule(home, dg.define_asset_job(name, assets, config=config, description=description), cron, request)


def _reflection_schedule(home: Home) -> dg.ScheduleDefinition:
    def request() -> Request:
        if not is_on(home):
            return dg.SkipReason("Reflection is stopped. `lumen mind start` starts it.")
        if not home.database.exists() or Tombstones(home).pending() or is_idle(open_tick(home, utc_now())):
            return dg.SkipReason("Nothing is new.")
        return dg.RunRequest()

    assets = dg.AssetSelection.groups(reflection.GROUP)
    job = dg.define_asset_job(REFLECT, assets, description="One tick of reflection over the published beliefs.")
    return _schedule(home, job, "15,45 * * * *", request)


def _schedule(home: Home, job: Any, cron: str, request: Callable[[], Request]) -> dg.ScheduleDefinition:
    """Return a schedule of the job's name, which is on by default and skips while its last run is unfinished."""

    def evaluate(context: dg.ScheduleEvaluationContext) -> Request:
        fail_killed_run(home, context.instance)
        if context.instance.get_run_records(dg.RunsFilter(job_name=job.name, statuses=UNFINISHED), limit=1):
            return dg.SkipReason("The last run of this job has not finished.")
        found = request()
        if isinstance(found, dg.SkipReason):
            return found
        return dg.RunRequest(run_config=found.run_config, tags={**found.tags, TRIGGER_TAG: f"schedule {job.name}"})

    return dg.ScheduleDefinition(
        job.name,
        job=job,
        cron_schedule=cron,
        execution_timezone=home.settings().timezone or str(home.zone()),
        execution_fn=evaluate,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description=job.description,
    )


@dg.definitions
def defs() -> dg.Definitions:
    return build_definitions(Home.locate())
