"""Match text against forgotten sentences by their hashed key words, so that the words need not be stored.

Tombstones last for ever, so this tokeniser, stop list, stemmer and hash are part of the home's format. They must not
change, and so are not those of `language`.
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
SHORT_MARK = 2  # this few key words can also occur together by chance
MIN_WEIGHTED_OVERLAP = 4  # shared key words that make a retelling when one is a name, which counts twice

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
    """The hashed key words of one forgotten sentence, and how many of them a sentence must share to match it."""

    words: tuple[str, ...]
    needed: int


class KeywordMatcher:
    """Compare text with one tombstone's marks, and with its hashed names and nouns."""

    def __init__(self, salt: str, marks: Sequence[Mark], names: Collection[str], nouns: Collection[str] = ()) -> None:
        self._salt, self._marks, self._names, self._nouns = salt, marks, names, nouns
        self._by_hash: dict[str, list[int]] = defaultdict(list)
        for number, mark in enumerate(marks):
            for word in mark.words:
                self._by_hash[word].append(number)
        self._hashes: dict[str, str] = {}

    def has_any_word(self, stems: Iterable[str]) -> bool:
        """Return True if any stem is in a mark, a name or a noun. If none is, no sentence can match."""
        hashes = map(self._hash, stems)
        return any(each in self._by_hash or each in self._names or each in self._nouns for each in hashes)

    def names_in(self, stems: Iterable[str]) -> set[str]:
        return {self._hash(stem) for stem in stems if self._hash(stem) in self._names and stem not in jargon()}

    def nouns_in(self, stems: Iterable[str]) -> set[str]:
        return {self._hash(stem) for stem in stems if self._hash(stem) in self._nouns and stem not in jargon()}

    def matching(self, stems: Iterable[str]) -> list[Mark]:
        """Return the marks with which the stems share enough words."""
        return [mark for mark, shared in self._shared(stems) if shared >= mark.needed]

    def is_retelling(self, sentence: str, by_the_user: bool = False) -> bool:
        """Return True if the sentence has most key words of a forgotten one, or a name from it and little else."""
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
        """Return True if all the sentence's key words are from one forgotten sentence, as in a rewrapped line."""
        stems = key_words(sentence)
        return any(shared == len(stems) for _, shared in self._shared(stems))

    def _shared(self, stems: Iterable[str]) -> list[tuple[Mark, int]]:
        counts = Counter(number for stem in stems for number in self._by_hash.get(self._hash(stem), ()))
        return [(self._marks[number], count) for number, count in counts.items()]

    def _hash(self, stem: str) -> str:
        if stem not in self._hashes:
            self._hashes[stem] = hash_word(self._salt, stem)
        return self._hashes[stem]


def key_words(text: str) -> dict[str, str]:
    """Return each stem with the word that it came from. Scripts without spaces are split into character pairs."""
    return {stem: word for token in text.split() for stem, word in _key_words_of_token(token)}


def plain_words(text: str) -> list[str]:
    """Return all the words in order, without case or accents."""
    if text.isascii():  # the same words, several times faster
        return ASCII_WORD.findall(text.lower())
    return WORD.findall(ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))


@lru_cache(maxsize=1024)
def plain_text(text: str) -> bytes:
    """Return the plain words joined by spaces. It is cached because each tombstone asks for it in turn."""
    return " ".join(plain_words(text)).encode(errors="replace")


def search_words(text: str, plurals: bool = False) -> set[str]:
    """Return the words as `--matching` compares them. With `plurals`, a word also counts without its final s."""
    found = set()
    for word in plain_words(text):
        if UNSPACED_WORD.match(word):
            found |= {*word, *(word[start : start + 2] for start in range(len(word) - 1))}
        else:
            found |= {word, word.removesuffix("s")} if plurals else {word}
    return found


@cache
def jargon() -> frozenset[str]:
    """Return the stems of common technical terms, which never count as names."""
    _, _, words = Path(__file__).with_name("jargon.txt").read_text(encoding="utf-8").partition("\n")
    return frozenset(key_words(words))


def sentences(text: str) -> list[str]:
    """Split the text into sentences that, joined, are the text again."""
    return SENTENCE.findall(text)


def join_uncut(parts: Sequence[str], cut: Sequence[bool]) -> str:
    """Join the sentences that are not cut. Line breaks stay, so that no two lines become one sentence."""
    return "".join(
        part[len(part.rstrip("\n")) :] if goes else part for part, goes in zip(parts, cut, strict=True)
    ).strip()


def hash_word(salt: str, stem: str) -> str:
    return hashlib.blake2s(f"{salt} {stem}".encode(errors="replace"), digest_size=HASH_BYTES).hexdigest()


@lru_cache(maxsize=100_000)
def _key_words_of_token(token: str) -> tuple[tuple[str, str], ...]:
    found = []
    for word in plain_words(token):
        if UNSPACED_WORD.match(word):
            found += [(word[start : start + 2], word[start : start + 2]) for start in range(len(word) - 1)]
        elif len(word) > 1 and word not in FILLER_WORDS:
            found.append((SUFFIX.sub("", word), word))
    return tuple(found)
