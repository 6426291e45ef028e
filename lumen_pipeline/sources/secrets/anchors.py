"""Try a pattern only where one of its first words stands. `re` would try it at every character, ten times slower."""

import re
from collections.abc import Iterator
from functools import lru_cache

# `re.IGNORECASE` takes these for other letters than `str.lower` does.
ODD_CASE = re.compile("[\u0130\u0131\u017f\u1c80-\u1c88]")


class Anchored:
    def __init__(self, pattern: re.Pattern[str], starts: str) -> None:
        """Every match must begin with one of the words in `starts`, which are in lower case."""
        self.pattern, self._starts = pattern, starts.split()

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        lowered = _lowered(text)
        if lowered is None:
            yield from self.pattern.finditer(text)
            return
        places, done = [], 0
        for word in filter(lowered.__contains__, self._starts):
            place = lowered.find(word)
            while place >= 0:
                places.append(place)
                place = lowered.find(word, place + 1)
        for place in sorted(places):
            if place >= done and (match := self.pattern.match(text, place)):
                done = match.end()
                yield match


@lru_cache(maxsize=1)  # each pattern in turn asks for the same text
def _lowered(text: str) -> str | None:
    return None if not text.isascii() and ODD_CASE.search(text) else text.lower()
