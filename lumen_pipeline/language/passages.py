"""Cut messages into the passages that are embedded. Search and topics use the same ones, so each is paid for once."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lumen_pipeline.core.rows.evidence import Message

PASSAGE_CHARACTERS = 400
LEAD_CHARACTERS = 120
# Keyword search reads all of a message. Vectors cost more, and an assistant's reply says what it is about at once.
MAX_PASSAGES = {"user": 8, "summary": 24, "assistant": 1}
REPLY_CHARACTERS = 200

CODE = re.compile(r"(```|~~~).*?(?:\1|\Z)", re.DOTALL)
SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n\s*")


class Passage(NamedTuple):
    span: tuple[int, int]
    text: str
    """What is embedded for the span."""
    origins: tuple[str, ...]
    """The keys of the messages that the text comes from."""


def passages(message: Message, answers: Message | None) -> Iterator[Passage]:
    """Yield a message's passages. The first opens with the end of the turn that the message `answers`."""
    own = (message.message_key,)
    for at, (start, end) in enumerate(_spans(message)):
        text = message.text[start:end].strip()
        if message.role == "assistant" and len(text) > REPLY_CHARACTERS:
            text = text[:REPLY_CHARACTERS].rsplit(" ", 1)[0]
        lead = lead_in(answers.text) if answers and not at else ""
        yield Passage((start, end), f"{lead} {text}".strip(), (*own, answers.message_key) if answers and lead else own)


def answered(messages: Sequence[Message], number: int) -> Message | None:
    """Return the turn that a person's message follows. `messages` are sorted by conversation and position."""
    message, before = messages[number], messages[number - 1]
    return before if number and before.conversation_key == message.conversation_key and message.role == "user" else None


def _spans(message: Message) -> list[tuple[int, int]]:
    """Cut a message into passages, one at least. Code gets a vector only in a message that holds nothing else."""
    text = message.text
    cuts = [0, *(offset for code in CODE.finditer(text) for offset in code.span()), len(text)]
    blocks = [(start, end) for start, end in zip(cuts[::2], cuts[1::2], strict=True) if text[start:end].strip()]
    spans = [span for start, end in blocks for span in windows(text, start, end)] or [
        (0, min(len(text), PASSAGE_CHARACTERS))
    ]
    limit = MAX_PASSAGES[message.role]
    # What a person has to say about a long paste stands before it or after it.
    return spans if len(spans) <= limit else spans[: limit - limit // 2] + spans[len(spans) - limit // 2 :]


def lead_in(before: str) -> str:
    """Return the last sentence of the turn before, without which a short answer means nothing."""
    sentences = SENTENCE_BREAK.split(CODE.sub("", before).strip())
    return next((sentence for sentence in reversed(sentences) if sentence), "")[-LEAD_CHARACTERS:]


def windows(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """Cut text into spans of about equal length, each ending at a sentence if possible, else at a space."""
    spans = []
    while end - start > PASSAGE_CHARACTERS:
        size = (end - start) // -(-(end - start) // PASSAGE_CHARACTERS)
        low, high = start + size // 2, start + PASSAGE_CHARACTERS
        breaks = [found.end() for found in SENTENCE_BREAK.finditer(text, low, high)] or [
            text.rfind(" ", low, start + size) + 1
        ]
        cut = min(breaks, key=lambda at: abs(at - start - size)) or start + size
        spans.append((start, cut))
        start = cut
    return [(first, last) for first, last in (*spans, (start, end)) if text[first:last].strip()]
