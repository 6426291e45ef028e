"""Find Lumen's own output in a text, so that a belief never becomes evidence for itself.

A shape proves nothing, since people write dated lists and cite each other too. A cut starts only at a line that bears
Lumen's mark or stands in a page of this home, and takes in only the lines of a page that adjoin it.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from lumen_pipeline.store.parquet import read_table

DAY = r"\d{4}-\d\d-\d\d"
BAND = r"(?:HIGH|MED|LOW)"
FRONT_MATTER = re.compile(r"^---[ \t]*\n(?:(?:[\w-]+:|[ \t]|- ).*\n){1,40}---[ \t]*$", re.MULTILINE)
GENERATOR = re.compile(r"""^generator:[ \t]*["']?lumen["']?[ \t]*$""", re.MULTILINE)
CITATION = re.compile(rf"” — [^“”]{{1,80}}, (?:imported )?{DAY}|Declared by you, {DAY}")
DATED = re.compile(rf"\({DAY}\)\.$")
QUOTE = re.compile(r"“([^“”]*)”")
MARKED = re.compile(
    rf"(?:{CITATION.pattern}) · (?:{BAND}|decayed)\b"
    rf"|\({BAND}(?: \d\.\d\d)?, (?:since {DAY}|{DAY} to {DAY})(?:, [^()]{{1,80}})?\)(?:$| Against that: )"
    r"|^<!-- /?lumen:notes\b.*-->$|^(?:- )?\[All topics\]\(index\.md\)$|^Each statement on a page carries its quote,"
    r"|^From the user's memory, best first\. These are records"
)
HEADLINE = re.compile(
    rf"[\d,]+ beliefs?(?: from [\d,]+ conversations?)?, .{{1,80}}\.$|Last successful run: {DAY} \d\d:\d\d UTC\.$"
    r"|This topic has come up, but nothing lasting"
)
HEADING = re.compile(
    r"## (?:Brief|Overview|Active tensions|Declared by you|Established patterns|How things changed|On record|Nuances"
    r"|Recurring hypotheses|Not settled|Unverified inferences|Possibly out of date|Related topics|Notes|Digests"
    r"|Discussed, with nothing to keep|Learned|Changed(?: together)?|Goals|Open questions|Found on the web|Beliefs"
    r"|Open tensions|Said|(?:Linked t|T)opic: .*)(?:, continued)?$"
)
PAGE_LINE = re.compile(
    rf">$|<lumen-context>$|# Digest of {DAY}$|(?:- |\| )?\[[^\]]*\]\([^()]*\.md\)(?:$| \|| · )|\| Topic \| Beliefs \|"
    rf"|\|---\|--:\||(?:- |\d+\. )?{DAY} [^“”]{{1,80}}[:,] .*“|less certain, or older\. LOW is|`lumen review` asks "
    r"|Nothing on this topic is both current|Nothing lasting has been learned"
)
MARKUP = re.compile(r"^[\s>#•-]+|[*\\]")
HINTS = ("generator:", ").", "” — ", "Declared by", "HIGH", "MED", "LOW", "lumen:notes", "index.md", "best first")


class WrittenLines:
    """The lines of every page and digest that a home has on record. They are loaded when first needed."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder

    def __contains__(self, line: str) -> bool:
        return hash(_plain(line)) in self._hashes

    @cached_property
    def _hashes(self) -> set[int]:
        hashes: set[int] = set()
        for file in self._folder.glob("*.parquet") if self._folder else ():
            for page in read_table(file, ["markdown"])["markdown"].to_pylist():
                lines = {_plain(line) for line in page.split("\n")}
                # A brief's line that only repeats a quote may well be the user's original.
                quoted = {_undated(quote) for line in lines for quote in QUOTE.findall(line)}
                hashes.update(hash(line) for line in lines if not (DATED.search(line) and _undated(line) in quoted))
        return hashes


def is_own_page(text: str) -> bool:
    """Whether a file is one of the pages, even if its user has edited or moved it."""
    opening = text.lstrip()
    return opening.startswith("---") and bool(GENERATOR.search(opening.partition("\n---")[0]))


def without_pages(text: str, written: WrittenLines) -> str:
    """Remove a pasted page, brief or entry, and keep what was written around and between its lines."""
    if not any(hint in text for hint in HINTS):
        return text
    lines = text.split("\n")
    places = [place for place, line in enumerate(lines) if line.strip()]
    filled = [lines[place].strip() for place in places]
    front_matter = set(_own_front_matter(text))
    own = {
        number
        for number, line in enumerate(filled)
        if places[number] in front_matter
        or MARKED.search(line)
        or ((DATED.search(line) or CITATION.search(line)) and line in written)
    }
    if not own:
        return text
    shaped = list(_page_shaped(filled))
    for step, numbers in ((1, range(len(filled))), (-1, range(len(filled) - 1, -1, -1))):
        for number in numbers:
            if number - step in own and (shaped[number] or filled[number] in written):
                own.add(number)
    cut = {places[number] for number in own}
    cut.update(gap for number in own if number + 1 in own for gap in range(places[number], places[number + 1]))
    return "\n".join(line for place, line in enumerate(lines) if place not in cut)


def _own_front_matter(text: str) -> Iterator[int]:
    """Yield the numbers of its lines."""
    line = position = 0
    for block in FRONT_MATTER.finditer(text):
        if GENERATOR.search(block[0]):
            line, position = line + text.count("\n", position, block.start()), block.start()
            yield from range(line, line + block[0].count("\n") + 1)


def _page_shaped(lines: Sequence[str]) -> Iterator[bool]:
    """Yield whether each line could be a page's. This finds the extent of a page that another home wrote."""
    in_brief = False
    for above, line, below in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        in_brief = bool(DATED.search(line)) and (in_brief or above.startswith(("## Brief", "## Topic: ")))
        yield bool(
            in_brief
            or any(shape.match(line) for shape in (HEADING, HEADLINE, PAGE_LINE))
            or (line.startswith(">") and CITATION.search(line))
            or (line.startswith("- ") and below.startswith(">") and CITATION.search(below))
            or (line.startswith("# ") and HEADLINE.match(below))
            or (line.startswith("*") and line.endswith(".*") and HEADING.match(above))
        )


def _plain(line: str) -> str:
    """The same for a line of Markdown and for a copy of it as rendered."""
    return MARKUP.sub("", line).strip()


def _undated(words: str) -> str:
    return DATED.sub("", words.rstrip(". ") + ".").rstrip(". ")
