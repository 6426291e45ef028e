"""What the assets' definitions share: monthly partitions, code versions, column schemas and the frame of a step."""

import hashlib
import time
import traceback
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Any

import dagster as dg

from lumen_pipeline.core.memo import Memo
from lumen_pipeline.core.progress import note, working
from lumen_pipeline.core.rows.columns import columns_of
from lumen_pipeline.core.times import FIRST_MONTH
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.suite import Models
from lumen_pipeline.resources.tables import Result, Tables
from lumen_pipeline.steps.memos import kept_memo
from lumen_pipeline.store.expectations import Check, CheckFailed, Suite

PACKAGE = Path(__file__).parents[1]
SOURCE_SUFFIXES = {".py", ".sql", ".lm", ".lark", ".j2", ".txt", ".toml", ".json"}
MONTHS = dg.MonthlyPartitionsDefinition(start_date=FIRST_MONTH, fmt="%Y-%m", end_offset=1)

# Single-run backfills are in beta. Without them, each month would start a process and load the models again.
warnings.filterwarnings("ignore", message=".*`backfill_policy`", category=dg.BetaWarning)
ONE_RUN = dg.BackfillPolicy.single_run()


def range_tags(months: Collection[str]) -> dict[str, str]:
    """Return the tags of the shortest range that holds the months. A run needs one, so none means the open month."""
    chosen = months or MONTHS.get_partition_keys()[-1:]
    return {"dagster/asset_partition_range_start": min(chosen), "dagster/asset_partition_range_end": max(chosen)}


def every_month(*assets: dg.AssetsDefinition) -> list[dg.AssetDep]:
    """Return edges from all months of the assets. Dagster compares their data versions only if they are listed."""
    months = dg.SpecificPartitionsPartitionMapping(MONTHS.get_partition_keys())
    return [dg.AssetDep(asset, partition_mapping=months) for asset in assets]


def code_version(*packages: str) -> str:
    """Return a hash of the packages' source and of what all stages use. A needless change costs no model call."""
    return hashlib.sha256(b"".join(map(_source_hash, (*packages, "assets", "core", "language")))).hexdigest()[:12]


@cache
def _source_hash(package: str) -> bytes:
    paths = sorted(path for path in (PACKAGE / package).rglob("*") if path.suffix in SOURCE_SUFFIXES)
    assert paths, f"there is no package {package}"
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()


def schema(row_type: type) -> dict[str, Any]:
    """Return the metadata that shows a table's columns in the UI."""
    columns = [
        dg.TableColumn(each.name, each.sql_type, each.description, dg.TableColumnConstraints(nullable=each.nullable))
        for each in columns_of(row_type)
    ]
    return {"dagster/column_schema": dg.TableSchema(columns)}


def checks(asset: str, *given: Suite | Check) -> Sequence[dg.AssetCheckSpec]:
    """Return the specs of an asset's checks. They run inside its step, so rows that fail are never written."""
    found = dict.fromkeys(check for each in given for check in (each.checks if isinstance(each, Suite) else [each]))
    return [
        dg.AssetCheckSpec(each.name, asset=asset, description=each.description, blocking=each.blocking)
        for each in found
    ]


def asset_memo(tables: Tables) -> AbstractContextManager[Memo]:
    """Open what the running asset worked out last time."""
    context = dg.AssetExecutionContext.get()
    code = context.assets_def.specs_by_key[context.asset_key].code_version or ""
    return kept_memo(tables.run, context.asset_key.to_user_string(), code)


def step(doing: str) -> Callable[[Callable[..., Result]], Callable[..., Any]]:
    """Make a step of an asset that takes `tables`: refuse stale inputs, show progress, and report what came of it."""

    def decorate(function: Callable[..., Result]) -> Callable[..., Any]:
        @wraps(function)
        def events(tables: Tables, **resources: object) -> Iterator[dg.AssetCheckResult | Result]:
            run, failed_checks, failed = tables.run, [], True
            try:
                with reporting(doing, run.models, run.llm, run.run_id, tables.warn):
                    try:
                        tables.begin(dg.AssetExecutionContext.get())
                        result, failed = function(tables=tables, **resources), False
                    except CheckFailed as error:
                        failed_checks = tables.check_results(error.results)
                        raise
                    finally:
                        tables.report_other_months(failed=failed)
            except dg.Failure as failure:
                run.error = run.error or failure.description
                yield from failed_checks
                raise
            yield result

        return events

    return decorate


@contextmanager
def reporting(doing: str, models: Models, llm: Llm, run_id: str | None, warn: Callable[..., None]) -> Iterator[None]:
    """Add the block's time and model calls to the asset's metadata. Turn an error into a failure without user text."""
    context, started = dg.AssetExecutionContext.get(), time.monotonic()
    note(doing)
    try:
        calls = models.results.computed
        with working(doing), llm.tally(run_id) as usage:
            yield
    except LumenError as error:
        reason = str(error)
    except OSError as error:
        reason = f"{error.filename or doing}: {error.strerror or type(error).__name__}"
    except Exception as error:  # noqa: BLE001 - its message may quote the user, and Dagster would keep that for good
        frames = traceback.extract_tb(error.__traceback__)
        context.log.error("".join(frames.format()))
        line = f"{Path(frames[-1].filename).name}:{frames[-1].lineno}"
        reason = f"{doing} failed with {type(error).__name__} at {line}; see `lumen ui`"
    else:
        warn(*usage.warnings)
        figures = {"model_calls": models.results.computed - calls, "seconds": round(time.monotonic() - started, 2)}
        context.add_asset_metadata(figures | {f"llm_{name}": value for name, value in usage.figures.items()})
        return
    raise dg.Failure(reason, allow_retries=False) from None
