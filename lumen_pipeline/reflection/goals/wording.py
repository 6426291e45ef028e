"""What a goal's words are about, and when two goals are one."""

import re
from functools import lru_cache

from lumen_pipeline.language.markers import NUMBER, numbers
from lumen_pipeline.language.periods import without_deadlines
from lumen_pipeline.query.recall.terms import stem, words_of
from lumen_pipeline.reflection.goals.cues import HORIZON

# Verbs that say only that someone is on the way to something.
PURSUIT = re.compile(r"(?:(?:train|study|revise|save|aim) (?:for|to buy|towards?)|work towards) ", re.IGNORECASE)
TRACKING = "Keep track of "
LIKE_VERBS = (
    ("start", "open", "launch", "set up"),
    ("quit", "stop", "give up"),
    ("finish", "complete", "submit"),
    ("reach", "hit"),
    ("grow", "expand"),
    ("pay off", "clear"),
)
FILLERS = frozenset(["own", "whole", "finally", "really", "first", "new", "properly", "actually", "last"])


def terms(words: str) -> frozenset[str]:
    """Stems, without the words that say when."""
    return frozenset(stem(word) for word in words_of(undated(words)) if word not in FILLERS)


def amounts(statement: str) -> set[float]:
    return numbers(undated(statement))


@lru_cache(maxsize=4096)
def verb_and_object(statement: str) -> tuple[str, frozenset[str]]:
    """The verb is empty for a pursuit, and the first of its kind for one that has synonyms."""
    text = statement.lower()
    if pursuit := PURSUIT.match(text):
        return "", terms(text[pursuit.end() :])
    if text.startswith(TRACKING.lower()):
        return "track", terms(text[len(TRACKING) :])
    for verbs in LIKE_VERBS:
        for verb in verbs:
            if text.startswith(f"{verb} "):
                return verbs[0], terms(text[len(verb) :])
    verb, _, rest = text.partition(" ")
    return verb, terms(rest)


def are_one(first: str, second: str) -> bool:
    """The same deed, to the same thing: "buy a van" is not "sell the van". Another number only moves the target."""
    (verb, things), (other_verb, others) = (verb_and_object(NUMBER.sub("", undated(each))) for each in (first, second))
    if verb != other_verb and ((verb and other_verb) or "track" in (verb, other_verb)):
        return False
    fewer, more = sorted((things, others), key=len)
    return (fewer == more and verb == other_verb) or (bool(fewer) and fewer <= more and len(more) <= 3 * len(fewer))


@lru_cache(maxsize=4096)
def undated(words: str) -> str:
    return HORIZON.sub("", without_deadlines(words))
