"""Apply tombstones to what is stored and to what arrives."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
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
from lumen_pipeline.store.echoes import Echoes, key_words, sentences, without
from lumen_pipeline.store.evidence.copies import joined_keys
from lumen_pipeline.store.fingerprints import CopyFinder, copy_names
from lumen_pipeline.store.tombstones import Tombstone

COPIES, RETELLINGS = "forgotten_copies", "forgotten_retellings"


class Screen:
    def __init__(self, tombstones: Sequence[Tombstone], links: pa.Table | None = None, arriving: bool = False) -> None:
        """With the evidence's links, what holds for a conversation holds for its copies in other formats.

        What is `arriving` was in no preview, so it loses copies and retellings, and nothing for a mere word.
        """

        def with_copies(keys: set[str]) -> set[str]:
            return set(joined_keys(links, keys)) if links is not None else keys

        self._tombstones, self._arriving = tombstones, arriving
        self._echoes = [(each, Echoes(each.tombstone_id, each.marks, each.names, each.nouns)) for each in tombstones]
        self._finders = [CopyFinder(each, echoes, with_copies(set(each.thinned))) for each, echoes in self._echoes]
        self._keys = {key for each in tombstones for key in each.messages}
        # Without fingerprints, the lines that were added to a forgotten note cannot be told from the old ones.
        self._closed_notes = {key for each in tombstones if each.first_format or not arriving for key in each.messages}
        self._whole = with_copies({key for each in tombstones for key in each.conversations})
        self._untitled = with_copies({key for each in tombstones for key in each.untitled})
        self.topics = {key for each in tombstones for key in each.topics}

    def messages(self, rows: Sequence[StoredMessage]) -> list[StoredMessage]:
        """Without the forgotten ones, their copies, the summaries over them, and echoes."""
        return self.admit(rows)[0]

    def admit(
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
            row.conversation_key for row, text in pairs if text != row.text and gave_title(row)
        }
        titles = {(row.title, row.conversation_key): _dated(row) for row in rows if row.title}
        lost = {each for each, at in titles.items() if each[1] in untitled or self.echoes(each[0], at)}
        known = {(row.message_key, row.text) for row in stored}
        kept = []
        for row, uncopied in pairs:
            if uncopied is None or not gone.isdisjoint(row.covers):
                counts[COPIES] += not (row.withdrawn or self._was_shown(row))
                continue
            # What a person says is never an echo.
            text = uncopied if row.role == "user" else self.trimmed(uncopied, _dated(row))
            if (row.message_key, text) not in known:
                counts[COPIES] += uncopied != row.text
                counts[RETELLINGS] += self._unshown(uncopied, _dated(row)) if text != uncopied else 0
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

    def imported(self, rows: Mapping[type, Sequence[Any]]) -> dict[type, list[Any]]:
        """An imported claim goes with any summary that it cites, since it may hold that one's part of it."""
        topics = [row for row in rows[ImportedTopic] if row.topic_id not in self.topics]
        gone = {row.imported_id for row in rows[ImportedClaim] if row.topic_id in self.topics or self.echoes(row.text)}
        gone |= {
            row.imported_id
            for row in rows[ImportedSource]
            if self.names("summary", row.message_id) or self.echoes(row.excerpt)
        }
        claims = [row for row in rows[ImportedClaim] if row.imported_id not in gone]
        gone |= {row.imported_id for row in rows[ImportedSource]} - {row.imported_id for row in claims}
        return {
            ImportedTopic: [replace(row, label=None) if self.echoes(row.label or "") else row for row in topics],
            ImportedMember: [row for row in rows[ImportedMember] if row.topic_id not in self.topics],
            ImportedClaim: claims,
            ImportedSource: [row for row in rows[ImportedSource] if row.imported_id not in gone],
            ImportedContradiction: [
                row
                for row in rows[ImportedContradiction]
                if gone.isdisjoint((row.imported_a, row.imported_b))
                and not self.echoes(f"{row.explanation or ''}\n{row.resolution or ''}")
            ],
        }

    def names(self, *parts: object) -> bool:
        return any(each.hash(*parts) in each.hashes for each in self._tombstones)

    def tells_of(self, name: str) -> bool:
        """Whether a file's name or an id gives something forgotten away."""
        return any(each.is_told_by(name) for each in self._tombstones)

    def echoes(self, text: str, said_at: datetime = datetime.min) -> bool:
        return any(self._echoing(text, said_at))

    def echoes_within(self, value: object, said_at: datetime = datetime.min) -> bool:
        """Whether any string in a JSON value does."""
        return any(self.echoes(text, said_at) for text in strings_in(value))

    def trimmed(self, text: str, said_at: datetime = datetime.min) -> str:
        cut = self._echoing(text, said_at)
        return without(sentences(text), cut) if any(cut) else text

    def _echoing(self, text: str, said_at: datetime) -> list[bool]:
        """For each sentence, whether it is an echo. Empty if the text has no marked word."""
        stems = key_words(text) if self._echoes else {}
        near = [(each, echoes) for each, echoes in self._echoes if echoes.knows(stems) or each.has_phrase_in(text)]
        parts = sentences(text) if near else []
        return [any(self._is_echo(part, said_at, *pair) for pair in near) for part in parts]

    def _is_echo(self, sentence: str, said_at: datetime, tombstone: Tombstone, echoes: Echoes) -> bool:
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
        return row.message_key in self._keys and self.names(*copy_names(row)[0])

    def _unshown(self, text: str, said_at: datetime) -> int:
        cut = (part for part, goes in zip(sentences(text), self._echoing(text, said_at), strict=True) if goes)
        return sum(not any(each.hash_of_text(part) in each.cuts for each in self._tombstones) for part in cut)

    def _without_ids(self, row: StoredMessage, was_forgotten: bool) -> StoredMessage:
        """A note's id is the name of its file, which can tell as much as its text."""

        def tells(name: str) -> bool:
            if self._arriving:
                return self.names("id", name) or (was_forgotten and self.tells_of(name))
            return any(each.has_phrase_in(name) for each in self._tombstones) or (was_forgotten and self.tells_of(name))

        if tells(row.conversation_id):
            row = replace(row, conversation_id=row.conversation_key)
        return replace(row, message_id=row.message_key) if tells(row.message_id) else row


def describe_withheld(counts: Mapping[str, int]) -> Iterator[str]:
    """The warnings for what `Screen.admit` counted. They hold no text, since they are logged."""
    if copies := counts.get(COPIES):
        yield f"kept out, whole or in part, for copying or continuing what you forgot: {counted(copies, 'message')}"
    if retellings := counts.get(RETELLINGS):
        yield f"cut from replies and summaries for retelling what you forgot: {counted(retellings, 'sentence')}"


def gave_title(row: Message) -> bool:
    """Assistants name a conversation after its opening."""
    return bool(row.title) and (row.position == 0 or bool(key_words(row.title or "").keys() & key_words(row.text)))


def _dated(row: Message) -> datetime:
    return datetime.min if row.time_estimated else row.said_at


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings_in(inner)
