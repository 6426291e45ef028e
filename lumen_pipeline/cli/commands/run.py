"""`lumen run`: from the sources to the store and the pages."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.cli.stages import find_stage
from lumen_pipeline.errors import LumenError
from lumen_pipeline.progress import note
from lumen_pipeline.store.home import Home
from lumen_pipeline.times import parse_as_of

app = typer.Typer()


class Llm(StrEnum):
    NONE = "none"
    ANTHROPIC = "anthropic"
    LOCAL = "local"
    OPENAI_COMPATIBLE = "openai-compatible"


def _date(text: str) -> datetime:
    try:
        return parse_as_of(text)
    except LumenError as error:
        raise typer.BadParameter(str(error)) from None


def _name(text: str) -> str:
    if not text.strip():
        raise typer.BadParameter("a name cannot be empty")
    return " ".join(text.split())


@app.command()
def run(
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[SOURCE]...",
            help="JSON Lines, a ChatGPT export, an lcm.db, or a folder of them. Each is registered for later runs.",
            show_default=False,
        ),
    ] = None,
    home: HomeOption = None,
    user: Annotated[
        str | None,
        typer.Option(parser=_name, metavar="NAME", help="Your name, for messages that give none. It is saved."),
    ] = None,
    as_of: Annotated[
        datetime | None,
        typer.Option(parser=_date, metavar="DATE", help="Decay confidence to this date, in this run only."),
    ] = None,
    llm: Annotated[Llm, typer.Option(help="The LLM back end. Only `none` is available.")] = Llm.NONE,
    only: Annotated[
        str | None, typer.Option(metavar="STAGE", help="Run this one stage, named as its asset is, such as `topics`.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Read what is new in the sources, and bring the store and the pages up to date."""
    if llm is not Llm.NONE:
        raise LumenError(f"--llm {llm}: no LLM back end is available in this version; leave it out or use --llm none")
    stage = find_stage("full" if only is None else only)
    place = Home.locate(home)
    _register(place, sources or (), user)

    from lumen_pipeline.cli.changes import changes_since, describe, snapshot
    from lumen_pipeline.steps.lock import run_lock

    with run_lock(place):
        before = snapshot(place)
        run_id, warnings = _execute(place, as_of, only)
        changes = changes_since(before, place) if stage.publishes else None
    if as_json:
        report = {"run_id": run_id, "published": stage.publishes, **(asdict(changes) if changes else {})}
        print(json.dumps(report | {"warnings": warnings}, default=datetime.isoformat, indent=2))
    else:
        print("\n".join(describe(changes)) if changes else f"Built {', '.join(stage.assets)}")


def _register(home: Home, sources: Sequence[Path], user: str | None) -> None:
    from lumen_pipeline.sources.registry import add_source

    home.settings()
    for source in sources:
        add_source(home, source)
    if not home.settings().sources and not home.evidence.exists():
        raise LumenError(f"{home.root} has no sources yet: name one, as in `lumen run conversations.json`")
    if user and user != home.settings().user:
        home.edit_settings(lambda document: document.update(user=user))


def _execute(home: Home, as_of: datetime | None, only: str | None) -> tuple[str, list[str]]:
    """Scan before Dagster is imported: a bad source fails at once, and the run's range of months is known."""
    from lumen_pipeline.steps.build import Build

    build = Build(home, as_of=as_of)
    try:
        if find_stage(only or "full").reads_sources:
            build.scan()
    except LumenError as error:
        _record_failed_scan(home, build.now, error)
        raise

    from lumen_pipeline.cli.launch import launch

    try:
        return launch(build, only), build.warnings
    finally:
        for warning in build.warnings:
            note(f"Warning: {warning}")


def _record_failed_scan(home: Home, started_at: datetime, error: LumenError) -> None:
    """Dagster never sees this run, yet `lumen status` must show that cron is failing."""
    from uuid import uuid4

    from lumen_pipeline.rows.runs import Run
    from lumen_pipeline.store.runs import record_run
    from lumen_pipeline.times import utc_now

    record_run(home, Run(str(uuid4()), "command line", started_at, utc_now(), "failed", str(error)))
