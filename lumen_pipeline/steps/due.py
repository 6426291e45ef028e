"""Whether a scheduled run has anything to do. Nothing here parses a source or loads a model."""

from lumen_pipeline.sources.observations import pending_observations
from lumen_pipeline.sources.registry import list_sources
from lumen_pipeline.steps import topics
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.steps.months import EMBEDDINGS, FOR_TOPICS, stale_months
from lumen_pipeline.store.tables import WHOLE


def has_input(build: RunContext) -> bool:
    return bool(build.settings.sources or pending_observations(build.home) or build.evidence.partitions(build.now))


def has_untagged_input(build: RunContext) -> bool:
    if pending_observations(build.home) or any(
        source.state in ("new", "changed") for source in list_sources(build.home)
    ):
        return True
    if stale_months(build, FOR_TOPICS):
        return True
    # A run may have been cut off between embedding and tagging.
    tagged = build.tables.manifest(topics.NAME, WHOLE)
    embedded = (build.tables.manifest(EMBEDDINGS.name, month) for month in EMBEDDINGS.built(build))
    return any(month and (tagged is None or month.built_at > tagged.built_at) for month in embedded)
