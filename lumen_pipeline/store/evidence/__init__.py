"""Lumen's own copy of what was said, under `evidence/`."""

from lumen_pipeline.store.evidence.messages import Evidence

__all__ = ["Evidence"]
