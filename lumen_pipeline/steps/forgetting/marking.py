"""Choose the marks by which echoes of forgotten words are known."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lumen_pipeline.language.dates import MONTHS
from lumen_pipeline.rows.evidence import Message
from lumen_pipeline.store.echoes import UNSPACED_WORD, Echoes, Mark, hashed, key_words, sentences
from lumen_pipeline.topics.terms import stop_words, word_classes

FACT_SHARE, SENTENCE_SHARE = 0.6, 0.7
SHORTEST_SENTENCE = 3
# The lexicon lacks these as it lacks names, yet they tell nothing by themselves.
COMMONPLACE = re.compile(
    rf".{{1,2}}|\d{{3}}|(?:19|20)\d\d|\d+(?:st|nd|rd|th)|\w+days?|seven|{'|'.join(MONTHS).lower()}"
)


@dataclass(frozen=True, slots=True)
class Forgotten:
    text: str
    is_fact: bool
    """A claim, or the user's own declaration. Fewer shared words make an echo of it than of any sentence."""
    in_summary: bool = False


def choose_marks(
    salt: str, forgotten: Sequence[Forgotten], staying: Sequence[Message], earlier: Sequence[Message], user: str
) -> tuple[tuple[Mark, ...], list[Message]]:
    """The marks, and the messages that stay although they say much the same.

    Words that the user also says in a message that stays are not marked, since their echo may be of that one. Neither
    is a word that the assistant had used `earlier`. One summary is no echo of another.
    """
    own_name = key_words(user).keys()
    marks: dict[Mark, bool] = {}
    for each in forgotten:
        for sentence in sentences(each.text):
            words = {stem: word for stem, word in key_words(sentence).items() if stem not in own_name}
            for mark in _marks(salt, words, each.is_fact):
                marks[mark] = marks.get(mark, True) and each.in_summary
    echoes, excused, similar = Echoes(salt, list(marks)), set(), []
    for message in staying:
        if message.role == "user" or (message.role == "summary" and any(marks.values())):
            found = {mark for mark in _matches(echoes, message) if message.role == "user" or marks[mark]}
            excused |= found
            if any(mark.lasting for mark in found):
                similar.append((-max(mark.needed for mark in found), message.said_at, message.message_key, message))
    excused |= {mark for message in earlier for mark in _matches(echoes, message) if mark.needed == 1}
    kept = sorted(marks.keys() - excused, key=lambda mark: (mark.words, mark.needed, mark.lasting))
    return tuple(kept), [message for *_, message in sorted(similar)]


def _marks(salt: str, words: dict[str, str], is_fact: bool) -> Iterator[Mark]:
    hashes = tuple(sorted(hashed(salt, stem) for stem in words))
    if is_fact and len(words) > 1:
        yield Mark(hashes, max(2, math.ceil(FACT_SHARE * len(words))))
    elif len(words) >= SHORTEST_SENTENCE:
        yield Mark(hashes, max(SHORTEST_SENTENCE, math.ceil(SENTENCE_SHARE * len(words))))
    for stem, word in words.items():
        classes = {"NOUN"} if UNSPACED_WORD.match(word) else word_classes(word)
        # What the lexicon lacks is a name, a number or jargon, and tells by itself.
        is_name = not (classes or word in stop_words() or COMMONPLACE.fullmatch(word))
        if is_name or (is_fact and len(words) == 1):
            yield Mark((hashed(salt, stem),), 1)
        elif is_fact and classes == {"NOUN"}:
            yield Mark((hashed(salt, stem),), 1, lasting=False)


def _matches(echoes: Echoes, message: Message) -> set[Mark]:
    if not echoes.matching(key_words(message.text)):
        return set()
    return {mark for sentence in sentences(message.text) for mark in echoes.matching(key_words(sentence))}
