"""Apply tombstones to what is stored and to what arrives."""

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
from lumen_pipeline.store.copies import joined_keys
from lumen_pipeline.store.keywords import KeywordMatcher, join_uncut, key_words, plain_words, sentences
from lumen_pipeline.store.tombstones import Fingerprint, Tombstone
from lumen_pipeline.store.wording import squeezed

COPIES, RETELLINGS = "forgotten_copies", "forgotten_retellings"


class TombstoneFilter:
    def __init__(self, tombstones: Sequence[Tombstone], links: pa.Table | None = None, arriving: bool = False) -> None:
        """With the evidence's links, what holds for a conversation holds for its copies in other formats.

        What is `arriving` was in no preview, so it loses copies and retellings, and nothing for a mere word.
        """

        def with_copies(keys: set[str]) -> set[str]:
            return set(joined_keys(links, keys)) if links is not None else keys

        self._tombstones, self._arriving = tombstones, arriving
        self._echoes = [
            (each, KeywordMatcher(each.tombstone_id, each.marks, each.names, each.nouns)) for each in tombstones
        ]
        self._finders = [CopyFinder(each, echoes, with_copies(set(each.thinned))) for each, echoes in self._echoes]
        self._keys = {key for each in tombstones for key in each.messages}
        # Without fingerprints, the lines that were added to a forgotten note cannot be told from the old ones.
        self._closed_notes = {key for each in tombstones if each.first_format or not arriving for key in each.messages}
        self._whole = with_copies({key for each in tombstones for key in each.conversations})
        self._untitled = with_copies({key for each in tombstones for key in each.untitled})
        self.topics = {key for each in tombstones for key in each.topics}

    def filter_messages(self, rows: Sequence[StoredMessage]) -> list[StoredMessage]:
        """Without the forgotten ones, their copies, the summaries over them, and echoes."""
        return self.filter_and_count(rows)[0]

    def filter_and_count(
        self, rows: Sequence[StoredMessage], stored: Sequence[Message] = ()
    ) -> tuple[list[StoredMessage], Counter[str]]:
        """What `messages` leaves, and how many copies and retelling sentences it took that no preview showed.

        A message that is `stored` just as it is left was counted before.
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
        known = {(row.message_key, row.text) for row in stored}
        kept = []
        for row, uncopied in pairs:
            if uncopied is None or not gone.isdisjoint(row.covers):
                counts[COPIES] += not (row.withdrawn or self._was_shown(row))
                continue
            # What a person says is never an echo.
            text = uncopied if row.role == "user" else self.remove_matches(uncopied, _time_or_min(row))
            if (row.message_key, text) not in known:
                counts[COPIES] += uncopied != row.text
                counts[RETELLINGS] += self._unshown(uncopied, _time_or_min(row)) if text != uncopied else 0
            if text or row.withdrawn:
                title = None if (row.title, row.conversation_key) in lost else row.title
                left = row if (text, title) == (row.text, row.title) else replace(row, text=text, title=title)
                kept.append(self._without_ids(left, was_forgotten=uncopied != row.text or row.message_key in gone))
        return kept, +counts

    def without_copies(self, rows: Sequence[StoredMessage]) -> Iterator[str | None]:
        """Each row's text less the forgotten words that it copies. None if it goes whole, and for its replies."""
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
        """An imported claim goes with any summary that it cites, since it may hold that one's part of it."""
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
        return any(each.hash(*parts) in each.hashes for each in self._tombstones)

    def is_revealed_by(self, name: str) -> bool:
        """Whether a file's name or an id gives something forgotten away."""
        return any(each.is_revealed_by(name) for each in self._tombstones)

    def matches(self, text: str, said_at: datetime = datetime.min) -> bool:
        return any(self._echoing(text, said_at))

    def matches_within(self, value: object, said_at: datetime = datetime.min) -> bool:
        """Whether any string in a JSON value does."""
        return any(self.matches(text, said_at) for text in strings_in(value))

    def remove_matches(self, text: str, said_at: datetime = datetime.min) -> str:
        cut = self._echoing(text, said_at)
        return join_uncut(sentences(text), cut) if any(cut) else text

    def _echoing(self, text: str, said_at: datetime) -> list[bool]:
        """For each sentence, whether it is an echo. Empty if the text has no marked word."""
        stems = key_words(text) if self._echoes else {}
        near = [(each, echoes) for each, echoes in self._echoes if echoes.knows(stems) or each.has_phrase_in(text)]
        parts = sentences(text) if near else []
        return [any(self._is_echo(part, said_at, *pair) for pair in near) for part in parts]

    def _is_echo(self, sentence: str, said_at: datetime, tombstone: Tombstone, echoes: KeywordMatcher) -> bool:
        if echoes.is_retelling(sentence) or (tombstone.cuts and tombstone.hash_of_text(sentence) in tombstone.cuts):
            return True
        is_earlier = said_at <= tombstone.at
        if self._arriving and not (tombstone.first_format and is_earlier):
            return False
        stems = key_words(sentence)
        shares_words = echoes.matching(stems) or echoes.names_in(stems) or (is_earlier and echoes.nouns_in(stems))
        return bool(shares_words) or tombstone.has_phrase_in(sentence)

    def _remainder(self, row: StoredMessage, answer: StoredMessage | None) -> str | None:
        for finder in self._finders:
            if not (text := finder.remainder(row, answer)):
                return None
            row = row if text == row.text else replace(row, text=text)
        return row.text

    def _was_shown(self, row: StoredMessage) -> bool:
        return row.message_key in self._keys and self.has_hash(*copy_keys(row)[0])

    def _unshown(self, text: str, said_at: datetime) -> int:
        cut = (part for part, goes in zip(sentences(text), self._echoing(text, said_at), strict=True) if goes)
        return sum(not any(each.hash_of_text(part) in each.cuts for each in self._tombstones) for part in cut)

    def _without_ids(self, row: StoredMessage, was_forgotten: bool) -> StoredMessage:
        """A note's id is the name of its file, which can tell as much as its text."""

        def tells(name: str) -> bool:
            if self._arriving:
                return self.has_hash("id", name) or (was_forgotten and self.is_revealed_by(name))
            return any(each.has_phrase_in(name) for each in self._tombstones) or (
                was_forgotten and self.is_revealed_by(name)
            )

        if tells(row.conversation_id):
            row = replace(row, conversation_id=row.conversation_key)
        return replace(row, message_id=row.message_key) if tells(row.message_id) else row


