"""From sources to messages."""

from lumen_pipeline.assets.factories import monthly_asset, whole_asset
from lumen_pipeline.steps.months import MESSAGES
from lumen_pipeline.steps.sources import scan_sources

sources = whole_asset(
    "sources",
    scan_sources,
    deps=[],
    group="evidence",
    doing="Scanning sources",
    description="A row is a source registered in `lumen.toml`. Only those that changed are read.",
    version=MESSAGES.version,
    kind="file",
)

messages = monthly_asset(
    MESSAGES,
    deps=[sources],
    group="evidence",
    doing="Checking messages",
    description="A row is a message or an upstream summary, cleaned of wrappers and secrets: Lumen's own copy.",
)
