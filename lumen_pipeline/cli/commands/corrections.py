"""Put the memory right, and see what has changed in it."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption, built_home
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

if TYPE_CHECKING:
    from lumen_pipeline.belief_store import HomeStore
    from lumen_pipeline.beliefs.editing import Outcome

app = typer.Typer()

Belief = Annotated[str, typer.Argument(help="A belief's id, or its start.", show_default=False)]
Changed = Annotated[bool, typer.Option("--changed", help="The belief was true, and no longer is.")]


@app.command()
def confirm(belief: Belief, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Vouch for a belief: it becomes HIGH, and fades from today."""
    store = _open(home)
    _report(store.confirm(belief), as_json)
    rivals = [other for kind, other in store.explain(belief).links if kind == "contrasts" and other.state == "active"]
    if rivals and not as_json:
        print("Something still stands against it: `lumen review --all` settles that.")


@app.command()
def dispute(
    belief: Belief,
    reason: Annotated[str, typer.Option(help="Why, for your own later reading.", show_default=False)] = "",
    home: HomeOption = None,
    as_json: JsonOption = False,
    changed: Changed = False,
) -> None:
    """Say that a belief is wrong: it leaves the pages, and what it had superseded comes back."""
    _report(_open(home).dispute(belief, reason, changed), as_json)


@app.command()
def correct(
    belief: Belief,
    statement: Annotated[str, typer.Argument(help="What is true instead.", show_default=False)],
    changed: Changed = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Put your own words in the place of a belief."""
    _report(_open(home).correct(belief, statement, changed), as_json)


@app.command()
def review(
    include_held: Annotated[bool, typer.Option("--all", help="Also those in which one side is much stronger.")] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Go through what agents relayed, the open tensions and other questions. With --json, only list the tensions."""
    from lumen_pipeline.cli.shell.approvals import ask_for_approval, waiting_for_approval
    from lumen_pipeline.cli.shell.review import review
    from lumen_pipeline.query.changes import tensions

    if as_json:
        print(json.dumps(tensions(Home.locate(home), include_held), indent=2))
        return
    place = Home.locate(home)
    # Agents may have relayed something before the first run.
    if (waiting := waiting_for_approval(place)) and not (ask_for_approval(place, waiting) and place.database.exists()):
        return
    review(_open(home), include_held)


@app.command()
def undo(
    decision: Annotated[str | None, typer.Argument(help="The start of a decision's id. Default: the last.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="Only list the decisions that stand.")] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take back a decision about beliefs."""
    from lumen_pipeline.cli.shell.news import decision_line
    from lumen_pipeline.query.changes import decisions

    store = _open(home)
    if not listing:
        _report(store.undo(decision), as_json)
        return
    rows = [row | {"dormant": store.dormant.get(row["decision_id"])} for row in decisions(store.home)]
    lines = (decision_line(row, store.zone) for row in rows)
    print(json.dumps(rows, indent=2) if as_json else "\n".join(lines) or "No decisions yet.")


@app.command()
def changes(
    since: Annotated[str, typer.Option(metavar="DATE", help="A date, or a duration back from now such as 7d.")] = "30d",
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Tell what was learned, revised and faded."""
    from lumen_pipeline.cli.shell.news import tell
    from lumen_pipeline.query.changes import changes_since, parse_since

    try:
        start = parse_since(since, utc_now())
    except LumenError as error:
        raise typer.BadParameter(str(error)) from None
    place = Home.locate(home)
    found = changes_since(place, start)
    print(json.dumps(found, indent=2) if as_json else "\n".join(tell(found, place.zone())))


def _open(home: Path | None) -> "HomeStore":
    from lumen_pipeline.belief_store import HomeStore

    return HomeStore(built_home(home))


def _report(outcome: "Outcome", as_json: bool) -> None:
    from lumen_pipeline.cli.shell.output import show

    show(outcome.verb, outcome, as_json)
    if not as_json and outcome.verb != "undo":
        print(f"To take it back: lumen undo {outcome.decision_id[:8]}")
