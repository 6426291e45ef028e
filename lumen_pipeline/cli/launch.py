"""Run a job in this process, against the Dagster instance that the UI shows. The caller holds the run lock."""

import signal
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import dagster as dg
import typer
from sqlalchemy.exc import OperationalError

from lumen_pipeline.assets.common import range_tags
from lumen_pipeline.core.rows.runs import COMMAND_LINE
from lumen_pipeline.definitions import FULL_SYNTHESIS, GRAPH, REFLECT, UP_TO_TOPICS, build_definitions
from lumen_pipeline.errors import LumenError
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.resources.build import TRIGGER_TAG, given_build
from lumen_pipeline.resources.freshness import Freshness
from lumen_pipeline.resources.instance import QUIET, open_instance
from lumen_pipeline.resources.tick import given_tick
from lumen_pipeline.steps.context import Discovery, RunContext
from lumen_pipeline.store.home import Home


@dataclass(frozen=True, slots=True)
class Stage:
    """What `lumen run --only` builds for one name."""

    assets: Sequence[str]
    discovery: Discovery | None = None
    reconcile: bool = False


# Each asset, a monthly one with those that it rests on; then the verbs of Epistemic Memory.
STAGES = {name: Stage([*(GRAPH.ancestors(name) if GRAPH.is_monthly(name) else ()), name]) for name in GRAPH.order}
STAGES |= {
    "tag": Stage(UP_TO_TOPICS, "never"),
    "discover": Stage(UP_TO_TOPICS, "always"),
    "extract": STAGES["extracted_claims"],
    "dedup": Stage(["entities", "deduplicated_claims"]),
    "verify": STAGES["verified_claims"],
    "decay": STAGES["beliefs"],
    "synthesize": Stage(["beliefs", "syntheses"]),
    "write": STAGES["store"],
    "orphan": Stage(GRAPH.order, "always", reconcile=True),
    "full_synthesis": Stage(GRAPH.order, "never"),
    "full": Stage(GRAPH.order),
}


def find_stage(name: str) -> Stage:
    try:
        return STAGES[name.strip().lower().replace("-", "_")]
    except KeyError:
        choices = ", ".join(STAGES)
        raise typer.BadParameter(f"no stage is called {name!r}. Choose from {choices}", param_hint="--only") from None


def launch(run: RunContext, stage: Stage = STAGES["full"]) -> str:
    """Run the nightly job, or a stage of it, over the months that are stale. Return the id of the successful run."""
    run.discovery = stage.discovery or run.discovery
    run.reconcile |= stage.reconcile
    tags = range_tags(Freshness(GRAPH, run).months_to_build(stage.assets))
    job = build_definitions(run.home, given_build(run)).resolve_job_def(FULL_SYNTHESIS)
    try:
        result = _execute(run.home, job, None if stage.assets == GRAPH.order else stage.assets, tags)
    except LumenError as error:
        # A full disk stops Dagster's bookkeeping too, often while it records the failure of a step.
        raise LumenError("; ".join(dict.fromkeys(filter(None, (run.error, str(error)))))) from None
    # A monthly asset reports the same figure for each month of the run's range.
    took = {
        event.materialization.asset_key.to_user_string(): cast(float, seconds.value)
        for event in result.get_asset_materialization_events()
        if (seconds := event.materialization.metadata.get("seconds"))
    }
    run.seconds |= {name: run.seconds.get(name, 0.0) + seconds for name, seconds in took.items()}
    return result.run_id


def launch_tick(tick: Tick) -> None:
    """Run one tick of reflection."""
    _execute(tick.home, build_definitions(tick.home, tick=given_tick(tick)).resolve_job_def(REFLECT), None, {})


def _execute(
    home: Home, job: dg.JobDefinition, assets: Sequence[str] | None, tags: Mapping[str, str]
) -> dg.ExecuteInProcessResult:
    """Return the run if it succeeds, else raise the reason of its first failure."""
    # Stopped as by Ctrl-C, a run is closed in Dagster and in the audit.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings(), open_instance(home) as instance:
            warnings.simplefilter("ignore")  # libraries' advice to programmers, which cron would mail every night
            result = job.execute_in_process(
                QUIET,
                instance,
                raise_on_error=False,
                asset_selection=[dg.AssetKey(name) for name in assets] if assets else None,
                tags={**tags, TRIGGER_TAG: COMMAND_LINE},
            )
    except OperationalError as error:
        raise LumenError(f"{home.dagster}: Dagster's database cannot be used: {error.orig}") from None
    finally:
        signal.signal(signal.SIGTERM, previous)
    if not result.success:
        failures = (event.step_failure_data.user_failure_data for event in result.get_step_failure_events())
        reason = next((failure.description for failure in failures if failure), None)
        raise LumenError(reason or f"run {result.run_id[:8]} did not finish; `lumen ui` shows its log")
    return result
