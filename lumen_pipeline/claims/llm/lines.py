"""How a conversation is shown to an LLM."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

from lumen_pipeline.claims.context import Turn
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.models.llm.task import Line

# With the prompt, the context and the reply, a piece fits the smallest context that the settings allow.
PIECE_BYTES = 2100
CONTEXT_BYTES = 600
HEADING_BYTES = 200
BREAKS = (re.compile(r"\n\s*\n"), re.compile(r"[.!?]\s|[。！？।\n]"), re.compile(r"[\s，、]"))

Context = tuple[tuple[str, Line], ...]


def pieces(text: str, size: int = PIECE_BYTES) -> Iterator[tuple[int, int]]:
    """Ranges of at most `size` bytes that cover the text. Each ends at a paragraph, sentence or word if it can."""
    start = 0
    while start < len(text):
        end = start + max(len(_start_of(text[start : start + size], size)), 1)
        if end < len(text):
            found = ([match.end() for match in each.finditer(text, (start + end) // 2, end)] for each in BREAKS)
            end = next((ends[-1] for ends in found if ends), end)
        yield start, end
        start = end


def abridged(text: str, size: int = CONTEXT_BYTES) -> str:
    """For context only. The start names the subject, and the end is what the next turn answers."""
    if len(text.encode()) <= size:
        return text
    return f"{_start_of(text, size // 2)} […] {text.encode()[-size // 2 :].decode(errors='ignore')}"


def line(message: Message, text: str, user: str) -> Line:
    role = {} if message.role == "user" else {"role": message.role}
    return {**role, "speaker": message.voice(user), "text": text}


def lead_up(turn: Turn, user: str, count: int) -> Context:
    """The turns before this one, oldest first, each under its key."""
    earlier = reversed(list(islice(turn.history(), 1, count + 1)))
    return tuple((message.message_key, _context_line(message, user)) for message in earlier)


def openings(turns: Mapping[str, Turn]) -> dict[str, Message]:
    """For each message's key, the first message of its conversation. A summary stands alone."""
    firsts: dict[str, Message] = {}
    for key, turn in turns.items():
        firsts[key] = firsts[turn.previous.message_key] if turn.previous else turn.message
    return firsts


def heading(opening: Message) -> Line:
    """A project is often named only in the title or the first words."""
    title = _start_of(opening.title or "", HEADING_BYTES)
    return {"conversation": title, "opens_with": _start_of(opening.text, HEADING_BYTES)}


def _context_line(message: Message, user: str) -> Line:
    text = abridged(message.text)
    return {"role": "assistant", "text": text} if message.role == "assistant" else line(message, text, user)


def _start_of(text: str, size: int) -> str:
    return text[:size].encode()[:size].decode(errors="ignore")
