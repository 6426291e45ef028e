"""Match each row of a table or a converted export to the stored message that it is.

A message is identified by the id that its source gave it, else by its speaker, time and words, and never by its
position in a file. The reader's key, which counts positions, is used only for a new message, and only if it is free. A
row with other words is the same message only where something shows an edit.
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
from lumen_pipeline.sources.secrets import REPLACEMENT
from lumen_pipeline.store.evidence.copies import collapse_whitespace
from lumen_pipeline.store.keywords import UNSPACED, key_words
from lumen_pipeline.store.tombstone_filter import MIN_DISTINCTIVE_LENGTH, TombstoneFilter, time_of
from lumen_pipeline.store.tombstones import Tombstone

IsPresent = Callable[[str], bool]  # whether one of a message's `files` is still there
NO_FILE = "none"  # in `files`, once no file holds the message any more

# Not the search tokeniser: what counts as an edit decides stored keys, so it must not change with that.
TOKEN = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")

MIN_SIMILARITY = 0.5
MIN_CONTAINED_WORDS = 3


@dataclass(slots=True)
class IdentifiedRows:
    """Incoming messages under the keys that they have in the evidence."""

    messages: list[StoredMessage] = field(default_factory=list)
    rewritten: list[StoredMessage] = field(default_factory=list)
    """The messages that replace their stored version, whatever the dates of the two."""
    files: dict[str, set[str]] = field(default_factory=dict)
    """By key, the files that hold a message now, where that may have changed."""

    def files_of(self, row: StoredMessage) -> set[str]:
        """Return the set of files that hold the message, for the caller to change."""
        return self.files.setdefault(row.message_key, set(row.files))

    def with_files(self, rows: Iterable[StoredMessage]) -> list[StoredMessage]:
        """Return the rows with their `files` brought up to date."""
        now = ((row, tuple(sorted(self.files.get(row.message_key, row.files)))) for row in rows)
        return [row if row.files == files else replace(row, files=files) for row, files in now]


class ForgottenMessages:
    """Tests incoming rows against the tombstones, whose messages are no longer in the evidence."""

    def __init__(self, tombstones: Sequence[Tombstone], links: pa.Table) -> None:
        self._tombstones = tombstones
        self.filter = TombstoneFilter(tombstones, links, arriving=True)
        self.keys = {key for each in tombstones for key in each.messages}

    def matches(self, row: StoredMessage) -> bool:
        """Return True if the row would be kept out under any key."""
        return not self.filter.filter_messages([replace(row, message_key="")])

    def may_match(self, row: StoredMessage) -> bool:
        """Return True if the row could be a forgotten message, edited or cleaned anew."""
        return self.matches(row) or ComparableText(row.text).has_lost_a_secret or self.filter.matches(row.text)

    def matches_misdated(self, row: StoredMessage) -> bool:
        """Return True if the row was forgotten while Lumen misread its date."""
        said_before = [each for each in self._tombstones if row.said_at.date() <= each.at.date()]
        if not said_before or row.time_estimated:
            return False
        names = [
            ("moment", row.role, collapse_whitespace(row.text), time) for time in (None, *misreadings_of(row.said_at))
        ]
        return any(each.hash(*name) in each.hashes for each in said_before for name in names) and bool(
            len(row.text) >= MIN_DISTINCTIVE_LENGTH or (row.role == "user" and key_words(row.text))
        )


@dataclass(frozen=True)
class ComparableText:
    """A text split into words, to tell an edit of a message from another message."""

    text: str

    @cached_property
    def words(self) -> list[str]:
        return TOKEN.findall(self.text.casefold())

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(self.words)

    @property
    def has_lost_a_secret(self) -> bool:
        return REPLACEMENT in self.text

    def similarity(self, other: "ComparableText") -> float:
        """Return the share of their distinct words that both have (Dice), from 0 to 1."""
        total = len(self.vocabulary) + len(other.vocabulary)
        return 2 * len(self.vocabulary & other.vocabulary) / total if total else 0.0

    def contains(self, other: "ComparableText") -> bool:
        """Return True if it has all the other's words in order, unbroken or with few added."""
        if len(other.words) < MIN_CONTAINED_WORDS or not other.vocabulary <= self.vocabulary:
            return False
        if f" {' '.join(other.words)} " in f" {' '.join(self.words)} ":
            return True
        remaining = iter(self.words)
        return len(self.words) <= 2 * len(other.words) and all(word in remaining for word in other.words)

    def resembles(self, other: "ComparableText") -> bool:
        return self.similarity(other) >= MIN_SIMILARITY or self.contains(other) or other.contains(self)

    def may_be_recleaned(self, other: "ComparableText") -> bool:
        """Return True if different cleaning or decoding could have made both from one text."""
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
) -> IdentifiedRows:
    """Give the rows their keys. `stored` is by joined conversation, and `retired` keys are not reused."""
    found, by_conversation = IdentifiedRows(), defaultdict(list)
    for copy in _copies(arriving):
        by_conversation[joined[copy[0].conversation_key]].append(list(_without_misdated(copy, forgotten)))
    for key, copies in by_conversation.items():
        _ConversationMatcher(stored.get(key, ()), found, retired, forgotten, is_present).identify(copies)
    return found


