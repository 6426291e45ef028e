"""`lumen rebuild`."""

import json
from datetime import datetime
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption, parse_date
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
    place = Home.locate(home)
    if not place.evidence.exists():
        raise LumenError(f"{place.root} holds no evidence to rebuild from: `lumen run SOURCE` reads a history")

    from lumen_pipeline.cli.launch import launch
    from lumen_pipeline.cli.run_report import describe_spending, spent
    from lumen_pipeline.cli.warning import showing_warnings
    from lumen_pipeline.steps.rebuilding import rebuilding

    with rebuilding(place, as_of) as build, showing_warnings(build):
        run_id = launch(build)
    computed = build.models.results.computed
    if as_json:
        report = {"run_id": run_id, "counts": build.published, "model_calls": computed, "llm": spent(build.llm)}
        print(json.dumps(report | {"warnings": build.warnings}, indent=2))
    else:
        sizes = ", ".join(f"{name}: {count:,}" for name, count in build.published.items())
        print(f"Rebuilt {place.database} ({sizes})")
        print(f"Model results that had to be computed: {computed:,}", *describe_spending(build.llm), sep="\n")
