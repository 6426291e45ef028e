"""Every labelled passage, as the pipeline would cut it, and the part of them that training keeps back."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from lumen_pipeline.claims.context import turns_of
from lumen_pipeline.claims.passages import passages_of
from lumen_pipeline.models.tagger import Passage
from lumen_pipeline.rows.evidence import Message
from training.fitting import is_held_out
from training.markup import Conversation, Span, Turn, parse_conversation, read_blocks
from training.public import labelled_public

SAID_AT = datetime(2026, 5, 13, 12)
WRITTEN = ("chats", "conversations", "spans")


@dataclass(frozen=True)
class Example:
    passage: Passage
    offset: int
    turn: Turn
    title_name: str | None

    @property
    def spans(self) -> list[Span]:
        """The claims that begin in the passage, with offsets into it."""
        size = len(self.passage.text)
        moved = (replace(each, start=each.start - self.offset, end=each.end - self.offset) for each in self.turn.spans)
        return [replace(span, end=min(span.end, size)) for span in moved if 0 <= span.start < size]


def read_conversations(public: Path, *, held_out: bool) -> dict[str, list[Conversation]]:
    """Those to train on, or those kept back, by the folder that holds their labels."""
    found = {folder: [*map(parse_conversation, read_blocks(folder))] for folder in WRITTEN}
    found["public"] = list(labelled_public(public))
    return {folder: [each for each in all_ if _is_kept_back(each) == held_out] for folder, all_ in found.items()}


def _is_kept_back(conversation: Conversation) -> bool:
    return is_held_out(next(turn.text for turn in conversation.turns if turn.is_marked))


def messages_of(conversation: Conversation, key: str = "c") -> list[Message]:
    title = conversation.title or None
    return [
        Message(f"{key} {place}", key, key, f"{key} {place}", "", place, turn.role, None, SAID_AT, False, turn.text, title)
        for place, turn in enumerate(conversation.turns)
    ]


def examples_of(conversation: Conversation) -> Iterator[Example]:
    for marked, turn in zip(conversation.turns, turns_of(messages_of(conversation)).values(), strict=True):
        for offset, passage in passages_of(turn) if marked.is_marked else ():
            yield Example(passage, offset, marked, conversation.title_name)
