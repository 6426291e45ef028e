"""Text that its writer put in `<private>` tags."""

import re
from collections.abc import Iterator

from lumen_pipeline.sources.secrets.values import Span

TAG = re.compile(r"<(/?)private(?:\s[^<>\n]{0,100})?(?<!/)>", re.IGNORECASE)
# "the <private> tag", "`<private>`" and a log's "user=<private>," name the tag and open nothing.
MENTION = re.compile(r"""[`"'”’,.;:)\]]| (?:tags?|blocks?|elements?|markers?|and </private>)(?!\w)""", re.IGNORECASE)


def find(text: str) -> Iterator[Span]:
    """A block that is never closed runs to the end of the text."""
    opened: list[re.Match[str]] = []
    for tag in TAG.finditer(text):
        if not tag[1]:
            opened.append(tag)
        elif opened:
            first = opened.pop()
            if not (MENTION.match(text, first.end()) and _only_joins(text[first.end() : tag.start()])):
                yield first.start(), tag.end()
    for tag in opened:
        if not MENTION.match(text, tag.end()):
            yield tag.start(), len(text)
            return


def _only_joins(between: str) -> bool:
    return re.fullmatch(r"\W*(?:and\W*)?", between) is not None
