"""Identifiers that depend on content alone."""

import hashlib
import json


def digest(*parts: object, length: int = 16) -> str:
    """Hash the parts to hexadecimal. Equal parts give an equal digest on every machine."""
    encoded = json.dumps(parts, default=str, sort_keys=True, separators=(",", ":")).encode()
    return hashlib.sha256(encoded).hexdigest()[:length]
