"""`lumen remember`, `confirm`, `dispute`, `correct`, `review`, `undo` and `changes`: add words, or correct them."""

from collections.abc import Iterator
from datetime import date, datetime, time, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption, home_with_store
from lumen_pipeline.cli.output import LONGEST_RECORD, day_in, print_json, section, short_id
from lumen_pipeline.core.progress import note
from lumen_pipeline.core.text import one_line, printable
from lumen_pipeline.core.times import local_day, to_utc, utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

if TYPE_CHECKING:
    from lumen_pipeline.belief_store import PartialStore
    from lumen_pipeline.beliefs.editing import Outcome


app = typer.Typer()

Row = dict[str, Any]

ROWS_SHOWN = 20  # in a section; `--json` has them all
FIRST_DAY = date(1970, 1, 2)

BeliefArgument = Annotated[str, typer.Argument(help="A belief's id, or some of its words.", show_default=False)]
ChangedOption = Annotated[bool, typer.Option("--changed", help="The belief was true, and no longer is.")]


def _parse_day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a date: write it as 2026-03-01") from None


@app.command()
def remember(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="What to remember.", show_default=False)],
    on: Annotated[
        date | None,
        typer.Option(parser=_parse_day, metavar="DATE", help="Take it as said on that day. Default: now."),
    ] = None,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add your own words to the evidence, and learn from them at once."""
    from lumen_pipeline.cli.running import refresh
    from lumen_pipeline.sources.messages import observation_messages, sanitise
    from lumen_pipeline.sources.observations import own_observation, save_observation
    from lumen_pipeline.store.connection import fetch_plain

    home = Home.locate(root)
    said_at = _moment_of(on, home.zone())
    # A terminal in another encoding gives lone surrogates.
    text = sanitise(" ".join(words).encode(errors="replace").decode(), "user").strip()
    observation = own_observation(text, said_at, local_day(said_at, home.zone()))
    if not (messages := observation_messages(observation)):
        raise LumenError("nothing was saved: the text is empty, or is Lumen's own output")
    save_observation(home, observation)
    note("Saved. Learning from it")
    refresh(home, "your text")
    if not (stored := fetch_plain(home, "select_remembered", {"key": messages[0].message_key})):
        raise LumenError("nothing was kept: the text repeats what you forgot, or Lumen's own output")
    print_json(stored[0]) if as_json else print(*map(printable, _describe_remembered(stored[0])), sep="\n")


@app.command()
def confirm(belief: BeliefArgument, root: HomeOption = None, as_json: JsonOption = False) -> None:
    """Vouch for a belief: it becomes HIGH, and fades from today."""
    store, belief = _open_at(root, belief)
    _print_outcome(store.confirm(belief), as_json)
    rivals = [other for kind, other in store.explain(belief).links if kind == "contrasts" and other.state == "active"]
    if rivals and not as_json:
        print("Something still stands against it: `lumen review --all` settles that.")


@app.command()
def dispute(
    belief: BeliefArgument,
    reason: Annotated[str, typer.Option(help="Why, for your own later reading.", show_default=False)] = "",
    root: HomeOption = None,
    as_json: JsonOption = False,
    changed: ChangedOption = False,
) -> None:
    """Say that a belief is wrong: it leaves the pages, and what it had superseded comes back."""
    store, belief = _open_at(root, belief)
    _print_outcome(store.dispute(belief, reason, changed), as_json)


@app.command()
def correct(
    belief: BeliefArgument,
    statement: Annotated[str, typer.Argument(help="What is true instead.", show_default=False)],
    changed: ChangedOption = False,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Put your own words in the place of a belief."""
    store, belief = _open_at(root, belief)
    _print_outcome(store.correct(belief, statement, changed), as_json)


