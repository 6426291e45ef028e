"""Text for display (one line, no control characters, plurals), and a cautious count of its tokens."""

import math
import re

# Stored text can hold escape sequences, which a terminal would obey, and marks that reorder what is around them.
INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff]")
# Patterns for the angle brackets, also as they are escaped for Markdown, HTML and JSON.
LESS_THAN = r"(?:\\?<|&(?:amp;){0,2}(?:lt|#0{0,2}60|#x0{0,2}3c);|\\{1,2}u003c)"
GREATER_THAN = r"(?:\\?>|&(?:amp;){0,2}(?:gt|#0{0,2}62|#x0{0,2}3e);|\\{1,2}u003e)"


def printable(line: str) -> str:
    """With its spacing kept."""
    return INVISIBLE.sub(" ", line).rstrip()


def one_line(words: str, length: int | None = None) -> str:
    """With single spaces, and cut to a length."""
    line = " ".join((words if words.isprintable() else printable(words)).split())
    return line if length is None or len(line) <= length else line[: length - 1].rstrip() + "…"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


PIECE = re.compile(r"[A-Z]?[a-z]{1,4}|[^ ]")


def estimate_tokens(words: str) -> int:
    """Err on the high side, because the reader's tokeniser is unknown and rare words and scripts split finely."""
    return sum(1 if piece.isascii() else math.ceil(len(piece.encode()) * 2 / 3) for piece in PIECE.findall(words))
