"""What passages say on a question: their best sentences, or an LLM's statements with their quotes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from lumen_pipeline.models.light.reranker import relevance
from lumen_pipeline.models.llm.task import Item, Task, read_prompt
from lumen_pipeline.reflection.research.passages import Passage, sentence_spans
from lumen_pipeline.reflection.research.web.provider import plain

MOST = 3
ANSWERS, MARGIN = 3.0, 4.0  # the reranker's log odds
SHORTEST_WORDS, LONGEST_STATEMENT = 4, 400
LEANS_BACK = re.compile(r"(?:It|Its|They|Their|This|That|These|He|She|His|Her)\b")


@dataclass(frozen=True, slots=True)
class Draft:
    """A finding before it is verified."""

    passage: Passage
    statement: str
    quote: str
    start: int
    """-1 for a quote that is not in the passage."""
    extractor: str | None = None


class Statement(BaseModel):
    passage: int
    quote: str
    statement: str


class Reply(BaseModel):
    findings: list[Statement]


TASK = Task("research", "reflect", read_prompt(__package__, "prompt"), Reply, activity="Reading search results")


def select_sentences(question: str, passages: Sequence[Passage]) -> list[Draft]:
    """The best sentence of each page."""
    drafts = [draft for passage in passages for draft in _assertions(passage)]
    if not drafts:
        return []
    scores = relevance(question, [draft.statement for draft in drafts]).tolist()
    least = max(ANSWERS, max(scores) - MARGIN)
    best: dict[str, Draft] = {}
    for score, draft in sorted(zip(scores, drafts, strict=True), key=lambda pair: -pair[0]):
        if score >= least:
            best.setdefault(draft.passage.source.page.url, draft)
    return list(best.values())[:MOST]


def item_for(query: str, passages: Sequence[Passage]) -> Item:
    """Nothing from the memory is in it, so a page that takes over the model has nothing to make it tell."""
    shown = [
        {"number": number, "title": passage.source.page.title, "text": passage.text}
        for number, passage in enumerate(passages, 1)
    ]
    return Item({"question": query, "passages": shown})


def drafts_in(reply: Reply, passages: Sequence[Passage], extractor: str) -> list[Draft]:
    drafts = []
    for found in reply.findings[:MOST]:
        statement = " ".join(plain(found.statement, LONGEST_STATEMENT).split())
        if statement and 1 <= found.passage <= len(passages):
            passage = passages[found.passage - 1]
            drafts.append(Draft(passage, statement, *_located(found.quote, passage.text), extractor))
    return drafts


def _assertions(passage: Passage) -> Iterator[Draft]:
    """A sentence that starts with "It" comes with the one before."""
    spans = sentence_spans(passage.text)
    for place, (start, end) in enumerate(spans):
        own = passage.text[start:end]
        if len(own.split()) >= SHORTEST_WORDS and not own.endswith(("?", "？")) and not own.startswith("#"):
            start = spans[place - 1][0] if place and LEANS_BACK.match(own) else start
            yield Draft(passage, " ".join(passage.text[start:end].split()), passage.text[start:end], start)


def _located(quote: str, text: str) -> tuple[str, int]:
    """Widened to whole sentences, since a quote can start just after "It is a myth that"."""
    words = quote.split()
    match = re.search(r"\s+".join(map(re.escape, words)), text) if words else None
    if not match:
        return plain(quote, LONGEST_STATEMENT), -1
    spans = [(start, end) for start, end in sentence_spans(text) if start < match.end() and match.start() < end]
    return text[spans[0][0] : spans[-1][1]], spans[0][0]
