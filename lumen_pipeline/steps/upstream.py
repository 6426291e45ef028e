"""Whether an asset can be built alone."""

from collections.abc import Iterator

from lumen_pipeline.errors import LumenError
from lumen_pipeline.steps import store, topics
from lumen_pipeline.steps.beliefs import BELIEFS
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.steps.months import CLAIMS, EMBEDDINGS
from lumen_pipeline.steps.pages import SYNTHESES
from lumen_pipeline.steps.tail import Tail
from lumen_pipeline.store.tables import WHOLE


def require_upstream(build: RunContext, asset: str) -> None:
    """Left alone, an asset would take months that were never built for an empty history."""
    if missing := next(_missing(build, asset), None):
        raise LumenError(
            f"{asset} needs {missing}, which is missing or out of date: "
            f"run `lumen run --only {missing}` first, or `lumen run` for every stage"
        )


def _missing(build: RunContext, asset: str) -> Iterator[str]:
    """The earliest first. The monthly assets need nothing, as they build what they lack."""
    tails = _chain(SYNTHESES)
    names = [*(tail.name for tail in tails), store.NAME]
    if asset != topics.NAME and asset not in names:
        return
    months = build.evidence.partitions(build.now)
    monthly = EMBEDDINGS if asset == topics.NAME else CLAIMS
    if monthly.stale(build, months) or not monthly.built(build):
        yield monthly.name
    if asset == topics.NAME:
        return
    grouped = build.tables.manifest(topics.NAME, WHOLE)
    if names.index(asset) >= names.index(BELIEFS.name) and not (grouped and grouped.inputs):
        yield topics.NAME
    for tail in tails[: names.index(asset)]:
        try:
            built_at = tail.require(build).built_at
        except LumenError:
            yield tail.name
        else:
            if tail is BELIEFS and grouped and grouped.built_at > built_at:
                yield tail.name


def _chain(last: Tail) -> list[Tail]:
    return [*_chain(last.after), last] if last.after else [last]
