"""Words as evidence: a shared rare name ties two texts together where an encoder sees only their activities."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from lumen_pipeline.language.words import word_classes

Sparse: TypeAlias = Any  # a SciPy CSR matrix; SciPy ships no types

UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han
MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # vowel signs, which \w leaves out
LETTER = rf"(?:[^\W_{UNSPACED}]|[{MARKS}])"
WORD = re.compile(rf"[{UNSPACED}]+|{LETTER}+(?:['’]{LETTER}+)?")
UNSPACED_RUN = re.compile(f"[{UNSPACED}]")

SMALL_TALK = """
    actually assistant awesome bit bye came cheers congrats cool did does doing dont glad going gonna good got great
    haha hello hey hi im ive just kind know let like lol lot lots need nice oh ok okay really said sorry sounds
    stuff sure thank thanks thats thing things think today tomorrow totally user want wanted way wow yeah yep yes
    yesterday
"""


@cache
def stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return frozenset(ENGLISH_STOP_WORDS - {"bill", "fire", "interest", "move", "system"}) | set(SMALL_TALK.split())


@lru_cache(maxsize=200_000)
def term(word: str) -> str | None:
    """The form under which a word is counted: no case, possessive or plural. None for a word without a subject."""
    word = re.sub("['’]s$", "", word.casefold())
    if len(word) < 2 or word[0].isdigit() or "'" in word or "’" in word or word in stop_words():
        return None
    return word[:-1] if len(word) > 3 and word[-1] == "s" and word[-2] not in "siu" else word


def terms(text: str) -> list[str]:
    """Scripts without spaces are counted in pairs of characters."""
    found = []
    for word in WORD.findall(text):
        if UNSPACED_RUN.match(word):
            found += [word[start : start + 2] for start in range(len(word) - 1)]
        elif counted := term(word):
            found.append(counted)
    return found


def topicality(word: str) -> float:
    """Names say most about a subject, then plain nouns. Verbs and adjectives turn up anywhere."""
    classes = word_classes(word)
    return 2.0 if not classes else 1.0 if classes == {"NOUN"} else 0.6 if "NOUN" in classes else 0.3


def term_weights(texts: Sequence[str]) -> Sparse:
    """TF-IDF rows of unit length, over the terms that at least two texts share."""
    from scipy.sparse import csr_matrix
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import normalize

    counter = TfidfVectorizer(analyzer=terms, min_df=2, sublinear_tf=True, dtype=np.float32)
    try:
        weights = counter.fit_transform(texts)
    except ValueError:  # no term is shared
        return csr_matrix((len(texts), 1), dtype=np.float32)
    factors = np.array([topicality(word) for word in counter.get_feature_names_out()], np.float32)
    return normalize(weights.multiply(factors).tocsr())


LONGEST_PHRASE = 3
LONGEST_WORD = 24

PLAIN_WORD = rf"{LETTER}+(?:['’-]{LETTER}+)*"
# Paths, addresses and identifiers are one token, so that their parts do not pass for words.
TOKEN = re.compile(rf"[{UNSPACED}]+|{LETTER}+(?:['’./_@-]+{LETTER}+)*|\n|\S")
# "Kestrel (the billing service)", "Kestrel, our billing service", "Kestrel is a billing service".
NAME = rf"(?<![\w'’-])(?:(?:[A-Z][a-z]{{1,20}} ){{1,2}}(?=[A-Z]))?{PLAIN_WORD}"
APPOSITION = re.compile(rf"({NAME})(?: \(|(?:,| is) (?:an?|the|my|our) )([^().,;:\n]{{3,60}})")

POSSESSIVE = re.compile(r"['’]s\b")
BEFORE_NOUNS = frozenset(
    re.findall(r"\w+", "a an the my our your his her their its each every some any no of for in on at with from about")
)
PRAISE = frozenset(
    {"amazing", "beautiful", "best", "better", "exciting", "fantastic", "gorgeous", "incredible", "lovely", "wonderful"}
)

Phrase = tuple[str, ...]


def noun_phrases(text: str) -> Iterator[Phrase]:
    """Each run of up to three modifiers and nouns that ends in a noun."""
    run: list[str] = []
    before = "\n"
    for token in TOKEN.findall(text):
        word = token.lower()
        if UNSPACED_RUN.match(token):
            yield from ((pair,) for pair in terms(token))
            run = []
        elif _is_word(token) and _is_nominal(word, before, inside=bool(run)):
            run = [*run[1 - LONGEST_PHRASE :], token]
            if _can_end(word):
                yield from (tuple(run[start:]) for start in range(len(run)))
        else:
            run = []
        before = word


def definitions(text: str) -> Iterator[Phrase]:
    """Each name, followed by what the text says that it is."""
    for written, description in APPOSITION.findall(text):
        name = tuple(filter(_is_word, written.split()))
        if name and (name[0][0].isupper() or not word_classes(name[0])):
            phrases = [phrase for phrase in noun_phrases(description) if not POSSESSIVE.search(" ".join(phrase))]
            # The last word of the first run is what the thing is: "Kestrel billing" would be only half a name.
            head = next((a[-1] for a, b in pairwise([*phrases, ()]) if len(a) == 1 and b[-2:-1] != a), None)
            yield from (name + phrase for phrase in phrases if phrase[-1] == head and len(name + phrase) <= 5)


@lru_cache(maxsize=100_000)
def _is_word(token: str) -> bool:
    short = len(token) < 3 and token.islower()  # a particle of some other language, or a unit
    plain = re.fullmatch(PLAIN_WORD, token) and term(token) and terms(token)
    return bool(plain) and not short and len(token) <= LONGEST_WORD and token.lower() not in PRAISE


def _is_nominal(word: str, before: str, inside: bool) -> bool:
    """A word that is also a verb counts only where a noun is expected: "the plan", but not "we plan"."""
    classes = word_classes(word)
    if "VERB" in classes and not word.endswith("ing"):
        if inside and word.endswith("s"):  # "the dog barks", but "easy runs"
            return "NOUN" in classes and ("ADJ" in word_classes(before) or bool(POSSESSIVE.search(before)))
        return (inside or before in BEFORE_NOUNS or before == "\n") and bool(classes & {"NOUN", "ADJ"})
    return not classes or bool(classes & {"NOUN", "ADJ", "VERB"})


def _can_end(word: str) -> bool:
    classes = word_classes(word)
    noun = not classes or ("NOUN" in classes and "ADV" not in classes) or word.endswith("ing")
    return noun and not POSSESSIVE.search(word)
