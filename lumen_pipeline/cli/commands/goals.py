"""`lumen goals`: see what you are working towards, and have the last word on it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.store.home import Home

if TYPE_CHECKING:
    from lumen_pipeline.reflection.goals.service import GoalService

app = typer.Typer(name="goals")

WHEN_HELP = "2031-06-30, 'end of June' or 'in 3 months'"
GoalArgument = Annotated[
    str, typer.Argument(help="The start of a goal's id, or some of its words.", show_default=False)
]
Everything = Annotated[bool, typer.Option("--all", help="Also those that are achieved or abandoned.")]


@app.callback(invoke_without_command=True)
def goals(
    context: typer.Context, everything: Everything = False, home: HomeOption = None, as_json: JsonOption = False
) -> None:
    """List your goals, or add, close, approve or reject one."""
    if not context.invoked_subcommand:
        list_goals(everything, home, as_json)
    elif home or as_json or everything:
        raise typer.BadParameter(f"put the options after `{context.invoked_subcommand}`")


@app.command("list")
def list_goals(everything: Everything = False, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """List the open goals, the most pressing first."""
    from lumen_pipeline.cli.goal_reports import print_goals

    desk = _desk(home)
    print_goals(desk.standing, everything, as_json, desk.home.zone())


@app.command()
def show(goal: GoalArgument, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Show a goal with its steps, and all that was said and decided about it."""
    from lumen_pipeline.cli.goal_reports import print_goal

    desk = _desk(home)
    print_goal(desk.standing, desk.standing.find(goal), as_json, desk.home.zone())


@app.command()
def add(
    goal: Annotated[str, typer.Argument(help="The goal, as in 'Run a marathon by May'.", show_default=False)],
    priority: Annotated[int | None, typer.Option(min=1, max=10, help="10 is the highest. Default: 7.")] = None,
    deadline: Annotated[str, typer.Option(help=f"{WHEN_HELP}. Default: any in the goal.", show_default=False)] = "",
    under: Annotated[str, typer.Option(metavar="GOAL", help="Make it a step of this goal.", show_default=False)] = "",
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a goal, or a step of one."""
    _decide(home, as_json, lambda desk: desk.add(goal, priority, deadline, under))


@app.command()
def done(goal: GoalArgument, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Mark a goal or a step as achieved."""
    _decide(home, as_json, lambda desk: desk.decide("done", goal))


@app.command()
def drop(goal: GoalArgument, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Abandon a goal or a step, or say that it never was one."""
    _decide(home, as_json, lambda desk: desk.decide("drop", goal))


@app.command()
def keep(goal: GoalArgument, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Say that a goal still stands. This opens a closed one again."""
    _decide(home, as_json, lambda desk: desk.decide("keep", goal))


@app.command()
def approve(goal: GoalArgument, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Take on a goal that was proposed."""
    _decide(home, as_json, lambda desk: desk.decide("approve", goal))


@app.command()
def reject(goal: GoalArgument, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Turn down a goal that was proposed. It is not proposed again."""
    _decide(home, as_json, lambda desk: desk.decide("reject", goal))


@app.command()
def priority(
    goal: GoalArgument,
    level: Annotated[int, typer.Argument(min=1, max=10, help="10 is the highest.", show_default=False)],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Set a goal's priority."""
    _decide(home, as_json, lambda desk: desk.prioritise(goal, level))


@app.command()
def deadline(
    goal: GoalArgument,
    when: Annotated[str, typer.Argument(help=f"{WHEN_HELP}; or none.", show_default=False)],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Set, move or remove a goal's deadline."""
    _decide(home, as_json, lambda desk: desk.set_deadline(goal, when))


@app.command()
def undo(
    decision: Annotated[str, typer.Argument(help="The start of a decision's id, from `show`. Default: the last.")] = "",
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take back a decision about goals."""
    from lumen_pipeline.cli.goal_reports import print_undone
    from lumen_pipeline.reflection.questions.queue import publish_goals

    desk = _desk(home)
    entry = desk.undo(decision)
    publish_goals(desk.home, desk.now)
    print_undone(entry, as_json, desk.home.zone())


def _desk(home: Path | None) -> "GoalService":
    from lumen_pipeline.reflection.goals.service import GoalService

    return GoalService(Home.locate(home), utc_now())


def _decide(home: Path | None, as_json: bool, decide: "Callable[[GoalService], str]") -> None:
    from lumen_pipeline.cli.goal_reports import print_outcome
    from lumen_pipeline.reflection.questions.queue import publish_goals

    desk = _desk(home)
    goal_id = decide(desk)
    print_outcome(publish_goals(desk.home, desk.now).find(goal_id), as_json, desk.home.zone())
