"""The words and noun phrases that tell what a text is about.

A shared rare name ties two texts together where an encoder sees only different activities.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, TypeAlias

import numpy as np

from lumen_pipeline.language.words import SMALL_TALK, UNSPACED, content_words, stem, word_classes

Sparse: TypeAlias = Any  # a SciPy CSR matrix; SciPy ships no types

MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # vowel signs, which \w leaves out
LETTER = rf"(?:[^\W_{UNSPACED}]|[{MARKS}])"
UNSPACED_RUN = re.compile(f"[{UNSPACED}]")

CLIPPED = {"ca", "wo"}  # what `content_words` leaves of "can't" and "won't"

LONGEST_PHRASE = 3
LONGEST_WORD = 24

PLAIN_WORD = rf"{LETTER}+(?:['’-]{LETTER}+)*"
# Paths, addresses and identifiers are one token, so that their parts do not pass for words.
TOKEN = re.compile(rf"[{UNSPACED}]+|{LETTER}+(?:['’./_@-]+{LETTER}+)*|\n|\S")
# "Kestrel (the billing service)", "Kestrel, our billing service", "Kestrel is a billing service".
NAME = rf"(?<![\w'’-])(?:(?:[A-Z][a-z]{{1,20}} ){{1,2}}(?=[A-Z]))?{PLAIN_WORD}"
APPOSITION = re.compile(rf"({NAME})(?: \(|(?:,| is) (?:an?|the|my|our) )([^().,;:\n]{{3,60}})")

CONTRACTED = re.compile(r"['’](?![sS]$)")
POSSESSIVE = re.compile(r"['’]s\b")
BEFORE_NOUNS = frozenset(
    re.findall(r"\w+", "a an the my our your his her their its each every some any no of for in on at with from about")
)
PRAISE = frozenset(
    {"amazing", "beautiful", "best", "better", "exciting", "fantastic", "gorgeous", "incredible", "lovely", "wonderful"}
)

Phrase = tuple[str, ...]


def topic_words(text: str) -> list[str]:
    """Return the content words that can be a subject. A script without spaces gives its pairs of characters."""
    return [word for word in content_words(text) if _can_be_subject(word)]


def terms(text: str) -> list[str]:
    """Return the stems of the `topic_words`, which is the form in which words are counted."""
    return [stem(word) for word in topic_words(text)]


def distinct_terms(text: str) -> set[str]:
    """Return the set of the `terms`. Each word is looked up once, however often it occurs."""
    return set(map(stem, filter(_can_be_subject, set(content_words(text)))))


def term_weights(texts: Sequence[str]) -> Sparse:
    """Return TF-IDF rows of unit length, over the terms that at least two texts share."""
    from scipy.sparse import csr_matrix
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import normalize

    words = [topic_words(text) for text in texts]
    counter = TfidfVectorizer(analyzer=lambda each: map(stem, each), min_df=2, sublinear_tf=True, dtype=np.float32)
    try:
        weights = counter.fit_transform(words)
    except ValueError:  # no term is shared
        return csr_matrix((len(texts), 1), dtype=np.float32)
    # A stem is often no word, so the dictionary is asked about its most frequent form.
    forms = {stem(word): word for word, _ in reversed(Counter(chain.from_iterable(words)).most_common())}
    factors = np.array([_topicality(forms[term]) for term in counter.get_feature_names_out()], np.float32)
    return normalize(weights.multiply(factors).tocsr())


def noun_phrases(text: str) -> Iterator[Phrase]:
    """Yield each run of up to three modifiers and nouns that ends in a noun."""
    run: list[str] = []
    before = "\n"
    for token in TOKEN.findall(text):
        word = token.lower()
        if UNSPACED_RUN.match(token):
            yield from ((pair,) for pair in topic_words(token))
            run = []
        elif _is_word(token) and _is_nominal(word, before, inside=bool(run)):
            run = [*run[1 - LONGEST_PHRASE :], token]
            if _can_end(word):
                yield from (tuple(run[start:]) for start in range(len(run)))
        else:
            run = []
        before = word


def definitions(text: str) -> Iterator[Phrase]:
    """Yield each name, followed by what the text says that it is: "Kestrel billing service"."""
    for written, description in APPOSITION.findall(text):
        name = tuple(filter(_is_word, written.split()))
        if name and (name[0][0].isupper() or not word_classes(name[0])):
            phrases = [phrase for phrase in noun_phrases(description) if not POSSESSIVE.search(" ".join(phrase))]
            # The last word of the first run is what the thing is: "Kestrel billing" would be only half a name.
            head = next((a[-1] for a, b in pairwise([*phrases, ()]) if len(a) == 1 and b[-2:-1] != a), None)
            yield from (name + phrase for phrase in phrases if phrase[-1] == head and len(name + phrase) <= 5)


@lru_cache(maxsize=200_000)
def _can_be_subject(word: str) -> bool:
    if len(word) < 2 or word[0].isdigit() or word in SMALL_TALK or word in CLIPPED:
        return False
    return word_classes(word) != {"ADV"}


def _topicality(word: str) -> float:
    """Return the word's weight: most for a name, then for a noun, and least for a verb or an adjective."""
    classes = word_classes(word)
    return 2.0 if not classes else 1.0 if classes == {"NOUN"} else 0.6 if "NOUN" in classes else 0.3


@lru_cache(maxsize=100_000)
def _is_word(token: str) -> bool:
    short = len(token) < 3 and token.islower()  # a particle of some other language, or a unit
    plain = re.fullmatch(PLAIN_WORD, token) and not CONTRACTED.search(token) and topic_words(token)
    return bool(plain) and not short and len(token) <= LONGEST_WORD and token.lower() not in PRAISE


def _is_nominal(word: str, before: str, inside: bool) -> bool:
    """Return True for a noun or a modifier. A word that is also a verb counts in "the plan", but not in "we plan"."""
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
