"""From messages to verified claims and their conflicts."""

from lumen_pipeline.assets.evidence import messages
from lumen_pipeline.assets.factories import monthly_asset, tail_asset
from lumen_pipeline.assets.topics import topics
from lumen_pipeline.steps.claims import CONFLICTS, GROUPINGS, VERIFICATIONS
from lumen_pipeline.steps.months import CLAIMS

extracted_claims = monthly_asset(
    CLAIMS,
    # Without the direct edge from `messages`, Dagster silently leaves this asset out of a backfill from the lineage
    # page: it passes a range of months along partitioned assets only.
    deps=[messages, topics],
    group="claims",
    doing="Extracting claims",
    description="A row is one occurrence of a claim, with its quote. It follows topics, but no claim depends on one.",
)

deduplicated_claims = tail_asset(
    GROUPINGS,
    deps=[extracted_claims],
    group="claims",
    doing="Merging repeats",
    description="A row puts a claim in a group of claims that entail each other.",
)

verified_claims = tail_asset(
    VERIFICATIONS,
    deps=[deduplicated_claims],
    group="claims",
    doing="Verifying claims",
    description="A row is the verdict on a claim, from a mechanical pass and then a model that reads the source.",
)

contradictions = tail_asset(
    CONFLICTS,
    deps=[verified_claims],
    group="claims",
    doing="Looking for contradictions",
    description="A row is a pair of verified claims about one subject that pull against each other.",
)
