"""Cut a message into the stretches that get a vector each."""

import re

from lumen_pipeline.core.rows.evidence import Message

CHARACTERS = 400
LEAD_CHARACTERS = 120
# Keyword search reads all of a message. Vectors cost more, and an assistant's reply says what it is about at once.
MOST = {"user": 8, "summary": 24, "assistant": 1}

CODE = re.compile(r"(```|~~~).*?(?:\1|\Z)", re.DOTALL)
BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n\s*")


def passage_spans(message: Message) -> list[tuple[int, int]]:
    """At least one. Code gets a vector only in a message that holds nothing else."""
    text = message.text
    cuts = [0, *(offset for code in CODE.finditer(text) for offset in code.span()), len(text)]
    blocks = [(start, end) for start, end in zip(cuts[::2], cuts[1::2], strict=True) if text[start:end].strip()]
    spans = [span for start, end in blocks for span in windows(text, start, end)] or [(0, min(len(text), CHARACTERS))]
    most = MOST[message.role]
    # What a person has to say about a long paste stands before it or after it.
    return spans if len(spans) <= most else spans[: most - most // 2] + spans[len(spans) - most // 2 :]


def lead_in(before: str) -> str:
    """The last sentence of the turn before, without which a short answer means nothing."""
    sentences = BREAK.split(CODE.sub("", before).strip())
    return next((sentence for sentence in reversed(sentences) if sentence), "")[-LEAD_CHARACTERS:]


def windows(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """Of about equal length, ending at a sentence where there is one, else at a space."""
    spans = []
    while end - start > CHARACTERS:
        size = (end - start) // -(-(end - start) // CHARACTERS)
        low, high = start + size // 2, start + CHARACTERS
        places = [found.end() for found in BREAK.finditer(text, low, high)] or [text.rfind(" ", low, start + size) + 1]
        cut = min(places, key=lambda place: abs(place - start - size)) or start + size
        spans.append((start, cut))
        start = cut
    return [(first, last) for first, last in (*spans, (start, end)) if text[first:last].strip()]
