"""The resources of the pipeline's assets. `build` holds the home and the run's options; the others derive from it."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace

import dagster as dg
from pydantic import Field

from lumen_pipeline.core.rows.runs import Run
from lumen_pipeline.core.times import parse_as_of, utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.lock import run_lock
from lumen_pipeline.resources.freshness import ROOT, Graph
from lumen_pipeline.resources.instance import fail_killed_run, marked_running, prune_instance
from lumen_pipeline.resources.tables import Tables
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
    all_months: bool | None = Field(
        default=None,
        description="Also build the months outside the run's range. Unset, a run that scans does, but for a backfill.",
    )
    reconcile: bool = Field(default=False, description="Derive and check every month again, even if up to date.")
    workers: bool | None = Field(
        default=None, description="Whether months go to workers. Unset, those of a backfill do if one answers."
    )

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Generator[RunContext, None, None]:
        home = Home.locate(self.home)
        as_of = parse_as_of(self.as_of) if self.as_of else None
        with run_lock(home):
            run = RunContext(home, as_of=as_of, discovery=self.discovery, reconcile=self.reconcile)
            run.all_months = _covers_history(context) if self.all_months is None else self.all_months
            run.workers = _backfill_has_workers(home, context) if self.workers is None else self.workers
            with _audited(run, context):
                yield run


def _covers_history(context: dg.InitResourceContext) -> bool:
    """Return True for a run that starts from the sources and is no backfill, whatever month it was launched on."""
    assert context.run is not None, "the resource is only used inside runs"
    selection = context.run.asset_selection
    return BACKFILL_TAG not in context.run.tags and (not selection or dg.AssetKey(ROOT) in selection)


def _backfill_has_workers(home: Home, context: dg.InitResourceContext) -> bool:
    """Return True for a backfill while a worker answers. The UI's backfill dialog has no other way to choose them."""
    assert context.run is not None and context.log is not None, "the resource is only used inside runs"
    if BACKFILL_TAG not in context.run.tags or home.settings().workers.broker is None:
        return False
    try:
        require_worker(home)
    except LumenError as error:
        context.log.warning(f"This run builds its months itself. {error}")
        return False
    return True


def derived_resources(graph: Graph) -> dict[str, dg.ResourceDefinition]:
    """Return the typed resources that assets take, each a part of the run that `build` holds."""

    def part(select: Callable[[RunContext], object]) -> dg.ResourceDefinition:
        return dg.ResourceDefinition(lambda context: select(context.resources.build), required_resource_keys={"build"})

    return {
        "home": part(lambda run: run.home),
        "tables": part(lambda run: Tables(graph, run)),
        "models": part(lambda run: run.models),
        "llm": part(lambda run: run.llm),
    }


def given_build(run: RunContext) -> dg.ResourceDefinition:
    """Return the resource for a caller that holds the run lock, and reads the run's warnings and error afterwards."""

    def provide(context: dg.InitResourceContext) -> Iterator[RunContext]:
        with _audited(run, context):
            yield run

    return dg.ResourceDefinition(provide)


@contextmanager
def _audited(run: RunContext, context: dg.InitResourceContext) -> Iterator[None]:
    instance, dagster_run = context.instance, context.run
    assert instance is not None and dagster_run is not None, "the resource is only used inside runs"
    fail_killed_run(run.home, instance)
    prune_instance(run.home, instance, utc_now())
    record = Run(dagster_run.run_id, dagster_run.tags.get(TRIGGER_TAG, "UI"), run.now)
    run.run_id = record.run_id
    with marked_running(run.home, record.run_id):
        record_run(run.home, record)
        try:
            yield
        finally:
            if not run.error and not _every_step_succeeded(instance, record.run_id):
                run.error = "The run was interrupted"
            ended = replace(record, ended_at=utc_now(), outcome="failed" if run.error else "succeeded", error=run.error)
            record_run(run.home, replace(ended, **run.published))  # type: ignore[arg-type]


def _every_step_succeeded(instance: dg.DagsterInstance, run_id: str) -> bool:
    """Return True if the log shows so. Dagster tells a resource nothing of how its run went."""

    def steps(event: dg.DagsterEventType) -> set[str | None]:
        records = instance.get_records_for_run(run_id, of_type=event).records
        return {record.event_log_entry.step_key for record in records}

    return steps(dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED) <= steps(dg.DagsterEventType.STEP_SUCCESS)
