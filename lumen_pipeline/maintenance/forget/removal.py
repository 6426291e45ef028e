"""Work out what tombstones remove from the evidence, the journal and the user's notes as they are now."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property

from lumen_pipeline.beliefs import decisions as about_beliefs
from lumen_pipeline.beliefs.changes import Change
from lumen_pipeline.beliefs.model import Document, Node, Record
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import StoredMessage
from lumen_pipeline.entities import decisions as about_entities
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.evidence.copies import ReplacedKeys, merge_copies
from lumen_pipeline.store.evidence.messages import Segments
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import UNDO, Entry, Journal
from lumen_pipeline.store.keywords import key_words, plain_words, sentences
from lumen_pipeline.store.parquet import from_arrow
from lumen_pipeline.store.tombstone_filter import TombstoneFilter, strings_in
from lumen_pipeline.store.tombstones import Tombstone
from lumen_pipeline.synthesis.export import collect_notes
from lumen_pipeline.topics import decisions as about_topics


@dataclass(frozen=True)
class Removal:
    """The stored messages and journal entries before and after the tombstones are applied."""

    filter: TombstoneFilter
    stored: Sequence[StoredMessage]
    staying: Sequence[StoredMessage]
    removed: Sequence[StoredMessage]
    changed: Sequence[tuple[StoredMessage, StoredMessage]]
    """The messages that lose sentences, their title, their project or their ids, each before and after."""
    entries: Sequence[Entry]
    entries_staying: list[Entry]

    @cached_property
    def touched(self) -> list[StoredMessage]:
        """The removed and the changed messages, as they were."""
        return [*self.removed, *(old for old, _ in self.changed)]

    @cached_property
    def cut(self) -> list[tuple[StoredMessage, list[str]]]:
        """The messages that stay but lose sentences, each with the sentences that it loses."""
        return [(old, lost_sentences(old.text, new.text)) for old, new in self.changed if old.text != new.text]

    @cached_property
    def entries_touched(self) -> list[Entry]:
        staying = {entry.entry_id: entry for entry in self.entries_staying}
        return [entry for entry in self.entries if staying.get(entry.entry_id) != entry]

    @cached_property
    def words(self) -> set[str]:
        """The key words that nothing remaining holds."""
        before = [f"{row.title or ''} {row.project or ''} {row.text}" for row in self.touched]
        before += [text for entry in self.entries_touched for text in strings_in(entry.body)]
        after = [f"{row.title or ''} {row.project or ''} {row.speaker or ''} {row.text}" for row in self.staying]
        after += [text for entry in self.entries_staying for text in strings_in(entry.body)]
        lost = {stem for text in before for stem in key_words(text) if not stem.isdigit() or len(stem) > 4}
        for text in after:
            lost.difference_update(key_words(text))
        return lost


def stored_messages(home: Home) -> list[StoredMessage]:
    files = Segments(home)
    with files.locked():
        return from_arrow(StoredMessage, files.table(files.index()))


def find_removal(home: Home, tombstones: Sequence[Tombstone], stored: Sequence[StoredMessage]) -> Removal:
    """Apply the tombstones to the stored messages and the journal, without writing anything."""
    files = Segments(home)
    with files.locked():
        tombstone_filter = TombstoneFilter(tombstones, files.links())
    staying = tombstone_filter.filter_messages(stored)
    after = {row.message_key: row for row in staying}
    removed = [row for row in stored if row.message_key not in after]
    changed = [(row, after[row.message_key]) for row in stored if after.get(row.message_key, row) != row]
    entries = Journal(home).written()
    keys = {row.message_key for row in removed}
    named = _without_lost_entities(entries, [*removed, *(old for old, _ in changed)], staying)
    left = filter_entries(named, tombstone_filter, {*keys, *ReplacedKeys(home).former(keys)})
    return Removal(tombstone_filter, stored, staying, removed, changed, entries, left)


def remove_messages(home: Home, removal: Removal) -> None:
    """Write the remaining messages to the evidence, for all conversations in one commit."""
    keys = {row.conversation_key for row in removal.touched}
    before, after = _by_conversation(removal.stored), _by_conversation(removal.staying)
    if keys:
        Segments(home).commit(before, {key: merge_copies(key, after[key]) for key in sorted(keys)}, None)


def lost_sentences(before: str, after: str) -> list[str]:
    left = {part.strip() for part in sentences(after)} | {""}
    return [part for part in sentences(before) if part.strip() not in left]


def filter_entries(entries: Sequence[Entry], tombstone_filter: TombstoneFilter, removed: set[str]) -> list[Entry]:
    """Return the entries without the parts that refer to or match what is forgotten.

    Undone entries are filtered too, since they hold text.
    """
    gone = set(removed)
    kept: dict[str, Entry] = {}
    for entry in entries:
        area = entry.kind.partition(".")[0]
        if entry.kind == UNDO:
            left = entry if entry.body["entry_id"] in kept else None
        elif area == about_topics.AREA:
            left = _filter_topic_entry(entry, tombstone_filter)
        elif area == about_entities.AREA:
            decision = about_entities.Decision.of(entry)
            asked = any(tombstone_filter.has_hash("entity", target.entity_id) for target in decision.targets)
            names = [*decision.names, *(target.name for target in decision.targets)]
            left = None if asked or tombstone_filter.matches_within(names) else entry
        elif area == about_beliefs.AREA:
            left = _filter_belief_entry(entry, tombstone_filter, gone)
        else:
            rests_on_it = not gone.isdisjoint(entry.body.get("message_keys", ()))
            left = None if rests_on_it or tombstone_filter.matches_within(entry.body) else entry
        if left:
            kept[entry.entry_id] = left
    return list(kept.values())


def affected_note_lines(home: Home, tombstone_filter: TombstoneFilter) -> list[str]:
    """Return the lines of the user's notes that would be cut or deleted."""
    collect_notes(home)
    return [
        line
        for _, before, after in filter_notes(home, tombstone_filter)
        for line in before
        if line.strip() and line not in after
    ]


