"""Know Lumen's own pages, whole or in pieces, so that a belief never becomes evidence for itself."""

import re

DAY = r"\d{4}-\d\d-\d\d"
GENERATOR = re.compile(r"""generator:[ \t]*["']?lumen["']?[ \t]*$""")
HEADLINE = re.compile(r"[\d,]+ beliefs? from [\d,]+ conversations?, |Last successful run: \d{4}-")
# Each of these is Lumen's wherever it stands.
CITATION = re.compile(rf"” — [^“”]{{1,80}}, (?:imported )?{DAY}(?:$|\)| · )")
BRIEF_LINE = re.compile(rf"[-*•] .* \({DAY}\)\.$")
# A person's own dated list has that shape too, but speaks in the first person or leaves the subject out.
PERSONAL = re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur|me)\b|^. (?:\w{3,}ed |\w+ (?:the|an?|to|with|in|on|at|up|for|from) )")
# These are Lumen's once a page has begun.
PAGE_LINE = re.compile(
    rf"<!-- /lumen:notes -->|All topics(?:\]\(index\.md\))?$|\({DAY}\)\.$|{DAY}[ \t|]*$|\]\([^()]*\.md\)$"
    r"|^Nothing on this topic is both current|^This topic has come up, but|^Nothing lasting has been learned"
    r"|has gone unconfirmed for too long\.$"
)
HINTS = ("generator:", ").", "” — ", " from ", "Last successful run")


def is_own_page(text: str) -> bool:
    """Whether a file is one of the pages, even if its user has edited or moved it."""
    return any(map(GENERATOR.match, text.split("\n", 40)[:40])) or "<!-- lumen:notes" in text


def without_pages(text: str) -> str:
    """Remove a pasted page, brief or entry, and keep what was written around it."""
    if not any(hint in text for hint in HINTS):
        return text
    lines = text.split("\n")
    bare = [line.strip().lstrip("> ") for line in lines]
    own = set()
    for place, line in enumerate(bare):
        if BRIEF_LINE.match(line) and not PERSONAL.search(line):
            own.add(place)
        elif CITATION.search(line):
            own.add(place)
            if line.startswith("“"):
                own.add(_line_above(bare, place))  # the statement that it backs
    start = next((place for place, line in enumerate(bare) if GENERATOR.match(line) or HEADLINE.match(line)), None)
    if start is not None:
        above = _line_above(bare, start)
        shaped = (place for place in range(start, len(bare)) if place in own or PAGE_LINE.search(bare[place]))
        own.update(range(above if bare[above].startswith(("---", "# ")) else start, max(shaped, default=start) + 1))
    return "\n".join(line for place, line in enumerate(lines) if place not in own)


def _line_above(lines: list[str], place: int) -> int:
    return next((above for above in range(place - 1, max(place - 3, -1), -1) if lines[above]), place)
