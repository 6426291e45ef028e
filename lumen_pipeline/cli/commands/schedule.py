"""`lumen schedule`: the nightly run and reflection, under systemd or launchd."""

from datetime import datetime, time
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.cli.output import print_json
from lumen_pipeline.core.progress import note
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

app = typer.Typer(name="schedule", no_args_is_help=True, help="Run and reflect every night.")


def _parse_time(text: str) -> time:
    try:
        return datetime.strptime(text, "%H:%M").time()
    except ValueError:
        raise typer.BadParameter("not a time of day such as 04:00") from None


@app.command()
def install(
    root: HomeOption = None,
    at: Annotated[
        time | None, typer.Option(parser=_parse_time, metavar="HH:MM", help="The local time of day. Default: 04:00.")
    ] = None,
    only_print: Annotated[bool, typer.Option("--print", help="Print what would be written. Change nothing.")] = False,
) -> None:
    """Have this machine run and reflect every night, and catch up once after it has slept or was off."""
    from lumen_pipeline.maintenance import scheduling

    home, manager = Home.locate(root), scheduling.find_manager()
    job = scheduling.NightlyJob(home) if at is None else scheduling.NightlyJob(home, at)
    if only_print:
        texts = [f"==> {path} <==\n{text}" for path, text in manager.files(job).items()] if manager else []
        print("\n".join(texts).rstrip() or scheduling.manual_instructions(job))
        return
    if not (home.settings().sources or home.evidence.exists()):
        raise LumenError(f"{home.root} has no sources yet: name one, as in `lumen run conversations.json`")
    if manager is None or not manager.is_reachable():
        note(f"{scheduling.manual_instructions(job)}\n")
        raise LumenError("nothing was installed: neither systemd nor launchd has a session for this user")
    scheduling.install(job, manager)
    print(f"{manager.name} runs and reflects on {home.root} every day at {job.at:%H:%M}. The log is {job.log}.")
    if home.settings().llm.backend not in ("none", "local"):
        note("Keys are never written into a schedule. The manual's page on installing says how to give it yours.")


@app.command()
def status(root: HomeOption = None, as_json: JsonOption = False) -> None:
    """Show whether the nightly run is installed and active."""
    from lumen_pipeline.maintenance import scheduling

    found = scheduling.read_schedule(scheduling.NightlyJob(Home.locate(root)), scheduling.find_manager())
    if as_json:
        print_json(found)
    elif not found.installed:
        print("Not installed: `lumen schedule install` sets it up.")
    else:
        state = "active" if found.active else "not active: run `lumen schedule install` again"
        print(f"Every day at {found.at or 'a time set by hand'} under {found.manager}, {state}")
        print(*(f"File  {path}" for path in found.files), f"Log   {found.log}", sep="\n")


@app.command()
def remove(root: HomeOption = None) -> None:
    """Stop the nightly run, and delete its files."""
    from lumen_pipeline.maintenance import scheduling

    home, manager = Home.locate(root), scheduling.find_manager()
    removed = manager is not None and scheduling.remove(scheduling.NightlyJob(home), manager)
    print(f"Removed the schedule of {home.root}." if removed else f"{home.root} has no schedule.")


@app.command()
def run(
    root: HomeOption = None,
    if_due: Annotated[
        time | None,
        typer.Option(parser=_parse_time, metavar="HH:MM", help="Only if this time has passed since it last succeeded."),
    ] = None,
) -> None:
    """Do one night's work now: `lumen run`, then `lumen reflect`."""
    from lumen_pipeline.maintenance import scheduling

    home = Home.locate(root)
    if not home.settings_file.exists():
        raise LumenError(f"{home.root} is not a home: if it has moved, remove its schedule and install one there")
    try:
        lock = home.lock("nightly").acquire(blocking=False)
    except TimeoutError:
        return  # cron starts the job every hour, and one night's work may take longer
    with lock:
        if if_due is None or scheduling.NightlyJob(home, if_due).is_due(datetime.now()):
            scheduling.NightlyJob(home).run()
