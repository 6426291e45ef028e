"""OpenClaw's `lcm.db`: messages, and the leaf summaries over them."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from lumen_pipeline.sources.readers.fields import Record, label
from lumen_pipeline.sources.records import BadRecord, Conversation, Skip, Turn
from lumen_pipeline.sources.timestamps import read_time

FORMAT = "lcm"
REQUIRED_COLUMNS = {
    "conversations": {"conversation_id", "created_at"},
    "messages": {"message_id", "conversation_id", "seq", "role", "content", "created_at"},
    "summaries": {"summary_id", "conversation_id", "kind", "content"},
    "summary_messages": {"summary_id", "message_id"},
}
AUTOMATED_SESSION = re.compile(r":(?:cron|subagent):")
# These mark clipped source text that stands in for a summary.
DEGRADED = re.compile(r"\[(?:LCM fallback summary|Truncated from \d+ tokens|Truncated for context management)")


def recognises(database: sqlite3.Connection) -> bool:
    return all(
        columns <= {row["name"] for row in _rows(database, "SELECT name FROM pragma_table_info(?)", table)}
        for table, columns in REQUIRED_COLUMNS.items()
    )


def read(database: sqlite3.Connection) -> Iterator[Conversation | Skip]:
    """Columns are taken by name and with defaults, because releases differ in which they have and in their order."""
    for row in _rows(database, "SELECT * FROM conversations ORDER BY conversation_id"):
        if not AUTOMATED_SESSION.search(str(row.get("session_key"))):
            try:
                yield from _conversation(database, row)
            except BadRecord as error:
                yield Skip(f"conversation {row['conversation_id']}", str(error))


def _conversation(database: sqlite3.Connection, conversation: Record) -> Iterator[Conversation | Skip]:
    identifier = conversation["conversation_id"]
    turns = []
    query = "SELECT * FROM messages WHERE conversation_id = ? AND role IN ('user', 'assistant') ORDER BY seq"
    for row in _rows(database, query, identifier):
        try:
            said_at = read_time(row["created_at"])
            turns.append(Turn(row["role"], _content(row), str(row["message_id"]), _sender(row), said_at))
        except BadRecord as error:
            yield Skip(f"message {row['message_id']}", str(error))
    places = {turn.id: place for place, turn in enumerate(turns)}
    summaries_after = defaultdict(list)
    query = "SELECT * FROM summaries WHERE conversation_id = ? AND kind = 'leaf' ORDER BY summary_id"
    for row in _rows(database, query, identifier):
        links = _rows(database, "SELECT message_id FROM summary_messages WHERE summary_id = ?", row["summary_id"])
        covered = sorted(places[id_] for link in links if (id_ := str(link["message_id"])) in places)
        try:
            if summary := _summary(row, [turns[place] for place in covered]):
                summaries_after[covered[-1] if covered else len(turns)].append(summary)
        except BadRecord as error:
            yield Skip(f"summary {row['summary_id']}", str(error))
    ordered = [each for place, turn in enumerate(turns) for each in (turn, *summaries_after[place])]
    yield Conversation(
        FORMAT,
        ordered + summaries_after[len(turns)],
        str(identifier),
        label(conversation.get("title")),
        read_time(conversation["created_at"]),
        read_time(conversation.get("updated_at")),
    )


def _summary(row: Record, covered: Sequence[Turn]) -> Turn | None:
    text = _content(row)
    if row.get("model") == "emergency-fallback" or DEGRADED.search(text):
        return None
    # A summary's `created_at` is when it was compacted, so it is the last resort.
    latest = max((turn.said_at for turn in covered if turn.said_at), default=None)
    said_at = read_time(row.get("latest_at")) or latest or read_time(row.get("created_at"))
    return Turn("summary", text, str(row["summary_id"]), said_at=said_at, covers=tuple(str(t.id) for t in covered))


def _content(row: Record) -> str:
    content = row["content"]
    if isinstance(content, bytes):
        raise BadRecord("its content is not text")
    return "" if content is None else str(content)


def _sender(row: Record) -> str | None:
    """Group chats put several people under `user`; only this column tells them apart."""
    try:
        sender = json.loads(row.get("openclaw_sender_metadata") or "{}")
    except (ValueError, TypeError):
        return None
    return label(sender.get("senderName")) if isinstance(sender, dict) and row["role"] == "user" else None


def _rows(database: sqlite3.Connection, query: str, *values: object) -> Iterator[dict[str, Any]]:
    cursor = database.execute(query, values)
    names = [column[0] for column in cursor.description]
    return (dict(zip(names, row, strict=True)) for row in cursor)
