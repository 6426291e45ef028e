"""A huge first import is published in waves, the newest messages first, so that it is of use within minutes."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate

from lumen_pipeline.query.recall.passages import CODE
from lumen_pipeline.rows.evidence import Message
from lumen_pipeline.steps.build import Build
from lumen_pipeline.steps.months import CLAIMS, MESSAGES, SINCE
from lumen_pipeline.steps.scope import place_of

# Work is counted in messages, and people's prose adds to it, as that is what the slow models read.
CHARACTERS_AS_WORK = 300
FIRST_WAVE = 4_000
# Each wave repeats all that follows extraction. Waves grow so fast that the repeats add at most a quarter of that.
GROWTH = 5


@dataclass(frozen=True, slots=True)
class Wave:
    since: str | None
    """The place of its oldest message. None for the last wave, which takes in everything."""
    messages: int
    """How many the store holds after it."""
    work: float
    """What it adds to the waves before it."""


def plan_waves(build: Build) -> list[Wave]:
    """The waves that are left of an import, or none if an ordinary run will do. Call it after the scan.

    The cuts depend on the evidence alone, so an import that was stopped goes on with the wave that it was in.
    """
    months = build.scope.months()
    begun = _begun_at(build, months)
    # An LLM would be paid to judge and write again in every wave, and a batch would become several.
    if not months or begun <= months[0] or _calls_llm(build):
        return []
    read = (message for month in months for message in build.evidence.read(month, build.now))
    places, efforts = zip(*sorted(((place_of(each), _work(each)) for each in read), reverse=True), strict=True)
    total = list(accumulate(efforts))
    if total[-1] < FIRST_WAVE * GROWTH:
        return []
    waves, size = [], FIRST_WAVE
    done = _work_done(build, places, total)
    while size * GROWTH <= total[-1]:
        since = places[bisect_left(total, size)]
        if since <= begun:  # a wave must not take back what an earlier run has built
            count = sum(place >= since for place in places)
            waves.append(Wave(since, count, max(total[count - 1] - done, 0)))
            done = max(done, total[count - 1])
        size *= GROWTH
    return [*waves, Wave(None, len(places), total[-1] - done)]


def _calls_llm(build: Build) -> bool:
    return build.llm.may_call and any(map(build.llm.serves, ("extract", "verify", "judge", "label", "write")))


def _begun_at(build: Build, months: list[str], table: str = MESSAGES.name) -> str:
    """The oldest place that a run has taken on. A whole month's name sorts before all its places."""
    for month in months:
        if manifest := build.tables.manifest(table, month):
            return manifest.inputs.get(SINCE, month)
    return "~"


def _work_done(build: Build, places: tuple[str, ...], total: list[float]) -> float:
    extracted = _begun_at(build, build.scope.months(), CLAIMS.name)
    count = sum(place >= extracted for place in places)
    return total[count - 1] if count else 0.0


def _work(message: Message) -> float:
    return 1 + (0 if message.role == "assistant" else len(CODE.sub("", message.text)) / CHARACTERS_AS_WORK)