def filter_notes(home: Home, tombstone_filter: TombstoneFilter) -> Iterator[tuple[str, list[str], list[str]]]:
    """Yield the topic id of each note, with its lines before and after filtering."""
    for path in sorted((home.history / "notes").glob("*.md")):
        notes = path.read_text(encoding="utf-8")
        yield (
            path.stem,
            notes.splitlines(),
            [] if path.stem in tombstone_filter.topics else tombstone_filter.remove_matches(notes).splitlines(),
        )


def _by_conversation(rows: Sequence[StoredMessage]) -> dict[str, list[StoredMessage]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.conversation_key].append(row)
    return grouped


def _without_lost_entities(
    entries: Sequence[Entry], touched: Sequence[StoredMessage], staying: Sequence[StoredMessage]
) -> list[Entry]:
    """Return the entries without the decisions about entities whose names only the forgotten text gave."""

    def words(rows: Sequence[StoredMessage]) -> set[str]:
        return {word for row in rows for word in plain_words(f"{row.project or ''} {row.title or ''} {row.text}")}

    def names(entry: Entry) -> list[str]:
        decision = about_entities.Decision.of(entry)
        return [*decision.names, *(target.name for target in decision.targets if target.kind != "user")]

    decided = [entry for entry in entries if entry.kind.partition(".")[0] == about_entities.AREA]
    lost = words(touched) - words(staying) if decided else set()
    gone = {entry.entry_id for entry in decided if not lost.isdisjoint(plain_words(" ".join(names(entry))))}
    return [entry for entry in entries if entry.entry_id not in gone]


def _filter_topic_entry(entry: Entry, tombstone_filter: TombstoneFilter) -> Entry | None:
    decision = about_topics.Decision.of(entry)
    label = "" if tombstone_filter.matches(decision.label) else decision.label
    keywords = [word for word in decision.keywords if not tombstone_filter.matches(word)]
    if decision.topic_id in tombstone_filter.topics or (decision.verb == "rename" and not label):
        return None
    left = decision.model_copy(update={"label": label, "keywords": keywords})
    return entry if left == decision else replace(entry, body=left.body)


