"""Tell English, which the default models serve, from other languages."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from lumen_pipeline.claims.passages import prose
from lumen_pipeline.core.rows.evidence import Message

LETTER_RUN = re.compile(r"[^\W\d_]+")


def is_served(text: str) -> bool:
    """False for text mostly in another script, or with more of another language's small words than of English."""
    typed = LETTER_RUN.findall(text)
    words = [word.lower() for word in typed]
    letters = "".join(words)
    if 3 * sum(not _is_latin(letter) for letter in letters) > len(letters):
        return False
    english, foreign = _function_words()
    # An accent in a name says nothing of the language around it.
    signs = sum(word.lower() in foreign or (word.islower() and not word.isascii()) for word in typed)
    return signs < 2 or signs <= sum(word in english for word in words) or 6 * signs < len(words)


def unserved(messages: Iterable[Message]) -> list[Message]:
    """The people's messages and summaries that are kept as evidence but yield no claims."""
    return [message for message in messages if message.role != "assistant" and not is_served(prose(message.text))]


def is_function_word(word: str) -> bool:
    return word in _function_words()[0]


def is_common(word: str) -> bool:
    """Whether the dictionary has the lowercase word."""
    from lemminflect import getAllLemmas

    return bool(getAllLemmas(word))


@cache
def _is_latin(letter: str) -> bool:
    return letter.isascii() or unicodedata.name(letter, "").startswith("LATIN")


@cache
def _function_words() -> tuple[frozenset[str], frozenset[str]]:
    lines = files(__package__).joinpath("function_words.txt").read_text(encoding="utf-8").splitlines()
    languages = {name: words.split() for name, _, words in (line.partition(":") for line in lines)}
    english = frozenset(languages.pop("en"))
    return english, frozenset(word for words in languages.values() for word in words) - english
