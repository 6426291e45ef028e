"""The labelled conversations, written and public, cut into passages as the pipeline would cut them."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from lumen_pipeline.claims import passages
from lumen_pipeline.claims.passages import passages_of, turns_of
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.models.tagger import Passage
from training.fitting import is_held_out
from training.markup import DATA, VOICE_CODES, Conversation, Span, Turn, parse_conversation, read_blocks

PublicMessage = tuple[str, str, str]
"""An id, a role and a text."""
COPIED = re.compile(r"\{(\d+):(\d+)\}")
FIRST_DAY = datetime(2023, 1, 1, 12)
NAMES = ("Ada", "Bram", "Chiara", "Dev", "Eun-ji", "Femi", "Gus", "Hana", "Ivo", "Jun", "Lucía", "The user")
CLAUSE = re.compile(r"\w(?:[^.!?,;:\n]|[.,:](?=\w)){12,140}\w\b")
WRITTEN = ("chats", "conversations", "spans")


@dataclass(frozen=True)
class Example:
    passage: Passage
    offset: int
    turn: Turn
    title_name: str | None
    source: passages.Turn
    """The turn as the pipeline has it."""

    @property
    def spans(self) -> list[Span]:
        """The claims that begin in the passage, with offsets into it."""
        size = len(self.passage.text)
        moved = (replace(each, start=each.start - self.offset, end=each.end - self.offset) for each in self.turn.spans)
        return [replace(span, end=min(span.end, size)) for span in moved if 0 <= span.start < size]

    def is_free(self, start: int, end: int) -> bool:
        """Return True if no claim touches this range of the passage."""
        return all(span.end <= start or end <= span.start for span in self.spans)


def read_conversations(public: Path, *, held_out: bool) -> dict[str, list[Conversation]]:
    """Return the conversations to train on, or the held-out ones, by the folder that holds their labels."""
    found = {folder: [*map(parse_conversation, read_blocks(folder))] for folder in WRITTEN}
    found["public"] = list(labelled_public(public))
    return {
        folder: [each for each in all_ if is_held_out_conversation(each) == held_out] for folder, all_ in found.items()
    }


def is_held_out_conversation(conversation: Conversation) -> bool:
    return is_held_out(next(turn.text for turn in conversation.turns if turn.is_marked))


def messages_of(conversation: Conversation, key: str = "c") -> list[Message]:
    said_at = FIRST_DAY + timedelta(days=sum(len(turn.text) for turn in conversation.turns) * 37 % 1500)
    title = conversation.title or None
    return [
        Message(f"{key} {n}", key, key, f"{key} {n}", "", n, turn.role, None, said_at, False, turn.text, title)
        for n, turn in enumerate(conversation.turns)
    ]


def marked_messages(conversations: Sequence[Conversation]) -> tuple[list[Message], dict[str, Turn]]:
    """Return all their messages, and the labelled turns by message key."""
    messages = [message for n, each in enumerate(conversations) for message in messages_of(each, str(n))]
    turns = [turn for each in conversations for turn in each.turns]
    return messages, {each.message_key: turn for each, turn in zip(messages, turns, strict=True) if turn.is_marked}


def examples_of(conversation: Conversation) -> Iterator[Example]:
    for marked, turn in zip(conversation.turns, turns_of(messages_of(conversation)).values(), strict=True):
        for offset, passage in passages_of(turn) if marked.is_marked else ():
            yield Example(passage, offset, marked, conversation.title_name, turn)


def public_chats(folder: Path) -> Iterator[list[PublicMessage]]:
    """Yield each public conversation. A message without an id is named by a letter for its file, its line and index."""
    for path in sorted((folder / "chats").glob("*.jsonl")):
        for row in _read_jsonl(path):
            yield [(each["id"], each["role"], each["content"]) for each in row["messages"]]
    for line, row in enumerate(_read_jsonl(folder / "ikat/topics.jsonl")):
        turns = enumerate(row["turns"])
        yield [(f"k{line}m{n}", role, turn[role] or "") for n, turn in turns for role in ("user", "assistant")]
    for letter, name in (("v", "movie"), ("r", "recipe")):
        for line, row in enumerate(_read_jsonl(folder / f"laps/{name}.jsonl")):
            yield [(f"{letter}{line}m{n}", each["role"], each["content"]) for n, each in enumerate(row["messages"])]
    for line, row in enumerate(_read_jsonl(folder / "offmychest/sentences.jsonl")):
        yield [(f"c{line}m0", "user", row["text"])]


def labelled_public(folder: Path) -> Iterator[Conversation]:
    """Yield the public conversations that have labels in `data/public`."""
    labels = {row["id"]: row for path in sorted((DATA / "public").glob("*.jsonl")) for row in _read_jsonl(path)}
    for messages in public_chats(folder):
        turns = [_turn(role, text, labels.get(key) if role == "user" else None) for key, role, text in messages]
        if any(turn.is_marked for turn in turns):
            yield Conversation("", turns)


def _turn(role: str, text: str, label: dict[str, Any] | None) -> Turn:
    if label is None:
        return Turn(role, text, is_marked=False)
    spans = [
        Span(start, end, code, COPIED.sub(lambda copy: text[int(copy[1]) : int(copy[2])], statement))
        for start, end, code, statement in label.get("claims", [])
    ]
    return Turn(role, text, True, spans, [(start, VOICE_CODES[code]) for start, code in label["voices"]])


def _read_jsonl(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
