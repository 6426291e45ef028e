"""Whether a belief is worth the user's time."""

import math
import re
from functools import cache
from importlib.resources import files

from lumen_pipeline.language.markers import is_negated
from lumen_pipeline.query.recall.terms import words_of
from lumen_pipeline.reflection.grammar import DETERMINERS, is_plural, lemmas, without_afterthought
from lumen_pipeline.reflection.questions.material import Held, Material

UNLISTED = 0.35
ROLE = 0.95  # "is a nurse"
CHOICE = 0.6  # "the till is Acme"
FIGURE = 0.75  # amounts drift, and seldom change the advice
LONGEST = 18
NEAR = 4
NAMED = re.compile(r"(?:(?:in|with|on) )?[A-Z]\S*(?: \S+)?")
OTHERS = re.compile(r"\b(?:he|she|him|his|her|it|there|this|these)\b")


def importance(held: Held, material: Material) -> float:
    """From 0 to about 1: what is at stake, how often it was said, and how much its topic comes up."""
    clause = held.clause
    stakes = max((_stakes().get(word, UNLISTED) for word in _leading_words(held)), default=0.0)
    own = clause is not None and clause.subject == held.now.subject and held.now.frame == "situation"
    if clause and own and clause.verb == "is" and clause.next_word in ("a", "an"):
        stakes = max(stakes, ROLE)
    elif clause and clause.verb in ("is", "are") and NAMED.fullmatch(clause.rest):
        stakes = max(stakes, CHOICE)
    if clause and re.search(r"(?<![\w-])\d", clause.rest) and not held.names:
        stakes *= FIGURE
    # A name is a choice that could have gone another way.
    stakes += 0.12 * bool(held.names) + 0.15 * math.log2(max(1, held.now.witnesses))
    return min(1.0, stakes * (0.8 + 0.1 * material.topic_shares.get(held.now.topic_id, 0.0)))


def _leading_words(held: Held) -> set[str]:
    """The verb and what follows it closely. The subject counts only as a role: a wife's hobby is no marriage."""
    said = held.now.statement
    if clause := held.clause:
        role = clause.subject if clause.verb in ("is", "are") else ""
        said = f"{role} {clause.verb} {' '.join(clause.rest.split()[:NEAR])}"
    words = set(words_of(said)) - set(words_of(held.now.subject))
    return words | {
        form for word in words for form in lemmas(word).get("VERB" if clause and word == clause.verb else "NOUN", ())
    }


def is_a_state(held: Held) -> bool:
    """Whether "still" can be asked of it: a whole sentence about how things are, which can change."""
    clause = held.clause
    if not clause or clause.is_past or not is_whole(held):
        return False
    said = f"{clause.adverbs} {clause.verb} {clause.rest}"
    passing = re.search(r"\b(?:going to|gonna|will|no longer|never|since|20\d\d|for (?:\w+ )?years)\b", said)
    is_age = re.fullmatch(r"\d+(?: years old)?", clause.rest)
    return not (passing or is_age or is_negated(clause.rest.partition(" ")[2]))


def is_whole(held: Held) -> bool:
    clause = held.clause
    if not clause or not clause.rest or len(held.now.statement.split()) > LONGEST:
        return False
    if len(held.terms) < 2 and not (held.terms and clause.verb == "is" and clause.subject == held.now.subject):
        return False
    if without_afterthought(clause.rest).split()[-1] in DETERMINERS | {"with", "from", "and", "by"}:
        return False
    noun = clause.subject.lower()
    if "NOUN" in lemmas(noun) and not is_plural(noun) and clause.subject not in (*held.quote.split(), held.now.subject):
        return False  # a note's "car is paid off"
    if re.search(r"\b(?:this|these|that|those)\b", noun):
        return False
    # A pronoun needs someone in the sentence to stand for. In a summary, that can be its subject.
    alone = clause.subject == held.now.subject
    return not (OTHERS.search(clause.rest) and (held.now.origin != "summary" if alone else clause.scope))


def is_guessed(held: Held) -> bool:
    """Whether the extractor supplied both the person and a verb that says little, as for an item in a list."""
    clause = held.clause
    if not clause or not held.quote or clause.subject != held.now.subject or held.now.origin != "stated":
        return False
    vague = clause.verb == "has" or (clause.verb == "is" and clause.next_word not in ("a", "an"))
    return vague and not re.search(r"\b(?:i|we|im|ive|have|got|am)\b", held.quote, re.IGNORECASE)


@cache
def _stakes() -> dict[str, float]:
    lines = files(__package__).joinpath("stakes.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split(maxsplit=1) for line in reversed(lines) if line and not line.startswith("#")]
    return {term: float(weight) for weight, words in rows for term in words.split()}
