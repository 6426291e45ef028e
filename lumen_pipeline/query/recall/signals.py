"""How well each message fits a question, in several respects at once."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from lumen_pipeline.query.recall.index import ROLES, TRAITS, Floats, Index, Mask, rarity, sketch
from lumen_pipeline.query.recall.question import Question

KINDRED_WORDS = 16
KINDRED_FROM, KINDRED_FULLY = 0.1, 0.8  # cosines above chance
NEARBY_TURNS = {-1: 0.8, -2: 0.7, 1: 0.6, 2: 0.6}
SHORTLIST = 4096
# People tell of a thing for days after it happened, and less often before.
DAYS_BEFORE, DAYS_AFTER = 2, 10


@dataclass(frozen=True, slots=True)
class Signals:
    of_messages: dict[str, Floats]
    cosines: Floats
    """Of each entry."""
    term_weights: dict[str, float]
    """They add up to 1."""


def measure(index: Index, question: Question, visible: Mask) -> Signals:
    """A message that is not visible lends nothing to its neighbours."""
    keywords, weights = _keywords(index, question, visible)
    traits = dict(zip(TRAITS, index.traits, strict=True))
    fit = {"speaker": _speakers(index, question), "period": _closeness_in_time(index, question)}
    cosines = _cosines(index, question, visible, keywords["nearby_words"] + keywords["words"] + fit["period"])
    close = np.flatnonzero(cosines > 0)
    passage, meaning = (_best_of_each_message(index, cosines, each) for each in (close[~index.is_claim[close]], close))
    by_assistant = (index.role == ROLES.index("assistant")).astype(np.float32)
    found = {
        **keywords,
        **traits,
        **fit,
        "passage": passage,
        "meaning": meaning,
        "reply": index.turn(passage, 1),
        # An assistant spells out what a terse message was about.
        "assistant_reply": index.turn(passage * by_assistant, 1),
        "prompt": index.turn(passage * traits["asks"], -1),
        "conversation": index.best_in_conversation(meaning),
        "dated": traits["dated"] * question.asks_when,
        "assistant": by_assistant * (not question.wants_assistant),
    }
    return Signals(found, cosines, weights)


def above_chance(cosines: Floats, chance: float) -> Floats:
    """One scale for every model: some give 0.7 to texts that have nothing in common."""
    return np.maximum((cosines - chance) / (1 - chance), 0)


def _keywords(index: Index, question: Question, visible: Mask) -> tuple[dict[str, Floats], dict[str, float]]:
    """BM25, in which a word is also matched in part by its kin: "puppy" by "dog", "buy" by "bought"."""
    size, holders = len(visible), np.diff(index.offsets)
    found = {name: np.zeros(size, np.float32) for name in ("exact", "words", "nearby_words", "conversation_words")}
    # A person who only asked the same thing holds the words, and not the answer. One who made a claim did more.
    asks, believed = (index.traits[TRAITS.index(name)] > 0 for name in ("asks", "believed"))
    only_asks = asks & ~believed & (index.role == ROLES.index("user"))
    weights, has_all = {}, visible & ~only_asks & bool(question.terms)
    vocabulary = index.word_vectors.reshape(-1, len(question.vector))
    for term, cosines in zip(question.terms, question.word_vectors @ vocabulary.T, strict=True):
        place = bisect_left(index.terms, term)
        known = index.terms[place : place + 1] == [term]
        weight = weights[term] = float(rarity(holders[place] if known else 1, size))
        matched = np.zeros(size, np.float32)
        if known:
            _raise(matched, index, place, 1.0)
            found["exact"] += weight * matched
        has_all &= matched > 0
        nearest = np.argpartition(-cosines, min(KINDRED_WORDS, len(cosines) - 1))[:KINDRED_WORDS]
        shares = (above_chance(cosines[nearest], index.chance[1]) - KINDRED_FROM) / (KINDRED_FULLY - KINDRED_FROM)
        for kin, share in zip(index.common_terms[nearest], shares, strict=True):
            if share > 0:
                _raise(matched, index, kin, min(share, 1) * min(rarity(holders[kin], size) / weight, 1))
        matched *= visible
        nearby = [share * index.turn(matched, step) for step, share in NEARBY_TURNS.items()]
        found["words"] += weight * matched
        found["nearby_words"] += weight * reduce(np.maximum, nearby, matched)
        found["conversation_words"] += weight * index.best_in_conversation(matched)
    total = sum(weights.values()) or 1.0
    found = {name: sums / total for name, sums in found.items()}
    # Whoever types an error code or a rare name wants the one message that holds it, whoever wrote that.
    found["only_match"] = has_all.astype(np.float32) / max(int(has_all.sum()), 1)
    return found, {term: w / total for term, w in weights.items()}


def _raise(matched: Floats, index: Index, term: int, share: float) -> None:
    span = slice(index.offsets[term], index.offsets[term + 1])
    holders = index.postings[span]
    matched[holders] = np.maximum(matched[holders], share * index.strengths[span])


def _cosines(index: Index, question: Question, visible: Mask, promise: Floats) -> Floats:
    """In a large index, only of the entries whose sketch is nearest or whose message shows promise; else 0."""
    chosen = np.flatnonzero(visible[index.owner])
    if len(chosen) > SHORTLIST:
        differing = np.bitwise_count(index.sketches ^ sketch(question.vector[None], index.centre))
        orders = (differing.sum(axis=0, dtype=np.int32)[chosen], -promise[index.owner[chosen]])
        chosen = chosen[np.union1d(*(np.argpartition(order, SHORTLIST // 2)[: SHORTLIST // 2] for order in orders))]
    cosines = np.zeros(len(index.owner), np.float32)
    exact = index.vectors[chosen].astype(np.float32) @ question.vector * index.scales[chosen]
    cosines[chosen] = above_chance(exact, index.chance[0])
    return cosines


def _best_of_each_message(index: Index, cosines: Floats, entries: NDArray[np.intp]) -> Floats:
    best = np.zeros(len(index.message_keys), np.float32)
    np.maximum.at(best, index.owner[entries], cosines[entries])
    return best


def _speakers(index: Index, question: Question) -> Floats:
    if question.wants_assistant:
        return np.asarray(index.role == ROLES.index("assistant"), np.float32)
    fit = np.zeros(len(index.role), np.float32)
    if question.speakers:
        fit[np.isin(index.speaker, question.speakers)] = 0.6
        fit[index.speaker == question.speakers[0]] = 1
        # A summary has no speaker, and is above all about the user.
        fit[index.role == ROLES.index("summary")] = 1 if index.speakers[question.speakers[0]] == index.user else 0.6
    return fit


def _closeness_in_time(index: Index, question: Question) -> Floats:
    closeness = np.zeros(len(index.said_at), np.float32)
    if not question.spans:
        return closeness
    days = index.days(question.utc_offset)
    for start, end in question.spans:
        early, late = (start.toordinal() - days) / DAYS_BEFORE, (days + 1 - end.toordinal()) / DAYS_AFTER
        np.maximum(closeness, np.exp(-np.maximum(np.maximum(early, late), 0)), out=closeness)
    return closeness
