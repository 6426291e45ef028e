"""`lumen entities`: list the people, projects and things that beliefs are about, and correct them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption, home_with_store, parse_label
from lumen_pipeline.cli.output import print_json
from lumen_pipeline.core.text import one_line
from lumen_pipeline.core.times import local_day, utc_now
from lumen_pipeline.store.home import Home

if TYPE_CHECKING:
    from lumen_pipeline.entities.decisions import Decision
    from lumen_pipeline.entities.service import EntityCatalogue, ListedEntity
    from lumen_pipeline.store.journal import Entry

app = typer.Typer(name="entities")

EntityArgument = Annotated[str, typer.Argument(help="An entity's id, or any of its names.", show_default=False)]


@app.callback(invoke_without_command=True)
def entities(context: typer.Context, root: HomeOption = None, as_json: JsonOption = False) -> None:
    """List your people, projects and things, or rename, merge or split them."""
    if context.invoked_subcommand:
        if root or as_json:
            raise typer.BadParameter(f"put --home and --json after `{context.invoked_subcommand}`")
        return
    _, catalogue = _open(root)
    print_json(catalogue.entities) if as_json else _print_entities(catalogue.entities)


@app.command()
def rename(
    entity: EntityArgument,
    name: Annotated[str, typer.Argument(parser=parse_label, metavar="NAME", help="The new name.", show_default=False)],
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give an entity another name. It still goes by the old one."""
    home, catalogue = _open(root)
    _decide(home, catalogue, catalogue.rename(entity, name), as_json)


@app.command()
def merge(
    entity: EntityArgument,
    others: Annotated[list[str], typer.Argument(help="The entities that join it.", show_default=False)],
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Merge entities into the first, which takes their names and their beliefs."""
    home, catalogue = _open(root)
    _decide(home, catalogue, catalogue.merge(entity, others), as_json)


@app.command()
def split(
    entity: EntityArgument,
    names: Annotated[list[str], typer.Argument(help="The names that are another's.", show_default=False)],
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Move some of an entity's names to a new one, with what was said under them."""
    home, catalogue = _open(root)
    _decide(home, catalogue, catalogue.split(entity, names), as_json)


@app.command()
def history(root: HomeOption = None, as_json: JsonOption = False) -> None:
    """List your decisions about entities, oldest first."""
    from lumen_pipeline.entities.decisions import AREA
    from lumen_pipeline.store.journal import Journal

    home = Home.locate(root)
    rows, zone = [_decision_row(entry) for entry in Journal(home).entries(AREA)], home.zone()
    lines = [f"{row['decision_id'][:8]}  {local_day(row['at'], zone)}  {row['description']}" for row in rows]
    print_json(rows) if as_json else print("\n".join(lines) or "No decisions yet.")


@app.command()
def undo(
    decision: Annotated[str | None, typer.Argument(help="The start of a decision's id. Default: the last.")] = None,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take back a decision about entities."""
    from lumen_pipeline.entities.service import undo_decision

    home, catalogue = _open(root)
    _publish(home, catalogue, undo_decision(home, decision, utc_now()), as_json, undone=True)


def _open(root: Path | None) -> "tuple[Home, EntityCatalogue]":
    from lumen_pipeline.entities.service import EntityCatalogue

    home = home_with_store(root)
    return home, EntityCatalogue.read(home)


def _decide(home: Home, before: "EntityCatalogue", decision: "Decision", as_json: bool) -> None:
    from lumen_pipeline.store.journal import Journal

    _publish(home, before, Journal(home).append(decision.kind, decision.body, utc_now()), as_json)


def _publish(home: Home, before: "EntityCatalogue", entry: "Entry", as_json: bool, undone: bool = False) -> None:
    """Derive the beliefs again, since entities decide which claims are compared, and print what changed."""
    from lumen_pipeline.cli.running import refresh  # Dagster takes seconds to import

    refresh(home, "the decision")
    row, changed = _decision_row(entry), [each for each in before.read(home).entities if each not in before.entities]
    if as_json:
        print_json({"undone" if undone else "decisions": [row], "entities": changed})
        return
    hint = "" if undone else f"\nTo take it back: lumen entities undo {row['decision_id'][:8]}"
    print(f"{'Undone: ' if undone else ''}{row['description']}{hint}")
    if changed:
        print()
        _print_entities(changed)


def _decision_row(entry: "Entry") -> dict[str, Any]:
    from lumen_pipeline.entities.decisions import Decision

    decision = Decision.of(entry)
    (first, *others), names = (target.name for target in decision.targets), ", ".join(decision.names)
    description = {
        "rename": f"Renamed {first} to {names}",
        "merge": f"Merged {', '.join(others)} into {first}",
        "split": f"Split {names} from {first}",
    }[decision.verb]
    return {"decision_id": entry.entry_id, "at": entry.at, "verb": decision.verb, "description": one_line(description)}


def _print_entities(rows: "Sequence[ListedEntity]") -> None:
    print("Id        Kind     Beliefs  Name")
    for row in rows:
        others = f" ({', '.join(row.names[1:])})" if row.names[1:] else ""
        print(f"{row.entity_id[:8]}  {row.kind:<7}  {row.beliefs:>7,}  {one_line(row.name + others)}")
