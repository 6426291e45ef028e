"""Noun phrases that could name a topic."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from lumen_pipeline.topics.terms import LETTER, UNSPACED, UNSPACED_RUN, term, terms, word_classes

LONGEST = 3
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
            run = [*run[1 - LONGEST :], token]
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
