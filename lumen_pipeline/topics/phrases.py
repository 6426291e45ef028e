"""Noun phrases that could name a topic."""

import re
from collections.abc import Iterator

from lumen_pipeline.topics.terms import LETTER, UNSPACED, UNSPACED_RUN, term, terms, word_classes

LONGEST = 3
LONGEST_WORD = 24

PLAIN_WORD = rf"{LETTER}+(?:['’-]{LETTER}+)*"
# Paths, addresses and identifiers are one token, so that their parts do not pass for words.
TOKEN = re.compile(rf"[{UNSPACED}]+|{LETTER}+(?:['’./_@-]+{LETTER}+)*|\n|\S")
# "Kestrel (the billing service)", "Kestrel, our billing service", "Kestrel is a billing service".
APPOSITION = re.compile(rf"(?<![\w'’-])({PLAIN_WORD})(?: \(|(?:,| is) (?:an?|the|my|our) )([^().,;:\n]{{3,60}})")

BEFORE_NOUNS = frozenset(
    re.findall(r"\w+", "a an the my our your his her their its each every some any no of for in on at with from about")
)
PRAISE = frozenset({"amazing", "beautiful", "best", "better", "fantastic", "incredible", "lovely", "wonderful"})

Phrase = tuple[str, ...]


def noun_phrases(text: str) -> Iterator[Phrase]:
    """Each run of up to three modifiers and nouns that ends in a noun."""
    run: list[str] = []
    before = ""
    for token in TOKEN.findall(text):
        word = token.lower()
        if UNSPACED_RUN.match(token):
            yield from ((pair,) for pair in terms(token))
            run = []
        elif _is_word(token) and _is_nominal(word, expected=bool(run) or before in BEFORE_NOUNS):
            run = [*run[1 - LONGEST :], token]
            if _can_end(word):
                yield from (tuple(run[start:]) for start in range(len(run)))
        else:
            run = []
        before = word


def definitions(text: str) -> Iterator[Phrase]:
    """Each name, followed by what the text says that it is."""
    for name, description in APPOSITION.findall(text):
        if _is_word(name) and (name[0].isupper() or not word_classes(name)):
            yield from ((name, *phrase) for phrase in noun_phrases(f"the {description}"))


def _is_word(token: str) -> bool:
    short = len(token) < 3 and token.islower()  # a particle of some other language, or a unit
    plain = re.fullmatch(PLAIN_WORD, token) and term(token) and terms(token)
    return bool(plain) and not short and len(token) <= LONGEST_WORD and token.lower() not in PRAISE


def _is_nominal(word: str, expected: bool) -> bool:
    """A word that is also a verb counts only where a noun is expected: "the plan", but not "we plan"."""
    classes = word_classes(word)
    if "VERB" in classes and not word.endswith("ing"):
        return expected and bool(classes & {"NOUN", "ADJ"})
    return not classes or bool(classes & {"NOUN", "ADJ", "VERB"})


def _can_end(word: str) -> bool:
    classes = word_classes(word)
    noun = not classes or ("NOUN" in classes and "ADV" not in classes) or word.endswith("ing")
    return noun and not word.endswith(("'s", "’s"))
