"""Filter forgotten text out of messages and imported rows, both those that are stored and those that arrive.

A *copy* has the words of a forgotten message, under any key, in any file or time zone. A *retelling* is a sentence that
shares enough of its key words.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from typing import Any

import pyarrow as pa

from lumen_pipeline.core.rows.evidence import Message, StoredMessage
from lumen_pipeline.core.rows.imported import (
    ImportedClaim,
    ImportedContradiction,
    ImportedMember,
    ImportedSource,
    ImportedTopic,
)
from lumen_pipeline.core.text import counted
from lumen_pipeline.store.evidence.copies import collapse_whitespace, joined_keys
from lumen_pipeline.store.keywords import KeywordMatcher, join_uncut, key_words, plain_words, sentences
from lumen_pipeline.store.tombstones import Fingerprint, Tombstone

COPIES, RETELLINGS = "forgotten_copies", "forgotten_retellings"


# Shorter text may be repeated on the same day by coincidence.
MIN_DISTINCTIVE_LENGTH = 20
ZONE_STEP, WIDEST_ZONE, DAY = timedelta(minutes=15), timedelta(hours=14), timedelta(days=1)
# The likeliest first: whole hours, and near ones.
ZONES = sorted((ZONE_STEP * step for step in range(-56, 57)), key=lambda zone: (bool(zone.seconds % 3600), abs(zone)))


class TombstoneFilter:
    """Apply a set of tombstones.

    With the evidence's `links`, what holds for a conversation also holds for its copies in other formats. The user saw
    no preview of text that is `arriving`, so it loses only copies and retellings, and nothing for a single word.
    """

    def __init__(self, tombstones: Sequence[Tombstone], links: pa.Table | None = None, arriving: bool = False) -> None:

        def with_copies(keys: set[str]) -> set[str]:
            return set(joined_keys(links, keys)) if links is not None else keys

        self._tombstones, self._arriving = tombstones, arriving
        self._matchers = [
            (each, KeywordMatcher(each.tombstone_id, each.marks, each.names, each.nouns)) for each in tombstones
        ]
        self._finders = [CopyFinder(each, matcher, with_copies(set(each.thinned))) for each, matcher in self._matchers]
        self._keys = {key for each in tombstones for key in each.messages}
        # Without fingerprints, the lines that were added to a forgotten note cannot be told from the old ones.
        self._closed_notes = {key for each in tombstones if each.first_format or not arriving for key in each.messages}
        self._whole = with_copies({key for each in tombstones for key in each.conversations})
        self._untitled = with_copies({key for each in tombstones for key in each.untitled})
        self.topics = {key for each in tombstones for key in each.topics}

    def filter_messages(self, rows: Sequence[StoredMessage]) -> list[StoredMessage]:
        """Return the rows without forgotten messages, their copies and summaries, and matching sentences."""
        return self.filter_and_count(rows)[0]

    def filter_and_count(
        self, rows: Sequence[StoredMessage], stored: Sequence[Message] = ()
    ) -> tuple[list[StoredMessage], Counter[str]]:
        """Return what `filter_messages` does, and the counts of removed copies and retellings that no preview showed.

        A message whose remaining text is already `stored` was counted before, and is not counted again.
        """
        counts: Counter[str] = Counter()
        if not self._tombstones:
            return list(rows), counts
        pairs = list(zip(rows, self.without_copies(rows), strict=True))
        gone = self._keys | {row.message_key for row, text in pairs if text is None}
        untitled = self._untitled | {
            row.conversation_key for row, text in pairs if text != row.text and is_source_of_title(row)
        }
        titles = {(row.title, row.conversation_key): _time_or_min(row) for row in rows if row.title}
        lost = {each for each, at in titles.items() if each[1] in untitled or self.matches(each[0], at)}
        # A project's name is no retelling, and goes only if it was asked for by its words.
        projects = {row.project for row in rows if row.project}
        unnamed = {name for name in projects if any(each.has_phrase_in(name) for each in self._tombstones)}
        known = {(row.message_key, row.text) for row in stored}
        kept = []
        for row, uncopied in pairs:
            if uncopied is None or not gone.isdisjoint(row.covers):
                counts[COPIES] += not (row.withdrawn or self._was_previewed(row))
                continue
            # A user's own message is never cut as a retelling.
            text = uncopied if row.role == "user" else self.remove_matches(uncopied, _time_or_min(row))
            if (row.message_key, text) not in known:
                counts[COPIES] += uncopied != row.text
                counts[RETELLINGS] += self._count_unpreviewed(uncopied, _time_or_min(row)) if text != uncopied else 0
            if text or row.withdrawn:
                title = None if (row.title, row.conversation_key) in lost else row.title
                left = row if (text, title) == (row.text, row.title) else replace(row, text=text, title=title)
                left = replace(left, project=None) if row.project in unnamed else left
                kept.append(self._without_ids(left, was_forgotten=uncopied != row.text or row.message_key in gone))
        return kept, +counts

    def without_copies(self, rows: Sequence[StoredMessage]) -> Iterator[str | None]:
        """Yield each row's text without what it copies, or None if the row goes whole or replies to one that does."""
        answering = None
        for row, after in zip(rows, [*rows[1:], None], strict=False):
            text: str | None = row.text
            if (
                row.conversation_key in self._whole
                or row.message_key in (self._closed_notes if row.is_note else self._keys)
                or (row.role == "assistant" and row.conversation_key == answering)
            ):
                text = None
            elif row.text:
                turns = (row.role, after.role, after.conversation_key) if after else None
                text = self._remainder(row, after if turns == ("user", "assistant", row.conversation_key) else None)
            if row.role == "user":
                answering = row.conversation_key if text is None else None
            yield text

    def filter_imported(self, rows: Mapping[type, Sequence[Any]]) -> dict[type, list[Any]]:
        """Return the imported rows that stay. A claim goes with any summary that it cites, whose words it may hold."""
        topics = [row for row in rows[ImportedTopic] if row.topic_id not in self.topics]
        gone = {row.imported_id for row in rows[ImportedClaim] if row.topic_id in self.topics or self.matches(row.text)}
        gone |= {
            row.imported_id
            for row in rows[ImportedSource]
            if self.has_hash("summary", row.message_id) or self.matches(row.excerpt)
        }
        claims = [row for row in rows[ImportedClaim] if row.imported_id not in gone]
        gone |= {row.imported_id for row in rows[ImportedSource]} - {row.imported_id for row in claims}
        return {
            ImportedTopic: [replace(row, label=None) if self.matches(row.label or "") else row for row in topics],
            ImportedMember: [row for row in rows[ImportedMember] if row.topic_id not in self.topics],
            ImportedClaim: claims,
            ImportedSource: [row for row in rows[ImportedSource] if row.imported_id not in gone],
            ImportedContradiction: [
                row
                for row in rows[ImportedContradiction]
                if gone.isdisjoint((row.imported_a, row.imported_b))
                and not self.matches(f"{row.explanation or ''}\n{row.resolution or ''}")
            ],
        }

    def has_hash(self, *parts: object) -> bool:
        """Return True if a tombstone holds the hash of this identifier."""
        return any(each.hash(*parts) in each.hashes for each in self._tombstones)

    def is_revealed_by(self, name: str) -> bool:
        """Return True if a file's name or an id reveals something forgotten."""
        return any(each.is_revealed_by(name) for each in self._tombstones)

    def matches(self, text: str, said_at: datetime = datetime.min) -> bool:
        """Return True if any sentence of the text matches a tombstone."""
        return any(self._matching_sentences(text, said_at))

    def matches_within(self, value: object, said_at: datetime = datetime.min) -> bool:
        """Return True if any string in a JSON value matches a tombstone."""
        return any(self.matches(text, said_at) for text in strings_in(value))

    def remove_matches(self, text: str, said_at: datetime = datetime.min) -> str:
        """Return the text without the sentences that match a tombstone."""
        cut = self._matching_sentences(text, said_at)
        return join_uncut(sentences(text), cut) if any(cut) else text

    def _matching_sentences(self, text: str, said_at: datetime) -> list[bool]:
        """Return whether each sentence matches, or an empty list if the text has no word of any tombstone."""
        stems = key_words(text) if self._matchers else {}
        near = [
            (each, matcher)
            for each, matcher in self._matchers
            if matcher.has_any_word(stems) or each.has_phrase_in(text)
        ]
        parts = sentences(text) if near else []
        return [any(self._is_match(part, said_at, *pair) for pair in near) for part in parts]

    def _is_match(self, sentence: str, said_at: datetime, tombstone: Tombstone, matcher: KeywordMatcher) -> bool:
        if matcher.is_retelling(sentence) or (tombstone.cuts and tombstone.hash_of_text(sentence) in tombstone.cuts):
            return True
        is_earlier = said_at <= tombstone.at
        if self._arriving and not (tombstone.first_format and is_earlier):
            return False
        stems = key_words(sentence)
        shares_words = matcher.matching(stems) or matcher.names_in(stems) or (is_earlier and matcher.nouns_in(stems))
        return bool(shares_words) or tombstone.has_phrase_in(sentence)

    def _remainder(self, row: StoredMessage, answer: StoredMessage | None) -> str | None:
        for finder in self._finders:
            if not (text := finder.remainder(row, answer)):
                return None
            row = row if text == row.text else replace(row, text=text)
        return row.text

    def _was_previewed(self, row: StoredMessage) -> bool:
        return row.message_key in self._keys and self.has_hash(*copy_keys(row)[0])

    def _count_unpreviewed(self, text: str, said_at: datetime) -> int:
        cut = (
            part for part, goes in zip(sentences(text), self._matching_sentences(text, said_at), strict=True) if goes
        )
        return sum(not any(each.hash_of_text(part) in each.cuts for each in self._tombstones) for part in cut)

    def _without_ids(self, row: StoredMessage, was_forgotten: bool) -> StoredMessage:
        """Replace revealing ids with keys. A note's id is its file name, which can reveal as much as its text."""

        def reveals(name: str) -> bool:
            if self._arriving:
                return self.has_hash("id", name) or (was_forgotten and self.is_revealed_by(name))
            return any(each.has_phrase_in(name) for each in self._tombstones) or (
                was_forgotten and self.is_revealed_by(name)
            )

        if reveals(row.conversation_id):
            row = replace(row, conversation_id=row.conversation_key)
        return replace(row, message_id=row.message_key) if reveals(row.message_id) else row


