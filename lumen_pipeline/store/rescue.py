"""Put the evidence together again when a segment or the index is lost."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from lumen_pipeline.core.rows.evidence import ConversationMonth, StoredMessage
from lumen_pipeline.core.times import month_of, offset_at
from lumen_pipeline.store.evidence.messages import INDEX, Segments, content_hash_of, segment_name
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import read_rows, write_rows

Place = tuple[str, int]


def place_of(segment: Path) -> Place:
    month, _, number = segment.stem.partition(".")
    return month, int(number or 0)


def rescue_evidence(home: Home, lost: Collection[Path], spares: Iterable[StoredMessage]) -> int:
    """Fill the lost segments from `spares`, index every segment anew, and return how many spares were taken.

    A spare has no rules version, so the message in the source replaces it when that is read again.
    """
    files = Segments(home)
    with files.locked():
        sound = (path for path in (home.evidence / "messages").glob("[0-9]*.parquet") if path not in lost)
        segments = {place_of(path): read_rows(path, StoredMessage) for path in sound}
        kept = [row for rows in segments.values() for row in rows]
        holes = {place[0]: place for place in map(place_of, lost)}
        present = {(row.conversation_key, month_of(row.said_at)) for row in kept}
        keys = {row.message_key for row in kept}
        zone = home.zone()
        taken = [
            # The store shows the `timezone` setting's offset where the source gave none.
            replace(row, utc_offset=None) if row.utc_offset == offset_at(row.said_at, zone) else row
            for row in spares
            if (month := month_of(row.said_at)) in holes
            and (row.conversation_key, month) not in present
            and row.message_key not in keys
        ]
        segments |= {place_of(path): [] for path in lost}
        for row in _fitted(taken, kept):
            segments[holes[month_of(row.said_at)]].append(row)
        with files.staged() as staging:
            for place in map(place_of, lost):
                write_rows(staging / segment_name(*place), StoredMessage, segments[place])
            write_rows(staging / INDEX, ConversationMonth, _index(segments))
    return len(taken)


def _fitted(taken: list[StoredMessage], kept: list[StoredMessage]) -> Iterator[StoredMessage]:
    """Give them what a later merge orders them by, and tells a repeat from a twin by."""
    new, conversations = {row.message_key for row in taken}, _by_conversation([*kept, *taken])
    for key in sorted({row.conversation_key for row in taken}):
        latest, form = datetime.min, max(row.form for row in conversations[key])
        said: Counter[tuple[str, str]] = Counter()
        for row in conversations[key]:
            latest, words = max(latest, row.said_at), (row.role, " ".join(row.text.split()))
            if row.message_key in new:
                order_at = None if row.time_estimated else latest
                yield replace(row, order_at=order_at, order_index=row.position, form=form, occurrence=said[words])
            said[words] += 1


def _index(segments: dict[Place, list[StoredMessage]]) -> Iterator[ConversationMonth]:
    whole = _by_conversation(row for rows in segments.values() for row in rows)
    hashes = {key: content_hash_of(rows) for key, rows in whole.items()}
    for (month, number), held in sorted(segments.items()):
        for key, rows in _by_conversation(held).items():
            yield ConversationMonth(key, month, hashes[key], number, all(row.withdrawn for row in rows))


def _by_conversation(rows: Iterable[StoredMessage]) -> dict[str, list[StoredMessage]]:
    grouped = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.position):
        grouped[row.conversation_key].append(row)
    return grouped
