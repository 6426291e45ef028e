"""Noun phrases that could name a topic."""

import re
from collections.abc import Iterator
from functools import lru_cache

from lumen_pipeline.topics.terms import LETTER, UNSPACED, UNSPACED_RUN, term, terms

LONGEST = 3
# Paths, addresses and identifiers are one token, so that their parts do not pass for words.
TOKEN = re.compile(rf"[{UNSPACED}]+|{LETTER}+(?:['’./_@-]{LETTER}+)*|\n|\S")
PLAIN_WORD = re.compile(rf"{LETTER}+(?:['’-]{LETTER}+)*")

Phrase = tuple[str, ...]


def noun_phrases(text: str) -> Iterator[Phrase]:
    """Each run of up to three modifiers and nouns that ends in a noun, as written."""
    run: list[str] = []
    for token in TOKEN.findall(text):
        if UNSPACED_RUN.match(token):
            yield from ((pair,) for pair in terms(token))
            run = []
        elif PLAIN_WORD.fullmatch(token) and term(token) and len(token) < 25 and _can_modify(token.lower()):
            run = [*run[1 - LONGEST :], token]
            if _can_end(token.lower()):
                yield from (tuple(run[start:]) for start in range(len(run)))
        else:
            run = []


@lru_cache(maxsize=100_000)
def word_classes(word: str) -> frozenset[str]:
    """The parts of speech that a word can be. Names and jargon, which the lexicon lacks, have none."""
    from lemminflect import getAllLemmas

    return frozenset(getAllLemmas(word))


def _can_modify(word: str) -> bool:
    classes = word_classes(word)
    return not classes or bool(classes & {"NOUN", "ADJ"}) or word.endswith("ing")


def _can_end(word: str) -> bool:
    classes = word_classes(word)
    return (not classes or "NOUN" in classes or word.endswith("ing")) and not word.endswith(("'s", "’s"))