class CopyFinder:
    """Find copies of one tombstone's messages. `thinned` are the conversations that lost messages to it."""

    def __init__(self, tombstone: Tombstone, matcher: KeywordMatcher, thinned: Collection[str]) -> None:
        self._tombstone, self._matcher, self._thinned = tombstone, matcher, thinned
        self._by_hash: dict[str, list[Fingerprint]] = defaultdict(list)
        for each in tombstone.fingerprints:
            self._by_hash[each.hash].append(each)
        self._has_notes = tombstone.first_format or any(each.in_note for each in tombstone.fingerprints)

    def remainder(self, row: StoredMessage, answer: StoredMessage | None) -> str:
        """Return the row's text without what it copies. `answer` is the assistant's reply to it."""
        if self._is_exact_copy(row) or any(self._is_copy(row, each) for each in self._found(row.text)):
            return ""
        # The same question with the same answer, word for word, is a copy whatever date it was given.
        if answer and self._is_known(row) and self._is_known(answer):
            return ""
        if row.role == "assistant":
            return row.text
        parts = sentences(row.text)
        found = [self._found(part) for part in parts]
        is_same = row.message_key in self._tombstone.messages or any(
            self._is_copy(row, each) for prints in found for each in prints
        )
        cut = [is_same and bool(prints) for prints in found]
        if row.is_note and self._has_notes and (is_same or not self._is_later(row)):
            cut = [goes or self._is_from_note(row, part) for goes, part in zip(cut, parts, strict=True)]
            if is_same or any(cut):
                cut = [
                    goes or bool(prints) or self._matcher.is_fragment(part)
                    for goes, prints, part in zip(cut, found, parts, strict=True)
                ]
        if not any(cut):
            return row.text
        left = join_uncut(parts, cut)
        return left if plain_words(left) else ""

    def _is_from_note(self, row: StoredMessage, sentence: str) -> bool:
        """Return True if the sentence rewords a forgotten one, or was all of a forgotten note of the same date."""
        _, anywhere = copy_keys(replace(row, text=sentence))
        is_reworded = self._matcher.is_retelling(sentence, row.role == "user")
        return is_reworded or (len(sentence) >= MIN_DISTINCTIVE_LENGTH and self._has_hash(*anywhere))

    def _found(self, text: str) -> Sequence[Fingerprint]:
        return self._by_hash.get(self._tombstone.hash_of_text(text), ()) if self._by_hash else ()

    def _is_copy(self, row: StoredMessage, original: Fingerprint) -> bool:
        """Return True unless the dates show that the same words were said on another occasion."""
        # Within the original's own chat, a message under another key is another message.
        if not original.telling or (row.conversation_key in self._tombstone.thinned and not row.is_note):
            return False
        said_at = time_of(row)
        if said_at and original.said_at:
            if _is_same_moment(said_at, original.said_at):
                return original.unique or len(row.text) >= MIN_DISTINCTIVE_LENGTH or not _is_bare_date(said_at)
            if not (original.in_note and row.is_note):
                return False
        return original.unique and not self._is_later(row)

    def _is_later(self, row: StoredMessage) -> bool:
        return not row.time_estimated and row.said_at > self._tombstone.at

    def _is_known(self, row: StoredMessage) -> bool:
        if self._tombstone.first_format:
            is_long = len(row.text) >= MIN_DISTINCTIVE_LENGTH
            return is_long and self._has_words(row) and (row.role == "assistant" or self._is_marked(row))
        return any(each.telling and each.unique for each in self._found(row.text))

    def _is_exact_copy(self, row: StoredMessage) -> bool:
        within, anywhere = copy_keys(row)
        if row.conversation_key in self._thinned and self._has_hash(*within):
            return True
        if len(row.text) >= MIN_DISTINCTIVE_LENGTH and self._has_hash(*anywhere):
            return True
        if not (self._tombstone.first_format and self._has_words(row) and self._is_marked(row)):
            return False
        # The first format has a message's time only in a hash, so the times that it may have had are tried.
        if row.time_estimated or _is_bare_date(row.said_at) or self._has_hash(*anywhere[:-1], None):
            return not self._is_later(row)
        return any(self._has_hash(*anywhere[:-1], each) for each in _equivalent_times(row.said_at))

    def _has_words(self, row: StoredMessage) -> bool:
        return self._has_hash(*copy_keys(row)[0][:-1], 0)

    def _is_marked(self, row: StoredMessage) -> bool:
        """Return True if a sentence retells a mark. Words that a remaining message also had were given no mark."""
        return any(self._matcher.is_retelling(part, row.role == "user") for part in sentences(row.text))

    def _has_hash(self, *name: object) -> bool:
        return self._tombstone.hash(*name) in self._tombstone.hashes


