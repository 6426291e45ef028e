"""Lumen's own copy of what was said."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import NOTE_FORMS, ConversationLink, ConversationMonth, Message, StoredMessage
from lumen_pipeline.core.times import local_date, month_of, offset_at, partition_of
from lumen_pipeline.store.copies import joined_keys, merge_copies, twins_among
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.identity import NO_FILE, Forgotten, Identified, IsPresent, identify_rows
from lumen_pipeline.store.misread import find_misread
from lumen_pipeline.store.note_identity import NoteFile, identify_notes
from lumen_pipeline.store.parquet import among, from_arrow, to_arrow
from lumen_pipeline.store.replaced import ReplacedKeys
from lumen_pipeline.store.segments import Segments
from lumen_pipeline.store.tombstone_filter import TombstoneFilter
from lumen_pipeline.store.tombstones import Tombstones


@dataclass(slots=True)
class Arrivals:
    """What was read from sources, under the keys that conversations have on their own."""

    messages: list[StoredMessage] = field(default_factory=list)
    links: list[ConversationLink] = field(default_factory=list)
    rewritten: list[StoredMessage] = field(default_factory=list)
    """Their source was seen to change them, though it gives no time for that."""
    dropped: dict[str, str] = field(default_factory=dict)
    """The message keys of the summaries that their source no longer holds, with their conversation keys."""
    leftovers: list[StoredMessage] = field(default_factory=list)
    """Stored messages that only older rules took from their source. They are deleted."""
    secrets: set[str] = field(default_factory=set, repr=False)
    """What was removed from the messages, so that it can be followed into other conversations. Never written."""
    notes: list[NoteFile] = field(default_factory=list)
    """The notes among the messages, with what tells which stored note each is."""

    def extend(self, more: "Arrivals") -> None:
        self.messages += more.messages
        self.links += more.links
        self.rewritten += more.rewritten
        self.dropped |= more.dropped
        self.leftovers += more.leftovers
        self.secrets |= more.secrets
        self.notes += more.notes


@dataclass(frozen=True, slots=True)
class Merged:
    added: int = 0
    changed: int = 0
    orphaned: int = 0
    removed: int = 0
    withheld: Counter[str] = field(default_factory=Counter)
    """How many copies and retellings of forgotten text were kept out."""


class Evidence:
    """Files follow the true month of `said_at`. Partitions are a view of them, as the open one moves with the clock."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._files = Segments(home)
        self._replaced = ReplacedKeys(home)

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
        """Changes exactly when `conversations` would. Reads only the index, and the open month."""
        with self._files.settled():
            entries = _within(self._index(), partition, now)
            recent = from_arrow(ConversationMonth, entries.filter(pc.field("month") >= month_of(now)))
            future = [row.message_key for row in self._files.load(Message, recent) if self.is_future(row, now)]
        return content_hash(sorted({*entries["content_hash"].to_pylist()}), str(self._zone), future)

    def is_future(self, message: Message, now: datetime) -> bool:
        """Whether it is dated after the user's today. A time later today may be a local one without its zone."""
        if message.said_at <= now:
            return False
        offset = offset_at(message.said_at, self._zone) if message.utc_offset is None else message.utc_offset
        return local_date(message.said_at, offset) > local_date(now, offset or offset_at(now, self._zone))

    def read_all(self) -> list[Message]:
        """Every message, by conversation and position."""
        with self._files.settled():
            return self._load(self._index(), None)

    def older_than(self, rules_version: int) -> tuple[list[StoredMessage], set[str]]:
        """The messages that older rules stored, and the forms of the copies that hold newer ones."""
        older: list[StoredMessage] = []
        forms: set[str] = set()
        with self._files.settled():
            index = self._index()
            for month in index["month"].unique().to_pylist():
                entries = from_arrow(ConversationMonth, index.filter(among("month", [month])))
                rows = [row for row in self._files.load(StoredMessage, entries) if not row.withdrawn]
                older += [row for row in rows if row.rules_version < rules_version]
                forms.update(row.form for row in rows if row.rules_version >= rules_version)
        return older, forms

    def merge(self, arrivals: Arrivals, is_present: IsPresent = lambda file: file != NO_FILE) -> Merged:
        """Add messages, whole or not at all. Only the segments in which a conversation changed are rewritten."""
        if not (arrivals.messages or arrivals.dropped or arrivals.notes or arrivals.leftovers):
            return Merged()
        self._home.evidence.mkdir(parents=True, exist_ok=True)
        with self._files.settled():
            known, tombstones = self._files.links(), Tombstones(self._home).all()
            links = _with_links(known, arrivals.links)
            forgotten = Forgotten(tombstones, TombstoneFilter(tombstones, links, arriving=True))
            notes, note_links = self._identify_notes(arrivals.notes, forgotten, is_present)
            links = _with_links(links, note_links) if note_links else links
            others = [row for row in arrivals.messages if not (row.files and row.is_note)]
            keys = {row.conversation_key for row in (*others, *notes.messages, *notes.rewritten, *arrivals.leftovers)}
            joined = joined_keys(links, keys | {*arrivals.dropped.values()})
            stored = self._stored(joined)
            before = _grouped(stored, {})
            leftovers = {(row.message_key, row.rules_version) for row in arrivals.leftovers}
            stored = [row for row in stored if (row.message_key, row.rules_version) not in leftovers]
            converted = [row for row in others if row.files]
            retired = self._replaced.successors([row.message_key for row in converted])
            rows = identify_rows(converted, _grouped(stored, joined), joined, retired, forgotten, is_present)
            rows.files |= notes.files
            arrivals = replace(
                arrivals,
                messages=[*(row for row in others if not row.files), *rows.messages, *notes.messages],
                rewritten=[*arrivals.rewritten, *rows.rewritten, *notes.rewritten],
            )
            # This is the only way in, so nothing that was forgotten can come back by another.
            screen = TombstoneFilter(tombstones, links, arriving=True)
            admitted, withheld = screen.filter_and_count(arrivals.messages, stored)
            revised = screen.filter_messages([*_revisions(stored, arrivals)])
            versions = _grouped(rows.with_files([*stored, *admitted, *revised]), joined)
            merged = {key: merge_copies(key, versions[key]) for key in joined}
            changed = {key: rows for key, rows in merged.items() if rows != before[key]}
            self._replaced.add(_successors(joined, versions, merged))
            if changed or links is not known:
                self._files.commit(before, changed, None if links is known else links)
        counts = _count([row for key in changed for row in before[key]], [r for rows in changed.values() for r in rows])
        return replace(counts, withheld=withheld)

    def drop_misread(self, sources: Collection[str], now: datetime) -> int:
        """Remove the messages that a new reading of the sources has under another key, and return how many."""
        with self._files.settled():
            if not (pairs := find_misread(self._files, sources, now)):
                return 0
            successors = {old.message_key: new.message_key for old, new in pairs}
            before = _grouped(self._stored({old.conversation_key for old, _ in pairs}), {})
            after = {
                key: merge_copies(key, (row for row in rows if row.message_key not in successors))
                for key, rows in before.items()
            }
            emptied = {
                old.conversation_key: new.conversation_key for old, new in pairs if not after[old.conversation_key]
            }
            self._replaced.add(successors | emptied)
            self._files.commit(before, after, None)
        return len(pairs)

    def _identify_notes(
        self, notes: Sequence[NoteFile], forgotten: Forgotten, is_present: IsPresent
    ) -> tuple[Identified, list[ConversationLink]]:
        if not notes:
            return Identified(), []
        # A message that was rescued from the store has no form, and may be a note.
        rescued = (pc.field("form") == "") & (pc.field("conversation_id") == pc.field("message_id"))
        stored = self._files.select(pc.match_substring_regex(pc.field("form"), NOTE_FORMS) | rescued)
        return identify_notes(notes, stored, self._replaced, forgotten, is_present)

    def _stored(self, conversations: Collection[str]) -> list[StoredMessage]:
        entries = self._files.index().filter(among("conversation_key", conversations))
        return self._files.load(StoredMessage, from_arrow(ConversationMonth, entries))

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
                time_estimated=row.time_estimated or (now is not None and self.is_future(row, now)),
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


def _successors(
    joined: Mapping[str, str],
    versions: Mapping[str, Sequence[StoredMessage]],
    merged: Mapping[str, Sequence[StoredMessage]],
) -> dict[str, str]:
    """The conversations and messages that give way to a better copy, each with its key there."""
    found = {key: whole for key, whole in joined.items() if key != whole}
    for key, rows in merged.items():
        if len({row.message_key for row in versions[key]}) > len(rows):
            found |= twins_among(versions[key])
    return found


def _count(before: Iterable[StoredMessage], after: Iterable[StoredMessage]) -> Merged:
    old, new = ({row.message_key: row for row in rows if not row.withdrawn} for rows in (before, after))
    pairs = [(old[key], new[key]) for key in old.keys() & new.keys()]
    return Merged(
        added=max(0, len(new) - len(old)),
        removed=max(0, len(old) - len(new)),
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
