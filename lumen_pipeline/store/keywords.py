"""Recognise forgotten words without keeping them.

Tombstones last for ever, so what counts as a key word, and its hash, are part of the home's format.
"""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{UNSPACED}]+|(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")
ASCII_WORD = re.compile("[a-z0-9]+")
UNSPACED_WORD = re.compile(f"[{UNSPACED}]")
ACCENTS = re.compile("[\u0300-\u036f]")
SUFFIX = re.compile(r"(?<=.{3})(?:ing|ed|es|(?<!s)s|e)$")
# Only the last stop of a run is looked for. Matching the whole run from each of its stops would take quadratic time.
SENTENCE = re.compile(
    r"[^\n]+?(?:[.!?](?<!\b[DM]r\.)(?<!\bMs\.)(?<!\bMrs\.)(?<!\bProf\.)[\"'”’)]*[ \t]+|[。！？]+|\n|\Z)|\n"
)
ABOUT_THE_USER = re.compile(r"\b(?:the user|you(?:'re|’re| are| have| had| were)|your)\b|^\W*user\b", re.IGNORECASE)
FIRST_PERSON = re.compile(r"\b(?:I|my)\b", re.IGNORECASE)
HASH_BYTES = 4
SHORT_MARK = 2  # so few key words also meet by chance
MIN_WEIGHTED_OVERLAP = 4  # of the shared key words, when a name is among them and counts twice

FILLER_WORDS = frozenset(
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
    """The hashed key words of a forgotten sentence, and how many of them retell it without a name."""

    words: tuple[str, ...]
    needed: int


def key_words(text: str) -> dict[str, str]:
    """Each stem, with the word that it came from. Scripts without spaces go in pairs of characters."""
    return {stem: word for piece in text.split() for stem, word in _key_words_of_token(piece)}


@lru_cache(maxsize=100_000)
def _key_words_of_token(piece: str) -> tuple[tuple[str, str], ...]:
    found = []
    for word in plain_words(piece):
        if UNSPACED_WORD.match(word):
            found += [(word[start : start + 2], word[start : start + 2]) for start in range(len(word) - 1)]
        elif len(word) > 1 and word not in FILLER_WORDS:
            found.append((SUFFIX.sub("", word), word))
    return tuple(found)


def plain_words(text: str) -> list[str]:
    """All the words in order, without case or accents."""
    if text.isascii():  # the same words, several times sooner
        return ASCII_WORD.findall(text.lower())
    return WORD.findall(ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))


@lru_cache(maxsize=1024)
def plain_text(text: str) -> bytes:
    """The words, joined. Each tombstone asks for them in turn, so the last are kept."""
    return " ".join(plain_words(text)).encode(errors="replace")


def search_words(text: str, plurals: bool = False) -> set[str]:
    """The words as `--matching` compares them. With `plurals`, a word that ends in s is also there without it."""
    found = set()
    for word in plain_words(text):
        if UNSPACED_WORD.match(word):
            found |= {*word, *(word[start : start + 2] for start in range(len(word) - 1))}
        else:
            found |= {word, word.removesuffix("s")} if plurals else {word}
    return found


@cache
def jargon() -> frozenset[str]:
    """The stems that never count as names."""
    _, _, words = Path(__file__).with_name("jargon.txt").read_text(encoding="utf-8").partition("\n")
    return frozenset(key_words(words))


def sentences(text: str) -> list[str]:
    """Joined, they are the text."""
    return SENTENCE.findall(text)


def join_uncut(parts: Sequence[str], cut: Sequence[bool]) -> str:
    """Join the sentences that are not cut. A line keeps its end, so that no two lines become one sentence."""
    return "".join(
        part[len(part.rstrip("\n")) :] if goes else part for part, goes in zip(parts, cut, strict=True)
    ).strip()


def hash_word(salt: str, stem: str) -> str:
    return hashlib.blake2s(f"{salt} {stem}".encode(errors="replace"), digest_size=HASH_BYTES).hexdigest()


class KeywordMatcher:
    """Compare text with one tombstone's marks, and with its hashed names and nouns."""

    def __init__(self, salt: str, marks: Sequence[Mark], names: Collection[str], nouns: Collection[str] = ()) -> None:
        self._salt, self._marks, self._names, self._nouns = salt, marks, names, nouns
        self._by_hash: dict[str, list[int]] = defaultdict(list)
        for number, mark in enumerate(marks):
            for word in mark.words:
                self._by_hash[word].append(number)
        self._hashes: dict[str, str] = {}

    def knows(self, stems: Iterable[str]) -> bool:
        """Whether any of the stems is marked. If none of a text's is, its sentences need no look."""
        hashes = map(self._hash, stems)
        return any(each in self._by_hash or each in self._names or each in self._nouns for each in hashes)

    def names_in(self, stems: Iterable[str]) -> set[str]:
        return {self._hash(stem) for stem in stems if self._hash(stem) in self._names and stem not in jargon()}

    def nouns_in(self, stems: Iterable[str]) -> set[str]:
        return {self._hash(stem) for stem in stems if self._hash(stem) in self._nouns and stem not in jargon()}

    def matching(self, stems: Iterable[str]) -> list[Mark]:
        return [mark for mark, shared in self._shared(stems) if shared >= mark.needed]

    def is_retelling(self, sentence: str, by_the_user: bool = False) -> bool:
        """Whether it has most key words of a forgotten sentence, or a name from one and little else."""
        stems = key_words(sentence)
        names, personal = self.names_in(stems), FIRST_PERSON if by_the_user else ABOUT_THE_USER
        for mark, shared in self._shared(stems):
            named, others = len(names.intersection(mark.words)), len(stems) - shared
            says_little_else = others == 0 or (others == 1 and 3 * shared >= len(mark.words))
            if len(mark.words) <= SHORT_MARK:
                if (named or shared >= mark.needed) and (others <= 1 or personal.search(sentence)):
                    return True
            elif shared >= mark.needed or (named and (shared + named >= MIN_WEIGHTED_OVERLAP or says_little_else)):
                return True
        return False

    def is_fragment(self, sentence: str) -> bool:
        """Whether all its key words are from one forgotten sentence, as in a line of it that was wrapped anew."""
        stems = key_words(sentence)
        return any(shared == len(stems) for _, shared in self._shared(stems))

    def _shared(self, stems: Iterable[str]) -> list[tuple[Mark, int]]:
        counts = Counter(number for stem in stems for number in self._by_hash.get(self._hash(stem), ()))
        return [(self._marks[number], count) for number, count in counts.items()]

    def _hash(self, stem: str) -> str:
        if stem not in self._hashes:
            self._hashes[stem] = hash_word(self._salt, stem)
        return self._hashes[stem]