@app.command()
def review(
    include_held: Annotated[bool, typer.Option("--all", help="Also those in which one side is much stronger.")] = False,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Go through what agents relayed, the open tensions and other questions. With --json, only list the tensions."""
    from lumen_pipeline.cli.review import review_relayed, review_tensions, waiting_for_approval
    from lumen_pipeline.query.changes import tensions

    home = Home.locate(root)
    if as_json:
        print_json(tensions(home, include_held))
        return
    # Agents may have relayed something before the first run.
    if (waiting := waiting_for_approval(home)) and not (review_relayed(home, waiting) and home.database.exists()):
        return
    review_tensions(_open(root), include_held)


@app.command()
def undo(
    decision: Annotated[str | None, typer.Argument(help="The start of a decision's id. Default: the last.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="Only list the decisions that stand.")] = False,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take back a decision about beliefs."""
    from lumen_pipeline.query.changes import decisions

    store = _open(root)
    if not listing:
        _print_outcome(store.undo(decision), as_json)
        return
    store.reach(each.entry_id for each in store.decisions)
    rows = [row | {"dormant": store.dormant.get(row["decision_id"])} for row in decisions(store.home)]
    lines = (_decision_line(row, store.zone) for row in rows)
    print_json(rows) if as_json else print("\n".join(lines) or "No decisions yet.")


@app.command()
def changes(
    since: Annotated[str, typer.Option(metavar="DATE", help="A date, or a duration back from now such as 7d.")] = "30d",
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Tell what was learned, revised and faded."""
    from lumen_pipeline.query.changes import changes_since, parse_since

    try:
        start = parse_since(since, utc_now())
    except LumenError as error:
        raise typer.BadParameter(str(error)) from None
    home = Home.locate(root)
    found = changes_since(home, start)
    print_json(found) if as_json else print(*_describe_changes(found, home.zone()), sep="\n")


def _open(root: Path | None) -> "PartialStore":
    from lumen_pipeline.belief_store import PartialStore

    return PartialStore(home_with_store(root))


def _open_at(root: Path | None, belief: str) -> tuple["PartialStore", str]:
    """Return the store, and the id of the belief that the user named."""
    from lumen_pipeline.cli.shell.names import id_for

    store = _open(root)
    return store, id_for(store, belief)


def _moment_of(day: date | None, zone: tzinfo) -> datetime:
    """Return now, or the last second of an earlier day, so that the words come after that day's conversations."""
    now = utc_now()
    today = local_day(now, zone)
    if day is None or day == today:
        return now
    if not FIRST_DAY <= day < today:
        raise typer.BadParameter(
            f"give a day from {FIRST_DAY} to today. A plan's date belongs in the text", param_hint="--on"
        )
    return to_utc(datetime.combine(day, time(23, 59, 59), zone))


def _describe_remembered(stored: Row) -> Iterator[str]:
    yield f"Remembered: “{one_line(stored['text'], LONGEST_RECORD)}”"
    for belief in stored["beliefs"]:
        state = "" if belief["state"] == "active" else f"  ({belief['state']})"
        yield f"Learned: {_belief_line(belief)}{state}"
    yield from (f"Replaces: {_belief_line(belief)}" for belief in stored["superseded"])
    if not stored["beliefs"]:
        yield "No belief was drawn from it, but `lumen recall` finds the words."
    yield f"To take it back: lumen forget --message {stored['message_key']}"


def _print_outcome(outcome: "Outcome", as_json: bool) -> None:
    from lumen_pipeline.cli.shell.reports import show

    show(outcome.verb, outcome, as_json)
    if not as_json and outcome.verb != "undo":
        print(f"To take it back: lumen undo {outcome.decision_id[:8]}")


def _describe_changes(changes: Row, zone: tzinfo) -> Iterator[str]:
    sections = {
        "Learned": (_dated_line(row, "valid_from", zone) for row in changes["learned"]),
        "Revised": (f"{_dated_line(row, 'valid_to', zone)}  →  {row['successor']}" for row in changes["revised"]),
        "Said again": (_dated_line(row, "last_confirmed_at", zone) for row in changes["confirmed"]),
        "Faded": (f"{row['former_band']} to {row['band']}  {_belief_line(row)}" for row in changes["faded"]),
        "New tensions": (
            f"{_belief_line(row['earlier'])}  against  {_belief_line(row['later'])}" for row in changes["tensions"]
        ),
        "Your decisions": (_decision_line(row, zone) for row in changes["decisions"]),
    }
    lines = [line for heading, rows in sections.items() for line in section(heading, rows, ROWS_SHOWN)]
    since = day_in(changes["since"], zone)
    yield f"Since {since}" if lines else f"Nothing has changed since {since}."
    yield from map(printable, lines)
    if not changes["learned"] and changes["last_learned_at"]:
        yield f"The newest belief dates from {day_in(changes['last_learned_at'], zone)}; --since reaches further back."


def _decision_line(row: Row, zone: tzinfo) -> str:
    named = [one_line(each["text"] or short_id(each["id"]), LONGEST_RECORD) for each in row["targets"]]
    targets = " / ".join(named) if len(named) <= 2 else f"{named[0]} (and {len(named) - 1:,} more)"
    dormant = f"  (no effect: {row['dormant']})" if row.get("dormant") else ""
    return printable(f"{day_in(row['at'], zone)}  {row['decision_id'][:8]}  {row['verb']}  {targets}{dormant}")


def _belief_line(row: Row) -> str:
    return f"{short_id(row['belief_id'])}  {row['statement']}"


def _dated_line(row: Row, column: str, zone: tzinfo) -> str:
    return f"{day_in(row[column], zone)}  {_belief_line(row)}"
