"""What must hold of pages."""

from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.store.expectations import Suite

SYNTHESES = Suite(Synthesis, ("topic_id", "version"), ranges={"version": (1, None)})
