"""The terms of keyword search."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no spaces between words, or particles joined to them.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
)
INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are marks, which \w does not match
TOKEN = re.compile(rf"([{UNSPACED}]+)|((?:[^\W_{UNSPACED}]|[{INDIC}])+)")
ASCII_TOKEN = re.compile("[a-z0-9]+")
ACCENTS = re.compile("[\u0300-\u036f]")
CONTRACTION = re.compile(r"(?<=\w)(?:n['’]t|['’](?:s|re|ve|ll|d|m))\b")
LONGEST_WORD = 64

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be been before being both but by can could did do does
    doing during each for from had has have having he her here hers herself him himself his how i if in into is it its
    itself just me might more most much must my myself no nor not of off on once only or other our ours out over own
    shall she should so some such than that the their theirs them themselves then there these they this those through
    to too up us very was we were what when where which while who whom whose why will with would you your
    yours""".split()  # noqa: SIM905
)


def words_of(text: str) -> list[str]:
    """Content words, without case or accents. A script without spaces gives its characters and their pairs."""
    text = text.casefold()
    if not text.isascii():
        text = unicodedata.normalize("NFC", ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    text = CONTRACTION.sub("", text) if "'" in text or "’" in text else text
    if text.isascii():  # the same words, several times sooner
        return [word for word in ASCII_TOKEN.findall(text) if word not in STOP_WORDS and len(word) <= LONGEST_WORD]
    words: list[str] = []
    for run, word in TOKEN.findall(text):
        if run:
            words += [*run, *(run[start : start + 2] for start in range(len(run) - 1))]
        elif word not in STOP_WORDS and len(word) <= LONGEST_WORD:
            words.append(word)
    return words


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    return str(Stemmer.Stemmer("english", 0).stemWord(word))  # a stemmer must not be shared between threads
