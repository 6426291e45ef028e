"""Secrets in a pasted table, whose heading names their column."""

import re
from collections.abc import Iterator

from lumen_pipeline.sources.secrets.values import Span, is_literal, is_unwordlike
from lumen_pipeline.sources.secrets.words import could_be_password

HEADING = re.compile(
    r"""[ *"`]*(?:\w+[ _])?(?:pass(?:word|phrase|code)|passwd|pwd|pw|cvv|cvc|api[ _]?key|ssn|(?-i:PIN))[ *"`]*""",
    re.IGNORECASE,
)
HINT = re.compile(r"pass|pw|cv[vc]|key|ssn|pin")
CELLS = {mark: re.compile(rf'(?:^|(?<=[{mark}]))(?:"[^"]*"|[^{mark}]*)') for mark in "|\t,;"}
LONGEST_HEADINGS = 300


def find(text: str) -> Iterator[Span]:
    if "\n" not in text or not HINT.search(text.lower()):
        return
    lines = list(re.finditer(r".+|(?<=\n)\n", text))
    number = 0
    while number < len(lines):
        table = _headings(lines[number][0])
        number += 1
        while table and number < len(lines):
            mark, width, columns = table
            cells = list(CELLS[mark].finditer(lines[number][0]))
            if len(cells) != width:
                break
            for cell in (cells[column] for column in columns):
                if _is_secret(value := cell[0].strip(' "`')):
                    start = lines[number].start() + cell.start() + cell[0].index(value)
                    yield start, start + len(value)
            number += 1


def _headings(line: str) -> tuple[str, int, list[int]] | None:
    """The separator, the number of columns, and the places of those that hold secrets."""
    if len(line) <= LONGEST_HEADINGS and HINT.search(line.lower()):
        # A list of arguments has spaces after its commas, and a file of values has none.
        for mark in (mark for mark in CELLS if mark in line and (mark in "|\t" or f"{mark} " not in line)):
            cells = CELLS[mark].findall(line)
            if (columns := [place for place, cell in enumerate(cells) if HEADING.fullmatch(cell)]) and sum(
                bool(cell.strip()) for cell in cells
            ) > 1:
                return mark, len(cells), columns
    return None


def _is_secret(value: str) -> bool:
    if value.isdecimal():
        return len(value) >= 3
    return is_literal(value) and " " not in value and (is_unwordlike(value) or could_be_password(value))
