"""What tombstones take from the evidence and the journal as they are now."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from lumen_pipeline.core.rows.evidence import ConversationMonth, StoredMessage
from lumen_pipeline.maintenance.forget.decisions import screen_entries
from lumen_pipeline.store.echoes import key_words, sentences
from lumen_pipeline.store.evidence.copies import ReplacedKeys, merge_copies
from lumen_pipeline.store.evidence.messages import Segments
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Entry, Journal
from lumen_pipeline.store.parquet import from_arrow
from lumen_pipeline.store.screen import Screen, strings_in
from lumen_pipeline.store.tombstones import Tombstone


@dataclass(frozen=True)
class Loss:
    screen: Screen
    stored: Sequence[StoredMessage]
    staying: Sequence[StoredMessage]
    removed: Sequence[StoredMessage]
    changed: Sequence[tuple[StoredMessage, StoredMessage]]
    """Each before and after it lost sentences, its title or its ids."""
    entries: Sequence[Entry]
    entries_staying: list[Entry]

    @cached_property
    def touched(self) -> list[StoredMessage]:
        return [*self.removed, *(old for old, _ in self.changed)]

    @cached_property
    def cut(self) -> list[tuple[StoredMessage, list[str]]]:
        """The messages that stay but lose sentences, each with those."""
        return [(old, lost_sentences(old.text, new.text)) for old, new in self.changed if old.text != new.text]

    @cached_property
    def entries_touched(self) -> list[Entry]:
        staying = {entry.entry_id: entry for entry in self.entries_staying}
        return [entry for entry in self.entries if staying.get(entry.entry_id) != entry]

    @cached_property
    def words(self) -> set[str]:
        """The key words that are lost: nothing that stays holds them."""
        before = [f"{row.title or ''} {row.text}" for row in self.touched]
        before += [text for entry in self.entries_touched for text in strings_in(entry.body)]
        after = [f"{row.title or ''} {row.speaker or ''} {row.text}" for row in self.staying]
        after += [text for entry in self.entries_staying for text in strings_in(entry.body)]
        lost = {stem for text in before for stem in key_words(text) if not stem.isdigit() or len(stem) > 4}
        for text in after:
            lost.difference_update(key_words(text))
        return lost


def lost_sentences(before: str, after: str) -> list[str]:
    left = {part.strip() for part in sentences(after)} | {""}
    return [part for part in sentences(before) if part.strip() not in left]


def stored_messages(home: Home) -> list[StoredMessage]:
    files = Segments(home)
    with files.locked():
        return files.load(StoredMessage, from_arrow(ConversationMonth, files.index()))


def weigh(home: Home, tombstones: Sequence[Tombstone], stored: Sequence[StoredMessage]) -> Loss:
    files = Segments(home)
    with files.locked():
        screen = Screen(tombstones, files.links())
    staying = screen.messages(stored)
    after = {row.message_key: row for row in staying}
    removed = [row for row in stored if row.message_key not in after]
    changed = [(row, after[row.message_key]) for row in stored if after.get(row.message_key, row) != row]
    entries = Journal(home).written()
    keys = {row.message_key for row in removed}
    left = screen_entries(entries, screen, {*keys, *ReplacedKeys(home).former(keys)})
    return Loss(screen, stored, staying, removed, changed, entries, left)


def remove_messages(home: Home, loss: Loss) -> None:
    """All conversations change together, or none does."""
    keys = {row.conversation_key for row in loss.touched}
    before, after = _by_conversation(loss.stored), _by_conversation(loss.staying)
    if keys:
        Segments(home).commit(before, {key: merge_copies(key, after[key]) for key in sorted(keys)}, None)


def _by_conversation(rows: Sequence[StoredMessage]) -> dict[str, list[StoredMessage]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.conversation_key].append(row)
    return grouped
