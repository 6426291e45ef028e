"""Rank messages for a question: measure each signal of relevance, and add them up by weight."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, reduce

import numpy as np
from numpy.typing import NDArray

from lumen_pipeline.language.words import content_words, stem
from lumen_pipeline.query.recall.attributes import Attribute
from lumen_pipeline.query.recall.catalogue import LoadedStore
from lumen_pipeline.query.recall.index import ROLES, TRAITS, Floats, Index, Mask, idf, sketch
from lumen_pipeline.query.recall.question import Question

# A score is in log odds. docs/reference/quality.md says what the weights were tuned on.
WEIGHTS = {
    "exact": 0.5,
    "only_match": 5.0,
    "words": 0.5,
    "nearby_words": 3.5,
    "conversation_words": 1.5,
    "passage": 4.5,
    "meaning": 3.5,
    "reply": 1.0,
    "assistant_reply": 5.0,
    "prompt": 2.0,
    "conversation": 3.5,
    "speaker": 2.5,
    "period": 4.5,
    "dated": 1.5,
    "assistant": -2.0,
    "personal": 0.5,
    "asks": -0.4,
    "opens": 1.0,
    "rare": 1.0,
    "believed": 0.4,
}
KEYWORD_SHARE = 0.4
OWN_CANDIDATES = 10
ANSWER_CANDIDATES = 20  # by their score, and as many again by how much they look like an answer

RELATED_WORDS = 16
RELATED_FROM, RELATED_FULLY = 0.1, 0.8  # cosines above chance
NEARBY_TURNS = {-1: 0.8, -2: 0.7, 1: 0.6, 2: 0.6}
SHORTLIST = 4096
# People tell of a thing for days after it happened, and less often before.
DAYS_BEFORE, DAYS_AFTER = 2, 10


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """A ranked message, with the cosines of its passages and claims."""

    message_key: str
    previous_key: str | None
    score: float
    relevance: float
    passages: dict[tuple[int, int], float]
    """The cosine of each span."""
    claims: dict[str, float]


@dataclass(frozen=True, slots=True)
class Ranking:
    candidates: list[Candidate]
    """The best messages."""
    for_answers: list[Candidate]
    """The messages whose statements may answer the question. They do not depend on how many hits are wanted."""
    term_weights: dict[str, float]
    related: dict[str, dict[str, float]]
    """For each term of the question, the terms that match it, and how much."""
    terms_of: Callable[[str], set[str]] = field(default_factory=lambda: cache(_terms))
    """Gives a text's terms. A search asks for most texts several times."""

    def matches(self, text: str) -> dict[str, float]:
        """Return how much a text holds of each of the question's terms, from 0 to 1. Related words count in part."""
        held = self.terms_of(text)
        return {
            term: 1 if term in held else max((share for other, share in related.items() if other in held), default=0)
            for term, related in self.related.items()
        }

    def score_alone(self, text: str, cosine: float, question: Question) -> float:
        """Score a statement outside the index, as if the user had said it in a conversation of its own."""
        by_meaning = sum(WEIGHTS[name] for name in ("passage", "meaning", "conversation"))
        by_words = sum(weight for name, weight in WEIGHTS.items() if name.endswith(("words", "exact")))
        traits = sum(WEIGHTS[name] for name in ("personal", "opens", "rare", "believed"))
        speaker = WEIGHTS["speaker"] * bool(question.speakers)
        return by_meaning * cosine + by_words * self.fit(text, 0) / KEYWORD_SHARE + traits + speaker

    def fit(self, text: str, cosine: float) -> float:
        """Score how well a text fits the question, from its cosine and the question's terms in it."""
        held = self.terms_of(text)
        return cosine + KEYWORD_SHARE * sum(weight for term, weight in self.term_weights.items() if term in held)


@dataclass(frozen=True, slots=True)
class Signals:
    of_messages: dict[str, Floats]
    cosines: Floats
    """One for each entry of the index."""
    term_weights: dict[str, float]
    """They add up to 1."""
    related: dict[str, dict[str, float]]


def rank(store: LoadedStore, question: Question, visible: Mask, count: int) -> Ranking:
    """Return the best `count` of the visible messages, and those that may hold an answer."""
    index = store.index
    about = {entity: index.mask(store.catalogue.about.get(entity, ())) for entity in question.entities}
    signals = measure_signals(index, question, visible, about)
    found = signals.of_messages
    scores = reduce(np.add, (weight * found[name] for name, weight in WEIGHTS.items()))
    best = _best(index, scores, visible, count)
    if question.wants_own_words and not store.all_own[best].all():
        # The turns of one long role play could otherwise take every place.
        own = _best(index, scores, visible & store.all_own, OWN_CANDIDATES)
        best = np.concatenate([best, own[~np.isin(own, best)]])

    @cache
    def candidate(number: int) -> Candidate:
        entries = range(index.first_entries[number], index.first_entries[number + 1])
        follows = number > 0 and index.conversation[number - 1] == index.conversation[number]
        cosines = {entry: float(signals.cosines[entry]) for entry in entries}
        return Candidate(
            index.message_keys[number],
            index.message_keys[number - 1] if follows and visible[number - 1] else None,
            float(scores[number]),
            float(found["meaning"][number] + KEYWORD_SHARE * found["words"][number]),
            {tuple(index.spans[e].tolist()): cosine for e, cosine in cosines.items() if not index.is_claim[e]},
            {index.claim_ids[e]: cosine for e, cosine in cosines.items() if index.is_claim[e]},
        )

    told = [_telling(index, attribute) / len(question.attributes) for attribute in question.attributes]
    marks = found["words"] + found["believed"] + sum(told) + sum(about.values())
    promise = (found["meaning"] + KEYWORD_SHARE * marks).astype(np.float32)
    spoken = visible & (index.role != ROLES.index("assistant"))
    answering = np.union1d(
        _best(index, scores, visible, ANSWER_CANDIDATES), _best(index, promise, spoken, ANSWER_CANDIDATES)
    )
    candidates, for_answers = (list(map(candidate, numbers.tolist())) for numbers in (best, answering))
    return Ranking(candidates, for_answers, signals.term_weights, signals.related)


