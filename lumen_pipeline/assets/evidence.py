"""From sources to messages."""

from dataclasses import fields

import dagster as dg

from lumen_pipeline.assets.common import MONTHS, ONE_RUN, checks, code_version, schema, step
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.maintenance.scanning import scan_sources
from lumen_pipeline.resources.tables import Result, Tables
from lumen_pipeline.resources.workers import precompute_months
from lumen_pipeline.sources.expectations import MESSAGES
from lumen_pipeline.store.layout import remove_scratch_files


@dg.asset(group_name="evidence", kinds={"file"}, code_version=code_version("sources"))
@step("Scanning sources")
def sources(tables: dg.ResourceParam[Tables]) -> Result:
    """A row is a source registered in `lumen.toml`. Only those that changed are read into the evidence."""
    run = tables.run
    report = scan_sources(run)
    counts = {each.name: getattr(report, each.name) for each in fields(report) if each.type is int}
    counts.update(report.withheld)
    if run.reconcile:
        counts["scratch_files_removed"] = remove_scratch_files(run.home, run.now)
    tables.warn(*report.warnings)
    return tables.result(rows=counts.pop("sources"), **counts)


@dg.asset(
    deps=[sources],
    group_name="evidence",
    kinds={"parquet"},
    partitions_def=MONTHS,
    backfill_policy=ONE_RUN,
    code_version=code_version("sources"),
    metadata=schema(Message),
    check_specs=checks("messages", MESSAGES),
)
@step("Checking messages")
def messages(tables: dg.ResourceParam[Tables]) -> Result:
    """A row is a message or an upstream summary, cleaned of wrappers and secrets: Lumen's own copy."""
    for months in tables.batches(tables.stale_months()):
        tables.write_months({MESSAGES: {month: tables.read(sources, Message, [month]) for month in months}}, {})
    return tables.result(**(_precompute_on_workers(tables) if tables.run.workers else {}))


def _precompute_on_workers(tables: Tables) -> dict[str, int]:
    """Have the workers fill the result cache for the run's later monthly assets, so that each month travels once."""
    run, job, graph = tables.run, dg.AssetExecutionContext.get().job_def, tables.freshness.graph
    # An LLM's claims stay with this process, which alone has the key and keeps the account against the cap.
    extract = job.has_node_named("extracted_claims") and not run.llm.serves("extract")
    later = [name for name in graph.order if graph.is_monthly(name) and job.has_node_named(name)]
    wanted = set(run.files.parts("messages")) & set(run.scope.months())
    stale = {
        month
        for name in later
        if extract or name != "extracted_claims"
        for month in tables.freshness.stale_months(name, wanted & tables.months_wanted())
    }
    months = stale & wanted
    if months:
        tables.warn(*precompute_months(run.home, months, now=run.now, extract=extract, parent_run_id=run.run_id or ""))
    return {"months_on_workers": len(months)}
