"""Lumen's own copy of what was said."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from lumen_pipeline.ids import digest
from lumen_pipeline.rows.evidence import ConversationLink, ConversationMonth, Message, StoredMessage
from lumen_pipeline.store.copies import joined_keys, merge_copies
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import among, from_arrow, to_arrow
from lumen_pipeline.store.screen import Screen
from lumen_pipeline.store.segments import Segments
from lumen_pipeline.store.tombstones import Tombstones
from lumen_pipeline.times import is_future, month_of, offset_at, partition_of


@dataclass(slots=True)
class Arrivals:
    """What was read from sources, under the keys that conversations have on their own."""

    messages: list[StoredMessage] = field(default_factory=list)
    links: list[ConversationLink] = field(default_factory=list)
    rewritten: list[StoredMessage] = field(default_factory=list)
    """Their source was seen to change them, though it gives no time for that."""
    dropped: dict[str, str] = field(default_factory=dict)
    """The message keys of the summaries that their source no longer holds, with their conversation keys."""

    def extend(self, more: "Arrivals") -> None:
        self.messages += more.messages
        self.links += more.links
        self.rewritten += more.rewritten
        self.dropped |= more.dropped


@dataclass(frozen=True, slots=True)
class Merged:
    added: int = 0
    changed: int = 0
    orphaned: int = 0
    withheld: Counter[str] = field(default_factory=Counter)
    """How many copies and retellings of forgotten text were kept out."""


class Evidence:
    """Files follow the true month of `said_at`. Partitions are a view of them, as the open one moves with the clock."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._files = Segments(home)

    def partitions(self, now: datetime) -> list[str]:
        """The partitions that hold messages, oldest first."""
        with self._files.settled():
            return sorted({_partition(month, now) for month in self._index()["month"].unique().to_pylist()})

    def read(self, partition: str, now: datetime) -> list[Message]:
        """The messages said in the partition, by conversation and position."""
        with self._files.settled():
            return self._load(_within(self._index(), partition, now), now)

    def conversations(self, partition: str, now: datetime) -> list[Message]:
        """All messages of every conversation that touches the partition, by conversation and position."""
        with self._files.settled():
            index = self._index()
            keys = _within(index, partition, now)["conversation_key"].to_pylist()
            return self._load(index.filter(among("conversation_key", keys)), now)

    def fingerprint(self, partition: str, now: datetime) -> str:
        """Changes exactly when `conversations` would. Reads only the index."""
        with self._files.settled():
            entries = _within(self._index(), partition, now)
        future = sorted(month for month in entries["month"].unique().to_pylist() if is_future(month, now))
        return digest(sorted({*entries["content_hash"].to_pylist()}), str(self._zone), future)

    def read_all(self) -> list[Message]:
        """Every message, by conversation and position."""
        with self._files.settled():
            return self._load(self._index(), None)

    def merge(self, arrivals: Arrivals) -> Merged:
        """Add messages, whole or not at all. Only the segments in which a conversation changed are rewritten."""
        keys = {row.conversation_key for row in arrivals.messages} | {*arrivals.dropped.values()}
        if not keys:
            return Merged()
        self._home.evidence.mkdir(parents=True, exist_ok=True)
        with self._files.settled():
            known = self._files.links()
            links = _with_links(known, arrivals.links)
            joined = joined_keys(links, keys)
            entries = from_arrow(ConversationMonth, self._files.index().filter(among("conversation_key", joined)))
            stored = self._files.load(StoredMessage, entries)
            before = _grouped(stored, {})
            # This is the only way in, so nothing that was forgotten can come back by another.
            screen = Screen(Tombstones(self._home).all(), links, arriving=True)
            admitted, withheld = screen.admit(arrivals.messages, stored)
            versions = _grouped([*stored, *admitted, *screen.messages([*_revisions(stored, arrivals)])], joined)
            merged = {key: merge_copies(key, versions[key]) for key in joined}
            changed = {key: rows for key, rows in merged.items() if rows != before[key]}
            if changed or links is not known:
                self._files.commit(before, changed, None if links is known else links)
        counts = _count([row for key in changed for row in before[key]], [r for rows in changed.values() for r in rows])
        return replace(counts, withheld=withheld)

    def _index(self) -> pa.Table:
        return self._files.index().filter(~pc.field("withdrawn"))

    @cached_property
    def _zone(self) -> tzinfo:
        return self._home.zone()

    def _load(self, entries: pa.Table, now: datetime | None) -> list[Message]:
        """Apply the zone and the clock, which are not stored since either may be wrong today and right tomorrow."""
        return [
            replace(
                row,
                utc_offset=offset_at(row.said_at, self._zone) if row.utc_offset is None else row.utc_offset,
                time_estimated=row.time_estimated or (now is not None and is_future(month_of(row.said_at), now)),
            )
            for row in self._files.load(Message, from_arrow(ConversationMonth, entries))
        ]


def _with_links(known: pa.Table, links: Collection[ConversationLink]) -> pa.Table:
    related = known.filter(among("conversation_key", {link.conversation_key for link in links}))
    present = set(from_arrow(ConversationLink, related))
    new = [link for link in dict.fromkeys(links) if link not in present]
    return pa.concat_tables([known, to_arrow(ConversationLink, new)]) if new else known


def _revisions(stored: Iterable[StoredMessage], arrivals: Arrivals) -> Iterator[StoredMessage]:
    """Each is dated just after the version that it replaces, so it also outranks a backup that is read later."""
    rewritten = {row.message_key: row for row in arrivals.rewritten}
    for old in stored:
        new = rewritten.get(old.message_key)
        if old.message_key in arrivals.dropped and not old.orphaned:
            new = replace(old, orphaned=True)
        if new:
            latest = max(row.version_at or old.said_at for row in (old, new))
            yield replace(new, version_at=latest + min(timedelta(microseconds=1), datetime.max - latest))


def _count(before: Iterable[StoredMessage], after: Iterable[StoredMessage]) -> Merged:
    old, new = ({row.message_key: row for row in rows if not row.withdrawn} for rows in (before, after))
    pairs = [(old[key], new[key]) for key in old.keys() & new.keys()]
    return Merged(
        added=max(0, len(new) - len(old)),
        changed=sum(was.text != now.text for was, now in pairs),
        orphaned=sum(now.orphaned and not was.orphaned for was, now in pairs),
    )


def _partition(month: str, now: datetime) -> str:
    return partition_of(datetime.fromisoformat(f"{month}-01"), now)


def _within(index: pa.Table, partition: str, now: datetime) -> pa.Table:
    months = [month for month in index["month"].unique().to_pylist() if _partition(month, now) == partition]
    return index.filter(among("month", months))


def _grouped(rows: Iterable[StoredMessage], joined: Mapping[str, str]) -> dict[str, list[StoredMessage]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[joined.get(row.conversation_key, row.conversation_key)].append(row)
    return grouped
