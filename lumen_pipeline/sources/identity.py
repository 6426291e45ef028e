"""Decide which stored message a row of a table or a converted export is.

A message is known by the id that its source gave it, and else by its speaker, time and words. Its place in a file is
no part of that: a reader's key, which counts places, is only what a new message is called if no other has that key.
Other words are the same message only where something shows an edit.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, groupby

import pyarrow as pa

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import StoredMessage
from lumen_pipeline.core.times import misreadings_of
from lumen_pipeline.store.evidence.copies import collapse_whitespace
from lumen_pipeline.store.keywords import UNSPACED, key_words
from lumen_pipeline.store.tombstone_filter import TombstoneFilter, time_of
from lumen_pipeline.store.tombstones import Tombstone

TELLING_CHARACTERS = 20
IsPresent = Callable[[str], bool]  # whether one of a message's `files` is still there
NO_FILE = "none"  # in `files`, once the last file has let the message go


TOKEN = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
SECRET_REMOVED = "[secret removed]"
ALIKE = 0.5
FEWEST_WORDS = 3


@dataclass(slots=True)
class Identified:
    """The arrivals under the keys that they have in the evidence."""

    messages: list[StoredMessage] = field(default_factory=list)
    rewritten: list[StoredMessage] = field(default_factory=list)
    """They replace the stored version, whatever the dates of the two."""
    files: dict[str, set[str]] = field(default_factory=dict)
    """By key, the files that hold a message now, where that may have changed."""

    def files_of(self, row: StoredMessage) -> set[str]:
        return self.files.setdefault(row.message_key, set(row.files))

    def with_files(self, rows: Iterable[StoredMessage]) -> list[StoredMessage]:
        now = ((row, tuple(sorted(self.files.get(row.message_key, row.files)))) for row in rows)
        return [row if row.files == files else replace(row, files=files) for row, files in now]


class ForgottenMessages:
    """What tombstones say about the keys that are no longer in the evidence."""

    def __init__(self, tombstones: Sequence[Tombstone], links: pa.Table) -> None:
        self._tombstones = tombstones
        self.filter = TombstoneFilter(tombstones, links, arriving=True)
        self.keys = {key for each in tombstones for key in each.messages}

    def by_words(self, row: StoredMessage) -> bool:
        """Whether it is kept out under any key."""
        return not self.filter.filter_messages([replace(row, message_key="")])

    def may_be(self, row: StoredMessage) -> bool:
        """Whether it could be a forgotten message, edited or cleaned anew."""
        return self.by_words(row) or ComparableText(row.text).has_lost_a_secret or self.filter.matches(row.text)

    def while_misdated(self, row: StoredMessage) -> bool:
        """Whether it was forgotten when Lumen could not read its date. Its key and its time were then others."""
        said_before = [each for each in self._tombstones if row.said_at.date() <= each.at.date()]
        if not said_before or row.time_estimated:
            return False
        names = [
            ("moment", row.role, collapse_whitespace(row.text), time) for time in (None, *misreadings_of(row.said_at))
        ]
        return any(each.hash(*name) in each.hashes for each in said_before for name in names) and bool(
            len(row.text) >= TELLING_CHARACTERS or (row.role == "user" and key_words(row.text))
        )


@dataclass(frozen=True)
class ComparableText:
    text: str

    @cached_property
    def words(self) -> list[str]:
        return TOKEN.findall(self.text.casefold())

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(self.words)

    @property
    def has_lost_a_secret(self) -> bool:
        return SECRET_REMOVED in self.text

    def likeness(self, other: "ComparableText") -> float:
        """The share of their distinct words that both have (Dice), from 0 to 1."""
        total = len(self.vocabulary) + len(other.vocabulary)
        return 2 * len(self.vocabulary & other.vocabulary) / total if total else 0.0

    def contains(self, other: "ComparableText") -> bool:
        """Whether it has all the other's words in their order: unbroken, or with no more than as much again added."""
        if len(other.words) < FEWEST_WORDS or not other.vocabulary <= self.vocabulary:
            return False
        if f" {' '.join(other.words)} " in f" {' '.join(self.words)} ":
            return True
        remaining = iter(self.words)
        return len(self.words) <= 2 * len(other.words) and all(word in remaining for word in other.words)

    def resembles(self, other: "ComparableText") -> bool:
        return self.likeness(other) >= ALIKE or self.contains(other) or other.contains(self)

    def may_be_recleaned(self, other: "ComparableText") -> bool:
        """Whether other rules for cleaning, secrets or encodings may have made both of one text."""
        return (
            self.resembles(other)
            or self.has_lost_a_secret
            or other.has_lost_a_secret
            or self.text in other.text
            or other.text in self.text
            or self.text.encode("ascii", "replace") == other.text.encode("ascii", "replace")
        )