class _ConversationMatcher:
    """Matches the incoming copies of one conversation to its stored messages."""

    def __init__(
        self,
        stored: Sequence[StoredMessage],
        found: IdentifiedRows,
        retired: Collection[str],
        forgotten: ForgottenMessages,
        is_present: IsPresent,
    ) -> None:
        self._result, self._retired, self._forgotten, self._is_present = found, retired, forgotten, is_present
        self._stored = stored
        self._by_key: dict[str, StoredMessage] = {}
        self._by_content: dict[object, list[StoredMessage]] = defaultdict(list)
        self._by_position: dict[object, list[StoredMessage]] = defaultdict(list)
        self._matched: set[str] = set()  # the messages that some file has just been seen to hold
        for row in stored:
            self._index(row)

    def identify(self, copies: Sequence[Sequence[StoredMessage]]) -> None:
        """Match the unchanged rows first, so that no new row passes for an edit of a moved one."""
        taken: list[set[str]] = [set() for _ in copies]
        left = [
            [row for row in copy if not self._match_unchanged(row, keys)]
            for copy, keys in zip(copies, taken, strict=True)
        ]
        for rows, keys in zip(left, taken, strict=True):
            # Again, since an earlier copy may have brought the same new rows.
            rows = [row for row in rows if not self._match_unchanged(row, keys)]
            unseen = [each for each in self._stored if each.message_key not in self._matched] if rows else []
            missing = [(each, ComparableText(each.text)) for each in unseen if self._is_only_in(each, rows[0])]
            for row in rows:
                if not self._match_edit(row, missing, keys):
                    self._add(row, rows, keys)
        self._unlink_dropped(copies, taken)

    def _unlink_dropped(self, copies: Sequence[Sequence[StoredMessage]], taken: Sequence[set[str]]) -> None:
        """Record which messages the files no longer hold. They stay, but match no edit."""
        held: dict[str, set[str]] = defaultdict(set)
        for copy, keys in zip(copies, taken, strict=True):
            if copy and copy[0].order_index == copy[0].position:  # else it is the rest of a long conversation
                held[copy[0].files[0]] |= keys
        for row in self._stored:
            if gone := [file for file in row.files if file in held and row.message_key not in held[file]]:
                files = self._result.files_of(row)
                files.difference_update(gone)
                files.update(() if files else [NO_FILE])

    def _match_unchanged(self, row: StoredMessage, taken: set[str]) -> bool:
        if not self._by_key:
            return False
        if _has_id(row) and (known := self._by_key.get(row.message_key)):
            changed = _content_key(known) != _content_key(row) and not (row.has_edit_time or known.has_edit_time)
            self._accept(row, known, taken, rewritten=changed and self._is_only_in(known, row))
            return True
        same = (each for each in self._by_content[_content_key(row)] if each.message_key not in taken)
        if known := next((each for each in same if _are_comparable(each, row)), None):
            moved = known.order_index != row.order_index and bool(known.files) and not self._is_elsewhere(known, row)
            self._accept(row, known, taken, rewritten=moved)
        return known is not None

    def _match_edit(
        self, row: StoredMessage, missing: Sequence[tuple[StoredMessage, ComparableText]], taken: set[str]
    ) -> bool:
        holder, text = self._by_key.get(row.message_key), ComparableText(row.text)
        beside = (each for each in self._by_position[_position_of(row)] if _are_comparable(each, row))
        moved = (
            each
            for each, before in missing
            if _position_of(each)[:2] == _position_of(row)[:2] and text.contains(before)
        )
        for known in chain(filter(None, [holder]), beside, moved):
            if known.message_key in taken:
                continue
            # An exact time, or a number from the source, identifies a message more surely than its position does.
            named = _is_to_the_second(row) or row.message_id != row.message_key
            before, exact = ComparableText(known.text), known is holder and named
            if known is holder and (row.has_edit_time or known.has_edit_time):
                rewritten = False
            elif known.message_key not in self._matched and (
                (self._is_only_in(known, row) and ((exact and _is_to_the_second(row)) or text.resembles(before)))
                or (_is_older_reading(known, row) and text.may_be_recleaned(before))
            ):
                rewritten = True
            elif exact and text.resembles(before):
                rewritten = False
            else:
                continue
            self._accept(row, known, taken, rewritten)
            return True
        return False

    def _add(self, row: StoredMessage, beside: Sequence[StoredMessage], taken: set[str]) -> None:
        """Accept the row as a new message, under a key that is free."""
        key = row.message_key
        if key in self._forgotten.keys:
            if self._only_shares_forgotten_key(row, beside):
                key = content_hash(key, collapse_whitespace(row.text))
        elif key in self._retired and not _has_id(row):
            key = content_hash(key, collapse_whitespace(row.text))
        while key in self._by_key:
            key = content_hash(key, collapse_whitespace(row.text))
        self._index(new := _rekeyed(row, key))
        self._accept(row, new, taken, rewritten=False)

    def _only_shares_forgotten_key(self, row: StoredMessage, beside: Sequence[StoredMessage]) -> bool:
        """Return True if the row is not the forgotten message with its key."""
        if _has_id(row) or self._forgotten.may_match(row):
            return False
        if row.role == "user" and not _is_to_the_second(row):
            return True
        alongside = (each for each in beside if (each.role, each.said_at) == (row.role, row.said_at))
        return any(map(self._forgotten.matches, alongside))

    def _accept(self, row: StoredMessage, known: StoredMessage, taken: set[str], rewritten: bool) -> None:
        taken.add(known.message_key)
        self._matched.add(known.message_key)
        files = self._result.files_of(known)
        files.intersection_update([*filter(self._is_present, files)])
        files.update(row.files)
        self._result.messages.append(row := _rekeyed(row, known.message_key))
        if rewritten:
            self._result.rewritten.append(row)

    def _index(self, row: StoredMessage) -> None:
        self._by_key[row.message_key] = row
        if not row.withdrawn:
            self._by_content[_content_key(row)].append(row)
            self._by_position[_position_of(row)].append(row)

    def _is_only_in(self, known: StoredMessage, row: StoredMessage) -> bool:
        """Return True if the row's file held the known message, and no other file does now."""
        return row.files[0] in known.files and not self._is_elsewhere(known, row)

    def _is_elsewhere(self, known: StoredMessage, row: StoredMessage) -> bool:
        return any(map(self._is_present, {*known.files} - {*row.files}))


