"""One search, from the question to its hits."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.light import reranker
from lumen_pipeline.models.light.bert import encode
from lumen_pipeline.query.recall.hits import Hit, hit_on_belief, hit_on_message
from lumen_pipeline.query.recall.index import Index
from lumen_pipeline.query.recall.ordering import arrange
from lumen_pipeline.query.recall.question import Question, read_question
from lumen_pipeline.query.recall.ranking import Ranking, rank, score_alone
from lumen_pipeline.query.recall.records import Records
from lumen_pipeline.query.recall.signals import above_chance
from lumen_pipeline.query.recall.stored import loader_of
from lumen_pipeline.store.home import Home

SPARE = 15  # candidates beyond k, for those that turn out to be repeats or out of date
RERANKED = 25
RERANKER_WEIGHT = 0.4
DECLARED = 24


class Search:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._loader = loader_of(home)

    def hits(self, text: str, k: int, known: datetime, clock: datetime, deep: bool = False) -> list[Hit]:
        """From what was said by `known`, with confidence decayed to `clock`."""
        if k < 1:
            raise LumenError("k must be at least 1")
        if (loaded := self._loader.current()) is None:
            return []
        index = loaded.index
        question = read_question(text, index, clock, self._home.zone())
        ranking = rank(index, question, known, k + SPARE, loaded.all_own)
        records = Records(loaded.catalogue, ranking.candidates, known, clock)
        found = (candidate for candidate in ranking.candidates if candidate.message_key in records.messages)
        hits = [hit_on_message(candidate, question, ranking, records) for candidate in found]
        hits += _declared(index, question, ranking, records)
        return arrange(_reranked(question, hits) if deep and hits else hits, question, records, k)


def _declared(index: Index, question: Question, ranking: Ranking, records: Records) -> Iterator[Hit]:
    """The user's own statements count at once, so they cannot wait for a run to index them."""
    newest_first = [belief for belief in reversed(records.beliefs.values()) if belief.origin == "declared"]
    beliefs = sorted(newest_first, key=lambda belief: -ranking.fit(belief.statement, 0))[:DECLARED]
    if beliefs:
        vectors = encode(index.model, [belief.statement.removeprefix(f"{belief.subject} ") for belief in beliefs])
        for belief, cosine in zip(beliefs, above_chance(vectors @ question.vector, index.chance[0]), strict=True):
            fit = ranking.fit(belief.statement, float(cosine))
            yield hit_on_belief(belief, score_alone(float(cosine), fit, bool(question.speakers)), fit, records)


def _reranked(question: Question, hits: list[Hit]) -> list[Hit]:
    """The cross-encoder knows nothing of dates or neighbouring turns, so its score is added to the first one."""
    hits = sorted(hits, key=lambda hit: -hit.score)
    texts = [
        f"{hit.statement if hit.belief else ''} {hit.in_reply_to} {hit.speaker}: {hit.passage}".strip()
        for hit in hits[:RERANKED]
    ]
    odds = reranker.relevance(question.text, texts).tolist()
    odds += [min(odds)] * (len(hits) - len(odds))
    return [replace(hit, score=hit.score + RERANKER_WEIGHT * odd) for hit, odd in zip(hits, odds, strict=True)]
