"""Have an LLM judge the pairs of claims that may conflict. Its ruling replaces the pair model's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel

from lumen_pipeline.claims.contradictions import Comparison, may_retire
from lumen_pipeline.claims.llm.prompts import abridged
from lumen_pipeline.core.rows.claims import ConflictKind
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.llm.task import Item, Task, read_prompt

MIN_PROBABILITY = 0.15
QUOTE_BYTES = 240


class Ruling(BaseModel):
    relation: Literal["compatible", "nuance", "update", "direct"]


JUDGE = Task("judge", "judge", read_prompt(__package__, "judge"), Ruling, 12, activity="Settling contradictions")


def judge_pairs(llm: Llm, comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Return the comparisons with the LLM's rulings. Very unlikely conflicts are not sent to it."""
    doubtful = [n for n, each in enumerate(comparisons) if each.probability >= MIN_PROBABILITY]
    judged = list(comparisons)
    for number, ruling in zip(doubtful, llm.answers(JUDGE, [_item(judged[n]) for n in doubtful]), strict=True):
        if ruling:
            judged[number] = _apply_ruling(judged[number], ruling)
    return judged


def _apply_ruling(comparison: Comparison, ruling: Ruling) -> Comparison:
    if ruling.relation == "compatible":
        return replace(comparison, conflict=None)
    is_unsure = ruling.relation == "update" and not may_retire(comparison.earlier, comparison.later)
    kind: ConflictKind = "possible" if is_unsure else ruling.relation
    return replace(comparison, conflict=(kind, comparison.probability))


def _item(comparison: Comparison) -> Item:
    earlier, later = comparison.earlier, comparison.later
    question = {
        "earlier": earlier.statement,
        "later": later.statement,
        "days": [str(earlier.said_at.date()), str(later.said_at.date())],
        "words": abridged(later.quote, QUOTE_BYTES),
    }
    return Item(question, (earlier.message_key, later.message_key))
