"""From messages to topics."""

from lumen_pipeline.assets.evidence import messages
from lumen_pipeline.assets.factories import monthly_asset, whole_asset
from lumen_pipeline.core.rows.topics import Topic
from lumen_pipeline.steps import topics as step
from lumen_pipeline.steps.months import EMBEDDINGS, SUMMARIES

summaries = monthly_asset(
    SUMMARIES,
    deps=[messages],
    group="topics",
    doing="Summarising conversations",
    description="A row is an upstream leaf summary, or else a digest of a stretch of conversation.",
)

embeddings = monthly_asset(
    EMBEDDINGS,
    deps=[summaries],
    group="topics",
    doing="Embedding summaries",
    description="A row is the vector of one summary. A change of model rebuilds every month.",
)

topics = whole_asset(
    step.NAME,
    step.build_topics,
    deps=[embeddings],
    group="topics",
    doing="Finding topics",
    description="A row is a topic: found with UMAP and HDBSCAN, and between discoveries grown by tagging.",
    version=SUMMARIES.version,
    row_type=Topic,
    checks=step.CHECKS,
)