def describe_withheld(counts: Mapping[str, int]) -> Iterator[str]:
    """Yield warnings for the counts of `filter_and_count`. They hold no text, since they are logged."""
    if copies := counts.get(COPIES):
        yield f"kept out, whole or in part, for copying or continuing what you forgot: {counted(copies, 'message')}"
    if retellings := counts.get(RETELLINGS):
        yield f"cut from replies and summaries for retelling what you forgot: {counted(retellings, 'sentence')}"


def is_source_of_title(row: Message) -> bool:
    """Return True if the conversation's title may come from this message: it is the first, or shares a key word."""
    return bool(row.title) and (row.position == 0 or bool(key_words(row.title or "").keys() & key_words(row.text)))


def strings_in(value: object) -> Iterator[str]:
    """Yield every string in nested lists, tuples and the values of dicts."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings_in(inner)


def copy_keys(message: StoredMessage) -> tuple[tuple[object, ...], tuple[object, ...]]:
    """Return two identifiers for an exact copy: one valid within its conversation, and one valid anywhere."""
    words = collapse_whitespace(message.text)
    second = None if message.time_estimated else message.said_at.replace(microsecond=0)
    return ("turn", message.role, words, message.occurrence), ("moment", message.role, words, second)


def fingerprints_of(tombstone: Tombstone, row: StoredMessage, texts: Sequence[str]) -> Iterator[Fingerprint]:
    """Yield a fingerprint for each of the row's `texts`. None is marked as unique yet."""
    for text in filter(plain_words, texts):
        is_long = len(text.strip()) >= MIN_DISTINCTIVE_LENGTH
        is_distinctive = bool(key_words(text)) and (is_long or (text == row.text and row.role != "assistant"))
        yield Fingerprint(tombstone.hash_of_text(text), time_of(row), row.is_note, is_distinctive, unique=False)


