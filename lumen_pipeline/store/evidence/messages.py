"""The stored messages: each month's in segment files, with an index of conversations and their links."""

import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from datetime import datetime, tzinfo
from functools import cached_property
from operator import attrgetter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import ConversationLink, ConversationMonth, Message, StoredMessage
from lumen_pipeline.core.times import local_date, month_of, offset_at, partition_of
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.atomic import sync_folder
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import among, from_arrow, opened, read_as, schema_of, to_arrow, to_list, write_table

Conversations = Mapping[str, Sequence[StoredMessage]]

INDEX, LINKS, COMMITTED = "conversations.parquet", "links.parquet", ".committed"
# A change rewrites the segments that it touches. Whole months would make a large import quadratic.
SEGMENT_BYTES = 2 << 20
IN_ORDER = attrgetter("conversation_key", "position")
content_of = attrgetter(*(field.name for field in fields(Message)))


class Evidence:
    """Reads the stored messages by partition.

    Files follow the true month of `said_at`. Partitions are a view of them, since the open one moves with the clock.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self._segments = Segments(home)
        self._last_index: tuple[bytes, pa.Table] = b"", None

    def partitions(self, now: datetime) -> list[str]:
        """Return the partitions that hold messages, oldest first."""
        with self._segments.locked():
            return sorted({_partition(month, now) for month in self._index()["month"].unique().to_pylist()})

    def read(self, partition: str, now: datetime) -> list[Message]:
        """Return the messages said in the partition, by conversation and position."""
        with self._segments.locked():
            return self._load(_in_partition(self._index(), partition, now), now)

    def conversations(self, partition: str, now: datetime) -> list[Message]:
        """Return all messages of every conversation that touches the partition, in the same order."""
        with self._segments.locked():
            index = self._index()
            keys = _in_partition(index, partition, now)["conversation_key"].to_pylist()
            return self._load(index.filter(among("conversation_key", keys)), now)

    def fingerprint(self, partition: str, now: datetime) -> str:
        """Return a hash that changes exactly when `conversations` would, mostly from the index alone."""
        with self._segments.locked():
            entries = _in_partition(self._index(), partition, now)
            recent = self._load(entries.filter(pc.field("month") >= month_of(now)), None)
        future = [row.message_key for row in recent if self.is_future(row, now)]
        return content_hash(sorted({*entries["content_hash"].to_pylist()}), str(self._zone), future)

    def is_future(self, message: Message, now: datetime) -> bool:
        """Return True if it is dated after the user's today. Later today may be a time without its zone."""
        if message.said_at <= now:
            return False
        offset = offset_at(message.said_at, self._zone) if message.utc_offset is None else message.utc_offset
        return local_date(message.said_at, offset) > local_date(now, offset or offset_at(now, self._zone))

    def read_all(self) -> list[Message]:
        """Return every message, by conversation and position."""
        with self._segments.locked():
            return self._load(self._index(), None)

    def _index(self) -> pa.Table:
        """Return the index without the withdrawn. A run asks for it for each month, and the file is decoded once."""
        content = path.read_bytes() if (path := self._home.evidence / INDEX).exists() else b""
        if not content or content != self._last_index[0]:
            self._last_index = content, self._segments.index().filter(~pc.field("withdrawn"))
        return self._last_index[1]

    @cached_property
    def _zone(self) -> tzinfo:
        return self._home.zone()

    def _load(self, entries: pa.Table, now: datetime | None) -> list[Message]:
        """Apply the zone and the clock, which are not stored since either may be wrong today and right tomorrow."""
        table = self._segments.table(entries).filter(~pc.field("withdrawn"))
        offsets = [
            offset_at(said_at, self._zone) if offset is None else offset
            for said_at, offset in zip(to_list(table["said_at"]), to_list(table["utc_offset"]), strict=True)
        ]
        zoned = table.drop_columns("utc_offset").append_column("utc_offset", pa.array(offsets, pa.int64()))
        rows = from_arrow(Message, zoned)
        return [replace(row, time_estimated=True) if now and self.is_future(row, now) else row for row in rows]


