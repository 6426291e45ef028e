"""`lumen setup`: find the histories, connect the agents, and offer the first run and the nightly schedule."""

import shlex
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from lumen_pipeline.cli.options import HomeOption
from lumen_pipeline.core.progress import note, working
from lumen_pipeline.core.text import counted, one_line, printable
from lumen_pipeline.core.times import zone_named
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

if TYPE_CHECKING:
    from lumen_pipeline.agents.setup import FileChange, Plan

app = typer.Typer()

WHAT_HOOKS_DO = (
    "An agent sends the memory that Lumen gives it to its model's provider.\n"
    "When a session ends, its hook starts `lumen run` in the background."
)


@app.command()
def setup(
    root: HomeOption = None,
    yes: Annotated[
        bool, typer.Option("--yes", help="Make the changes without asking. Start no run and install no schedule.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take the changes back. The memory stays.")] = False,
) -> None:
    """Find your histories and give your agents their memory."""
    home = Home.locate(root)
    refused = (_remove if remove else _set_up)(home, yes, dry_run)
    for change in refused:
        note(printable(f"lumen: {change.file.path} was left as it is: {change.refusal}"))
    if refused:
        raise typer.Exit(1)


def _set_up(home: Home, yes: bool, dry_run: bool) -> "list[FileChange]":
    from lumen_pipeline.agents.setup import apply_setup, plan_setup

    with working("Looking for histories and agents"):
        plan = plan_setup(home)
    asks = sys.stdin.isatty() and not (yes or dry_run)
    if plan.is_empty:
        plan.user = plan.timezone = None
    elif asks and plan.is_first:
        _ask_about_user(home, plan)
    _show(home, plan, "add")
    refused = [change for change in plan.files if change.refusal]
    if plan.is_empty:
        is_set_up = plan.files or home.settings().sources
        print("Nothing to change." if is_set_up else "Found no agent, and no export in Downloads.")
    else:
        if any(change.is_needed for change in plan.files):
            print(WHAT_HOOKS_DO, end="\n\n")
        if not _is_accepted(plan, yes, dry_run):
            return refused
        refused += apply_setup(home, plan)
        print(f"Done. `{_command(home, 'setup --remove')}` takes it back.")
        changed = (each.agent for each in plan.files if each.is_needed and each.agent.next_step)
        for step in dict.fromkeys(f"For {agent.name}, {agent.next_step}." for agent in changed):
            print(step)
    if not home.settings().sources:
        print(f"To read a history that lies elsewhere: {_command(home, 'run PATH')}")
    elif not dry_run:
        _offer_next_steps(home, asks, has_new_sources=bool(plan.sources))
    return refused


def _remove(home: Home, yes: bool, dry_run: bool) -> "list[FileChange]":
    from lumen_pipeline.agents.setup import apply_removal, plan_removal

    plan = plan_removal(home)
    _show(home, plan, "remove")
    refused = [change for change in plan.files if change.refusal]
    if plan.is_empty:
        print("Nothing to remove.")
    # The option itself is the request, so a script needs no --yes.
    if dry_run or not (yes or plan.is_empty or not sys.stdin.isatty() or typer.confirm("Remove these?", default=True)):
        return refused
    refused += apply_removal(home, plan)
    if not plan.is_empty:
        print("Removed." + (f" Your memory stays in {home.root}." if home.evidence.exists() else ""))
    return refused


def _ask_about_user(home: Home, plan: "Plan") -> None:
    def zone(text: str) -> str:
        if not zone_named(text.strip()):
            raise typer.BadParameter("not a time zone such as Europe/Oslo")
        return text.strip()

    saved = home.saved_settings()
    if "user" not in saved.model_fields_set:
        plan.user = one_line(typer.prompt("Your name", plan.user or "", show_default=bool(plan.user))) or None
    if not saved.timezone:
        plan.timezone = typer.prompt("Your time zone", plan.timezone or "UTC", value_proc=zone)
    print()


