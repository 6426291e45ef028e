"""`lumen rebuild`."""

import json
from datetime import datetime
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption, parse_date
from lumen_pipeline.core.progress import working
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

app = typer.Typer()


@app.command()
def rebuild(
    home: HomeOption = None,
    as_of: Annotated[
        datetime | None, typer.Option(parser=parse_date, metavar="DATE", help="Decay confidence to this date.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Derive the store and the pages again from the evidence and the journal. No source is read."""
    folder = Home.locate(home)
    if not folder.evidence.exists():
        raise LumenError(f"{folder.root} holds no evidence to rebuild from: `lumen run SOURCE` reads a history")

    with working("Starting"):
        from lumen_pipeline.cli.launch import launch
        from lumen_pipeline.cli.run_report import describe_spending, spent
        from lumen_pipeline.cli.running import showing_warnings
        from lumen_pipeline.maintenance.cleanup import discard_tables
        from lumen_pipeline.maintenance.damage import clear_last_check
        from lumen_pipeline.maintenance.lock import run_lock
        from lumen_pipeline.sources.scan import ScanReport
        from lumen_pipeline.steps.context import RunContext

        # The sources may be gone or broken, so they count as scanned. The store stays until the run swaps in the next.
        context = RunContext(folder, as_of=as_of, discovery="never", reconcile=True, scanned=ScanReport())
        clear_last_check(folder)
        with run_lock(folder), showing_warnings(context):
            context.llm.check()
            discard_tables(folder)
            run_id = launch(context)
    computed = context.models.results.computed
    if as_json:
        report = {"run_id": run_id, "counts": context.published, "model_calls": computed, "llm": spent(context.llm)}
        print(json.dumps(report | {"warnings": context.all_warnings}, indent=2))
    else:
        sizes = ", ".join(f"{name}: {count:,}" for name, count in context.published.items())
        print(f"Rebuilt {folder.database} ({sizes})")
        print(f"Model results that had to be computed: {computed:,}", *describe_spending(context.llm), sep="\n")
