"""Code versions that nobody has to remember to raise."""

import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
SOURCE_SUFFIXES = {".py", ".sql", ".lm", ".lark", ".j2", ".txt", ".json"}


@cache
def code_version(*packages: str) -> str:
    """A digest of the packages' source. A needless change of it is cheap, since model results are kept."""
    combined = hashlib.sha256()
    for package in (*packages, "rows"):
        for path in sorted((PACKAGE / package).rglob("*")):
            if path.suffix in SOURCE_SUFFIXES:
                combined.update(path.read_bytes())
    return combined.hexdigest()[:12]
