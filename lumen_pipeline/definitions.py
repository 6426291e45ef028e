"""The Dagster code location: assets, jobs and schedules."""

from collections.abc import Callable, Sequence
from typing import Any

import dagster as dg

from lumen_pipeline.assets import claims, evidence, memory, reflection, topics
from lumen_pipeline.assets.partitions import range_tags
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.reflection.state import is_on
from lumen_pipeline.reflection.tasks import is_idle
from lumen_pipeline.reflection.tick import open_tick
from lumen_pipeline.resources.build import TRIGGER_TAG, BuildResource
from lumen_pipeline.resources.instance import fail_killed_run
from lumen_pipeline.resources.tick import TickResource
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.steps.due import has_input, has_untagged_input
from lumen_pipeline.steps.months import EVERY_TABLE, FOR_TOPICS, Monthly, stale_months
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.tombstones import Tombstones

FULL_SYNTHESIS, REFLECT = "full_synthesis", "reflect"
UP_TO_STORE = dg.AssetSelection.assets(memory.store).upstream()
UP_TO_TOPICS = dg.AssetSelection.assets(topics.topics).upstream()
UNFINISHED = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]


def build_definitions(
    home: Home, build: dg.ResourceDefinition | None = None, tick: dg.ResourceDefinition | None = None
) -> dg.Definitions:
    zone = home.settings().timezone or str(home.zone())

    def scheduled(
        name: str,
        cron: str,
        description: str,
        *,
        topics_only: bool = False,
        is_due: Callable[[RunContext], bool] = has_input,
        **options: object,
    ) -> dg.ScheduleDefinition:
        def request(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
            return _request(
                context, name, RunContext(home), FOR_TOPICS if topics_only else EVERY_TABLE, is_due, options
            )

        job = dg.define_asset_job(
            name,
            UP_TO_TOPICS if topics_only else UP_TO_STORE,
            description=description,
            config=_config(home, options),
        )
        return dg.ScheduleDefinition(
            name,
            job=job,
            cron_schedule=cron,
            execution_timezone=zone,
            execution_fn=request,
            default_status=dg.DefaultScheduleStatus.RUNNING,
            description=description,
        )

    schedules = [
        scheduled(
            "tag_topics",
            "*/30 * * * *",
            "Read what is new and tag it against the known topics.",
            topics_only=True,
            is_due=has_untagged_input,
            discovery="never",
        ),
        scheduled("discover_topics", "0 3,15 * * *", "Find the topics anew.", topics_only=True, discovery="always"),
        scheduled(FULL_SYNTHESIS, "0 4 * * *", "From the sources to the published store and the pages."),
        scheduled(
            "reconcile_orphans",
            "0 5 * * 0",
            "Derive every month again, and drop the links, topics, pages and scratch files that nothing backs.",
            discovery="always",
            reconcile=True,
        ),
        _reflection_schedule(home, zone),
    ]
    return dg.Definitions(
        assets=[*dg.load_assets_from_modules([evidence, topics, claims, memory]), *reflection.ASSETS],
        schedules=schedules,
        resources={
            "build": build or BuildResource(home=str(home.root)),
            "tick": tick or TickResource(home=str(home.root)),
        },
        # A process for each step would load the models a dozen times.
        executor=dg.in_process_executor,
    )


def _reflection_schedule(home: Home, zone: str) -> dg.ScheduleDefinition:
    description = "One tick of reflection over the published beliefs."

    def request(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if not is_on(home):
            return dg.SkipReason("Reflection is stopped. `lumen mind start` starts it.")
        if _is_unfinished(context, home, REFLECT):
            return dg.SkipReason("The last run of this job has not finished.")
        if not home.database.exists() or Tombstones(home).pending() or is_idle(open_tick(home, utc_now())):
            return dg.SkipReason("Nothing is new.")
        return dg.RunRequest(tags={TRIGGER_TAG: f"schedule {REFLECT}"})

    return dg.ScheduleDefinition(
        REFLECT,
        job=dg.define_asset_job(REFLECT, dg.AssetSelection.groups(reflection.GROUP), description=description),
        cron_schedule="15,45 * * * *",
        execution_timezone=zone,
        execution_fn=request,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description=description,
    )


def _is_unfinished(context: dg.ScheduleEvaluationContext, home: Home, job: str) -> bool:
    fail_killed_run(home, context.instance)
    return bool(context.instance.get_run_records(dg.RunsFilter(job_name=job, statuses=UNFINISHED), limit=1))


def _config(home: Home, options: dict[str, object]) -> dict[str, Any]:
    return {"resources": {"build": {"config": {"home": str(home.root), **options}}}}


def _request(
    context: dg.ScheduleEvaluationContext,
    job: str,
    build: RunContext,
    tables: Sequence[Monthly[Any]],
    is_due: Callable[[RunContext], bool],
    options: dict[str, object],
) -> dg.RunRequest | dg.SkipReason:
    if _is_unfinished(context, build.home, job):
        return dg.SkipReason("The last run of this job has not finished.")
    if not is_due(build):
        return dg.SkipReason("Nothing is new.")
    # A tick has no time to read sources. `all_months` covers the months that only the run's own scan will reveal.
    return dg.RunRequest(
        run_config=_config(build.home, {**options, "all_months": True}),
        tags={**range_tags(stale_months(build, tables)), TRIGGER_TAG: f"schedule {job}"},
    )


@dg.definitions
def defs() -> dg.Definitions:
    return build_definitions(Home.locate())
