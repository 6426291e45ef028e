"""Read a Claude.ai export. All branches of a conversation share one list."""

import json
import re
from collections.abc import Iterator
from datetime import datetime

from lumen_pipeline.sources.readers.fields import (
    Record,
    ancestry,
    as_record,
    label,
    read_time,
    read_turns,
    role_of,
    text_of,
)
from lumen_pipeline.sources.records import Account, BadRecord, Conversation, Skip, Turn

FORMAT = "claude-ai"
USERS_FILE = "users.json"
MAX_NAME_LENGTH = 80
PLACEHOLDER = re.compile(r"```\nThis block is not supported[^\n`]{0,80}\n```\n*")


def recognises(record: Record) -> bool:
    return "chat_messages" in record


def read(record: Record, position: str) -> Iterator[Conversation | Skip]:
    messages = record["chat_messages"]
    if not isinstance(messages, list):
        raise BadRecord("its `chat_messages` is not a list")
    turns = yield from read_turns(messages, _turn, position)
    shown = _branch([each for each in messages if isinstance(each, dict)], turns, record)
    yield Conversation(
        FORMAT,
        [turn for turn in turns if shown is None or turn.id is None or turn.id in shown],
        label(record.get("uuid")),
        label(record.get("name")),
        read_time(record.get("created_at")),
        read_time(record.get("updated_at")),
    )


def read_account(text: str) -> Account | None:
    """Return the owner's name from `users.json`, and nothing else of it. A team's export has no one owner."""
    try:
        (user,) = json.loads(text)
        name = label(user["full_name"]) if "uuid" in user else None
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    return Account(name) if name and name.isprintable() and len(name) <= MAX_NAME_LENGTH else None


def _branch(messages: list[Record], turns: list[Turn], record: Record) -> set[str] | None:
    """Return the ids on the way to the selected message, else to the newest. None if there are no branches."""
    parents: dict[str, str | None] = {}
    previous = None
    for message in messages:
        if identifier := label(message.get("uuid")):
            # Messages from before branching have no parent, and follow one another.
            parents[identifier] = label(message.get("parent_message_uuid")) or previous
            previous = identifier
    leaf = label(record.get("current_leaf_message_uuid"))
    if leaf not in parents:
        inner = set(parents.values())
        leaves = [turn for turn in reversed(turns) if turn.id in parents and turn.id not in inner]
        leaf = max(leaves, key=lambda turn: turn.said_at or datetime.min).id if leaves else None
    return set(ancestry(parents, leaf)) or None


def _turn(value: object) -> Turn | None:
    message = as_record(value)
    if not (role := role_of(message.get("sender"))):
        return None
    # The flat text mixes in thinking, so it serves only where there are no blocks.
    blocks = message.get("content")
    text = text_of(blocks) if blocks else PLACEHOLDER.sub("", text_of(message.get("text")))
    said_at, edited_at = read_time(message.get("created_at")), read_time(message.get("updated_at"))
    return Turn(role, text, label(message.get("uuid")), None, said_at, edited_at)
