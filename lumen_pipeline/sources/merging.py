"""Merge a batch of messages into the evidence."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import pyarrow as pa

from lumen_pipeline.core.rows.evidence import ConversationLink, StoredMessage
from lumen_pipeline.sources.identity import NO_FILE, ForgottenMessages, IsPresent, identify_rows
from lumen_pipeline.sources.note_identity import NoteFile, identify_notes
from lumen_pipeline.store.evidence.copies import ReplacedKeys, duplicate_keys, joined_keys, merge_copies
from lumen_pipeline.store.evidence.messages import Segments
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import among, from_arrow, to_arrow
from lumen_pipeline.store.tombstones import Tombstones


@dataclass(slots=True)
class MessageBatch:
    """What was read from sources, under the keys that conversations have before they are joined to copies."""

    messages: list[StoredMessage] = field(default_factory=list)
    links: list[ConversationLink] = field(default_factory=list)
    rewritten: list[StoredMessage] = field(default_factory=list)
    """Messages that their source has changed without giving a time for the edit."""
    dropped: dict[str, str] = field(default_factory=dict)
    """The message keys of the summaries that their source no longer holds, with their conversation keys."""
    leftovers: list[StoredMessage] = field(default_factory=list)
    """Stored messages that only older rules took from their source. They are deleted."""
    secrets: set[str] = field(default_factory=set, repr=False)
    """What was removed from the messages, so that other conversations lose it too. Never written."""
    notes: list[NoteFile] = field(default_factory=list)
    """The notes among the messages, with what tells which stored note each is."""

    def extend(self, more: "MessageBatch") -> None:
        self.messages += more.messages
        self.links += more.links
        self.rewritten += more.rewritten
        self.dropped |= more.dropped
        self.leftovers += more.leftovers
        self.secrets |= more.secrets
        self.notes += more.notes


@dataclass(frozen=True, slots=True)
class MergeCounts:
    """How many messages a merge added, changed, orphaned and removed."""

    added: int = 0
    changed: int = 0
    orphaned: int = 0
    removed: int = 0
    withheld: Counter[str] = field(default_factory=Counter)
    """How many copies and retellings of forgotten text were kept out."""


def by_conversation(rows: Iterable[StoredMessage], joined: Mapping[str, str]) -> dict[str, list[StoredMessage]]:
    """Group the rows by their conversation's key, or by the key that `joined` maps it to."""
    grouped = defaultdict(list)
    for row in rows:
        grouped[joined.get(row.conversation_key, row.conversation_key)].append(row)
    return grouped


def merge_batch(home: Home, batch: MessageBatch, is_present: IsPresent = lambda file: file != NO_FILE) -> MergeCounts:
    """Add the batch to the evidence, whole or not at all. Only segments in which a conversation changed are rewritten.

    This is the only way into the evidence, so no forgotten message can come back past the tombstones.
    """
    if not (batch.messages or batch.dropped or batch.notes or batch.leftovers):
        return MergeCounts()
    home.evidence.mkdir(parents=True, exist_ok=True)
    segments, replaced = Segments(home), ReplacedKeys(home)
    with segments.locked():
        stored_links, tombstones = segments.links(), Tombstones(home).all()
        links = _with_links(stored_links, batch.links)
        forgotten = ForgottenMessages(tombstones, links)
        notes, note_links = identify_notes(batch.notes, segments, replaced, forgotten, is_present)
        links = _with_links(links, note_links) if note_links else links
        others = [row for row in batch.messages if not (row.files and row.is_note)]
        keys = {row.conversation_key for row in (*others, *notes.messages, *notes.rewritten, *batch.leftovers)}
        joined = joined_keys(links, keys | {*batch.dropped.values()})
        stored = segments.load_conversations(joined)
        before = by_conversation(stored, {})
        leftovers = {(row.message_key, row.rules_version) for row in batch.leftovers}
        stored = [row for row in stored if (row.message_key, row.rules_version) not in leftovers]

        converted = [row for row in others if row.files]
        retired = replaced.successors([row.message_key for row in converted])
        rows = identify_rows(converted, by_conversation(stored, joined), joined, retired, forgotten, is_present)
        rows.files |= notes.files
        incoming = [*(row for row in others if not row.files), *rows.messages, *notes.messages]
        rewritten = [*batch.rewritten, *rows.rewritten, *notes.rewritten]

        # A note's links may tie it to a forgotten conversation.
        tombstone_filter = (ForgottenMessages(tombstones, links) if note_links else forgotten).filter
        admitted, withheld = tombstone_filter.filter_and_count(incoming, stored)
        revised = tombstone_filter.filter_messages([*_revisions(stored, rewritten, batch.dropped)])

        versions = by_conversation(rows.with_files([*stored, *admitted, *revised]), joined)
        merged = {key: merge_copies(key, versions[key]) for key in joined}
        changed = {key: rows for key, rows in merged.items() if rows != before[key]}
        replaced.add(_successors(joined, versions, merged))
        if changed or links is not stored_links:
            segments.commit(before, changed, None if links is stored_links else links)
    counts = _count([row for key in changed for row in before[key]], [row for key in changed for row in changed[key]])
    return replace(counts, withheld=withheld)


def _with_links(known: pa.Table, links: Collection[ConversationLink]) -> pa.Table:
    """Return the table with the new links added, or the same object if none is new."""
    related = known.filter(among("conversation_key", {link.conversation_key for link in links}))
    present = set(from_arrow(ConversationLink, related))
    new = [link for link in dict.fromkeys(links) if link not in present]
    return pa.concat_tables([known, to_arrow(ConversationLink, new)]) if new else known


def _revisions(
    stored: Iterable[StoredMessage], rewritten: Iterable[StoredMessage], dropped: Collection[str]
) -> Iterator[StoredMessage]:
    """Yield the rewritten and the orphaned messages.

    Each is dated just after the version that it replaces, so it also outranks a backup that is read later.
    """
    by_key = {row.message_key: row for row in rewritten}
    for old in stored:
        new = by_key.get(old.message_key)
        if old.message_key in dropped and not old.orphaned:
            new = replace(old, orphaned=True)
        if new:
            latest = max(row.version_at or old.said_at for row in (old, new))
            yield replace(new, version_at=latest + min(timedelta(microseconds=1), datetime.max - latest))


def _successors(
    joined: Mapping[str, str],
    versions: Mapping[str, Sequence[StoredMessage]],
    merged: Mapping[str, Sequence[StoredMessage]],
) -> dict[str, str]:
    """Return the new key of each conversation and message that a better copy replaces."""
    found = {key: whole for key, whole in joined.items() if key != whole}
    for key, rows in merged.items():
        if len({row.message_key for row in versions[key]}) > len(rows):
            found |= duplicate_keys(versions[key])
    return found


def _count(before: Iterable[StoredMessage], after: Iterable[StoredMessage]) -> MergeCounts:
    old, new = ({row.message_key: row for row in rows if not row.withdrawn} for rows in (before, after))
    pairs = [(old[key], new[key]) for key in old.keys() & new.keys()]
    return MergeCounts(
        added=max(0, len(new) - len(old)),
        removed=max(0, len(old) - len(new)),
        changed=sum(was.text != now.text for was, now in pairs),
        orphaned=sum(now.orphaned and not was.orphaned for was, now in pairs),
    )
