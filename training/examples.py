"""Every labelled passage, as the pipeline would cut it, and the part of them that training keeps back."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from lumen_pipeline.claims import passages
from lumen_pipeline.claims.passages import passages_of, turns_of
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.models.tagger import Passage
from training.fitting import is_held_out
from training.markup import Conversation, Span, Turn, parse_conversation, read_blocks
from training.public import labelled_public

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
        """Whether no claim touches this stretch of the passage."""
        return all(span.end <= start or end <= span.start for span in self.spans)


def read_conversations(public: Path, *, held_out: bool) -> dict[str, list[Conversation]]:
    """Those to train on, or those kept back, by the folder that holds their labels."""
    found = {folder: [*map(parse_conversation, read_blocks(folder))] for folder in WRITTEN}
    found["public"] = list(labelled_public(public))
    return {folder: [each for each in all_ if is_kept_back(each) == held_out] for folder, all_ in found.items()}


def is_kept_back(conversation: Conversation) -> bool:
    return is_held_out(next(turn.text for turn in conversation.turns if turn.is_marked))


def messages_of(conversation: Conversation, key: str = "c") -> list[Message]:
    said_at = FIRST_DAY + timedelta(days=sum(len(turn.text) for turn in conversation.turns) * 37 % 1500)
    title = conversation.title or None
    return [
        Message(f"{key} {n}", key, key, f"{key} {n}", "", n, turn.role, None, said_at, False, turn.text, title)
        for n, turn in enumerate(conversation.turns)
    ]


def marked_messages(conversations: Sequence[Conversation]) -> tuple[list[Message], dict[str, Turn]]:
    """All their messages, and the labelled turns by message key."""
    messages = [message for n, each in enumerate(conversations) for message in messages_of(each, str(n))]
    turns = [turn for each in conversations for turn in each.turns]
    return messages, {each.message_key: turn for each, turn in zip(messages, turns, strict=True) if turn.is_marked}


def examples_of(conversation: Conversation) -> Iterator[Example]:
    for marked, turn in zip(conversation.turns, turns_of(messages_of(conversation)).values(), strict=True):
        for offset, passage in passages_of(turn) if marked.is_marked else ():
            yield Example(passage, offset, marked, conversation.title_name, turn)