def _rekeyed(row: StoredMessage, key: str) -> StoredMessage:
    if key == row.message_key:
        return row
    return replace(row, message_key=key, message_id=key if row.message_id == row.message_key else row.message_id)


def _copies(rows: Iterable[StoredMessage]) -> Iterator[list[StoredMessage]]:
    """Yield the rows of each conversation as it was read. A request log has one conversation many times."""
    for _, group in groupby(rows, lambda row: (row.files, row.conversation_key)):
        copy: list[StoredMessage] = []
        for row in group:
            if copy and row.position <= copy[-1].position:
                yield copy
                copy = []
            copy.append(row)
        yield copy


def _without_misdated(copy: Iterable[StoredMessage], forgotten: ForgottenMessages) -> Iterator[StoredMessage]:
    """Drop the rows that were forgotten under a misread date, and the replies to them."""
    gone = False
    for row in copy:
        if not (gone := (gone and row.role == "assistant") or forgotten.matches_misdated(row)):
            yield row


def _has_id(row: StoredMessage) -> bool:
    """Return True if the source gave it an id. A bare number may be the row's, which changes with insertions."""
    return row.message_id != row.message_key and not row.message_id.isdigit()


def _are_comparable(known: StoredMessage, row: StoredMessage) -> bool:
    """Return True if they could be one message. Copies in other formats are left to `merge_copies`."""
    if known.own_conversation_key == row.conversation_key:
        return not (_has_id(row) and _has_id(known))
    return known.kind == row.kind


def _is_older_reading(known: StoredMessage, row: StoredMessage) -> bool:
    if known.files:
        return row.files[0] in known.files and known.rules_version < row.rules_version
    return known.source_id == row.source_id


def _is_to_the_second(row: StoredMessage) -> bool:
    return bool(row.said_at.second or row.said_at.microsecond)


def _content_key(row: StoredMessage) -> object:
    return row.role, row.speaker, time_of(row), collapse_whitespace(row.text)


def _position_of(row: StoredMessage) -> tuple[object, ...]:
    return row.role, time_of(row), row.order_index
