"""From claims to beliefs, pages and the published store."""

from lumen_pipeline.assets.claims import contradictions
from lumen_pipeline.assets.factories import tail_asset, whole_asset
from lumen_pipeline.core.rows.beliefs import Belief
from lumen_pipeline.steps import store as step
from lumen_pipeline.steps.beliefs import BELIEFS
from lumen_pipeline.steps.pages import SYNTHESES

beliefs = tail_asset(
    BELIEFS,
    deps=[contradictions],
    group="memory",
    doing="Forming beliefs",
    description="A row is one statement over one period of validity, with its confidence after decay.",
)

syntheses = tail_asset(
    SYNTHESES,
    deps=[beliefs],
    group="memory",
    doing="Composing pages",
    description="A row is one version of a topic's page, with its brief.",
)

store = whole_asset(
    step.NAME,
    step.publish_store,
    deps=[syntheses],
    group="memory",
    doing="Publishing",
    description="`lumen.duckdb`, built anew, checked and swapped in; then the pages. A row here is a belief.",
    version=step.VERSION,
    row_type=Belief,
    checks=step.CHECKS,
    kind="duckdb",
)
