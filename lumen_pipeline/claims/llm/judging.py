"""Have an LLM settle the pairs of claims that the small model is unsure of."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel

from lumen_pipeline.claims.contradict import Comparison
from lumen_pipeline.claims.llm.lines import abridged
from lumen_pipeline.core.rows.claims import ConflictKind
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.llm.task import Item, Task, read_prompt

LEAST_DOUBT = 0.15
QUOTE_BYTES = 240


class Ruling(BaseModel):
    relation: Literal["compatible", "nuance", "update", "direct"]


JUDGE = Task("judge", "judge", read_prompt(__package__, "judge"), Ruling, 12, activity="Settling contradictions")


def settle(llm: Llm, comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Where the small model is sure of an update, or all but sure that nothing clashes, its word stands."""
    doubtful = [n for n, each in enumerate(comparisons) if each.chance >= LEAST_DOUBT and not _is_update(each)]
    settled = list(comparisons)
    for number, ruling in zip(doubtful, llm.answers(JUDGE, [_item(settled[n]) for n in doubtful]), strict=True):
        if ruling:
            settled[number] = _ruled(settled[number], ruling)
    return settled


def _is_update(comparison: Comparison) -> bool:
    return comparison.clash is not None and comparison.clash[0] == "update"


def _ruled(comparison: Comparison, ruling: Ruling) -> Comparison:
    if ruling.relation == "compatible":
        return replace(comparison, clash=None)
    # What was said with doubt retires nothing, whoever judges it.
    kind: ConflictKind = "direct" if ruling.relation == "update" and comparison.later.hedged else ruling.relation
    return replace(comparison, clash=(kind, comparison.chance))


def _item(comparison: Comparison) -> Item:
    earlier, later = comparison.earlier, comparison.later
    question = {
        "earlier": earlier.statement,
        "later": later.statement,
        "days": [str(earlier.said_at.date()), str(later.said_at.date())],
        "words": abridged(later.quote, QUOTE_BYTES),
    }
    return Item(question, (earlier.message_key, later.message_key))
