"""Compare two texts, to tell an edit of a message from another message."""

import re
from dataclasses import dataclass
from functools import cached_property

from lumen_pipeline.store.keywords import UNSPACED

TOKEN = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
SECRET_REMOVED = "[secret removed]"
ALIKE = 0.5
FEWEST_WORDS = 3


def squeezed(text: str) -> str:
    """Formats join the blocks of a message in different ways."""
    return " ".join(text.split())


@dataclass(frozen=True)
class Wording:
    text: str

    @cached_property
    def words(self) -> list[str]:
        return TOKEN.findall(self.text.casefold())

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(self.words)

    @property
    def has_lost_a_secret(self) -> bool:
        return SECRET_REMOVED in self.text

    def likeness(self, other: "Wording") -> float:
        """The share of their distinct words that both have (Dice), from 0 to 1."""
        total = len(self.vocabulary) + len(other.vocabulary)
        return 2 * len(self.vocabulary & other.vocabulary) / total if total else 0.0

    def contains(self, other: "Wording") -> bool:
        """Whether it has all the other's words in their order: unbroken, or with no more than as much again added."""
        if len(other.words) < FEWEST_WORDS or not other.vocabulary <= self.vocabulary:
            return False
        if f" {' '.join(other.words)} " in f" {' '.join(self.words)} ":
            return True
        remaining = iter(self.words)
        return len(self.words) <= 2 * len(other.words) and all(word in remaining for word in other.words)

    def resembles(self, other: "Wording") -> bool:
        return self.likeness(other) >= ALIKE or self.contains(other) or other.contains(self)

    def may_be_recleaned(self, other: "Wording") -> bool:
        """Whether other rules for cleaning, secrets or encodings may have made both of one text."""
        return (
            self.resembles(other)
            or self.has_lost_a_secret
            or other.has_lost_a_secret
            or self.text in other.text
            or other.text in self.text
            or self.text.encode("ascii", "replace") == other.text.encode("ascii", "replace")
        )
