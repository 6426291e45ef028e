"""Text that is fit to show: on one line, without control characters, and with its plurals."""

import re

# Stored text can hold escape sequences, which a terminal would obey, and marks that reorder what is around them.
INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff]")


def printable(line: str) -> str:
    """With its spacing kept."""
    return INVISIBLE.sub(" ", line).rstrip()


def one_line(words: str, length: int | None = None) -> str:
    """With single spaces, and cut to a length."""
    line = " ".join(printable(words).split())
    return line if length is None or len(line) <= length else line[: length - 1].rstrip() + "…"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"
