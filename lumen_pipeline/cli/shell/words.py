"""A verb's arguments, from a typed line or from the command line."""

import re
from collections.abc import Collection, Iterable
from typing import Self

from lumen_pipeline.beliefs.lm.syntax import read_string, write_string
from lumen_pipeline.errors import LumenError

# A quote counts only at the start of a word, so that `entity Dana's` needs none.
TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'(?![^\s)])|\S+""")
SHARE = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)%?")


class UsageError(LumenError):
    """The words do not fit the verb."""


class Quoted(str):
    """Text, even if it reads like a keyword or a number."""


class Words:
    def __init__(self, words: Iterable[str]) -> None:
        self.left = list(words)

    @classmethod
    def typed(cls, line: str) -> Self:
        return cls(map(_unquoted, TOKEN.findall(line)))

    @classmethod
    def given(cls, arguments: Iterable[str]) -> Self:
        """The user's own shell has taken the quotes away. Only a space shows that there were any."""
        return cls(Quoted(word) if " " in word else word for word in arguments)

    def optional(self, among: Collection[str] | None = None) -> str | None:
        if self.left and (among is None or self._is(0, among)):
            return str(self.left.pop(0))
        return None

    def next(self) -> str:
        if not self.left:
            raise UsageError("something is missing")
        return str(self.left.pop(0))

    def end(self) -> None:
        if self.left:
            raise UsageError(f"{self.left[0]} is one word too many")

    def last(self) -> str:
        word = self.next()
        self.end()
        return word

    def last_if_any(self) -> str | None:
        return self.last() if self.left else None

    def text(self, required: bool = False) -> str:
        words, self.left = self.left or ([self.next()] if required else []), []
        return " ".join(words)

    def condition(self) -> str:
        """The rest with its quotes put back, unless the whole condition was one quoted word."""
        if len(self.left) > 1:
            self.left = [write_string(word) if isinstance(word, Quoted) else word for word in self.left]
        return self.text(required=True)

    def share(self) -> float | None:
        """A number such as 0.8 or 80%, from either end."""
        for end in (0, -1):
            if self.left and not isinstance(self.left[end], Quoted) and SHARE.fullmatch(self.left[end]):
                word = self.left.pop(end)
                return float(word[:-1]) / 100 if word.endswith("%") else float(word)
        return None

    def after(self, keyword: str) -> "Words | None":
        """Cut off what follows the last `keyword`."""
        for place in reversed(range(len(self.left))):
            if self._is(place, (keyword, f"{keyword}:")):
                tail, self.left = self.left[place + 1 :], self.left[:place]
                return Words(tail)
        return None

    def ids(self) -> list[str]:
        return [
            name for word in self.left for name in ([word] if isinstance(word, Quoted) else word.split(",")) if name
        ]

    def _is(self, place: int, among: Collection[str]) -> bool:
        return self.left[place] in among and not isinstance(self.left[place], Quoted)


def _unquoted(token: str) -> str:
    if len(token) > 1 and token[0] == token[-1] and token[0] in "\"'":
        return Quoted(read_string(token) if token[0] == '"' else token[1:-1])
    if token[0] == '"':
        raise UsageError("a quote is not closed")
    return token