def texts_to_fingerprint(row: StoredMessage) -> list[str]:
    """Return the row's text and sentences. An assistant's sentences are left out, as mostly common knowledge."""
    return [row.text] if row.role == "assistant" else [row.text, *sentences(row.text)]


def time_of(row: StoredMessage) -> datetime | None:
    """Return when the message was said, or None if that is only an estimate."""
    return None if row.time_estimated else row.said_at


def _time_or_min(row: Message) -> datetime:
    return datetime.min if row.time_estimated else row.said_at


def _is_bare_date(moment: datetime) -> bool:
    return moment.time() == time.min


def _is_same_moment(one: datetime, other: datetime) -> bool:
    """Return True if two exports could give these times for one moment: in other zones, to the minute, or as a date."""
    if _is_bare_date(one) and _is_bare_date(other):
        return one == other
    if _is_bare_date(one) or _is_bare_date(other):
        date, exact = (one, other) if _is_bare_date(one) else (other, one)
        return -WIDEST_ZONE <= exact - date < DAY + WIDEST_ZONE
    apart = abs(one.replace(second=0, microsecond=0) - other.replace(second=0, microsecond=0))
    return (
        apart <= WIDEST_ZONE
        and not apart % ZONE_STEP
        and (one.second == other.second or 0 in (one.second, other.second))
    )


def _equivalent_times(moment: datetime) -> Iterator[datetime]:
    """Yield the times, in whole seconds, for which `_is_same_moment` holds."""
    if not datetime.min + 2 * DAY < moment < datetime.max - 2 * DAY:
        return
    minute = moment.replace(second=0, microsecond=0)
    yield from (datetime.combine((moment + zone).date(), time.min) for zone in (-WIDEST_ZONE, ZONES[0], WIDEST_ZONE))
    for zone in ZONES:
        for second in (moment.second, 0) if moment.second else range(60):
            yield minute + zone + timedelta(seconds=second)
