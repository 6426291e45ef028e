"""The Dagster job that the workers run: a step for each month."""

from collections.abc import Sequence
from pathlib import Path

import dagster as dg
from dagster_celery import celery_executor

import lumen_pipeline
from lumen_pipeline.resources.workers.broker import executor_config
from lumen_pipeline.steps.one_month import build_month
from lumen_pipeline.steps.shifts import current_shift
from lumen_pipeline.store.home import Home

NAME = "months_on_workers"
STEP_PREFIX = "month_"


def month_of_step(step: str) -> str:
    return step.removeprefix(STEP_PREFIX).replace("_", "-")


def months_job(root: str, months: Sequence[str]) -> dg.JobDefinition:
    home = Home(Path(root))
    steps = [_step(home, month) for month in months]

    # Configured here, the broker's address and its password stay out of the run's stored configuration.
    @dg.job(name=NAME, executor_def=celery_executor.configured(lambda _: executor_config(home), config_schema={}))
    def job() -> None:
        for step in steps:
            step()

    return job


def run_months(home: Home, months: Sequence[str], instance: dg.DagsterInstance, tags: dict[str, str]) -> None:
    """Returns when every step has ended, in whatever way. The manifests tell which months are built."""
    job = dg.build_reconstructable_job(
        __name__,
        months_job.__name__,
        reconstructable_kwargs={"root": str(home.root), "months": list(months)},
        reconstructor_working_directory=str(Path(lumen_pipeline.__file__).parents[1]),
    )
    dg.execute_job(job, instance, {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}, tags)


def _step(home: Home, month: str) -> dg.OpDefinition:
    @dg.op(name=STEP_PREFIX + month.replace("-", "_"), out=dg.Out(dg.Nothing))
    def step() -> dg.Output[None]:
        shift = current_shift(home)
        if shift is None:
            raise dg.Failure("The run that asked for this month has ended.")
        try:
            return dg.Output(None, metadata=build_month(home, shift, month))
        except Exception as error:  # noqa: BLE001 - its message may quote the user, and would pass through the broker
            cause = type(error).__name__
        raise dg.Failure(f"{month} failed with {cause}. The coordinator builds it, and reports any cause in full.")

    return step
