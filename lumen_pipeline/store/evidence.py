"""Lumen's own copy of what was said: a Parquet file per month, and an index of conversations."""

import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lumen_pipeline.errors import LumenError
from lumen_pipeline.ids import digest
from lumen_pipeline.rows.evidence import ConversationMonth, Message, StoredMessage
from lumen_pipeline.store.atomic import replacing
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import from_arrow, read_rows, read_table, to_arrow, write_rows
from lumen_pipeline.store.versions import merge_versions
from lumen_pipeline.times import month_of, partition_of

Row = TypeVar("Row", bound=Message)

INDEX = "conversations.parquet"
MESSAGE_FIELDS = tuple(field.name for field in fields(Message))


@dataclass(frozen=True, slots=True)
class Merged:
    added: int
    changed: int


class Evidence:
    """Files follow the true month of `said_at`. Partitions are a view of them, as the open one moves with the clock."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._committed = home.evidence / ".committed"

    def partitions(self, now: datetime) -> list[str]:
        """The partitions that hold messages, oldest first."""
        with self._settled():
            return sorted({_partition(month, now) for month in {entry.month for entry in self._index()}})

    def read(self, partition: str, now: datetime) -> list[Message]:
        """The messages said in the partition, by conversation and position."""
        with self._settled():
            return self._load(Message, {entry.month for entry in _within(self._index(), partition, now)})

    def conversations(self, partition: str, now: datetime) -> list[Message]:
        """All messages of every conversation that touches the partition, by conversation and position."""
        with self._settled():
            index = self._index()
            keys = {entry.conversation_key for entry in _within(index, partition, now)}
            return self._load(Message, {entry.month for entry in index if entry.conversation_key in keys}, keys)

    def fingerprint(self, partition: str, now: datetime) -> str:
        """Changes exactly when `conversations` would. Reads only the index."""
        with self._settled():
            return digest(sorted({entry.content_hash for entry in _within(self._index(), partition, now)}))

    def read_all(self) -> list[Message]:
        """Every message, by conversation and position."""
        with self._settled():
            return self._load(Message, {entry.month for entry in self._index()})

    def merge(self, incoming: Iterable[StoredMessage]) -> Merged:
        """Add messages, whole or not at all. Only the months in which a conversation changed are rewritten."""
        arrivals = _by_conversation(incoming)
        if not arrivals:
            return Merged(0, 0)
        self._home.evidence.mkdir(parents=True, exist_ok=True)
        with self._settled():
            index = self._index()
            months = {entry.month for entry in index if entry.conversation_key in arrivals}
            stored = _by_conversation(self._load(StoredMessage, months, arrivals.keys()))
            merged = {key: merge_versions([*stored[key], *rows]) for key, rows in arrivals.items()}
            changed = {key: rows for key, rows in merged.items() if rows != stored[key]}
            if changed:
                self._commit(changed, index)
        before = {row.message_key: row.text for key in changed for row in stored[key]}
        after = [row for rows in changed.values() for row in rows]
        return Merged(len(after) - len(before), sum(before.get(row.message_key, row.text) != row.text for row in after))

    def _commit(self, changed: Mapping[str, list[StoredMessage]], index: list[ConversationMonth]) -> None:
        """Several files must change together: build them aside, and let one rename decide that they count."""
        staging = self._home.evidence / ".staging"
        shutil.rmtree(staging, ignore_errors=True)
        entries = [entry for entry in index if entry.conversation_key not in changed]
        by_month: dict[str, list[StoredMessage]] = {e.month: [] for e in index if e.conversation_key in changed}
        for key, rows in changed.items():
            content_hash = digest([[getattr(row, name) for name in MESSAGE_FIELDS] for row in rows])
            entries += [ConversationMonth(key, m, content_hash) for m in sorted({month_of(r.said_at) for r in rows})]
            for row in rows:
                by_month.setdefault(month_of(row.said_at), []).append(row)
        for month, rows in by_month.items():
            table = to_arrow(StoredMessage, rows)
            if self._file(month).exists():
                old = read_table(self._file(month))
                table = pa.concat_tables([old.filter(~_among(changed.keys())), table], promote_options="default")
            with replacing(staging / self._file(month).relative_to(self._home.evidence)) as scratch:
                pq.write_table(table, scratch, compression="zstd")
        write_rows(staging / INDEX, ConversationMonth, entries)
        staging.rename(self._committed)
        self._finish_commit()

    def _finish_commit(self) -> None:
        if self._committed.exists():
            for file in sorted(self._committed.rglob("*.parquet")):
                target = self._home.evidence / file.relative_to(self._committed)
                target.parent.mkdir(exist_ok=True)
                file.replace(target)
            shutil.rmtree(self._committed)

    @contextmanager
    def _settled(self) -> Iterator[None]:
        """Exclude writers and finish a commit that a crash cut short. Reading never creates a home."""
        if not self._home.evidence.exists():
            yield
            return
        with self._home.lock("evidence"):
            self._finish_commit()
            yield

    def _index(self) -> list[ConversationMonth]:
        path = self._home.evidence / INDEX
        if not path.exists() and any((self._home.evidence / "messages").glob("*.parquet")):
            raise LumenError(f"{path} is missing: restore it from a backup")
        return read_rows(path, ConversationMonth)

    def _file(self, month: str) -> Path:
        return self._home.evidence / "messages" / f"{month}.parquet"

    def _load(self, row_type: type[Row], months: Iterable[str], keys: Collection[str] | None = None) -> list[Row]:
        rows: list[Row] = []
        for file in map(self._file, months):
            if not file.exists():
                raise LumenError(f"{file} is missing: restore it from a backup")
            table = read_table(file)
            rows += from_arrow(row_type, table if keys is None else table.filter(_among(keys)))
        return sorted(rows, key=lambda row: (row.conversation_key, row.position))


def _partition(month: str, now: datetime) -> str:
    return partition_of(datetime.fromisoformat(f"{month}-01"), now)


def _within(index: list[ConversationMonth], partition: str, now: datetime) -> list[ConversationMonth]:
    months = {month for month in {entry.month for entry in index} if _partition(month, now) == partition}
    return [entry for entry in index if entry.month in months]


def _among(keys: Collection[str]) -> pc.Expression:
    return pc.field("conversation_key").isin(list(keys))


def _by_conversation(rows: Iterable[StoredMessage]) -> dict[str, list[StoredMessage]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.conversation_key].append(row)
    return grouped
