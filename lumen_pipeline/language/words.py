"""English words: their dictionary forms, and numbers that are written as words."""

from functools import lru_cache

UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
CARDINALS = {word: value for value, word in enumerate(f"{UNITS} seventeen eighteen nineteen".split())}
CARDINALS |= {word: 10 * value for value, word in enumerate(TENS.split(), 2)}


@lru_cache(maxsize=100_000)
def lemmas_of(word: str) -> dict[str, tuple[str, ...]]:
    """Return the word's dictionary forms by part of speech. Names and jargon have none."""
    from lemminflect import getAllLemmas

    return dict(getAllLemmas(word))


def in_dictionary(word: str) -> bool:
    return bool(lemmas_of(word))


@lru_cache(maxsize=100_000)
def word_classes(word: str) -> frozenset[str]:
    """The parts of speech that a word can be. Names and jargon, which the lexicon lacks, have none."""
    from lemminflect import getAllLemmas

    return frozenset(getAllLemmas(word))
