"""Derived rows under `parquet/`: a folder for each asset, and in it one for each month or one for the whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import MANIFEST
from lumen_pipeline.store.parquet import read_rows, write_rows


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


Row = TypeVar("Row")

WHOLE = "all"


@dataclass(frozen=True, slots=True)
class Tables:
    home: Home

    def write(self, asset: str, part: str, tables: Mapping[type, Sequence[Any]], manifest: Manifest) -> None:
        """Replace one part of an asset. After a crash in between, the part is out of date and is built again."""
        folder = self._folder(asset, part)
        if previous := read_manifest(folder / MANIFEST):
            write_manifest(folder / MANIFEST, previous.voided())
        for row_type, rows in tables.items():
            if rows:
                write_rows(self.file(asset, part, row_type), row_type, rows)
            else:
                self.file(asset, part, row_type).unlink(missing_ok=True)
        files = tuple(self.file(asset, part, row_type).name for row_type, rows in tables.items() if rows)
        write_manifest(folder / MANIFEST, manifest.model_copy(update={"files": files}))

    def read(self, asset: str, part: str, row_type: type[Row]) -> list[Row]:
        return read_rows(self.file(asset, part, row_type), row_type)

    def manifest(self, asset: str, part: str) -> Manifest | None:
        return read_manifest(self._folder(asset, part) / MANIFEST)

    def current(self, asset: str, part: str, inputs: Mapping[str, str]) -> Manifest | None:
        """The manifest, if the part was built from these inputs and none of its files has gone since."""
        manifest = self.manifest(asset, part)
        if manifest is None or manifest.inputs != inputs:
            return None
        return manifest if all((self._folder(asset, part) / name).exists() for name in manifest.files) else None

    def parts(self, asset: str) -> list[str]:
        """The parts that have been built, up to date or not, in order."""
        return sorted(path.parent.name for path in (self.home.parquet / asset).glob(f"*/{MANIFEST}"))

    def _folder(self, asset: str, part: str) -> Path:
        return self.home.parquet / asset / part

    def file(self, asset: str, part: str, row_type: type) -> Path:
        return self._folder(asset, part) / f"{row_type.__name__.lower()}.parquet"