def measure_signals(index: Index, question: Question, visible: Mask, about: Mapping[str, Mask]) -> Signals:
    """Measure every signal for every message. One that is not visible adds nothing to its neighbours.

    `about` marks the messages about each of the question's entities.
    """
    keywords, weights, related = _keyword_signals(index, question, visible, about)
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
    return Signals(found, cosines, weights, related)


def above_chance(cosines: Floats, chance: float) -> Floats:
    """Rescale cosines so that chance is 0. Some models give 0.7 to texts that have nothing in common."""
    return np.maximum((cosines - chance) / (1 - chance), 0)


def _terms(text: str) -> set[str]:
    return set(map(stem, content_words(text)))


def _best(index: Index, scores: Floats, among: Mask, count: int) -> NDArray[np.intp]:
    best = np.flatnonzero(among)
    if len(best) > count:
        best = best[scores[best] >= np.partition(scores[best], -count)[-count]]
    # Ties go to the later message, which is the better evidence.
    return best[np.lexsort((index.said_at[best], scores[best]))[::-1][:count]]


def _keyword_signals(
    index: Index, question: Question, visible: Mask, about: Mapping[str, Mask]
) -> tuple[dict[str, Floats], dict[str, float], dict[str, dict[str, float]]]:
    """Return the BM25 signals, the terms' weights and their related words, which match in part: "dog" for "puppy"."""
    size, holders = len(visible), np.diff(index.offsets)
    found = {name: np.zeros(size, np.float32) for name in ("exact", "words", "nearby_words", "conversation_words")}
    # A person who only asked the same thing holds the words, and not the answer. One who made a claim did more.
    asks, believed = (index.traits[TRAITS.index(name)] > 0 for name in ("asks", "believed"))
    only_asks = asks & ~believed & (index.role == ROLES.index("user"))
    weights, has_all = {}, visible & ~only_asks & bool(question.terms)
    related_terms: dict[str, dict[str, float]] = {term: {} for term in question.terms}
    vocabulary = index.word_vectors.reshape(-1, len(question.vector))
    for term, cosines in zip(question.terms, question.word_vectors @ vocabulary.T, strict=True):
        place = bisect_left(index.terms, term)
        known = index.terms[place : place + 1] == [term]
        matched = np.zeros(size, np.float32)
        for entity in question.named_by.get(term, ()):
            matched[about[entity]] = 1
        weight = weights[term] = float(idf(max(holders[place] if known else 1, matched.sum()), size))
        if known:
            _match_term(matched, index, place, 1.0)
        found["exact"] += weight * matched
        has_all &= matched > 0
        nearest = np.argpartition(-cosines, min(RELATED_WORDS, len(cosines) - 1))[:RELATED_WORDS]
        shares = (above_chance(cosines[nearest], index.chance[1]) - RELATED_FROM) / (RELATED_FULLY - RELATED_FROM)
        for related, share in zip(index.common_terms[nearest], shares, strict=True):
            if share > 0:
                part = float(min(share, 1) * min(idf(holders[related], size) / weight, 1))
                related_terms[term][index.terms[related]] = part
                _match_term(matched, index, related, part)
        matched *= visible
        nearby = [share * index.turn(matched, step) for step, share in NEARBY_TURNS.items()]
        found["words"] += weight * matched
        found["nearby_words"] += weight * reduce(np.maximum, nearby, matched)
        found["conversation_words"] += weight * index.best_in_conversation(matched)
    total = sum(weights.values()) or 1.0
    found = {name: sums / total for name, sums in found.items()}
    # Whoever types an error code or a rare name wants the one message that holds it, whoever wrote that.
    found["only_match"] = has_all.astype(np.float32) / max(int(has_all.sum()), 1)
    return found, {term: w / total for term, w in weights.items()}, related_terms


def _telling(index: Index, attribute: Attribute) -> Mask:
    """Return, for each message, whether it has all the words of a phrase in which people tell the attribute."""
    found = np.zeros(len(index.message_keys), bool)
    for terms in attribute.terms:
        places = [bisect_left(index.terms, term) for term in terms]
        if all(index.terms[place : place + 1] == [term] for place, term in zip(places, terms, strict=True)):
            found[
                reduce(np.intersect1d, (index.postings[index.offsets[at] : index.offsets[at + 1]] for at in places))
            ] = True
    return found


def _match_term(matched: Floats, index: Index, term: int, share: float) -> None:
    """Raise the score of each message that has the term to `share` of its BM25 weight."""
    span = slice(index.offsets[term], index.offsets[term + 1])
    holders = index.postings[span]
    matched[holders] = np.maximum(matched[holders], share * index.strengths[span])


def _cosines(index: Index, question: Question, visible: Mask, estimate: Floats) -> Floats:
    """Return each entry's cosine. In a large index only a shortlist, by sketch and by `estimate`, gets more than 0."""
    chosen = np.flatnonzero(visible[index.owner])
    if len(chosen) > SHORTLIST:
        differing = np.bitwise_count(index.sketches ^ sketch(question.vector[None], index.centre))
        orders = (differing.sum(axis=0, dtype=np.int32)[chosen], -estimate[index.owner[chosen]])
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
