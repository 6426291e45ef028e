"""Tell English, which the built-in models read, from other languages."""

import re
import unicodedata
from functools import cache
from importlib.resources import files

LETTER_RUN = re.compile(r"[^\W\d_]+")
ONLY_LETTERS = "".join(letter if letter.isalpha() else " " for letter in map(chr, range(128)))


def is_english(text: str) -> bool:
    """Return False for text that is mostly in another script, or has more foreign function words than English ones."""
    english, foreign = _function_words()
    if text.isascii() and foreign.isdisjoint(text.lower().translate(ONLY_LETTERS).split()):
        return True  # most text, several times faster
    typed = LETTER_RUN.findall(text)
    words = [word.lower() for word in typed]
    letters = "".join(words)
    if not letters.isascii() and 3 * sum(not _is_latin(letter) for letter in letters) > len(letters):
        return False
    # An accent in a name says nothing of the language around it.
    signs = sum(word.lower() in foreign or (word.islower() and not word.isascii()) for word in typed)
    return signs < 2 or signs <= sum(word in english for word in words) or 6 * signs < len(words)


def is_function_word(word: str) -> bool:
    return word in _function_words()[0]


@cache
def _is_latin(letter: str) -> bool:
    return letter.isascii() or unicodedata.name(letter, "").startswith("LATIN")


@cache
def _function_words() -> tuple[frozenset[str], frozenset[str]]:
    """Return the English function words, and those that only other languages have."""
    lines = files(__package__).joinpath("function_words.txt").read_text(encoding="utf-8").splitlines()
    languages = {name: words.split() for name, _, words in (line.partition(":") for line in lines)}
    english = frozenset(languages.pop("en"))
    return english, frozenset(word for words in languages.values() for word in words) - english
