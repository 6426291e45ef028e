"""Know a copy of a forgotten message by its words, whatever its key, file or clock."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta

from lumen_pipeline.core.rows.evidence import StoredMessage
from lumen_pipeline.store.echoes import Echoes, key_words, plain_words, sentences, without
from lumen_pipeline.store.evidence.copies import collapse_whitespace
from lumen_pipeline.store.tombstones import Fingerprint, Tombstone

# Shorter words, said on the same day, may be a coincidence.
TELLING_CHARACTERS = 20
ZONE_STEP, WIDEST_ZONE, DAY = timedelta(minutes=15), timedelta(hours=14), timedelta(days=1)
# The likeliest first: whole hours, and near ones.
ZONES = sorted((ZONE_STEP * step for step in range(-56, 57)), key=lambda zone: (bool(zone.seconds % 3600), abs(zone)))


def copy_names(message: StoredMessage) -> tuple[tuple[object, ...], tuple[object, ...]]:
    """How an exact copy is known: within its conversation, and anywhere."""
    words = collapse_whitespace(message.text)
    second = None if message.time_estimated else message.said_at.replace(microsecond=0)
    return ("turn", message.role, words, message.occurrence), ("moment", message.role, words, second)


def fingerprints_of(tombstone: Tombstone, row: StoredMessage, texts: Sequence[str]) -> Iterator[Fingerprint]:
    """For the row's text, or some of its sentences. None is marked as unique yet."""
    for text in filter(plain_words, texts):
        is_long = len(text.strip()) >= TELLING_CHARACTERS
        telling = bool(key_words(text)) and (is_long or (text == row.text and row.role != "assistant"))
        yield Fingerprint(tombstone.hash_of_text(text), time_of(row), row.is_note, telling, unique=False)


def pieces_of(row: StoredMessage) -> list[str]:
    """What gets a fingerprint. The assistant's single sentences are mostly common knowledge."""
    return [row.text] if row.role == "assistant" else [row.text, *sentences(row.text)]


class CopyFinder:
    """Find the copies of what one tombstone stands for. `thinned` are the conversations that lost messages to it."""

    def __init__(self, tombstone: Tombstone, echoes: Echoes, thinned: Collection[str]) -> None:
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
        left = without(parts, cut)
        return left if plain_words(left) else ""

    def _is_from_note(self, row: StoredMessage, sentence: str) -> bool:
        """Whether it rewords a forgotten sentence, or was all of a forgotten note of the same date."""
        _, anywhere = copy_names(replace(row, text=sentence))
        is_reworded = self._echoes.is_retelling(sentence, row.role == "user")
        return is_reworded or (len(sentence) >= TELLING_CHARACTERS and self._has(*anywhere))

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
                return original.unique or len(row.text) >= TELLING_CHARACTERS or not _is_bare_date(said_at)
            if not (original.in_note and row.is_note):
                return False
        return original.unique and not self._is_later(row)

    def _is_later(self, row: StoredMessage) -> bool:
        return not row.time_estimated and row.said_at > self._tombstone.at

    def _is_known(self, row: StoredMessage) -> bool:
        if self._tombstone.first_format:
            is_long = len(row.text) >= TELLING_CHARACTERS
            return is_long and self._has_words(row) and (row.role == "assistant" or self._is_marked(row))
        return any(each.telling and each.unique for each in self._found(row.text))

    def _is_exact_copy(self, row: StoredMessage) -> bool:
        within, anywhere = copy_names(row)
        if row.conversation_key in self._thinned and self._has(*within):
            return True
        if len(row.text) >= TELLING_CHARACTERS and self._has(*anywhere):
            return True
        if not (self._tombstone.first_format and self._has_words(row) and self._is_marked(row)):
            return False
        # The first format has a message's time only in a hash, so the times that it may have had are tried.
        if row.time_estimated or _is_bare_date(row.said_at) or self._has(*anywhere[:-1], None):
            return not self._is_later(row)
        return any(self._has(*anywhere[:-1], each) for each in _other_clocks(row.said_at))

    def _has_words(self, row: StoredMessage) -> bool:
        return self._has(*copy_names(row)[0][:-1], 0)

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


def _other_clocks(moment: datetime) -> Iterator[datetime]:
    """The times, in whole seconds, for which `_is_same_moment` holds."""
    if not datetime.min + 2 * DAY < moment < datetime.max - 2 * DAY:
        return
    minute = moment.replace(second=0, microsecond=0)
    yield from (datetime.combine((moment + zone).date(), time.min) for zone in (-WIDEST_ZONE, ZONES[0], WIDEST_ZONE))
    for zone in ZONES:
        for second in (moment.second, 0) if moment.second else range(60):
            yield minute + zone + timedelta(seconds=second)
