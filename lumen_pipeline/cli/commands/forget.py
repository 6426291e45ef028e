"""`lumen forget`: show what would go, ask, remove it, and derive the rest again."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.cli.output import print_json
from lumen_pipeline.core.names import listing
from lumen_pipeline.core.progress import note, warn, working
from lumen_pipeline.core.text import one_line
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

if TYPE_CHECKING:
    from lumen_pipeline.maintenance.forget.service import Preview
    from lumen_pipeline.maintenance.forget.targets import Request

app = typer.Typer()

ROWS_SHOWN, WIDTH, SIMILAR_SHOWN = 12, 116, 5
# The user named none of these, so they are never shortened.
SHOWN_IN_FULL = ("echoes", "titles", "projects", "imported_claims", "decisions", "notes")


def _ids_option(meaning: str) -> Any:
    return typer.Option(metavar="ID", help=f"{meaning} Can be repeated.", show_default=False)


@app.command()
def forget(
    message: Annotated[list[str] | None, _ids_option("A message or a summary, by its id or key.")] = None,
    conversation: Annotated[
        list[str] | None, _ids_option("A conversation, by its id or title, and whatever is added to it later.")
    ] = None,
    belief: Annotated[
        list[str] | None, _ids_option("A belief, by its id or statement, with every message that says it.")
    ] = None,
    topic: Annotated[list[str] | None, _ids_option("A topic, by its id or label, with every message in it.")] = None,
    matching: Annotated[
        list[str] | None,
        typer.Option(metavar="WORDS", help="Whatever holds these words. Can be repeated.", show_default=False),
    ] = None,
    entity: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A person, project or thing, by any name. Can be repeated.", show_default=False
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remove something from every file of the memory, for good."""
    if not (message or conversation or belief or topic or matching or entity):
        raise typer.BadParameter(
            "name what to forget with --message, --conversation, --belief, --topic, --entity or --matching"
        )

    from lumen_pipeline.maintenance.forget.service import REMOVED, preview_forget
    from lumen_pipeline.maintenance.forget.targets import NotFound, Request
    from lumen_pipeline.query.topic_catalogue import read_catalogue
    from lumen_pipeline.store.tombstone_filter import TombstoneFilter
    from lumen_pipeline.store.tombstones import Tombstones

    home = Home.locate(root)
    if not home.settings_file.exists():
        raise LumenError(f"{home.root} is not a home, so there is nothing to forget")
    request = Request(message or (), conversation or (), belief or (), topic or (), matching or (), entity or ())
    tombstones = Tombstones(home)
    if not dry_run and (tombstones.pending() or (tombstones.all() and not home.database.exists())):
        _refresh(home)
    if request.matching or request.entities:
        _admit_observations(home)
    request = replace(request, topics=[read_catalogue(home).find(name).topic_id for name in request.topics])
    try:
        with working("Finding what would go"):
            shown = preview_forget(home, request) if dry_run or not yes else None
        if shown and dry_run:
            print_json(shown) if as_json else print("\n".join(_describe(shown, in_full=True)))
            return
        if shown:
            note("\n".join(_describe(shown)))
            _confirm()
        counts = _forget(home, request, shown)
    except NotFound:
        # Asking again, as a script does after a crash, is no mistake.
        if not all(TombstoneFilter(tombstones.all()).has_hash(*name) for name in request.names):
            raise
        counts = dict.fromkeys(REMOVED, 0)
    # Counts only, as this may end up in a log.
    listed = ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
    print_json(counts) if as_json else print(f"Forgotten: {listed or 'nothing more of it was left'}.")


def _admit_observations(home: Home) -> None:
    """Move waiting observations into the evidence, so that the forget finds the words in them too."""
    from lumen_pipeline.maintenance.forget.purge import scrub_secrets
    from lumen_pipeline.maintenance.lock import run_lock
    from lumen_pipeline.sources.observations import pending_observations
    from lumen_pipeline.sources.scan import merge_observations
    from lumen_pipeline.store.tombstone_filter import describe_withheld

    if pending_observations(home):
        with run_lock(home):
            for warning in describe_withheld(merge_observations(home, partial(scrub_secrets, home)).withheld):
                warn(warning)


def _confirm() -> None:
    print("Forget all this? It cannot be undone. [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if answer.strip().lower() not in ("y", "yes"):
        raise LumenError("nothing was forgotten" + ("" if answer else ": nobody answered, and --yes was not given"))


def _forget(home: Home, request: "Request", confirmed: "Preview | None") -> dict[str, int]:
    """Forget, derive the rest again, and return the counts."""
    from lumen_pipeline.maintenance.forget.service import COPIES_REMAIN, REMOVED, carry_out_forget
    from lumen_pipeline.maintenance.lock import run_lock

    with run_lock(home):
        preview = carry_out_forget(home, request, confirmed)
        note(COPIES_REMAIN)
        if (similar := preview["similar_messages"]) and not confirmed:
            # Anything but a terminal may be a log, which must hold no users' text.
            closest = [_line(row) if sys.stderr.isatty() else row["id"] for row in similar[:SIMILAR_SHOWN]]
            note(f"Messages that say something similar, and stay: {len(similar):,}. The closest: {listing(closest)}")
        _refresh(home)
    return {name: len(preview[name]) for name in REMOVED}


def _refresh(home: Home) -> None:
    from lumen_pipeline.cli.running import refresh  # Dagster takes seconds to import

    refresh(home, "the forgetting")


def _line(row: dict[str, str], in_full: bool = False) -> str:
    line = "  ".join(one_line(value) for value in row.values())
    return line if in_full or len(line) <= WIDTH else line[: WIDTH - 1] + "…"


def _describe(preview: "Preview", in_full: bool = False) -> Iterator[str]:
    from lumen_pipeline.maintenance.forget.service import KEPT, REMOVED

    for name, heading in (REMOVED | KEPT).items():
        if rows := preview[name]:
            yield f"{heading}: {len(rows):,}"
            shown = rows if in_full or name in SHOWN_IN_FULL else rows[:ROWS_SHOWN]
            yield from (f"  {_line(row, name in SHOWN_IN_FULL)}" for row in shown)
            if len(rows) > len(shown):
                yield f"  and {len(rows) - ROWS_SHOWN:,} more; --dry-run lists them all"
            yield ""
    yield "Model results, vectors and old pages that were made from what goes are removed too."