def _is_accepted(plan: "Plan", yes: bool, dry_run: bool) -> bool:
    """Ask, unless an option answers. The user may take single sources and agents out of the plan."""

    def choice(text: str) -> str:
        if not (chosen := [word for word in ("yes", "no", "choose") if word.startswith(text.strip().lower() or "y")]):
            raise typer.BadParameter("answer yes, no or choose")
        return chosen[0]

    if not (yes or dry_run or sys.stdin.isatty()):
        raise LumenError("nothing was changed, as there is no terminal to ask on: --yes accepts these changes")
    answer = "no" if dry_run else "yes"
    if not (yes or dry_run):
        answer = typer.prompt("Make these changes? (yes, no, choose)", "yes", value_proc=choice)
    if answer == "choose":
        plan.sources = [each for each in plan.sources if typer.confirm(f"Read {_shown(each.path)}?", default=True)]
        agents = dict.fromkeys(change.agent.name for change in plan.files if change.is_needed)
        wanted = [name for name in agents if typer.confirm(f"Connect {name}?", default=True)]
        plan.files = [change for change in plan.files if change.agent.name in wanted]
    if answer == "no" or plan.is_empty:
        print("Nothing was changed.")
        return False
    return True


def _offer_next_steps(home: Home, asks: bool, has_new_sources: bool) -> None:
    """Offer the run and the schedule. Both questions come first, since the run can take long."""
    from lumen_pipeline.agents.setup import record_schedule
    from lumen_pipeline.cli.commands import run, schedule
    from lumen_pipeline.maintenance import scheduling

    job, manager = scheduling.NightlyJob(home), scheduling.find_manager()
    is_first, is_scheduled = not home.database.exists(), scheduling.read_schedule(job, manager).installed
    download = " The first run downloads about 1.7 GB of models." if is_first else ""
    runs = False
    if is_first or has_new_sources:
        sources = counted(len(home.settings().sources), "source")
        runs = asks and typer.confirm(f"Read your {sources} now?{download}", default=True)
        if not runs:
            print(f"To build the memory: {_command(home, 'run')}")
    if not is_scheduled:
        if asks and manager and manager.is_reachable() and typer.confirm(f"Run every night at {job.at:%H:%M}?", True):
            schedule.install(home.root)
            record_schedule(home)
        else:
            print(f"To schedule a run every night: {_command(home, 'schedule install')}")
    if runs:
        run.run(home=home.root)


def _show(home: Home, plan: "Plan", verb: str) -> None:
    """Print the changes. Of an agent's files it prints only Lumen's entries, since the rest may hold keys."""
    lines = [f"  set     {name}: {value}" for name in ("user", "timezone") if (value := getattr(plan, name))]
    for source in plan.sources:
        lines.append(f"  {verb:<6}  source: {_shown(source.path)}" + (f" ({source.label})" if source.label else ""))
    sections = [[f"Lumen: {_shown(home.settings_file)}", *lines]] if lines else []
    sections += [list(_describe(change)) for change in plan.files if change.edits or change.refusal]
    if plan.schedule:
        sections.append(["The nightly run", "  remove  its schedule"])
    for section in sections:
        print(*map(printable, section), "", sep="\n")


def _describe(change: "FileChange") -> Iterator[str]:
    from lumen_pipeline.agents.entries import dotted

    yield f"{change.agent.name}: {_shown(change.file.path)}"
    if change.refusal:
        yield f"  skip    {change.refusal}"
    if change.by_hand:
        yield "          To connect it yourself, add:"
        yield from indent(change.file.entries_text(), " " * 10).splitlines()
        return
    if change.refusal and change.edits:
        yield "          Make these changes yourself:"
    for (verb, detail), edits in groupby(change.edits, lambda edit: (edit.verb, edit.detail)):
        line = f"  {verb:<6}  {', '.join(dotted(edit.keys) for edit in edits)}:"
        yield from [f"{line} {detail}"] if len(line + detail) < 100 else [line, f"            {detail}"]


def _shown(path: Path) -> str:
    text = str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)
    return printable(text.encode(errors="replace").decode())


def _command(home: Home, arguments: str) -> str:
    return f"lumen {arguments}" + ("" if home == Home.named() else f" --home {shlex.quote(str(home.root))}")
