"""Repair damaged files. A derived one is deleted; a durable one is copied to `damaged/` and recovered if possible."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from lumen_pipeline.core.progress import note, warn
from lumen_pipeline.core.rows.evidence import ConversationMonth, StoredMessage
from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.core.times import month_of, offset_at
from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.cleanup import discard_tables
from lumen_pipeline.store.atomic import replacing
from lumen_pipeline.store.connection import fetch
from lumen_pipeline.store.evidence.messages import INDEX, Segments, content_hash_of, segment_name
from lumen_pipeline.store.home import WRITER_LOCKS, Home
from lumen_pipeline.store.layout import DAMAGED
from lumen_pipeline.store.parquet import from_arrow, read_rows, write_rows

Row = TypeVar("Row")

# Deleted in this order, so that no source counts as read once the record of how far it was read is gone.
LEDGER = ("source_files.parquet", "source_parts.parquet")
CONSEQUENCES = {
    "evidence/imported/*": "Import its database again to get its rows back.",
    "evidence/observations/*": "That observation was not learned.",
    "evidence/relayed/*": "What an agent relayed there was not approved, and is not learned.",
    "evidence/*": "The sources are read again.",
    "history/topics.json": "Topics are discovered afresh.",
    "history/belief_ids.parquet": "Former ids of beliefs no longer lead to them.",
    "history/ruled_claims.parquet": "The claims that you have ruled on are recovered from the store again.",
    "history/notes/*": "The notes are recovered from the page again, if it is still there.",
}


SegmentId = tuple[str, int]
"""A segment's month and number."""


def repair_files(home: Home, damaged: Sequence[Path], now: datetime) -> None:
    """Repair the files, and tell the user what follows for each. The caller holds the run lock.

    It is safe to repeat after a crash, because a damaged file stays where it is until its repair is complete.
    """
    derived = [path for path in damaged if path == home.database or path.is_relative_to(home.parquet)]
    durable = [path for path in damaged if path not in derived]
    with home.locked(*WRITER_LOCKS):
        if durable:
            discard_tables(home)
            _repair_durable(home, durable, home.root / DAMAGED / f"{now:%Y-%m-%d-%H%M%S}")
        # These go last, since even a damaged store may have messages to recover.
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
        _repair_messages(home, segments)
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


def _repair_messages(home: Home, segments: Sequence[Path]) -> None:
    months = sorted({_segment_id(path)[0] for path in segments})
    query = "FROM messages WHERE list_contains(?::VARCHAR[], strftime(said_at, '%Y-%m'))"
    recovered = _rebuild_segments(home, segments, _published(home, StoredMessage, query, months))
    if months:
        note(
            f"  {recovered:,} messages of {', '.join(months)} were recovered from the store, and the sources are read "
            "again. A message that is in neither is lost, unless a backup holds it."
        )
    else:
        note("  The index was made again from the messages.")


def _published(home: Home, row_type: type[Row], query: str, parameter: object) -> list[Row]:
    """Return rows from the store, or none if it is missing, damaged, or may hold what is being forgotten."""
    try:
        return from_arrow(row_type, fetch(home, query, [parameter]))
    except LumenError:
        return []


def _segment_id(segment: Path) -> SegmentId:
    month, _, number = segment.stem.partition(".")
    return month, int(number or 0)


def _rebuild_segments(home: Home, lost: Collection[Path], published: Iterable[StoredMessage]) -> int:
    """Fill the lost segments with `published` messages, rebuild the index, and return how many were recovered.

    A recovered message has no rules version, so the one in the source replaces it when that is read again.
    """
    files = Segments(home)
    with files.locked():
        intact = (path for path in (home.evidence / "messages").glob("[0-9]*.parquet") if path not in lost)
        segments = {_segment_id(path): read_rows(path, StoredMessage) for path in intact}
        kept = [row for rows in segments.values() for row in rows]
        lost_by_month = {segment_id[0]: segment_id for segment_id in map(_segment_id, lost)}
        present = {(row.conversation_key, month_of(row.said_at)) for row in kept}
        keys = {row.message_key for row in kept}
        zone = home.zone()
        recovered = [
            # The store shows the `timezone` setting's offset where the source gave none.
            replace(row, utc_offset=None) if row.utc_offset == offset_at(row.said_at, zone) else row
            for row in published
            if (month := month_of(row.said_at)) in lost_by_month
            and (row.conversation_key, month) not in present
            and row.message_key not in keys
        ]
        segments |= {_segment_id(path): [] for path in lost}
        for row in _with_merge_order(recovered, kept):
            segments[lost_by_month[month_of(row.said_at)]].append(row)
        with files.staged() as staging:
            for segment_id in map(_segment_id, lost):
                write_rows(staging / segment_name(*segment_id), StoredMessage, segments[segment_id])
            write_rows(staging / INDEX, ConversationMonth, _index(segments))
    return len(recovered)


def _with_merge_order(recovered: list[StoredMessage], kept: list[StoredMessage]) -> Iterator[StoredMessage]:
    """Fill in the fields that the store lacks, which a later merge needs to order messages and to count repeats."""
    new, conversations = {row.message_key for row in recovered}, _in_conversation_order([*kept, *recovered])
    for key in sorted({row.conversation_key for row in recovered}):
        latest, form = datetime.min, max(row.form for row in conversations[key])
        said: Counter[tuple[str, str]] = Counter()
        for row in conversations[key]:
            latest, words = max(latest, row.said_at), (row.role, " ".join(row.text.split()))
            if row.message_key in new:
                order_at = None if row.time_estimated else latest
                yield replace(row, order_at=order_at, order_index=row.position, form=form, occurrence=said[words])
            said[words] += 1


def _index(segments: dict[SegmentId, list[StoredMessage]]) -> Iterator[ConversationMonth]:
    whole = _in_conversation_order(row for rows in segments.values() for row in rows)
    hashes = {key: content_hash_of(rows) for key, rows in whole.items()}
    for (month, number), held in sorted(segments.items()):
        for key, rows in _in_conversation_order(held).items():
            yield ConversationMonth(key, month, hashes[key], number, all(row.withdrawn for row in rows))


def _in_conversation_order(rows: Iterable[StoredMessage]) -> dict[str, list[StoredMessage]]:
    grouped = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.position):
        grouped[row.conversation_key].append(row)
    return grouped
