"""The tokeniser, the stop list, the stemmer and the dictionary. Quick to import, since recall needs it.

A stored search index holds the `stem` of each of the `content_words`, and forgetting works them out again to remove
them. So a change to what those two functions return needs a new index format.
"""

import re
import unicodedata
from functools import lru_cache

import Stemmer

# Thai, Lao, Myanmar, Khmer, kana and Han: the scripts that have no spaces between words.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
HANGUL = "\uac00-\ud7af"  # it has spaces, but its particles are joined to the words
INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are marks, which \w does not match
TOKEN = re.compile(rf"([{UNSPACED}{HANGUL}]+)|((?:[^\W_{UNSPACED}{HANGUL}]|[{INDIC}])+)([+#]*)")
ASCII_WORD, ASCII_TOKEN = re.compile("[a-z0-9]+"), re.compile("[a-z0-9]+[+#]*")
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
# Unlike stop words, these can be searched for. But none is a name or a subject, though the dictionary lacks many.
SMALL_TALK = frozenset(
    """against although among amongst anyone anything assistant awesome because beside bit bye came cannot cheers co
    congrats cool couldnt de dont eg eight eleven etc every everyone everything fifteen fifty five forty four get glad
    go going gonna good got great haha hasnt hello hey hi ie im inc ive kind know let like lol lot lots ltd need nice
    nine noone nothing oh ok okay one onto per please re said six someone something sorry sounds stuff sure ten thank
    thanks thats thing things think three thru today tomorrow toward towards twelve twenty two un until upon user want
    wanted way whereas wow yeah yes yesterday""".split()  # noqa: SIM905
)

UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
CARDINALS = {word: value for value, word in enumerate(f"{UNITS} seventeen eighteen nineteen".split())}
CARDINALS |= {word: 10 * value for value, word in enumerate(TENS.split(), 2)}


def tokenise(text: str) -> list[str]:
    """Return every word, without case or accents. `C++` keeps its signs, and an unspaced script gives characters."""
    text = _normalised(text)
    if text.isascii():  # the same words, several times faster
        return ASCII_TOKEN.findall(text)
    return [token for run, word, signs in TOKEN.findall(text) for token in run or [word + signs]]


def content_words(text: str) -> list[str]:
    """Return the words to search by: no stop words, contractions or signs. An unspaced script also gives its pairs."""
    text = _normalised(text)
    text = CONTRACTION.sub("", text) if "'" in text or "’" in text else text
    if text.isascii():  # the same words, several times faster
        return [word for word in ASCII_WORD.findall(text) if word not in STOP_WORDS and len(word) <= LONGEST_WORD]
    words: list[str] = []
    for run, word, _ in TOKEN.findall(text):
        if run:
            words += [*run, *(run[start : start + 2] for start in range(len(run) - 1))]
        elif word not in STOP_WORDS and len(word) <= LONGEST_WORD:
            words.append(word)
    return words


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    """Return the word's Snowball stem."""
    return str(Stemmer.Stemmer("english", 0).stemWord(word))  # a stemmer must not be shared between threads


@lru_cache(maxsize=100_000)
def lemmas_of(word: str) -> dict[str, tuple[str, ...]]:
    """Return the word's dictionary forms by part of speech. Names and jargon have none."""
    from lemminflect import getAllLemmas

    return dict(getAllLemmas(word))


def word_classes(word: str) -> frozenset[str]:
    """Return the parts of speech that the word can be."""
    return frozenset(lemmas_of(word))


def in_dictionary(word: str) -> bool:
    return bool(lemmas_of(word))


def _normalised(text: str) -> str:
    text = text.casefold()
    return (
        text if text.isascii() else unicodedata.normalize("NFC", ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    )
