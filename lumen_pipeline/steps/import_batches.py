"""A huge first import is published in batches, the newest messages first, so that it is of use within minutes."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import NamedTuple

from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.settings.llm import OUTSIDE_RUNS, ROUTES
from lumen_pipeline.language.passages import CODE
from lumen_pipeline.steps.context import RunContext, sort_key

# Work is counted in messages, and people's prose adds to it, as that is what the slow models read.
CHARACTERS_AS_WORK = 300
FIRST_BATCH = 4_000
# Each batch repeats all that follows extraction. Batches grow so fast that the repeats add at most a quarter of that.
GROWTH = 5

WHOLE, NOTHING = "", "~"  # before and after every sort key


@dataclass(frozen=True, slots=True)
class ImportBatch:
    since: str | None
    """The sort key of its oldest message. None for the last batch, which takes in everything."""
    messages: int
    """How many the store holds after it."""
    work: float
    """What it adds to the batches before it."""


class _Item(NamedTuple):
    key: str
    work: float
    left: float


def plan_import(run: RunContext) -> list[ImportBatch]:
    """Return the batches that are left of an import, or none if an ordinary run will do. Call it after the scan.

    The cuts depend on the evidence alone, so an import that was stopped goes on with the batch that it was in.
    """
    # An LLM would be paid to judge and write again in every batch. Workers take whole months.
    if run.workers or (run.llm.may_call and any(map(run.llm.serves, set(ROUTES) - OUTSIDE_RUNS))):
        return []
    months = run.scope.months()
    extracted = {month: _built_from(run, "extracted_claims", month) for month in months}
    unfinished = {month: _listed(run, month, extracted[month]) for month in months if extracted[month] != WHOLE}
    if sum(item.left for items in unfinished.values() for item in items) < FIRST_BATCH * GROWTH:
        return []
    listed = (unfinished.get(month) or _listed(run, month, WHOLE) for month in months)
    items = sorted(chain.from_iterable(listed), reverse=True)
    # A batch must not take back what an earlier run has built. A month's name sorts before all its sort keys.
    begun = min(_built_from(run, "messages", month) or month for month in months)
    batches: list[ImportBatch] = []
    for since in [*(cut for cut in _cuts(items) if cut <= begun), None]:
        taken = [item.left for item in items if item.key >= (since or "")]
        work = sum(taken) - sum(batch.work for batch in batches)
        if work > 0 or since is None:
            batches.append(ImportBatch(since, len(taken), work))
    return batches


def _cuts(items: Sequence[_Item]) -> Iterator[str]:
    total, size = list(accumulate(item.work for item in items)), FIRST_BATCH
    while size * GROWTH <= total[-1]:
        yield items[bisect_left(total, size)].key
        size *= GROWTH


def _built_from(run: RunContext, table: str, month: str) -> str:
    """Return the first sort key in the month that the table covers."""
    manifest = run.files.manifest(table, month)
    return manifest.since if manifest else NOTHING


def _listed(run: RunContext, month: str, extracted: str) -> list[_Item]:
    """Return the month's messages as items. The messages are not kept, since the first batch needs few of them."""
    found = ((sort_key(message), _work(message)) for message in run.scope.evidence.read(month, run.now))
    return [_Item(key, work, work if key < extracted else 0.0) for key, work in found]


def _work(message: Message) -> float:
    return 1 + (0 if message.role == "assistant" else len(CODE.sub("", message.text)) / CHARACTERS_AS_WORK)