def identify_rows(
    arriving: Sequence[StoredMessage],
    stored: Mapping[str, Sequence[StoredMessage]],
    joined: Mapping[str, str],
    retired: Collection[str],
    forgotten: ForgottenMessages,
    is_present: IsPresent,
) -> Identified:
    """`stored` is by joined conversation. `retired` keys have given way to others, and are not used again."""
    found, by_conversation = Identified(), defaultdict(list)
    for copy in _copies(arriving):
        by_conversation[joined[copy[0].conversation_key]].append(list(_without_misdated(copy, forgotten)))
    for key, copies in by_conversation.items():
        _Conversation(stored.get(key, ()), found, retired, forgotten, is_present).take(copies)
    return found


def rekeyed(row: StoredMessage, key: str) -> StoredMessage:
    if key == row.message_key:
        return row
    return replace(row, message_key=key, message_id=key if row.message_id == row.message_key else row.message_id)


class _Conversation:
    def __init__(
        self,
        stored: Sequence[StoredMessage],
        found: Identified,
        retired: Collection[str],
        forgotten: ForgottenMessages,
        is_present: IsPresent,
    ) -> None:
        self._found, self._retired, self._forgotten, self._is_present = found, retired, forgotten, is_present
        self._stored = stored
        self._by_key: dict[str, StoredMessage] = {}
        self._by_words: dict[object, list[StoredMessage]] = defaultdict(list)
        self._by_place: dict[object, list[StoredMessage]] = defaultdict(list)
        self._seen: set[str] = set()  # the messages that some file has just been seen to hold
        for row in stored:
            self._know(row)

    def take(self, copies: Sequence[Sequence[StoredMessage]]) -> None:
        """All that is unchanged is found first, so that a new row is never taken for an edit of one that moved."""
        taken: list[set[str]] = [set() for _ in copies]
        left = [[row for row in copy if not self._match(row, keys)] for copy, keys in zip(copies, taken, strict=True)]
        for rows, keys in zip(left, taken, strict=True):
            # Again, since an earlier copy may have brought the same new rows.
            rows = [row for row in rows if not self._match(row, keys)]
            unseen = [each for each in self._stored if each.message_key not in self._seen] if rows else []
            missing = [(each, ComparableText(each.text)) for each in unseen if self._is_only_in(each, rows[0])]
            for row in rows:
                if not self._edit(row, missing, keys):
                    self._add(row, rows, keys)
        self._release(copies, taken)

    def _release(self, copies: Sequence[Sequence[StoredMessage]], taken: Sequence[set[str]]) -> None:
        """Note which messages these files hold no longer. They stay, and no later row is taken for their edit."""
        held: dict[str, set[str]] = defaultdict(set)
        for copy, keys in zip(copies, taken, strict=True):
            if copy and copy[0].order_index == copy[0].position:  # else it is the rest of a long conversation
                held[copy[0].files[0]] |= keys
        for row in self._stored:
            if gone := [file for file in row.files if file in held and row.message_key not in held[file]]:
                files = self._found.files_of(row)
                files.difference_update(gone)
                files.update(() if files else [NO_FILE])

    def _match(self, row: StoredMessage, taken: set[str]) -> bool:
        if _has_id(row) and (known := self._by_key.get(row.message_key)):
            changed = _words_of(known) != _words_of(row) and not (row.has_edit_time or known.has_edit_time)
            self._accept(row, known, taken, rewritten=changed and self._is_only_in(known, row))
            return True
        same = (each for each in self._by_words[_words_of(row)] if each.message_key not in taken)
        if known := next((each for each in same if _are_comparable(each, row)), None):
            moved = known.order_index != row.order_index and bool(known.files) and not self._is_elsewhere(known, row)
            self._accept(row, known, taken, rewritten=moved)
        return known is not None

    def _edit(
        self, row: StoredMessage, missing: Sequence[tuple[StoredMessage, ComparableText]], taken: set[str]
    ) -> bool:
        holder, wording = self._by_key.get(row.message_key), ComparableText(row.text)
        beside = (each for each in self._by_place[_place_of(row)] if _are_comparable(each, row))
        moved = (
            each for each, before in missing if _place_of(each)[:2] == _place_of(row)[:2] and wording.contains(before)
        )
        for known in chain(filter(None, [holder]), beside, moved):
            if known.message_key in taken:
                continue
            # A second, or a number of the source's, names one message more surely than a place does.
            named = _is_to_the_second(row) or row.message_id != row.message_key
            before, exact = ComparableText(known.text), known is holder and named
            if known is holder and (row.has_edit_time or known.has_edit_time):
                rewritten = False
            elif known.message_key not in self._seen and (
                (self._is_only_in(known, row) and ((exact and _is_to_the_second(row)) or wording.resembles(before)))
                or (_is_older_reading(known, row) and wording.may_be_recleaned(before))
            ):
                rewritten = True
            elif exact and wording.resembles(before):
                rewritten = False
            else:
                continue
            self._accept(row, known, taken, rewritten)
            return True
        return False

    def _add(self, row: StoredMessage, beside: Sequence[StoredMessage], taken: set[str]) -> None:
        key = row.message_key
        if key in self._forgotten.keys:
            if self._is_in_a_forgotten_place(row, beside):
                key = content_hash(key, collapse_whitespace(row.text))
        elif key in self._retired and not _has_id(row):
            key = content_hash(key, collapse_whitespace(row.text))
        while key in self._by_key:
            key = content_hash(key, collapse_whitespace(row.text))
        self._know(new := rekeyed(row, key))
        self._accept(row, new, taken, rewritten=False)

    def _is_in_a_forgotten_place(self, row: StoredMessage, beside: Sequence[StoredMessage]) -> bool:
        """Whether it is another message than the forgotten one whose key it would get."""
        if _has_id(row) or self._forgotten.may_be(row):
            return False
        if row.role == "user" and not _is_to_the_second(row):
            return True
        alongside = (each for each in beside if (each.role, each.said_at) == (row.role, row.said_at))
        return any(map(self._forgotten.by_words, alongside))

    def _accept(self, row: StoredMessage, known: StoredMessage, taken: set[str], rewritten: bool) -> None:
        taken.add(known.message_key)
        self._seen.add(known.message_key)
        files = self._found.files_of(known)
        files.intersection_update([*filter(self._is_present, files)])
        files.update(row.files)
        self._found.messages.append(row := rekeyed(row, known.message_key))
        if rewritten:
            self._found.rewritten.append(row)

    def _know(self, row: StoredMessage) -> None:
        self._by_key[row.message_key] = row
        if not row.withdrawn:
            self._by_words[_words_of(row)].append(row)
            self._by_place[_place_of(row)].append(row)

    def _is_only_in(self, known: StoredMessage, row: StoredMessage) -> bool:
        """Whether the row's file held the known message, and no other file that is still there does."""
        return row.files[0] in known.files and not self._is_elsewhere(known, row)

    def _is_elsewhere(self, known: StoredMessage, row: StoredMessage) -> bool:
        return any(map(self._is_present, {*known.files} - {*row.files}))


