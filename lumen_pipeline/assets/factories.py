"""The shapes of asset: a table by month, and a table over all months."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import dagster as dg

from lumen_pipeline.assets.partitions import MONTHS
from lumen_pipeline.assets.reporting import Events, run_step
from lumen_pipeline.core.rows.columns import columns_of
from lumen_pipeline.resources.workers import precompute_months
from lumen_pipeline.steps.context import Outcome, RunContext
from lumen_pipeline.steps.months import CLAIMS, EMBEDDINGS, EVERY_TABLE, Monthly
from lumen_pipeline.steps.tail import Tail
from lumen_pipeline.store.expectations import Check, checks_for

# Single-run backfills are in beta. Without them, each month would start a process and load the models again.
warnings.filterwarnings("ignore", message=".*`backfill_policy`", category=dg.BetaWarning)


def monthly_asset(
    table: Monthly[Any], *, deps: Sequence[dg.AssetsDefinition], group: str, doing: str, description: str
) -> dg.AssetsDefinition:
    @dg.asset(
        name=table.name,
        deps=deps,
        group_name=group,
        description=description,
        code_version=table.version,
        metadata=column_schema(table.row_type),
        kinds={"parquet"},
        check_specs=_check_specs(table.name, checks_for(table.row_type)),
        partitions_def=MONTHS,
        backfill_policy=dg.BackfillPolicy.single_run(),
        required_resource_keys={"build"},
    )
    def asset(context: dg.AssetExecutionContext) -> Events:
        def step(build: RunContext) -> Outcome:
            left_undone = _spread(context, build, table)
            outcome = table.materialize(build, context.partition_keys)
            for month in context.partition_keys:
                rows = {"dagster/partition_row_count": table.count(build, month)}
                context.add_asset_metadata(rows, partition_key=month)
            return replace(outcome, warnings=[*left_undone, *outcome.warnings])

        yield from run_step(context, context.resources.build, doing, step)

    return asset


def _spread(context: dg.AssetExecutionContext, build: RunContext, table: Monthly[Any]) -> list[str]:
    """The run's first monthly asset has the workers run the models for all of them, so each month travels once."""
    tables = [each for each in EVERY_TABLE if context.job_def.has_node_named(each.name)]
    if not build.workers or table is not tables[0]:
        return []
    build.scan()
    wanted = {*context.partition_keys, *(build.scope.months() if build.all_months else ())}
    months = {month for each in tables if each in (EMBEDDINGS, CLAIMS) for month in each.stale(build, wanted)}
    extract = CLAIMS in tables and not build.llm.serves("extract")
    return precompute_months(build.home, months, now=build.now, extract=extract, parent_run_id=context.run.run_id)


def whole_asset(
    name: str,
    step: Callable[[RunContext], Outcome],
    *,
    deps: Sequence[dg.AssetsDefinition],
    group: str,
    doing: str,
    description: str,
    version: str,
    row_type: type | None = None,
    checks: Sequence[Check] = (),
    kind: str = "parquet",
) -> dg.AssetsDefinition:
    @dg.asset(
        name=name,
        deps=deps,
        group_name=group,
        description=description,
        code_version=version,
        metadata=column_schema(row_type) if row_type else None,
        kinds={kind},
        check_specs=_check_specs(name, checks),
        required_resource_keys={"build"},
    )
    def asset(context: dg.AssetExecutionContext) -> Events:
        yield from run_step(context, context.resources.build, doing, step)

    return asset


def tail_asset(
    table: Tail, *, deps: Sequence[dg.AssetsDefinition], group: str, doing: str, description: str
) -> dg.AssetsDefinition:
    return whole_asset(
        table.name,
        table.materialize,
        deps=deps,
        group=group,
        doing=doing,
        description=description,
        version=table.version,
        row_type=table.row_types[0],
        checks=table.checks,
    )


def column_schema(row_type: type) -> dict[str, dg.TableSchema]:
    columns = [
        dg.TableColumn(each.name, each.sql_type, each.description, dg.TableColumnConstraints(nullable=each.nullable))
        for each in columns_of(row_type)
    ]
    return {"dagster/column_schema": dg.TableSchema(columns)}


def _check_specs(asset: str, checks: Sequence[Check]) -> list[dg.AssetCheckSpec]:
    """Checks run inside their asset's step, before it writes, so rows that fail are never there to be read."""
    return [
        dg.AssetCheckSpec(check.name, asset=asset, description=check.description, blocking=check.blocking)
        for check in checks
    ]
