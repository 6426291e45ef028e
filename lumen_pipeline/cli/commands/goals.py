"""`lumen goals`: list the goals, and decide about them."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.cli.output import print_json
from lumen_pipeline.core.text import one_line
from lumen_pipeline.core.times import local_day, utc_now
from lumen_pipeline.store.home import Home

if TYPE_CHECKING:
    from lumen_pipeline.reflection.goals.rows import Goal, GoalEvent, Verb
    from lumen_pipeline.reflection.goals.service import GoalService

app = typer.Typer(name="goals")

NO_GOALS = "No open goals. `lumen reflect` finds them in what you have said, and `lumen goals add` adds one."
HINTS = {
    "pending_user_approval": "Proposed goals wait for `lumen goals approve GOAL` or `reject`.",
    "review": "Does a goal still stand? Say so with `lumen goals keep GOAL`, `done` or `drop`.",
}
# The commands that take a goal and nothing else, with their help.
DECISIONS: "dict[Verb, str]" = {
    "done": "Mark a goal or a step as achieved.",
    "drop": "Abandon a goal or a step, or say that it never was one.",
    "keep": "Say that a goal still stands. This opens a closed one again.",
    "approve": "Take on a goal that was proposed.",
    "reject": "Turn down a goal that was proposed. It is not proposed again.",
}
WHEN_HELP = "2031-06-30, 'end of June' or 'in 3 months'"
GoalArgument = Annotated[
    str, typer.Argument(help="The start of a goal's id, or some of its words.", show_default=False)
]
AllOption = Annotated[bool, typer.Option("--all", help="Also those that are achieved or abandoned.")]


@app.callback(invoke_without_command=True)
def goals(
    context: typer.Context, include_closed: AllOption = False, root: HomeOption = None, as_json: JsonOption = False
) -> None:
    """List your goals, or add, close, approve or reject one."""
    if not context.invoked_subcommand:
        list_goals(include_closed, root, as_json)
    elif root or as_json or include_closed:
        raise typer.BadParameter(f"put the options after `{context.invoked_subcommand}`")


@app.command("list")
def list_goals(include_closed: AllOption = False, root: HomeOption = None, as_json: JsonOption = False) -> None:
    """List the open goals, the most pressing first."""
    service = _service(root)
    shown, zone = service.standing.goals if include_closed else service.standing.open, service.home.zone()
    if as_json:
        print_json(list(shown), ensure_ascii=False)
        return
    several_subjects = len({goal.subject for goal in shown if goal.subject}) > 1
    print("\n".join(_goal_line(goal, zone, several_subjects) for goal in shown) or NO_GOALS)
    states = {"review" if goal.review else goal.status for goal in shown}
    if hints := [hint for state, hint in HINTS.items() if state in states]:
        print("", *hints, sep="\n")


@app.command()
def show(goal: GoalArgument, root: HomeOption = None, as_json: JsonOption = False) -> None:
    """Show a goal with its steps, and all that was said and decided about it."""
    service = _service(root)
    found, zone = service.standing.find(goal), service.home.zone()
    steps = [step for step in service.standing.goals if step.parent_id == found.goal_id]
    events = service.standing.events[found.goal_id]
    if as_json:
        print_json(asdict(found) | {"steps": steps, "events": events}, ensure_ascii=False)
        return
    print(_goal_line(found, zone, with_subject=True), *(_goal_line(step, zone) for step in steps), sep="\n")
    if any(step.origin == "decomposed" for step in (found, *steps)):
        print("Numbered steps are an LLM's suggestions.")
    if events:
        print("", *(_event_line(event, zone) for event in events), sep="\n")


@app.command()
def add(
    goal: Annotated[str, typer.Argument(help="The goal, as in 'Run a marathon by May'.", show_default=False)],
    priority: Annotated[int | None, typer.Option(min=1, max=10, help="10 is the highest. Default: 7.")] = None,
    deadline: Annotated[str, typer.Option(help=f"{WHEN_HELP}. Default: any in the goal.", show_default=False)] = "",
    under: Annotated[str, typer.Option(metavar="GOAL", help="Make it a step of this goal.", show_default=False)] = "",
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a goal, or a step of one."""
    _decide(root, as_json, lambda service: service.add(goal, priority, deadline, under))


def _add_decision_command(verb: "Verb", meaning: str) -> None:
    @app.command(verb, help=meaning)
    def decide(goal: GoalArgument, root: HomeOption = None, as_json: JsonOption = False) -> None:
        _decide(root, as_json, lambda service: service.decide(verb, goal))


for _verb, _meaning in DECISIONS.items():
    _add_decision_command(_verb, _meaning)


@app.command()
def priority(
    goal: GoalArgument,
    level: Annotated[int, typer.Argument(min=1, max=10, help="10 is the highest.", show_default=False)],
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Set a goal's priority."""
    _decide(root, as_json, lambda service: service.prioritise(goal, level))


@app.command()
def deadline(
    goal: GoalArgument,
    when: Annotated[str, typer.Argument(help=f"{WHEN_HELP}; or none.", show_default=False)],
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Set, move or remove a goal's deadline."""
    _decide(root, as_json, lambda service: service.set_deadline(goal, when))


@app.command()
def undo(
    decision: Annotated[str, typer.Argument(help="The start of a decision's id, from `show`. Default: the last.")] = "",
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take back a decision about goals."""
    from lumen_pipeline.reflection.questions.queue import publish_goals

    service = _service(root)
    entry = service.undo(decision)
    publish_goals(service.home, service.now)
    if as_json:
        print_json({"decision_id": entry.entry_id, "kind": entry.kind, "undone": True})
    else:
        goal_id, day = entry.body.get("goal_id", entry.entry_id), local_day(entry.at, service.home.zone())
        print(f"Undone: `{entry.kind.partition('.')[2]}` of goal {goal_id[:8]}, from {day}.")


def _service(root: Path | None) -> "GoalService":
    from lumen_pipeline.reflection.goals.service import GoalService

    return GoalService(Home.locate(root), utc_now())


def _decide(root: Path | None, as_json: bool, decide: "Callable[[GoalService], str]") -> None:
    """Save a decision, publish the goals, and print the goal whose id `decide` returns."""
    from lumen_pipeline.reflection.questions.queue import publish_goals

    service = _service(root)
    goal_id = decide(service)
    goal = publish_goals(service.home, service.now).find(goal_id)
    print_json(goal, ensure_ascii=False) if as_json else print(_goal_line(goal, service.home.zone()))


def _goal_line(goal: "Goal", zone: tzinfo, with_subject: bool = False) -> str:
    from lumen_pipeline.reflection.goals.rows import status_notes

    notes = status_notes(goal, zone)
    if goal.parent_id:
        lead = f"  {goal.step}. " if goal.step else "  -  "
    else:
        lead = f"{goal.subject}: " if with_subject and goal.subject else ""
        notes = [f"priority {goal.priority}", *notes] if goal.status == "active" else notes
    return f"{goal.goal_id[:8]}  {lead}{one_line(goal.statement)}" + (f"  ({', '.join(notes)})" if notes else "")


def _event_line(event: "GoalEvent", zone: tzinfo) -> str:
    from lumen_pipeline.reflection.goals.rows import event_label

    source = f"“{one_line(event.quote)}”" if event.quote else f"(decision {event.event_id[:8]})"
    belief = f" (belief {event.belief_id[:8]})" if event.belief_id else ""
    return f"{local_day(event.happened_at, zone)}  {event_label(event):<11}  {source}{belief}"