def describe_withheld(counts: Mapping[str, int]) -> Iterator[str]:
    """The warnings for what `Screen.filter_and_count` counted. They hold no text, since they are logged."""
    if copies := counts.get(COPIES):
        yield f"kept out, whole or in part, for copying or continuing what you forgot: {counted(copies, 'message')}"
    if retellings := counts.get(RETELLINGS):
        yield f"cut from replies and summaries for retelling what you forgot: {counted(retellings, 'sentence')}"


def is_source_of_title(row: Message) -> bool:
    """Assistants name a conversation after its opening."""
    return bool(row.title) and (row.position == 0 or bool(key_words(row.title or "").keys() & key_words(row.text)))


def _time_or_min(row: Message) -> datetime:
    return datetime.min if row.time_estimated else row.said_at


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings_in(inner)


# Shorter words, said on the same day, may be a coincidence.
MIN_DISTINCTIVE_LENGTH = 20
ZONE_STEP, WIDEST_ZONE, DAY = timedelta(minutes=15), timedelta(hours=14), timedelta(days=1)
# The likeliest first: whole hours, and near ones.
ZONES = sorted((ZONE_STEP * step for step in range(-56, 57)), key=lambda zone: (bool(zone.seconds % 3600), abs(zone)))


def copy_keys(message: StoredMessage) -> tuple[tuple[object, ...], tuple[object, ...]]:
    """How an exact copy is known: within its conversation, and anywhere."""
    words = squeezed(message.text)
    second = None if message.time_estimated else message.said_at.replace(microsecond=0)
    return ("turn", message.role, words, message.occurrence), ("moment", message.role, words, second)


