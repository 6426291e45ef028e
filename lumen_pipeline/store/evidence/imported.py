"""Rows imported from Epistemic Memory: a Parquet file for each kind under `evidence/imported/`."""

import hashlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.imported import (
    ImportedClaim,
    ImportedContradiction,
    ImportedMember,
    ImportedSource,
    ImportedTopic,
)
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import read_rows, write_rows

Row = TypeVar("Row")

# For each kind, its file and the fields that identify a row. None comes before a kind that it points at.
KINDS: dict[type, tuple[str, tuple[str, ...]]] = {
    ImportedTopic: ("topics", ("topic_id",)),
    ImportedMember: ("members", ("topic_id", "message_id")),
    ImportedClaim: ("claims", ("imported_id",)),
    ImportedSource: ("sources", ("imported_id", "message_id", "excerpt")),
    ImportedContradiction: ("contradictions", ("imported_a", "imported_b")),
}


@dataclass(frozen=True, slots=True)
class ImportedRepository:
    """Reads and writes the imported rows."""

    home: Home

    def read(self, row_type: type[Row]) -> list[Row]:
        return read_rows(self._file(row_type), row_type)

    def merged(self, row_type: type[Row], incoming: Sequence[Row]) -> list[Row]:
        """Return the stored rows with these. The later version wins, whichever was imported first."""
        fields = KINDS[row_type][1]
        ranked = sorted([*self.read(row_type), *incoming], key=_rank)
        best = {tuple(getattr(row, name) for name in fields): row for row in ranked}
        return [best[key] for key in sorted(best)]

    def write(self, row_type: type[Row], rows: Sequence[Row]) -> int:
        """Replace the stored rows, and return how many are new or changed."""
        stored = set(self.read(row_type))
        if set(rows) != stored:
            write_rows(self._file(row_type), row_type, rows)
        return len(set(rows) - stored)

    def fingerprint(self) -> str:
        """Return a hash that changes when the claims or their sources do."""
        files = [(path, path.stat()) for path in map(self._file, (ImportedClaim, ImportedSource)) if path.exists()]
        return content_hash(
            [_content_hash(path, (stat.st_ino, stat.st_mtime_ns, stat.st_size)) for path, stat in files]
        )

    def _file(self, row_type: type) -> Path:
        return self.home.evidence / "imported" / f"{KINDS[row_type][0]}.parquet"


def _rank(row: Any) -> tuple[datetime, int, str]:
    """Rank versions by time, then by filled fields: Epistemic Memory fills some in without updating the time."""
    values = astuple(row)
    filled = sum(value is not None for value in values)
    return getattr(row, "updated_at", None) or datetime.min, filled, content_hash(values)


@lru_cache(maxsize=8)
def _content_hash(path: Path, _version: tuple[int, ...]) -> str:
    """Hash a file. The result is cached until it is replaced, since every month's inputs include it."""
    return hashlib.sha256(path.read_bytes()).hexdigest()