def _filter_belief_entry(entry: Entry, tombstone_filter: TombstoneFilter, gone: set[str]) -> Entry | None:
    """Return what remains of the entry. The ids that it declared and now loses are added to `gone`."""
    try:
        decision = about_beliefs.read_body(entry.entry_id, entry.kind.partition(".")[2], entry.at, entry.body)
    except (LumenError, KeyError, TypeError, ValueError, AttributeError):
        raise LumenError(f"the journal's entry {entry.entry_id} is damaged: restore or delete its line") from None
    anchors = {name: [one for one in found if one.message_key not in gone] for name, found in decision.anchors.items()}
    gone.update(name for name, found in anchors.items() if not found)
    changes = [_filter_change(change, tombstone_filter, gone) for change in decision.changes]
    # The changes of one decision stay or go together: half a correction would say something else.
    if any(change is None for change in changes):
        for document in (change.document for change in decision.changes if change.document):
            gone.update([record.id for record in document.records], [node.id for node in document.beliefs])
        return None
    # An id that the user chose can reveal text too.
    anonymous = [
        about_beliefs.renamed(change, lambda name: _anonymous_id(name, gone)) if _refers_to(change, gone) else change
        for change in filter(None, changes)
    ]
    left = replace(decision, changes=anonymous, anchors={name: found for name, found in anchors.items() if found})
    return entry if left == decision else replace(entry, body=about_beliefs.write_body(left))


def _filter_change(change: Change, tombstone_filter: TombstoneFilter, gone: set[str]) -> Change | None:
    if change.target in gone or change.other in gone or tombstone_filter.matches(change.content or ""):
        return None
    if change.document:
        document = _filter_document(change.document, tombstone_filter, gone)
        return None if document == Document() else replace(change, document=document)
    return replace(change, reason=tombstone_filter.remove_matches(change.reason))


def _filter_document(document: Document, tombstone_filter: TombstoneFilter, gone: set[str]) -> Document:
    """Return what remains of a declared document.

    A belief that rests only on what is forgotten is a conclusion from it, and goes. One with other sources becomes
    suspect.
    """
    items: list[Record | Node] = [*document.records, *document.beliefs]
    for item in items:
        if tombstone_filter.has_hash("declared", item.id) or tombstone_filter.matches_within(_texts_of(item)):
            gone.add(item.id)
    derived = [node for node in document.beliefs if node.latest.sources]
    while orphans := [node.id for node in derived if node.id not in gone and gone.issuperset(node.latest.sources)]:
        gone.update(orphans)
    return replace(
        document,
        records=[record for record in document.records if record.id not in gone],
        beliefs=[node for node in document.beliefs if node.id not in gone],
        bridges=[bridge for bridge in document.bridges if not tombstone_filter.matches_within(astuple(bridge))],
        entities=[names for names in document.entities if not tombstone_filter.matches_within(names)],
        correlations=[pair for pair in document.correlations if gone.isdisjoint(pair[:2])],
        retractions=[
            (name, tombstone_filter.remove_matches(why)) for name, why in document.retractions if name not in gone
        ],
        queries=[
            query
            for query in document.queries
            if query.target not in gone and not tombstone_filter.matches(f"{query.name}\n{query.where}")
        ],
        missing=document.missing - gone,
    )


def _texts_of(item: Record | Node) -> list[str | None]:
    notes = [event.note for event in item.events]
    if isinstance(item, Record):
        return [item.id, item.content, item.conversation, *notes]
    evidence = [one for version in item.versions if version.composition for one in version.composition.evidence]
    names = [name for one in evidence for name in (one.id, one.witness)]
    return [item.id, item.subject, *(version.content for version in item.versions), *names, *notes]


def _refers_to(change: Change, gone: set[str]) -> bool:
    return not gone.isdisjoint(about_beliefs.named_by(change))


def _anonymous_id(name: str, gone: set[str]) -> str:
    return f"forgotten-{content_hash(name, length=6)}" if name in gone else name
