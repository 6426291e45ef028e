"""Find the messages that older rules took from a file and that reading it again did not replace.

The new rules leave them out, or store them under other keys. The evidence does not name a message's file, and also
holds messages whose file is gone, which must stay. So a message is traced to a file by its time and its words.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime, time

from lumen_pipeline.core.rows.evidence import StoredMessage
from lumen_pipeline.sources.cleaning import normalise
from lumen_pipeline.sources.messages import key_of
from lumen_pipeline.sources.readers import codex
from lumen_pipeline.sources.readers import rows as table_rows
from lumen_pipeline.sources.records import Conversation, Item, Part, Turn
from lumen_pipeline.sources.secrets.removal import REPLACEMENT

WORD = re.compile(r"\w+")


class Leftovers:
    def __init__(self, rows: Iterable[StoredMessage], replaced: Collection[str], now: datetime) -> None:
        """`replaced` holds the forms of the copies that also have messages under the current rules."""
        self._now, self._replaced = now, replaced
        self._sizes: Counter[str] = Counter()
        self._index: defaultdict[object, list[StoredMessage]] = defaultdict(list)
        for row in rows:
            self._sizes[row.form] += 1
            longest_word = max(WORD.findall(row.text.replace(REPLACEMENT, " ")), key=len, default="")
            self._index[_moment(row.said_at) if self._is_dated(row) else None, longest_word].append(row)

    def __bool__(self) -> bool:
        return bool(self._sizes)

    def traced_to(self, items: Iterable[Item], source_id: str) -> list[StoredMessage]:
        """Those that came from the file with these items.

        Without a time of day, words may be a coincidence. Then the conversation must be the same one, or the file
        must hold all of it.
        """
        sure: set[StoredMessage] = set()
        likely: set[StoredMessage] = set()
        for conversation in _conversations(items):
            found = set(self._held_by(conversation, source_id))
            key = key_of(conversation) if found else ""
            for row in found:
                exact = self._is_dated(row) and row.said_at.time() != time.min
                same = row.form.endswith(f" {key}") or _was_read_loose(row, conversation, source_id)
                (sure if exact or same else likely).add(row)
        held = Counter(row.form for row in sure | likely)
        whole = {form for form, count in held.items() if count == self._sizes[form] and form not in self._replaced}
        return [*sure, *(row for row in likely - sure if row.form in whole)]

    def _held_by(self, conversation: Conversation, source_id: str) -> Iterator[StoredMessage]:
        first = next((turn.said_at for turn in conversation.turns if turn.said_at), None)
        said_at = first or conversation.started_at or conversation.updated_at
        for turn in conversation.turns:
            said_at, text = turn.said_at or said_at, normalise(turn.text)
            words = {"", *WORD.findall(text)}
            for moment in {None, said_at and _moment(said_at)}:
                for row in (row for word in words for row in self._index.get((moment, word), ())):
                    fits = _format_of(row) == conversation.format or _was_read_loose(row, conversation, source_id)
                    if fits and _came_from(row, turn, text):
                        yield row

    def _is_dated(self, row: StoredMessage) -> bool:
        """A time in the future was misread."""
        return not row.time_estimated and row.said_at <= self._now


def _conversations(items: Iterable[Item]) -> Iterator[Conversation]:
    for item in items:
        yield from (
            each for each in (item.items if isinstance(item, Part) else [item]) if isinstance(each, Conversation)
        )


def _moment(said_at: datetime) -> tuple[object, ...]:
    """Equal for a date that is read day-first and month-first."""
    return said_at.year, *sorted((said_at.month, said_at.day)), said_at.time()


def _format_of(row: StoredMessage) -> str:
    return row.form.partition(" ")[2].rpartition(" ")[0]


def _was_read_loose(row: StoredMessage, conversation: Conversation, source_id: str) -> bool:
    """Codex's rollouts of 2025 were taken for undated rows, and all that opened alike for one conversation."""
    of_2025 = conversation.format == codex.FORMAT and not conversation.turns[0].said_at
    return of_2025 and row.time_estimated and (row.source_id, _format_of(row)) == (source_id, table_rows.FORMAT)


def _came_from(row: StoredMessage, turn: Turn, text: str) -> bool:
    """Rules only ever cut, so each piece of a stored message stands in the turn that it came from."""
    lines = [line.strip() for line in row.text.split("\n") if line.strip()]
    if not all(piece in text for line in lines for piece in line.split(REPLACEMENT)):
        return False
    # A word or two stand in many a turn.
    return (
        row.message_id == turn.id
        or (REPLACEMENT in row.text and row.text != REPLACEMENT)
        or not {line.strip() for line in text.split("\n")}.isdisjoint(lines)
        or row.said_at == turn.said_at != datetime.combine(row.said_at, time.min)
    )