class Segments:
    """Reads and commits the files under `evidence/`. Call its other methods within `locked`."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._root = home.evidence
        self._committed = home.evidence / COMMITTED

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the evidence lock, and finish a commit that a crash cut short. Reading never creates a home."""
        if not self._root.exists():
            yield
            return
        with self._home.lock("evidence"):
            self._finish_commit()
            yield

    def index(self) -> pa.Table:
        """Return the index, as a table of `ConversationMonth`."""
        path = self._root / INDEX
        if not path.exists() and any((self._root / "messages").glob("*.parquet")):
            raise LumenError(f"{path} is missing: the next `lumen run` mends it")
        return read_as(path, ConversationMonth)

    def links(self) -> pa.Table:
        return read_as(self._root / LINKS, ConversationLink)

    def table(self, entries: pa.Table) -> pa.Table:
        """Return the messages of some rows of the index, as a table of `StoredMessage` in order."""
        segments = entries.group_by(["month", "segment"], use_threads=False).aggregate([("conversation_key", "list")])
        tables = [
            self._read(segment_name(each["month"], each["segment"])).filter(
                among("conversation_key", each["conversation_key_list"])
            )
            for each in segments.to_pylist()
        ]
        whole = pa.concat_tables(tables or [schema_of(StoredMessage).empty_table()])
        return whole.sort_by([("conversation_key", "ascending"), ("position", "ascending")])

    def select(self, condition: pc.Expression) -> list[StoredMessage]:
        """Return the messages that meet the condition, by conversation and position."""
        rows = (row for table in self._tables(condition) for row in from_arrow(StoredMessage, table))
        return sorted(rows, key=IN_ORDER)

    def distinct(self, column: str, condition: pc.Expression) -> set[str]:
        """Return the values of a column among the messages that meet the condition."""
        return {value for table in self._tables(condition) for value in table[column].unique().to_pylist()}

    def load_conversations(self, keys: Collection[str]) -> list[StoredMessage]:
        """Return all messages of these conversations, including the withdrawn ones."""
        return from_arrow(StoredMessage, self.table(self.index().filter(among("conversation_key", keys))))

    def commit(self, before: Conversations, after: Conversations, links: pa.Table | None) -> None:
        """Replace these conversations, and the links if given, whole or not at all."""
        index, changed = self.index(), among("conversation_key", after)
        segment_of = {
            (e.conversation_key, e.month): e.segment for e in from_arrow(ConversationMonth, index.filter(changed))
        }
        with_room = self._segments_with_room(index, {month_of(row.said_at) for rows in after.values() for row in rows})
        entries: list[ConversationMonth] = []
        edits: defaultdict[Path, dict[str, list[StoredMessage]]] = defaultdict(dict)
        for key, rows in after.items():
            rows_hash = content_hash_of(rows)
            old, new = _by_month(before.get(key, ())), _by_month(rows)
            for month in sorted({*old, *new}):
                segment = segment_of[key, month] if (key, month) in segment_of else with_room[month]
                if old[month] != new[month]:
                    edits[segment_name(month, segment)][key] = new[month]
                if new[month]:
                    withdrawn = all(row.withdrawn for row in new[month])
                    entries.append(ConversationMonth(key, month, rows_hash, segment, withdrawn))
        with self.staged() as staging:
            for name, edited in edits.items():
                table = to_arrow(StoredMessage, (row for rows in edited.values() for row in rows))
                if (self._root / name).exists():
                    table = pa.concat_tables([self._read(name).filter(~among("conversation_key", edited)), table])
                write_table(staging / name, table)
            index = pa.concat_tables([index.filter(~changed), to_arrow(ConversationMonth, entries)])
            write_table(staging / INDEX, index)
            if links is not None:
                write_table(staging / LINKS, links)

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Yield a folder for files that must change together. One rename commits them all."""
        staging = self._root / ".staging"
        shutil.rmtree(staging, ignore_errors=True)
        yield staging
        staging.rename(self._committed)
        sync_folder(self._root)
        self._finish_commit()

    def _segments_with_room(self, index: pa.Table, months: Iterable[str]) -> dict[str, int]:
        """Return for each month the segment that takes new conversations."""
        latest = index.group_by("month", use_threads=False).aggregate([("segment", "max")]).to_pylist()
        segments = dict.fromkeys(months, 0)
        for row in latest:
            if row["month"] in segments:
                file = self._existing(segment_name(row["month"], row["segment_max"]))
                segments[row["month"]] = row["segment_max"] + (_unpacked_size(file) >= SEGMENT_BYTES)
        return segments

    def _tables(self, condition: pc.Expression) -> Iterator[pa.Table]:
        segments = self.index().group_by(["month", "segment"], use_threads=False).aggregate([]).to_pylist()
        return (self._read(segment_name(**segment)).filter(condition) for segment in segments)

    def _read(self, name: Path) -> pa.Table:
        return read_as(self._existing(name), StoredMessage)

    def _existing(self, name: Path) -> Path:
        if not (self._root / name).exists():
            raise LumenError(f"{self._root / name} is missing: the next `lumen run` mends it")
        return self._root / name

    def _finish_commit(self) -> None:
        if self._committed.exists():
            for file in sorted(self._committed.rglob("*.parquet")):
                target = self._root / file.relative_to(self._committed)
                target.parent.mkdir(exist_ok=True)
                file.replace(target)
            # The ledger is written next, and must not reach the disk before the messages that it vouches for.
            sync_folder(self._root / "messages")
            shutil.rmtree(self._committed)


def segment_name(month: str, segment: int) -> Path:
    return Path("messages", f"{month}.{segment}.parquet" if segment else f"{month}.parquet")


def content_hash_of(rows: Iterable[StoredMessage]) -> str:
    """Return the hash of one conversation's messages, in order."""
    return content_hash([content_of(row) for row in rows if not row.withdrawn])


def _partition(month: str, now: datetime) -> str:
    return partition_of(datetime.fromisoformat(f"{month}-01"), now)


def _in_partition(index: pa.Table, partition: str, now: datetime) -> pa.Table:
    months = [month for month in index["month"].unique().to_pylist() if _partition(month, now) == partition]
    return index.filter(among("month", months))


def _unpacked_size(file: Path) -> int:
    with opened(file) as parquet:
        metadata = parquet.metadata
    return sum(metadata.row_group(number).total_byte_size for number in range(metadata.num_row_groups))


def _by_month(rows: Iterable[StoredMessage]) -> defaultdict[str, list[StoredMessage]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[month_of(row.said_at)].append(row)
    return grouped