def fingerprints_of(tombstone: Tombstone, row: StoredMessage, texts: Sequence[str]) -> Iterator[Fingerprint]:
    """For the row's text, or some of its sentences. None is marked as unique yet."""
    for text in filter(plain_words, texts):
        is_long = len(text.strip()) >= MIN_DISTINCTIVE_LENGTH
        telling = bool(key_words(text)) and (is_long or (text == row.text and row.role != "assistant"))
        yield Fingerprint(tombstone.hash_of_text(text), time_of(row), row.is_note, telling, unique=False)


def texts_to_fingerprint(row: StoredMessage) -> list[str]:
    """What gets a fingerprint. The assistant's single sentences are mostly common knowledge."""
    return [row.text] if row.role == "assistant" else [row.text, *sentences(row.text)]


class CopyFinder:
    """Find the copies of what one tombstone stands for. `thinned` are the conversations that lost messages to it."""

    def __init__(self, tombstone: Tombstone, echoes: KeywordMatcher, thinned: Collection[str]) -> None:
        self._tombstone, self._echoes, self._thinned = tombstone, echoes, thinned
        self._by_hash: dict[str, list[Fingerprint]] = defaultdict(list)
        for each in tombstone.fingerprints:
            self._by_hash[each.hash].append(each)
        self._has_notes = tombstone.first_format or any(each.in_note for each in tombstone.fingerprints)

    def remainder(self, row: StoredMessage, answer: StoredMessage | None) -> str:
        """The row's text less what it copies. `answer` is the assistant's reply to it."""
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
                    goes or bool(prints) or self._echoes.is_fragment(part)
                    for goes, prints, part in zip(cut, found, parts, strict=True)
                ]
        if not any(cut):
            return row.text
        left = join_uncut(parts, cut)
        return left if plain_words(left) else ""

    def _is_from_note(self, row: StoredMessage, sentence: str) -> bool:
        """Whether it rewords a forgotten sentence, or was all of a forgotten note of the same date."""
        _, anywhere = copy_keys(replace(row, text=sentence))
        is_reworded = self._echoes.is_retelling(sentence, row.role == "user")
        return is_reworded or (len(sentence) >= MIN_DISTINCTIVE_LENGTH and self._has(*anywhere))

    def _found(self, text: str) -> Sequence[Fingerprint]:
        return self._by_hash.get(self._tombstone.hash_of_text(text), ()) if self._by_hash else ()

    def _is_copy(self, row: StoredMessage, original: Fingerprint) -> bool:
        """The same words are a copy, unless their date shows that they were said on another occasion."""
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
        if row.conversation_key in self._thinned and self._has(*within):
            return True
        if len(row.text) >= MIN_DISTINCTIVE_LENGTH and self._has(*anywhere):
            return True
        if not (self._tombstone.first_format and self._has_words(row) and self._is_marked(row)):
            return False
        # The first format has a message's time only in a hash, so the times that it may have had are tried.
        if row.time_estimated or _is_bare_date(row.said_at) or self._has(*anywhere[:-1], None):
            return not self._is_later(row)
        return any(self._has(*anywhere[:-1], each) for each in _equivalent_times(row.said_at))

    def _has_words(self, row: StoredMessage) -> bool:
        return self._has(*copy_keys(row)[0][:-1], 0)

    def _is_marked(self, row: StoredMessage) -> bool:
        """False for words that a message which stayed also had."""
        return any(self._echoes.is_retelling(part, row.role == "user") for part in sentences(row.text))

    def _has(self, *name: object) -> bool:
        return self._tombstone.hash(*name) in self._tombstone.hashes


def time_of(row: StoredMessage) -> datetime | None:
    return None if row.time_estimated else row.said_at


def _is_bare_date(moment: datetime) -> bool:
    return moment.time() == time.min


def _is_same_moment(one: datetime, other: datetime) -> bool:
    """Whether two exports could give these times for one moment: in other zones, to the minute, or as a date."""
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
    """The times, in whole seconds, for which `_is_same_moment` holds."""
    if not datetime.min + 2 * DAY < moment < datetime.max - 2 * DAY:
        return
    minute = moment.replace(second=0, microsecond=0)
    yield from (datetime.combine((moment + zone).date(), time.min) for zone in (-WIDEST_ZONE, ZONES[0], WIDEST_ZONE))
    for zone in ZONES:
        for second in (moment.second, 0) if moment.second else range(60):
            yield minute + zone + timedelta(seconds=second)
