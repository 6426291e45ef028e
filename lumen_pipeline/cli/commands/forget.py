"""`lumen forget`."""

from typing import Annotated, Any

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

app = typer.Typer()


def _names(meaning: str) -> Any:
    return typer.Option(metavar="ID", help=f"{meaning} Can be repeated.", show_default=False)


@app.command()
def forget(
    message: Annotated[list[str] | None, _names("A message or a summary, by its id or key.")] = None,
    conversation: Annotated[list[str] | None, _names("A conversation, and whatever is added to it later.")] = None,
    belief: Annotated[list[str] | None, _names("A belief, with every message that says it.")] = None,
    topic: Annotated[list[str] | None, _names("A topic, by its id or label, with every message in it.")] = None,
    matching: Annotated[
        list[str] | None,
        typer.Option(metavar="WORDS", help="Whatever holds these words. Can be repeated.", show_default=False),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remove something from every file of the memory, for good."""
    if not (message or conversation or belief or topic or matching):
        raise typer.BadParameter("name what to forget with --message, --conversation, --belief, --topic or --matching")

    from lumen_pipeline.cli.forget_desk import forget_named
    from lumen_pipeline.maintenance.forget.targets import Request

    place = Home.locate(home)
    if not place.settings_file.exists():
        raise LumenError(f"{place.root} is not a home, so there is nothing to forget")
    request = Request(message or (), conversation or (), belief or (), topic or (), matching or ())
    forget_named(place, request, yes, dry_run, as_json)
