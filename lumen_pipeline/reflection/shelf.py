"""Where reflection keeps its rows: under `history/`, so that they are backed up."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from lumen_pipeline.core.rows.reflection import Focus, Resonance, Thought
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import read_rows, write_rows

Row = TypeVar("Row")


def folder(home: Home) -> Path:
    return home.history / "reflection"


@dataclass(frozen=True)
class Shelf(Generic[Row]):
    """One file, replaced whole. Its writers hold the run lock; what a command decides goes to the journal."""

    name: str
    row_type: type[Row]

    def path(self, home: Home) -> Path:
        return folder(home) / f"{self.name}.parquet"

    def read(self, home: Home) -> list[Row]:
        return read_rows(self.path(home), self.row_type)

    def write(self, home: Home, rows: Iterable[Row]) -> None:
        write_rows(self.path(home), self.row_type, rows)

    def clear(self, home: Home) -> None:
        self.path(home).unlink(missing_ok=True)

    def discard(self, home: Home, goes: Callable[[Row], bool]) -> None:
        rows = self.read(home)
        kept = [row for row in rows if not goes(row)]
        if len(kept) < len(rows):
            self.write(home, kept)


THOUGHTS = Shelf("thoughts", Thought)
TURNS = Shelf("attention", Focus)
RESONANCES = Shelf("resonances", Resonance)
