"""`lumen schedule`: the nightly run and reflection, under systemd or launchd."""

import json
from dataclasses import asdict
from datetime import datetime, time
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.core.progress import note
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

app = typer.Typer(name="schedule", no_args_is_help=True, help="Run and reflect every night.")


def _time(text: str) -> time:
    try:
        return datetime.strptime(text, "%H:%M").time()
    except ValueError:
        raise typer.BadParameter("not a time of day such as 04:00") from None


@app.command()
def install(
    home: HomeOption = None,
    at: Annotated[
        time | None, typer.Option(parser=_time, metavar="HH:MM", help="The local time of day. Default: 04:00.")
    ] = None,
    only_print: Annotated[bool, typer.Option("--print", help="Print what would be written. Change nothing.")] = False,
) -> None:
    """Have this machine run and reflect every night, and catch up once after it has slept or was off."""
    from lumen_pipeline.cli.nightly import installing
    from lumen_pipeline.cli.nightly.job import Nightly

    place, manager = Home.locate(home), installing.find_manager()
    job = Nightly(place) if at is None else Nightly(place, at)
    if only_print:
        texts = [f"==> {path} <==\n{text}" for path, text in manager.files(job).items()] if manager else []
        print("\n".join(texts).rstrip() or installing.by_hand(job))
        return
    if not (place.settings().sources or place.evidence.exists()):
        raise LumenError(f"{place.root} has no sources yet: name one, as in `lumen run conversations.json`")
    if manager is None or not manager.is_reachable():
        note(f"{installing.by_hand(job)}\n")
        raise LumenError("nothing was installed: neither systemd nor launchd has a session for this user")
    installing.install(job, manager)
    print(f"{manager.name} runs and reflects on {place.root} every day at {job.at:%H:%M}. The log is {job.log}.")
    if place.settings().llm.backend not in ("none", "local"):
        note("Keys are never written into a schedule. The manual's page on installing says how to give it yours.")


@app.command()
def status(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Show whether the nightly run is installed and active."""
    from lumen_pipeline.cli.nightly import installing
    from lumen_pipeline.cli.nightly.job import Nightly

    found = installing.inspect(Nightly(Home.locate(home)), installing.find_manager())
    if as_json:
        print(json.dumps(asdict(found), indent=2))
    elif not found.installed:
        print("Not installed: `lumen schedule install` sets it up.")
    else:
        state = "active" if found.active else "not active: run `lumen schedule install` again"
        print(f"Every day at {found.at or 'a time set by hand'} under {found.manager}, {state}")
        print(*(f"File  {path}" for path in found.files), f"Log   {found.log}", sep="\n")


@app.command()
def remove(home: HomeOption = None) -> None:
    """Stop the nightly run, and delete its files."""
    from lumen_pipeline.cli.nightly import installing
    from lumen_pipeline.cli.nightly.job import Nightly

    place, manager = Home.locate(home), installing.find_manager()
    removed = manager is not None and installing.remove(Nightly(place), manager)
    print(f"Removed the schedule of {place.root}." if removed else f"{place.root} has no schedule.")


@app.command()
def run(
    home: HomeOption = None,
    if_due: Annotated[
        time | None,
        typer.Option(parser=_time, metavar="HH:MM", help="Only if this time has passed since it last succeeded."),
    ] = None,
) -> None:
    """Do one night's work now: `lumen run`, then `lumen reflect`."""
    from lumen_pipeline.cli.nightly.job import Nightly

    place = Home.locate(home)
    if not place.settings_file.exists():
        raise LumenError(f"{place.root} is not a home: if it has moved, remove its schedule and install one there")
    try:
        only_one = place.lock("nightly").acquire(blocking=False)
    except TimeoutError:
        return  # cron starts the job every hour, and one night's work may take longer
    with only_one:
        if if_due is None or Nightly(place, if_due).is_due(datetime.now()):
            Nightly(place).run()
