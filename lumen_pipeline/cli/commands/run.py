"""`lumen run`: from the sources to the store and the pages."""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption, LlmChoice, UserOption, parse_date, parse_dollars
from lumen_pipeline.core.progress import note, working
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

if TYPE_CHECKING:
    from lumen_pipeline.core.settings.llm import BackendName

app = typer.Typer()


@app.command()
def run(
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[SOURCE]...",
            help="An export, a transcript, a database, notes, or a folder. Each is registered for later runs.",
            show_default=False,
        ),
    ] = None,
    home: HomeOption = None,
    user: UserOption = None,
    as_of: Annotated[
        datetime | None,
        typer.Option(parser=parse_date, metavar="DATE", help="Decay confidence to this date, in this run only."),
    ] = None,
    llm: Annotated[
        LlmChoice | None, typer.Option(help="The LLM back end of this run. Default: the setting llm.backend.")
    ] = None,
    max_cost: Annotated[
        float | None,
        typer.Option(parser=parse_dollars, metavar="DOLLARS", help="The most that this run may spend on LLMs."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Estimate the LLM calls, tokens and cost. Call and save nothing.")
    ] = False,
    only: Annotated[
        str | None, typer.Option(metavar="STAGE", help="Run this one stage, named as its asset is, such as `topics`.")
    ] = None,
    as_json: JsonOption = False,
    workers: Annotated[
        bool, typer.Option("--workers", help="Spread the months over the running `lumen worker` processes.")
    ] = False,
) -> None:
    """Read what is new in the sources, and bring the store and the pages up to date."""
    stage, started = None, time.monotonic()
    if only is not None:
        from lumen_pipeline.cli.launch import find_stage  # the stages come from the asset graph

        stage = find_stage(only)
    publishes = stage is None or "store" in stage.assets
    folder = Home.locate(home)
    backend = cast("BackendName | None", llm and llm.value)
    if not (sources or folder.settings().sources or folder.evidence.exists()):
        raise LumenError(f"{folder.root} has no sources yet: `lumen setup` finds them, or name one: `lumen run FILE`")
    if dry_run:
        if only:
            raise typer.BadParameter("it estimates a whole run, so leave out --only", param_hint="--dry-run")
        _estimate(folder, sources or (), user, backend, max_cost, as_json)
        return

    with working("Starting"):
        from lumen_pipeline.sources.registry import register

        register(folder, sources or (), user)

        from lumen_pipeline.cli.run_report import describe_changes, describe_spending, spent
        from lumen_pipeline.cli.running import bring_up_to_date
        from lumen_pipeline.maintenance.lock import run_lock
        from lumen_pipeline.query.run_changes import changes_since, snapshot
        from lumen_pipeline.steps.context import RunContext

        with run_lock(folder):
            before = snapshot(folder)
            context = RunContext(folder, as_of=as_of, backend=backend, max_cost=max_cost, workers=workers)
            run_id = bring_up_to_date(context, stage)
            changes = changes_since(before, folder) if publishes else None
    if not publishes:
        note("Nothing was published: the store and the pages are as they were. `lumen run` brings them up to date.")
    if as_json:
        report = {"run_id": run_id, "published": publishes, **(asdict(changes) if changes else {})}
        seconds = {**context.seconds, "total": time.monotonic() - started}
        report |= {"llm": spent(context.llm), "warnings": context.all_warnings}
        report["seconds"] = {name: round(value, 2) for name, value in seconds.items()}
        print(json.dumps(report, default=datetime.isoformat, indent=2))
    else:
        lines = (
            describe_changes(changes, context.home.zone())
            if changes
            else [f"Built {', '.join(stage.assets if stage else ())}"]
        )
        print(*lines, *describe_spending(context.llm), *context.warned_of, sep="\n")


def _estimate(
    home: Home,
    sources: Sequence[Path],
    user: str | None,
    backend: "BackendName | None",
    max_cost: float | None,
    as_json: bool,
) -> None:
    from lumen_pipeline.cli.run_report import describe_estimate, totals
    from lumen_pipeline.steps.context import RunContext
    from lumen_pipeline.steps.estimate import estimate_run

    context = RunContext(home, backend=backend, max_cost=max_cost)
    context.settings = context.settings.model_copy(update={"user": user or context.settings.user})
    with working("Estimating"):
        estimates, settings = estimate_run(context, sources), context.llm.settings
    if as_json:
        report = {"tasks": [asdict(each) for each in estimates], **totals(estimates), "max_cost": settings.max_cost}
        print(json.dumps(report, indent=2))
    else:
        print(*describe_estimate(estimates, settings), sep="\n")
