"""Remove credentials from a conversation before any of it is written."""

from lumen_pipeline.sources.secrets.removal import (
    REPLACEMENT,
    remove_from_name,
    remove_secrets,
    removed_from,
    states_credential,
)

__all__ = ["REPLACEMENT", "remove_from_name", "remove_secrets", "removed_from", "states_credential"]
