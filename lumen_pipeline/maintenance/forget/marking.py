"""Choose the marks by which echoes of forgotten words are known."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.language.dates import MONTHS
from lumen_pipeline.store.echoes import SHORT_MARK, UNSPACED_WORD, Echoes, Mark, hashed, key_words, sentences
from lumen_pipeline.topics.terms import stop_words, word_classes

FACT_SHARE, SENTENCE_SHARE = 0.6, 0.7
SHORTEST_SENTENCE = 3
MOST_CONVERSATIONS = 5  # a word that more of them use is in general use, and is no echo by itself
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


@dataclass(frozen=True, slots=True)
class Marking:
    marks: tuple[Mark, ...]
    names: frozenset[str]
    nouns: frozenset[str]
    similar: list[Message]
    """The messages that stay although they say much the same, the closest first."""


def choose_marks(
    salt: str, forgotten: Sequence[Forgotten], staying: Sequence[Message], earlier: Sequence[Message], user: str
) -> Marking:
    """Choose the marks, names and nouns.

    Words that the user also says in a message that stays are not marked, since their echo may be of that one. Neither
    is a word that was used `earlier`, or in many conversations. One summary is no echo of another.
    """
    own_name = key_words(user).keys()
    only_in_summaries: dict[Mark | str, bool] = {}
    names, nouns = set(), set()
    for each in forgotten:
        for sentence in sentences(each.text):
            words = {stem: word for stem, word in key_words(sentence).items() if stem not in own_name}
            named, plain = _telling_words(salt, words, each.is_fact)
            names |= named
            nouns |= plain
            signs: list[Mark | str] = [*_marks(salt, words, each.is_fact, bool(named)), *named, *plain]
            for sign in signs:
                only_in_summaries[sign] = only_in_summaries.get(sign, True) and each.in_summary
    marks = [each for each in only_in_summaries if isinstance(each, Mark)]
    echoes, before = Echoes(salt, marks, names, nouns), {message.message_key for message in earlier}
    matched = [(message, found) for message in staying if (found := _matches(echoes, message))]
    excused: set[Mark | str] = set()
    users: dict[str, set[str]] = defaultdict(set)
    similar = []
    for message, found in matched:
        own = {
            each for each in found if message.role == "user" or (message.role == "summary" and only_in_summaries[each])
        }
        excused |= own
        for word in (each for each in found if isinstance(each, str)):
            users[word].add(message.conversation_key)
            if message.message_key in before:
                excused.add(word)
        if closeness := max((each.needed if isinstance(each, Mark) else each in names for each in own), default=0):
            similar.append((-closeness, message.said_at, message.message_key, message))
    widespread = {word for word, keys in users.items() if len(keys) > MOST_CONVERSATIONS} - excused
    mentions = [message for message, found in matched if not found.isdisjoint(widespread & names)]
    excused |= widespread
    return Marking(
        tuple(sorted((mark for mark in marks if mark not in excused), key=lambda mark: (mark.words, mark.needed))),
        frozenset(names - excused),
        frozenset(nouns - excused),
        list(dict.fromkeys([*(message for *_, message in sorted(similar)), *mentions])),
    )


def _marks(salt: str, words: dict[str, str], is_fact: bool, has_name: bool) -> Iterator[Mark]:
    """A mark that needs more words than it has is retold only by its name."""
    hashes = tuple(sorted(hashed(salt, stem) for stem in words))
    if is_fact and len(words) == SHORT_MARK:
        yield Mark(hashes, SHORT_MARK)
    elif has_name or len(words) >= SHORTEST_SENTENCE:
        yield Mark(hashes, max(SHORTEST_SENTENCE, math.ceil((FACT_SHARE if is_fact else SENTENCE_SHARE) * len(words))))


def _telling_words(salt: str, words: dict[str, str], is_fact: bool) -> tuple[set[str], set[str]]:
    """The hashes of the sentence's names, and of the nouns that are all the point of a short fact."""
    names, nouns = set(), set()
    for stem, word in words.items():
        classes = {"NOUN"} if UNSPACED_WORD.match(word) else word_classes(word)
        # What the lexicon lacks is a name, a number or jargon.
        is_name = not (classes or word in stop_words() or COMMONPLACE.fullmatch(word))
        if is_name or (is_fact and len(words) == 1):
            names.add(hashed(salt, stem))
        elif is_fact and len(words) <= SHORT_MARK and classes == {"NOUN"}:
            nouns.add(hashed(salt, stem))
    return names, nouns


def _matches(echoes: Echoes, message: Message) -> set[Mark | str]:
    stems = key_words(message.text)
    parts = sentences(message.text) if echoes.matching(stems) else []
    marks = (mark for part in parts for mark in echoes.matching(key_words(part)))
    return {*marks, *echoes.names_in(stems), *echoes.nouns_in(stems)}