def _copies(rows: Iterable[StoredMessage]) -> Iterator[list[StoredMessage]]:
    """The rows of each conversation as it was read. A request log has one conversation many times."""
    for _, group in groupby(rows, lambda row: (row.files, row.conversation_key)):
        copy: list[StoredMessage] = []
        for row in group:
            if copy and row.position <= copy[-1].position:
                yield copy
                copy = []
            copy.append(row)
        yield copy


def _without_misdated(copy: Iterable[StoredMessage], forgotten: ForgottenMessages) -> Iterator[StoredMessage]:
    """A reply was forgotten with its question."""
    gone = False
    for row in copy:
        if not (gone := (gone and row.role == "assistant") or forgotten.while_misdated(row)):
            yield row


def _has_id(row: StoredMessage) -> bool:
    """A bare number may be the row's, which changes when a row is put above it."""
    return row.message_id != row.message_key and not row.message_id.isdigit()


def _are_comparable(known: StoredMessage, row: StoredMessage) -> bool:
    """Copies in other formats are left to `merge_copies`. Within one conversation, two ids are two messages."""
    if known.own_conversation_key == row.conversation_key:
        return not (_has_id(row) and _has_id(known))
    return known.kind == row.kind


def _is_older_reading(known: StoredMessage, row: StoredMessage) -> bool:
    if known.files:
        return row.files[0] in known.files and known.rules_version < row.rules_version
    return known.source_id == row.source_id


def _is_to_the_second(row: StoredMessage) -> bool:
    return bool(row.said_at.second or row.said_at.microsecond)


def _words_of(row: StoredMessage) -> object:
    return row.role, row.speaker, time_of(row), collapse_whitespace(row.text)


def _place_of(row: StoredMessage) -> tuple[object, ...]:
    return row.role, time_of(row), row.order_index
