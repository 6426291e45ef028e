"""Run a step, and tell Dagster what came of it in counts and ids."""

import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import dagster as dg

from lumen_pipeline.core.progress import note
from lumen_pipeline.errors import LumenError
from lumen_pipeline.steps.context import CheckFailed, Outcome, RunContext
from lumen_pipeline.store.expectations import Finding

Events = Iterator[dg.AssetCheckResult | dg.MaterializeResult[None]]


def run_step(
    context: dg.AssetExecutionContext, build: RunContext, doing: str, step: Callable[[RunContext], Outcome]
) -> Events:
    note(doing)
    started = time.monotonic()
    try:
        calls = build.models.results.computed
        with build.llm.tally(build.run_id) as usage:
            outcome = step(build)
    except CheckFailed as failure:
        if failure.asset == context.asset_key.to_user_string():
            yield from _check_results(context, failure.findings)
        raise _failure(build, str(failure)) from None
    except LumenError as error:
        raise _failure(build, str(error)) from None
    except OSError as error:
        raise _failure(build, f"{error.filename or doing}: {error.strerror or type(error).__name__}") from None
    except Exception as error:  # noqa: BLE001 - its message may quote the user, and Dagster would keep that for good
        frames = traceback.extract_tb(error.__traceback__)
        place = f"{Path(frames[-1].filename).name}:{frames[-1].lineno}"
        context.log.error("".join(frames.format()))
        raise _failure(build, f"{doing} failed with {type(error).__name__} at {place}; see `lumen ui`") from None

    failed = [str(finding) for finding in outcome.findings if not finding.passed]
    for warning in (*outcome.warnings, *usage.warnings, *failed):
        context.log.warning(warning)
        build.warnings.append(warning)
    _log_months_caught_up(context, build)
    yield dg.MaterializeResult(
        metadata={
            "dagster/row_count": outcome.rows,
            "model_calls": build.models.results.computed - calls,
            "seconds": round(time.monotonic() - started, 2),
            **outcome.counts,
            **{f"llm_{name}": value for name, value in usage.figures.items()},
        },
        check_results=list(_check_results(context, outcome.findings)),
    )


def _failure(build: RunContext, reason: str) -> dg.Failure:
    build.error = build.error or reason
    return dg.Failure(reason, allow_retries=False)


def _check_results(context: dg.AssetExecutionContext, findings: Sequence[Finding]) -> Iterator[dg.AssetCheckResult]:
    selected = {key.name for key in context.selected_asset_check_keys}
    for finding in findings:
        if finding.check.name in selected:
            yield dg.AssetCheckResult(
                check_name=finding.check.name,
                passed=finding.passed,
                severity=dg.AssetCheckSeverity.ERROR if finding.check.blocking else dg.AssetCheckSeverity.WARN,
                description=str(finding) or None,
                metadata={"failed_rows": sum(problem.count for problem in finding.problems)},
            )


def _log_months_caught_up(context: dg.AssetExecutionContext, build: RunContext) -> None:
    """Dagster records the months of the run's range by itself, but knows nothing of others that a step built."""
    in_range = context.partition_keys if context.assets_def.partitions_def else ()
    for asset, month, rows in build.rebuilt:
        if asset != context.asset_key.to_user_string() or month not in in_range:
            metadata = {"dagster/partition_row_count": rows}
            context.log_event(dg.AssetMaterialization(asset, "Caught up", metadata, partition=month))
    build.rebuilt.clear()
