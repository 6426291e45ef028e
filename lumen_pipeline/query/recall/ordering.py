"""The final order: what holds now before what it replaced, own words before pasted ones, and each belief once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from lumen_pipeline.core.rows.beliefs import Belief
from lumen_pipeline.language.dates import Span
from lumen_pipeline.query.recall.hits import Hit, hit_on_belief
from lumen_pipeline.query.recall.question import Question
from lumen_pipeline.query.recall.ranking import WEIGHTS
from lumen_pipeline.query.recall.records import Records
from lumen_pipeline.query.recall.relevance import RELEVANT

PENALTIES = {"superseded": 0.5, "suspect": 0.5, "disputed": 2.0, "contracted": 2.0}
# No more than these go first whatever their scores, since a wrong voice must not bury a message.
OWN_HITS_FIRST = 3
SCORE_STEP = 0.01


def arrange(hits: Sequence[Hit], question: Question, records: Records, k: int) -> list[Hit]:
    """Return the best `k`. A belief that held at a time that the question asks about is not out of date for it."""
    chosen: dict[object, Hit] = {}
    for place, hit in enumerate(_current_first(hits, question, records)):
        key = hit.belief.belief_id if hit.belief else (hit.speaker, hit.passage, hit.not_own_words)
        if key not in chosen:
            if len(chosen) == k:
                break
            chosen[key] = hit
        elif place < k and not {*hit.message_keys} <= {*chosen[key].message_keys}:
            first = chosen[key]
            ids, keys = first.message_ids + hit.message_ids, first.message_keys + hit.message_keys
            chosen[key] = replace(first, message_ids=ids, message_keys=keys)
    return list(chosen.values())


def _current_first(hits: Sequence[Hit], question: Question, records: Records) -> Iterator[Hit]:
    def penalty(belief: Belief | None) -> float:
        return PENALTIES.get(belief.state, 0) if belief and not _held_then(belief, question.spans) else 0

    waiting = sorted((replace(hit, score=hit.score - penalty(hit.belief)) for hit in hits), key=lambda hit: -hit.score)
    if question.wants_own_words:
        waiting = _own_words_first(waiting)
    shown: set[Belief | None] = set()
    while waiting:
        hit = waiting.pop(0)
        current = hit.replaced_by
        # The news often shares no word with the question: "I moved to Denver" for "do I like Boston?".
        if current and current not in shown and penalty(hit.belief):
            found = next((other for other in waiting if other.belief == current), None)
            if found:
                waiting.remove(found)
            news = found or hit_on_belief(current, hit.score, hit.relevance, records)
            shown.add(current)
            yield replace(news, score=hit.score, relevance=max(news.relevance, hit.relevance))
        shown.add(hit.belief)
        yield hit


def _own_words_first(hits: list[Hit]) -> list[Hit]:
    """Lower pasted and invented hits by what their speaker earned them, and below the best own words that fit."""
    best = next((hit.score for hit in hits if hit.not_own_words), None)
    if best is None:
        return hits
    own = [hit for hit in hits if not hit.not_own_words and hit.speaker != "(assistant)" and hit.relevance >= RELEVANT]
    drop = max([WEIGHTS["speaker"], *(best - hit.score + SCORE_STEP for hit in own[:OWN_HITS_FIRST])])
    lowered = (replace(hit, score=hit.score - drop) if hit.not_own_words else hit for hit in hits)
    return sorted(lowered, key=lambda hit: -hit.score)


def _held_then(belief: Belief, spans: Sequence[Span]) -> bool:
    ended = belief.valid_to.date() if belief.valid_to else date.max
    return belief.state == "superseded" and any(
        start < ended and belief.valid_from.date() < end for start, end in spans
    )
