"""Apply tombstones. One screen serves for what is stored and for what arrives, so the two cannot disagree."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import pyarrow as pa

from lumen_pipeline.rows.evidence import StoredMessage
from lumen_pipeline.rows.imported import (
    ImportedClaim,
    ImportedContradiction,
    ImportedMember,
    ImportedSource,
    ImportedTopic,
)
from lumen_pipeline.store.copies import joined_keys
from lumen_pipeline.store.echoes import Echoes, key_words, sentences
from lumen_pipeline.store.tombstones import Tombstone

# Shorter words, said in the same second, may be a coincidence: some sources give only the day.
TELLING_CHARACTERS = 20


def copy_names(message: StoredMessage) -> tuple[tuple[object, ...], tuple[object, ...]]:
    """How a copy under another key is known: within its conversation, and anywhere."""
    words = " ".join(message.text.split())
    second = None if message.time_estimated else message.said_at.replace(microsecond=0)
    return ("turn", message.role, words, message.occurrence), ("moment", message.role, words, second)


class Screen:
    def __init__(self, tombstones: Sequence[Tombstone], links: pa.Table | None = None) -> None:
        """With the evidence's links, what holds for a conversation holds for its copies in other formats."""

        def with_copies(keys: set[str]) -> set[str]:
            return set(joined_keys(links, keys)) if links is not None else keys

        self._tombstones = tombstones
        self._echoes = [(each.at, Echoes(each.tombstone_id, each.marks)) for each in tombstones if each.marks]
        self._keys = {key for each in tombstones for key in each.messages}
        self._whole = with_copies({key for each in tombstones for key in each.conversations})
        self._untitled = with_copies({key for each in tombstones for key in each.untitled})
        self._thinned = [(each, with_copies(set(each.thinned))) for each in tombstones]
        self.topics = {key for each in tombstones for key in each.topics}

    def messages(self, rows: Sequence[StoredMessage]) -> list[StoredMessage]:
        """Without the forgotten ones, the summaries over them, and echoes. What a person says is never an echo."""
        if not self._tombstones:
            return list(rows)
        gone = self._keys | {row.message_key for row in rows if row.conversation_key in self._whole or self._copy(row)}
        titles = {(row.title, row.conversation_key): row.said_at for row in rows if row.title}
        lost = {each for each, at in titles.items() if each[1] in self._untitled or self.echoes(each[0], at)}
        kept = []
        for row in rows:
            if row.message_key not in gone and gone.isdisjoint(row.covers):
                text = row.text if row.role == "user" else self.trimmed(row.text, row.said_at)
                if text or row.withdrawn:
                    title = None if (row.title, row.conversation_key) in lost else row.title
                    kept.append(row if (text, title) == (row.text, row.title) else replace(row, text=text, title=title))
        return kept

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

    def echoes(self, text: str, said_at: datetime = datetime.min) -> bool:
        return any(self._is_echo(sentence, said_at) for sentence in sentences(text))

    def echoes_within(self, value: object, said_at: datetime = datetime.min) -> bool:
        """Whether any string in a JSON value does."""
        return any(self.echoes(text, said_at) for text in strings_in(value))

    def trimmed(self, text: str, said_at: datetime = datetime.min) -> str:
        if not self._is_echo(text, said_at):  # what the whole lacks, no sentence has
            return text
        parts = sentences(text)
        # A line that loses its last sentence keeps its end, so that no two lines become one sentence.
        kept = [part[len(part.rstrip("\n")) :] if self._is_echo(part, said_at) else part for part in parts]
        return text if kept == parts else "".join(kept).strip()

    def _is_echo(self, sentence: str, said_at: datetime) -> bool:
        stems = key_words(sentence) if self._echoes else {}
        return any(mark.lasting or said_at <= at for at, echoes in self._echoes for mark in echoes.matching(stems))

    def _copy(self, row: StoredMessage) -> bool:
        within, anywhere = copy_names(row)
        return (len(row.text) >= TELLING_CHARACTERS and self.names(*anywhere)) or any(
            row.conversation_key in keys and each.hash(*within) in each.hashes for each, keys in self._thinned
        )


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings_in(inner)
