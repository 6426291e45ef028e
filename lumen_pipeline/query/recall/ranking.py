"""Weigh the signals into one order of messages."""

from dataclasses import dataclass
from datetime import datetime
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from lumen_pipeline.query.recall.index import Floats, Index, Mask
from lumen_pipeline.query.recall.question import Question
from lumen_pipeline.query.recall.signals import measure
from lumen_pipeline.query.recall.terms import stem, words_of

# A score is in log odds. docs/recall.md says what each signal is, and what the weights were tuned on.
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


@dataclass(frozen=True, slots=True)
class Candidate:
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
    term_weights: dict[str, float]

    def fit(self, text: str, cosine: float) -> float:
        """How well these words alone fit the question."""
        held = set(map(stem, words_of(text)))
        return cosine + KEYWORD_SHARE * sum(weight for term, weight in self.term_weights.items() if term in held)


def rank(index: Index, question: Question, known: datetime, count: int, all_own: Mask) -> Ranking:
    """The best of the messages said by `known`. `all_own` marks those that hold nothing pasted or invented."""
    visible = index.said_at <= np.datetime64(known, "us")
    signals = measure(index, question, visible)
    found = signals.of_messages
    scores = reduce(np.add, (weight * found[name] for name, weight in WEIGHTS.items()))
    best = _best(index, scores, visible, count)
    if question.wants_own_words and not all_own[best].all():
        # The turns of one long role play could otherwise take every place.
        own = _best(index, scores, visible & all_own, OWN_CANDIDATES)
        best = np.concatenate([best, own[~np.isin(own, best)]])
    candidates = []
    for number in best:
        entries = range(index.first_entries[number], index.first_entries[number + 1])
        follows = number > 0 and index.conversation[number - 1] == index.conversation[number]
        cosines = {entry: float(signals.cosines[entry]) for entry in entries}
        candidates.append(
            Candidate(
                index.message_keys[number],
                index.message_keys[number - 1] if follows and visible[number - 1] else None,
                float(scores[number]),
                float(found["meaning"][number] + KEYWORD_SHARE * found["words"][number]),
                {tuple(index.spans[e].tolist()): cosine for e, cosine in cosines.items() if not index.is_claim[e]},
                {index.claim_ids[e]: cosine for e, cosine in cosines.items() if index.is_claim[e]},
            )
        )
    return Ranking(candidates, signals.term_weights)


def _best(index: Index, scores: Floats, among: Mask, count: int) -> NDArray[np.intp]:
    best = np.flatnonzero(among)
    if len(best) > count:
        best = best[scores[best] >= np.partition(scores[best], -count)[-count]]
    # Of equal words, the later are the better evidence.
    return best[np.lexsort((index.said_at[best], scores[best]))[::-1][:count]]


def score_alone(cosine: float, fit: float, names_speaker: bool) -> float:
    """The score of a statement outside the index, as if the user had said it in a conversation of its own."""
    by_meaning = sum(WEIGHTS[name] for name in ("passage", "meaning", "conversation"))
    by_words = sum(weight for name, weight in WEIGHTS.items() if name.endswith(("words", "exact")))
    traits = sum(WEIGHTS[name] for name in ("personal", "opens", "rare", "believed"))
    return by_meaning * cosine + by_words * (fit - cosine) / KEYWORD_SHARE + traits + WEIGHTS["speaker"] * names_speaker
