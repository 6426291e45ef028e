"""What is done with each kind of damaged file. A derived one goes; a durable one is named and set aside."""

import shutil
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from lumen_pipeline.core.progress import note, warn
from lumen_pipeline.core.rows.evidence import StoredMessage
from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.forget.finish import without_writers
from lumen_pipeline.query.connection import fetch
from lumen_pipeline.store.atomic import replacing
from lumen_pipeline.store.evidence.messages import INDEX
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import SET_ASIDE, discard_tables
from lumen_pipeline.store.parquet import from_arrow, write_rows
from lumen_pipeline.store.rescue import place_of, rescue_evidence

Row = TypeVar("Row")

# In this order, no file counts as read while the record of how far it was read is gone.
LEDGER = ("source_files.parquet", "source_parts.parquet")
CONSEQUENCES = {
    "evidence/imported/*": "Import its database again to get its rows back.",
    "evidence/observations/*": "That observation was not learned.",
    "evidence/relayed/*": "What an agent relayed there was not approved, and is not learned.",
    "evidence/*": "The sources are read again.",
    "history/topics.json": "Topics are discovered afresh.",
    "history/belief_ids.parquet": "Former ids of beliefs no longer lead to them.",
    "history/ruled_claims.parquet": "The claims that you have ruled on are taken from the store again.",
    "history/notes/*": "The notes are taken from the page again, if it is still there.",
}


def repair(home: Home, damaged: Sequence[Path], now: datetime) -> None:
    """Safe to repeat after a crash: a damaged file stays in its place until all that follows from it is done."""
    derived = [path for path in damaged if path == home.database or path.is_relative_to(home.parquet)]
    durable = [path for path in damaged if path not in derived]
    with without_writers(home):
        if durable:
            discard_tables(home)
            _repair_durable(home, durable, home.root / SET_ASIDE / f"{now:%Y-%m-%d-%H%M%S}")
        # Last, as even a damaged store may have had messages to spare.
        for path in derived:
            if path == home.database:
                path.unlink(missing_ok=True)
            else:
                discard_tables(home, path.parent)
            warn(f"{path} was damaged, and is derived again.")


def _repair_durable(home: Home, damaged: Sequence[Path], aside: Path) -> None:
    for path in damaged:
        if path.exists():
            copy = aside / path.relative_to(home.root)
            with replacing(copy) as scratch:
                shutil.copyfile(path, scratch)
            warn(f"{path} was damaged, and is set aside as {copy}.")
        else:
            warn(f"{path} is missing.")
    segments = [path for path in damaged if path.parent == home.evidence / "messages"]
    if segments or any(path.parent == home.evidence for path in damaged):
        for name in LEDGER:
            (home.evidence / name).unlink(missing_ok=True)
    if segments or home.evidence / INDEX in damaged:
        _rescue_messages(home, segments)
    for path in damaged:
        if path.parent == home.history / "pages":
            versions = _published(home, Synthesis, "FROM syntheses WHERE topic_id = ? ORDER BY version", path.stem)
            write_rows(path, Synthesis, versions)
            note(f"  {len(versions):,} versions of the page were recovered from the store.")
        elif path not in (*segments, home.evidence / INDEX):
            path.unlink(missing_ok=True)
            for pattern, consequence in CONSEQUENCES.items():
                if path.match(pattern):
                    note(f"  {consequence}")


def _rescue_messages(home: Home, segments: Sequence[Path]) -> None:
    months = sorted({place_of(path)[0] for path in segments})
    query = "FROM messages WHERE list_contains(?::VARCHAR[], strftime(said_at, '%Y-%m'))"
    taken = rescue_evidence(home, segments, _published(home, StoredMessage, query, months))
    if months:
        note(
            f"  {taken:,} messages of {', '.join(months)} were recovered from the store, and the sources are read "
            "again. A message that is in neither is lost, unless a backup holds it."
        )
    else:
        note("  The index was made again from the messages.")


def _published(home: Home, row_type: type[Row], query: str, parameter: object) -> list[Row]:
    """Nothing, if the store is gone or damaged too, or may hold what is being forgotten."""
    try:
        return from_arrow(row_type, fetch(home, query, [parameter]))
    except LumenError:
        return []
