"""Search a text for many patterns at little more than the cost of one."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from itertools import groupby

# `re.IGNORECASE` takes these for other letters than `str.lower` does.
ODD_CASE = re.compile("[\u0130\u0131\u017f\u1c80-\u1c88]")

_patterns: "list[AnchoredPattern]" = []


class AnchoredPattern:
    """Tries a pattern only where one of its first words stands. One pass over a text finds those of all patterns."""

    def __init__(self, pattern: re.Pattern[str], first_words: str) -> None:
        """Every match must begin with one of `first_words`, which are in lower case."""
        self.pattern, self.first_words = pattern, tuple(first_words.split())
        _patterns.append(self)
        _first_words.cache_clear()
        _anchors.cache_clear()

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        if (anchors := _anchors(text)) is None:
            yield from self.pattern.finditer(text)
            return
        done = 0
        for start in anchors.get(self, ()):
            if start >= done and (match := self.pattern.match(text, start)):
                done = match.end()
                yield match


@lru_cache(maxsize=1)  # each pattern in turn asks for the same text
def _anchors(text: str) -> dict[AnchoredPattern, list[int]] | None:
    """Return where each pattern's first words stand, or None if lower case would mislead in this text."""
    if not text.isascii() and ODD_CASE.search(text):
        return None
    (any_word, patterns_of), lowered = _first_words(), text.lower()
    found, start = defaultdict(list), -1
    while word := any_word.search(lowered, start + 1):  # words may overlap
        start = word.start()
        for pattern in patterns_of[word[0]]:
            found[pattern].append(start)
    return found


@cache
def _first_words() -> tuple[re.Pattern[str], dict[str, list[AnchoredPattern]]]:
    """Return a search for the longest first word at a place, and for each word the patterns that may begin there."""
    words = {word for pattern in _patterns for word in pattern.first_words}
    patterns_of = {word: [each for each in _patterns if word.startswith(each.first_words)] for word in words}
    return re.compile(_as_trie(words)), patterns_of


def _as_trie(words: Collection[str]) -> str:
    """Return a pattern for the words that tests each shared beginning once. `re` would try the words one by one."""
    groups = groupby(sorted(filter(None, words)), key=lambda word: word[0])
    branches = [re.escape(letter) + _as_trie([word[1:] for word in group]) for letter, group in groups]
    return f"(?:{'|'.join([*branches, ''] if '' in words else branches)})"
