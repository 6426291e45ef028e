"""Run a job in this process, against the Dagster instance that the UI shows."""

import signal
import warnings
from collections.abc import Mapping, Sequence

import dagster as dg
from sqlalchemy.exc import OperationalError

from lumen_pipeline.errors import LumenError
from lumen_pipeline.resources.build import TRIGGER_TAG
from lumen_pipeline.resources.instance import open_instance
from lumen_pipeline.steps.context import RunContext

# Every event still reaches the instance. Steps print their own progress.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def execute(
    build: RunContext,
    definitions: dg.Definitions,
    job: str,
    assets: Sequence[str] = (),
    tags: Mapping[str, str] | None = None,
) -> dg.ExecuteInProcessResult:
    """Return the run, which has succeeded. The caller holds the run lock."""
    # Stopped as by Ctrl-C, a run is closed in Dagster and in the audit.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings(), open_instance(build.home) as instance:
            warnings.simplefilter("ignore")  # libraries' advice to programmers, which cron would mail every night
            result = definitions.resolve_job_def(job).execute_in_process(
                QUIET,
                instance,
                raise_on_error=False,
                asset_selection=[dg.AssetKey(name) for name in assets] or None,
                tags={**(tags or {}), TRIGGER_TAG: "command line"},
            )
    except OperationalError as error:
        # A full disk stops Dagster's bookkeeping too, often while it records the failure of a step.
        cause = f"{build.home.dagster}: Dagster's database cannot be used: {error.orig}"
        raise LumenError(f"{build.error}; {cause}" if build.error else cause) from None
    finally:
        signal.signal(signal.SIGTERM, previous)
    if not result.success:
        raise LumenError(build.error or f"run {result.run_id[:8]} did not finish; `lumen ui` shows its log")
    return result
