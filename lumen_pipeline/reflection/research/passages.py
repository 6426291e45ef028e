"""Cut pages into passages, and keep the few that bear on a question."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lumen_pipeline.models.light.reranker import relevance
from lumen_pipeline.reflection.research.web.search import Source
from lumen_pipeline.store.keywords import key_words, sentences

PASSAGE_CHARACTERS = 600
READ, KEPT = 24, 5
BEARS = -4.0  # the reranker's log odds. It is low, since an LLM can use what answers only in part
ABBREVIATION = re.compile(r"\b(?:[A-Z]|Dr|Mrs?|Ms|Prof|St|Mt|No|vs|e\.g|i\.e|approx|ca?)\. $")


@dataclass(frozen=True, slots=True)
class Passage:
    source: Source
    text: str


def best_passages(question: str, sources: Sequence[Source]) -> list[Passage]:
    """Shared words choose what the reranker reads, so that a long page costs no more than a short one."""
    wanted = key_words(question).keys()
    passages = {text: Passage(source, text) for source in reversed(sources) for text in _cut(source.page.text)}
    read = sorted(passages, key=lambda text: -len(wanted & key_words(text).keys()))[:READ]
    if not read:
        return []
    scores = relevance(question, [f"{passages[text].source.page.title}. {text}" for text in read])
    ranked = sorted(zip(scores.tolist(), read, strict=True), reverse=True)
    return [passages[text] for score, text in ranked[:KEPT] if score >= BEARS]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """A wrapped line or an abbreviation ends no sentence: what was cut off might be its "not"."""
    spans: list[tuple[int, int]] = []
    start, before = 0, ""
    for piece in sentences(text):
        if words := piece.strip():
            first = start + piece.index(words[0])
            wrapped = before.rstrip()[-1:].isalnum() and before.endswith("\n") and words[0].islower()
            joined = wrapped or ABBREVIATION.search(before)
            spans.append((spans.pop()[0] if joined else first, first + len(words)))
        start, before = start + len(piece), piece
    return spans


def _cut(text: str) -> Iterator[str]:
    """Whole sentences. One that is longer than a passage is a table, a script or a list of links."""
    start = end = 0
    for first, last in sentence_spans(text):
        if last - start > PASSAGE_CHARACTERS or start == end:
            if end > start:
                yield text[start:end]
            start = first if last - first <= PASSAGE_CHARACTERS else last
        end = last
    if end > start:
        yield text[start:end]
