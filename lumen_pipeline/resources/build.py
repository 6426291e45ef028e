"""The one resource of the assets: a home, its models and the options of the run."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace

import dagster as dg
from pydantic import Field

from lumen_pipeline.core.rows.runs import Run
from lumen_pipeline.core.times import parse_as_of, utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.lock import run_lock
from lumen_pipeline.resources.instance import fail_killed_run, marked_running, prune_instance
from lumen_pipeline.resources.workers import require_worker
from lumen_pipeline.steps.context import Discovery, RunContext
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.runs import record_run

TRIGGER_TAG = "lumen/trigger"
BACKFILL_TAG = "dagster/backfill"


class BuildResource(dg.ConfigurableResource[RunContext]):
    """The home and its models. Only one run at a time holds it."""

    home: str = Field(description="The home folder.")
    as_of: str | None = Field(default=None, description="The date to which confidence decays. Default: now.")
    discovery: Discovery = Field(default="when_due", description="Whether topics are discovered anew or only tagged.")
    all_months: bool = Field(default=False, description="Also build the months outside the run's range.")
    reconcile: bool = Field(default=False, description="Derive and check every month again, even if up to date.")
    workers: bool | None = Field(
        default=None, description="Whether months go to workers. Unset, those of a backfill do if one answers."
    )

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Generator[RunContext, None, None]:
        home = Home.locate(self.home)
        as_of = parse_as_of(self.as_of) if self.as_of else None
        with run_lock(home):
            build = RunContext(
                home, as_of=as_of, discovery=self.discovery, all_months=self.all_months, reconcile=self.reconcile
            )
            build.workers = _backfill_has_workers(home, context) if self.workers is None else self.workers
            with _audited(build, context):
                yield build


def _backfill_has_workers(home: Home, context: dg.InitResourceContext) -> bool:
    """The UI's backfill dialog asks for no configuration, so running workers is how one chooses them."""
    assert context.run is not None and context.log is not None, "the resource is only used inside runs"
    if BACKFILL_TAG not in context.run.tags or home.settings().workers.broker is None:
        return False
    try:
        require_worker(home)
    except LumenError as error:
        context.log.warning(f"This run builds its months itself. {error}")
        return False
    return True


def given_build(build: RunContext) -> dg.ResourceDefinition:
    """The resource for a caller that holds the run lock, and reads the build's warnings and error afterwards."""

    def provide(context: dg.InitResourceContext) -> Iterator[RunContext]:
        with _audited(build, context):
            yield build

    return dg.ResourceDefinition(provide)


@contextmanager
def _audited(build: RunContext, context: dg.InitResourceContext) -> Iterator[None]:
    instance, dagster_run = context.instance, context.run
    assert instance is not None and dagster_run is not None, "the resource is only used inside runs"
    fail_killed_run(build.home, instance)
    prune_instance(build.home, instance, utc_now())
    run = Run(dagster_run.run_id, dagster_run.tags.get(TRIGGER_TAG, "UI"), build.now)
    build.run_id = run.run_id
    with marked_running(build.home, run.run_id):
        record_run(build.home, run)
        try:
            yield
        finally:
            if not build.error and not _every_step_succeeded(instance, run.run_id):
                build.error = "The run was interrupted"
            ended = replace(
                run, ended_at=utc_now(), outcome="failed" if build.error else "succeeded", error=build.error
            )
            record_run(build.home, replace(ended, **build.published))  # type: ignore[arg-type]


def _every_step_succeeded(instance: dg.DagsterInstance, run_id: str) -> bool:
    """Dagster tells a resource nothing of how its run went, but has logged every step before it releases it."""

    def steps(event: dg.DagsterEventType) -> set[str | None]:
        records = instance.get_records_for_run(run_id, of_type=event).records
        return {record.event_log_entry.step_key for record in records}

    return steps(dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED) <= steps(dg.DagsterEventType.STEP_SUCCESS)
