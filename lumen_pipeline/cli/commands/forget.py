"""`lumen forget`: show what would go, ask, remove it, and derive the rest again."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from datetime import tzinfo
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.cli.output import print_json
from lumen_pipeline.core.progress import note, warn
from lumen_pipeline.core.text import one_line
from lumen_pipeline.core.times import local_day, utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

if TYPE_CHECKING:
    from lumen_pipeline.core.rows.evidence import Message
    from lumen_pipeline.maintenance.forget.plan import Plan
    from lumen_pipeline.maintenance.forget.targets import Request

app = typer.Typer()

Preview = dict[str, list[dict[str, str]]]

ROWS_SHOWN, WIDTH = 12, 116
REMOVED = {
    "messages": "Messages that go",
    "replies": "With them, the assistant's replies, and copies",
    "summaries": "Summaries that cover them",
    "echoes": "Echoes, cut from other replies and summaries, and sentences cut from copies",
    "titles": "Titles of conversations",
    "projects": "Names of projects, taken off the messages that stay",
    "beliefs": "Beliefs that go",
    "imported_claims": "Imported claims that go",
    "decisions": "Your decisions that go, or lose words",
    "notes": "Lines of your notes that go, or lose words",
}
KEPT = {
    "weakened_beliefs": "These beliefs stay, because other messages say them too (--belief forgets those)",
    "similar_messages": "These messages say something similar, and stay",
}
# The user named none of these, so they are never shortened.
SHOWN_IN_FULL = ("echoes", "titles", "projects", "imported_claims", "decisions", "notes")


def _ids_option(meaning: str) -> Any:
    return typer.Option(metavar="ID", help=f"{meaning} Can be repeated.", show_default=False)


@app.command()
def forget(
    message: Annotated[list[str] | None, _ids_option("A message or a summary, by its id or key.")] = None,
    conversation: Annotated[list[str] | None, _ids_option("A conversation, and whatever is added to it later.")] = None,
    belief: Annotated[list[str] | None, _ids_option("A belief, with every message that says it.")] = None,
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

    from lumen_pipeline.maintenance.forget.plan import make_plan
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
        shown = _preview(make_plan(home, request, utc_now()), home.zone()) if dry_run or not yes else None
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


def _forget(home: Home, request: "Request", confirmed: Preview | None) -> dict[str, int]:
    """Forget, and return the counts. The plan is made again, as a run may have come in while the user was reading."""
    from lumen_pipeline.beliefs.ruled_claims import save_ruled_claims
    from lumen_pipeline.maintenance.cleanup import discard_dagster_logs
    from lumen_pipeline.maintenance.forget.plan import make_plan
    from lumen_pipeline.maintenance.forget.purge import finish_forgetting
    from lumen_pipeline.maintenance.lock import run_lock

    with run_lock(home):
        plan = make_plan(home, request, utc_now())
        preview = _preview(plan, home.zone())
        if confirmed not in (None, preview):
            raise LumenError("the memory changed while you were reading, so nothing was forgotten: ask again")
        save_ruled_claims(home)  # from the store, which is replaced
        finish_forgetting(home, new=plan.tombstone)
        discard_dagster_logs(home)
        note("It is gone from the home. Your sources, older backups and other copies still hold it.")
        if plan.similar and not confirmed:
            keys = " ".join(message.message_key for message in plan.similar[:5])
            note(f"Messages that say something similar, and stay: {len(plan.similar):,}. The closest: {keys}")
        _refresh(home)
    return {name: len(preview[name]) for name in REMOVED}


def _refresh(home: Home) -> None:
    from lumen_pipeline.cli.running import refresh  # Dagster takes seconds to import

    refresh(home, "the forgetting")


def _preview(plan: "Plan", zone: tzinfo) -> Preview:
    """Return the rows to show under each heading of REMOVED and KEPT."""
    from lumen_pipeline.store.journal import UNDO

    def message(row: "Message") -> dict[str, str]:
        return {"id": row.message_key, "day": str(local_day(row.said_at, zone)), "role": row.role, "text": row.text}

    removal = plan.removal
    removed = sorted((row for row in removal.removed if not row.withdrawn), key=lambda row: row.said_at)
    others = [row for row in removed if row.message_key not in plan.targets.messages]
    replies = [row for row in others if not row.covers and row.message_key in plan.tombstone.messages]
    emptied = [row for row in others if not row.covers and row.message_key not in plan.tombstone.messages]
    titles = {old.conversation_key: old.title for old, new in removal.changed if old.title != new.title}
    projects = {old.project for old, new in removal.changed if old.project and not new.project}
    return {
        "messages": [message(row) for row in removed if row.message_key in plan.targets.messages],
        "replies": [message(row) for row in replies],
        "summaries": [message(row) for row in others if row.covers],
        "echoes": [*map(message, emptied), *(message(row) | {"text": "".join(parts)} for row, parts in removal.cut)],
        "titles": [{"id": key, "text": title or ""} for key, title in titles.items()],
        "projects": [{"text": name} for name in sorted(projects)],
        "beliefs": [{"id": key, "text": text} for key, text in plan.beliefs.items()],
        "imported_claims": [{"id": key, "text": text} for key, text in plan.imported.items()],
        "decisions": [
            {"id": entry.entry_id, "day": str(local_day(entry.at, zone)), "text": entry.kind}
            for entry in removal.entries_touched
            if entry.kind != UNDO
        ],
        "notes": [{"text": line} for line in plan.notes],
        "weakened_beliefs": [{"id": key, "text": text} for key, text in plan.weakened.items()],
        "similar_messages": [message(row) for row in plan.similar],
    }


def _describe(preview: Preview, in_full: bool = False) -> Iterator[str]:
    for name, heading in (REMOVED | KEPT).items():
        if rows := preview[name]:
            yield f"{heading}: {len(rows):,}"
            shown = rows if in_full or name in SHOWN_IN_FULL else rows[:ROWS_SHOWN]
            for row in shown:
                line = "  ".join(one_line(value) for value in row.values())
                yield f"  {line if len(line) <= WIDTH or name in SHOWN_IN_FULL else line[: WIDTH - 1] + '…'}"
            if len(rows) > len(shown):
                yield f"  and {len(rows) - ROWS_SHOWN:,} more; --dry-run lists them all"
            yield ""
    yield "Model results, vectors and old pages that were made from what goes are removed too."
