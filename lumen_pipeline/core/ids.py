"""Identifiers that depend on content alone."""

import hashlib
import json

# `json.dumps` would build an encoder for every call, which takes longer than the hash.
_encode = json.JSONEncoder(default=str, sort_keys=True, separators=(",", ":")).encode


def content_hash(*parts: object, length: int = 16) -> str:
    """Hash the parts to hexadecimal. Equal parts give an equal digest on every machine."""
    return hashlib.sha256(_encode(parts).encode()).hexdigest()[:length]
