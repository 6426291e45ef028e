"""Words as evidence: a shared rare name ties two texts together where an encoder sees only their activities."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, TypeAlias

import numpy as np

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


@lru_cache(maxsize=100_000)
def word_classes(word: str) -> frozenset[str]:
    """The parts of speech that a word can be. Names and jargon, which the lexicon lacks, have none."""
    from lemminflect import getAllLemmas

    return frozenset(getAllLemmas(word))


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
