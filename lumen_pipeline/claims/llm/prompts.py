"""Format messages and their context for an LLM's prompt."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

from lumen_pipeline.claims.passages import Turn
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.models.llm.task import Line

# With the prompt, the context and the reply, a chunk fits the smallest context that the settings allow.
CHUNK_BYTES = 2100
CONTEXT_BYTES = 600
HEADING_BYTES = 200
BREAKS = (re.compile(r"\n\s*\n"), re.compile(r"[.!?]\s|[。！？।\n]"), re.compile(r"[\s，、]"))

Context = tuple[tuple[str, Line], ...]


def chunk_ranges(text: str, size: int = CHUNK_BYTES) -> Iterator[tuple[int, int]]:
    """Yield ranges of at most `size` bytes that cover the text. Cuts prefer a paragraph, sentence or word end."""
    start = 0
    while start < len(text):
        end = start + max(len(_start_of(text[start : start + size], size)), 1)
        if end < len(text):
            found = ([match.end() for match in each.finditer(text, (start + end) // 2, end)] for each in BREAKS)
            end = next((ends[-1] for ends in found if ends), end)
        yield start, end
        start = end


def abridged(text: str, size: int = CONTEXT_BYTES) -> str:
    """Cut the middle out of a long context message. Its start names the subject, and the next turn answers its end."""
    if len(text.encode()) <= size:
        return text
    return f"{_start_of(text, size // 2)} […] {text.encode()[-size // 2 :].decode(errors='ignore')}"


def message_line(message: Message, text: str, user: str) -> Line:
    role = {} if message.role == "user" else {"role": message.role}
    return {**role, "speaker": message.voice(user), "text": text}


def context_lines(turn: Turn, user: str, count: int) -> Context:
    """Return the `count` turns before this one, oldest first, each with its message key."""
    earlier = reversed(list(islice(turn.history(), 1, count + 1)))
    return tuple((message.message_key, _context_line(message, user)) for message in earlier)


def first_messages(turns: Mapping[str, Turn]) -> dict[str, Message]:
    """Return, by message key, the first message of its conversation. A summary is its own first message."""
    firsts: dict[str, Message] = {}
    for key, turn in turns.items():
        firsts[key] = firsts[turn.previous.message_key] if turn.previous else turn.message
    return firsts


def conversation_heading(opening: Message) -> Line:
    """Return the title and the first words, since a project is often named only there."""
    title = _start_of(opening.title or "", HEADING_BYTES)
    return {"conversation": title, "opens_with": _start_of(opening.text, HEADING_BYTES)}


def _context_line(message: Message, user: str) -> Line:
    text = abridged(message.text)
    return {"role": "assistant", "text": text} if message.role == "assistant" else message_line(message, text, user)


def _start_of(text: str, size: int) -> str:
    return text[:size].encode()[:size].decode(errors="ignore")
