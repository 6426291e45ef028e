"""Remove credentials from a conversation before any of it is written."""

from lumen_pipeline.sources.secrets.removal import REPLACEMENT, remove_secrets

__all__ = ["REPLACEMENT", "remove_secrets"]
