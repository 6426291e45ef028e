"""A huge first import is published in waves, the newest messages first, so that it is of use within minutes."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import NamedTuple

from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.settings.llm import OUTSIDE_RUNS, ROUTES
from lumen_pipeline.query.recall.index import CODE
from lumen_pipeline.steps.context import RunContext, sort_key
from lumen_pipeline.steps.months import CLAIMS, MESSAGES, SINCE

# Work is counted in messages, and people's prose adds to it, as that is what the slow models read.
CHARACTERS_AS_WORK = 300
FIRST_BATCH = 4_000
# Each wave repeats all that follows extraction. Waves grow so fast that the repeats add at most a quarter of that.
GROWTH = 5

WHOLE, NOTHING = "", "~"  # before and after every place


@dataclass(frozen=True, slots=True)
class ImportBatch:
    since: str | None
    """The place of its oldest message. None for the last wave, which takes in everything."""
    messages: int
    """How many the store holds after it."""
    work: float
    """What it adds to the waves before it."""


class _Item(NamedTuple):
    place: str
    work: float
    left: float


def plan_import(build: RunContext) -> list[ImportBatch]:
    """The waves that are left of an import, or none if an ordinary run will do. Call it after the scan.

    The cuts depend on the evidence alone, so an import that was stopped goes on with the wave that it was in.
    """
    # An LLM would be paid to judge and write again in every wave. Workers take whole months.
    if build.workers or (build.llm.may_call and any(map(build.llm.serves, set(ROUTES) - OUTSIDE_RUNS))):
        return []
    months = build.scope.months()
    extracted = {month: _built_from(build, CLAIMS.name, month) for month in months}
    unfinished = {month: _listed(build, month, extracted[month]) for month in months if extracted[month] != WHOLE}
    if sum(item.left for items in unfinished.values() for item in items) < FIRST_BATCH * GROWTH:
        return []
    listed = (unfinished.get(month) or _listed(build, month, WHOLE) for month in months)
    items = sorted(chain.from_iterable(listed), reverse=True)
    # A wave must not take back what an earlier run has built. A month's name sorts before all its places.
    begun = min(_built_from(build, MESSAGES.name, month) or month for month in months)
    waves: list[ImportBatch] = []
    for since in [*(cut for cut in _cuts(items) if cut <= begun), None]:
        taken = [item.left for item in items if item.place >= (since or "")]
        work = sum(taken) - sum(wave.work for wave in waves)
        if work > 0 or since is None:
            waves.append(ImportBatch(since, len(taken), work))
    return waves


def _cuts(items: Sequence[_Item]) -> Iterator[str]:
    total, size = list(accumulate(item.work for item in items)), FIRST_BATCH
    while size * GROWTH <= total[-1]:
        yield items[bisect_left(total, size)].place
        size *= GROWTH


def _built_from(build: RunContext, table: str, month: str) -> str:
    """The first place in the month that the table covers."""
    manifest = build.tables.manifest(table, month)
    return manifest.inputs.get(SINCE, WHOLE) if manifest else NOTHING


def _listed(build: RunContext, month: str, extracted: str) -> list[_Item]:
    """Months are read one at a time and not kept, since the first wave needs few of them."""
    found = ((sort_key(message), _work(message)) for message in build.evidence.read(month, build.now))
    return [_Item(place, work, work if place < extracted else 0.0) for place, work in found]


def _work(message: Message) -> float:
    return 1 + (0 if message.role == "assistant" else len(CODE.sub("", message.text)) / CHARACTERS_AS_WORK)
