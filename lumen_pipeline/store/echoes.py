"""Recognise forgotten words without keeping them.

Tombstones last for ever, so what counts as a key word, and its hash, are part of the home's format.
"""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{UNSPACED}]+|(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")
UNSPACED_WORD = re.compile(f"[{UNSPACED}]")
ACCENTS = re.compile("[\u0300-\u036f]")
ENDING = re.compile(r"(?<=.{3})(?:ing|ed|es|(?<!s)s|e)$")
SENTENCE = re.compile(r"[^\n]+?(?:[.!?]+[\"'”’)]*[ \t]+|[。！？]+|\n|\Z)|\n")
HASH_BYTES = 4

FILLER = frozenset(
    re.findall(
        r"\w+",
        """about after again all also am an and any are aren as assistant at be because been before being both but by
        can could couldn did didn do does doesn doing don down each for from get got had has hasn have haven he hello
        her here hers hi him his how if in into is isn it its just last let like ll me more most much my never next no
        nor not now of off oh ok okay on once only or other our out over own please re really said says she should so
        some still such than thank thanks that the their them then there these they this those to too under until up
        us user ve very was wasn we were what when where which while who why will with won would yes you your""",
    )
)


@dataclass(frozen=True, slots=True)
class Mark:
    """A sentence that holds `needed` of these hashed key words is an echo."""

    words: tuple[str, ...]
    needed: int
    lasting: bool = True
    """False for an everyday word, which means nothing in what is said after the forgetting."""


def key_words(text: str) -> dict[str, str]:
    """Each stem, with the word that it came from. Scripts without spaces go in pairs of characters."""
    return {stem: word for piece in text.split() for stem, word in _in_piece(piece)}


@lru_cache(maxsize=100_000)
def _in_piece(piece: str) -> tuple[tuple[str, str], ...]:
    found = []
    for word in WORD.findall(ACCENTS.sub("", unicodedata.normalize("NFKD", piece).casefold())):
        if UNSPACED_WORD.match(word):
            found += [(word[start : start + 2], word[start : start + 2]) for start in range(len(word) - 1)]
        elif len(word) > 1 and word not in FILLER:
            found.append((ENDING.sub("", word), word))
    return tuple(found)


def sentences(text: str) -> list[str]:
    """Joined, they are the text."""
    return SENTENCE.findall(text)


def hashed(salt: str, stem: str) -> str:
    return hashlib.blake2s(f"{salt} {stem}".encode(errors="replace"), digest_size=HASH_BYTES).hexdigest()


class Echoes:
    def __init__(self, salt: str, marks: Sequence[Mark]) -> None:
        self._salt, self._marks = salt, marks
        self._by_hash: dict[str, list[int]] = defaultdict(list)
        for number, mark in enumerate(marks):
            for word in mark.words:
                self._by_hash[word].append(number)
        self._by_stem: dict[str, Sequence[int]] = {}

    def matching(self, stems: Iterable[str]) -> list[Mark]:
        counts = Counter(number for stem in stems for number in self._holding(stem))
        return [self._marks[number] for number, count in counts.items() if count >= self._marks[number].needed]

    def _holding(self, stem: str) -> Sequence[int]:
        if stem not in self._by_stem:
            self._by_stem[stem] = self._by_hash.get(hashed(self._salt, stem), ())
        return self._by_stem[stem]
