"""Match each note file to its stored note, so that a note keeps its key when it is renamed, moved or edited.

A note is identified by its date and words, never by its name. Other words are the same note only where that loses
nothing, or where its own file now holds them. Versions that both stay form one conversation, so that they do not
confirm each other.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import pyarrow.compute as pc

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import NOTE_FORMS, RETELLING, ConversationLink, StoredMessage, is_retelling
from lumen_pipeline.sources.identity import NO_FILE, ComparableText, ForgottenMessages, IdentifiedRows, IsPresent
from lumen_pipeline.store.evidence.copies import ReplacedKeys, collapse_whitespace
from lumen_pipeline.store.evidence.messages import Segments
from lumen_pipeline.store.tombstone_filter import time_of

# Notes in different files share templates, so it takes more to make them versions of each other.
MIN_VERSION_SIMILARITY = 0.8


@dataclass(frozen=True, slots=True)
class NoteFile:
    """A file that was read as a note, with the keys that the reader gave it."""

    file: str
    note: StoredMessage | None
    """None if nothing is left in it."""
    links: Sequence[ConversationLink] = ()
    last_key: str | None = None
    """The key of the note that it held at its last reading."""
    was_absent: bool = False
    """Whether a scan has found the file gone since, so that this may be another of the same name."""


def identify_notes(
    files: Sequence[NoteFile],
    segments: Segments,
    replaced: ReplacedKeys,
    forgotten: ForgottenMessages,
    is_present: IsPresent,
) -> tuple[IdentifiedRows, list[ConversationLink]]:
    """Return the notes under their stored keys, and their links.

    `replaced` remembers which note a file held, even once that note is forgotten.
    """
    if not files:
        return IdentifiedRows(), []
    # A message that a repair recovered from the store has no form, and may be a note.
    recovered = (pc.field("form") == "") & (pc.field("conversation_id") == pc.field("message_id"))
    stored = segments.select(pc.match_substring_regex(pc.field("form"), NOTE_FORMS) | recovered)
    names = {
        each.file: content_hash(each.file, each.last_key or (each.note and each.note.message_key)) for each in files
    }
    known = replaced.successors(names.values())
    last = {each.file: known.get(names[each.file], each.last_key) for each in files}
    retired = replaced.successors([each.note.message_key for each in files if each.note])
    notes = _NoteMatcher(stored, last, retired, forgotten, is_present)
    notes.identify(files)
    replaced.add(notes.assigned_keys)
    return notes.result, notes.links


class _NoteMatcher:
    """Matches the incoming note files to the stored notes."""

    def __init__(
        self,
        stored: Iterable[StoredMessage],
        last: Mapping[str, str | None],
        retired: Mapping[str, str],
        forgotten: ForgottenMessages,
        is_present: IsPresent,
    ) -> None:
        self.result = IdentifiedRows()
        self.links: list[ConversationLink] = []
        self.assigned_keys: dict[str, str] = {}
        self._last_keys, self._retired, self._forgotten, self._is_present = last, retired, forgotten, is_present
        self._text = cache(ComparableText)
        self._notes: dict[str, StoredMessage] = {}
        self._by_content: dict[object, list[str]] = defaultdict(list)
        self._by_name: dict[object, list[str]] = defaultdict(list)
        self._previous_note: dict[str, str] = {}  # the note that each file held before
        self._matched: set[str] = set()
        for row in stored:
            self._index(row)
            self._previous_note |= dict.fromkeys(row.files, row.message_key)
        self._files_before = {key: row.files for key, row in self._notes.items()}

    def identify(self, files: Sequence[NoteFile]) -> None:
        """Match unchanged notes first, so that a file which took another's name is not its edit."""
        for each in files:
            if each.file in self._previous_note:
                holders = self.result.files_of(self._notes[self._previous_note[each.file]])
                holders.discard(each.file)
                holders.add(NO_FILE)
                if each.was_absent:
                    del self._previous_note[each.file]
            elif (key := self._last_keys[each.file]) in self._notes and not self._notes[key].files:
                self._previous_note[each.file] = key  # stored before notes had files
        notes = [(each, each.note) for each in files if each.note and not self._forgotten.matches_misdated(each.note)]
        notes = [(each, note) for each, note in notes if not self._match_unchanged(each, note)]
        notes = [(each, note) for each, note in notes if not self._match_edit(each, note)]
        unheld = [row for row in self._notes.values() if row.files and not self._is_held(row)] if notes else []
        for each, note in notes:
            if not (
                self._match_unchanged(each, note)
                or self._match_move(each, note, unheld)
                or self._match_copy(each, note)
            ):
                self._add(each, note, unheld)
        # A note that has lost a file is stored again, to record that.
        released = (self._notes[key] for key in self.result.files if key not in self._matched)
        self.result.messages += [replace(old, conversation_key=old.own_conversation_key) for old in released]
        for each in files:
            if (
                (key := self._previous_note.get(each.file))
                and not self._is_held(old := self._notes[key])
                and not old.orphaned
            ):
                self.result.rewritten.append(replace(old, orphaned=True, conversation_key=old.own_conversation_key))

    def _match_unchanged(self, file: NoteFile, note: StoredMessage) -> bool:
        same = [self._notes[key] for key in self._by_content[_content_key(note)]]
        same = [each for each in same if _content_key(each) == _content_key(note)]
        if same:
            self._accept(file, note, max(same, key=lambda each: each.message_key == self._previous_note.get(file.file)))
        return bool(same)

    def _match_edit(self, file: NoteFile, note: StoredMessage) -> bool:
        """Match the note that its file held before, if this is an edit of it."""
        old = self._notes.get(self._previous_note.get(file.file, ""))
        if not old or old.role != note.role or self._is_held(old):
            return False
        new, before = self._text(note.text), self._text(old.text)
        if not old.files:
            edited = new.may_be_recleaned(before)
        elif time_of(old) in (None, time_of(note)):
            edited = file.last_key == note.message_key or new.resembles(before)
        else:
            edited = self._contains(note, old)  # else it may be a page that is written anew each day
        if edited:
            self._accept(file, note, old)
        return edited

    def _match_move(self, file: NoteFile, note: StoredMessage, unheld: Sequence[StoredMessage]) -> bool:
        """Match a note that no file holds any more, if this one contains all of it."""
        for old in unheld:
            if old.role == note.role and old.message_key not in self._matched:
                dated_alike = time_of(old) in (None, time_of(note))
                if old.text == note.text or (dated_alike and self._contains(note, old)):
                    self._accept(file, note, old)
                    return True
        return False

    def _match_copy(self, file: NoteFile, note: StoredMessage) -> bool:
        """Match another copy of the note, if one contains the other. The longer is kept."""
        for old in self._copies(file, note):
            if self._contains(note, old):
                self._accept(file, note, old)
                return True
            if self._contains(old, note):
                self._matched.add(old.message_key)
                self.result.files_of(old).add(file.file)
                self.result.messages.append(replace(old, conversation_key=old.own_conversation_key))
                return True
        return False

    def _add(self, file: NoteFile, note: StoredMessage, unheld: Sequence[StoredMessage]) -> None:
        """Accept it as a new note under a free key, and link it to an earlier version if there is one."""
        last, new = self._last_keys[file.file], note
        if last in self._forgotten.keys and (file.last_key == note.message_key or self._forgotten.may_match(note)):
            new = replace(note, message_key=last)
        elif note.message_key in self._retired or (
            note.message_key in self._forgotten.keys and not self._forgotten.may_match(note)
        ):
            new = _under_another_key(note)
        while new.message_key in self._notes:
            new = _under_another_key(new)
        text, own = self._text(note.text), self._previous_note.get(file.file)
        for old in (*self._copies(file, note), *(each for each in unheld if time_of(each) == time_of(note))):
            before = self._text(old.text)
            if text.resembles(before) if old.message_key == own else text.similarity(before) >= MIN_VERSION_SIMILARITY:
                mark = content_hash("note", old.own_conversation_key)
                self.links += [ConversationLink(r.own_conversation_key, mark, r.form, r.form) for r in (old, new)]
                break
        self._accept(file, note, new)

    def _accept(self, file: NoteFile, note: StoredMessage, known: StoredMessage) -> None:
        key, conversation = known.message_key, known.own_conversation_key
        row = replace(note, message_key=key, conversation_key=conversation, form=f"{note.kind} {conversation}")
        if note.time_estimated and not known.time_estimated:
            row = replace(row, said_at=known.said_at, time_estimated=False, order_at=known.order_at)
        changed = _content_key(known) != _content_key(row) or known.orphaned
        renamed = (known.message_id, known.title) != (row.message_id, row.title) and not self._is_held(known)
        if key in self._files_before and (changed or renamed):
            self.result.rewritten.append(row)
        elif changed:  # it arrived in this batch too, so no stored version dates it
            self.result.messages[:] = [each for each in self.result.messages if each.message_key != key]
        files = self.result.files_of(known)
        files.intersection_update([*filter(self._is_present, files)])
        files.add(file.file)
        self.result.messages.append(row)
        self.links += [
            replace(
                link,
                conversation_key=conversation,
                side=link.side.replace(note.conversation_key, conversation),
                form=row.form,
            )
            for link in file.links
        ]
        if key != note.message_key or self._last_keys[file.file] != file.last_key:
            self.assigned_keys[content_hash(file.file, note.message_key)] = key
        self._matched.add(key)
        self._index(row)

    def _copies(self, file: NoteFile, note: StoredMessage) -> list[StoredMessage]:
        """Return the note that its file held, and those with its name and date in other sources."""
        namesakes = (self._notes[key] for key in dict.fromkeys(self._by_name[note.message_id]))
        # Before notes had files, those that shared only a name and a first line had one key.
        own = [self._notes[key]] if (key := self._previous_note.get(file.file)) and self._files_before[key] else []
        copies = (*own, *(each for each in namesakes if each.source_id != note.source_id))
        return [each for each in copies if (each.role, time_of(each)) == (note.role, time_of(note))]

    def _contains(self, one: StoredMessage, other: StoredMessage) -> bool:
        return self._text(one.text).contains(self._text(other.text))

    def _is_held(self, row: StoredMessage) -> bool:
        return row.message_key in self._matched or any(
            map(self._is_present, self.result.files.get(row.message_key, row.files))
        )

    def _index(self, row: StoredMessage) -> None:
        self._notes[row.message_key] = row
        self._by_content[_content_key(row)].append(row.message_key)
        self._by_name[row.message_id].append(row.message_key)


def _under_another_key(note: StoredMessage) -> StoredMessage:
    prefix = RETELLING if is_retelling(note.message_key) else ""
    key, conversation = (
        prefix + content_hash(each, collapse_whitespace(note.text))
        for each in (note.message_key, note.conversation_key)
    )
    return replace(note, message_key=key, conversation_key=conversation, form=f"{note.kind} {conversation}")


def _content_key(row: StoredMessage) -> object:
    return row.role, time_of(row), collapse_whitespace(row.text)
