"""The record that makes derived rows count: what they were made from, and which checks they passed."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from lumen_pipeline.store.atomic import write_text


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    inputs: dict[str, str]
    """Fingerprints and versions of all that decides the rows."""
    rows: int
    checks: tuple[str, ...]
    built_at: datetime
    as_of: datetime | None = None
    """The decay clock of the run that built the rows."""
    journal: str | None = None
    """The journal's mark when the rows were built. It is no input: a decision must not fail a run in progress."""
    files: tuple[str, ...] = ()

    def voided(self) -> "Manifest":
        """A manifest that matches no inputs, yet keeps its month among those that have been built."""
        return self.model_copy(update={"inputs": {}})


def read_manifest(path: Path) -> Manifest | None:
    """A damaged manifest counts as none: what it described is derived, and is built again."""
    try:
        return Manifest.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def write_manifest(path: Path, manifest: Manifest) -> None:
    write_text(path, manifest.model_dump_json(indent=2) + "\n")
