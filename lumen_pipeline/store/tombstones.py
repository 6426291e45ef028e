"""What has been forgotten, as keys and hashes. One file each, beside the journal, where no undo reaches."""

import json
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

from lumen_pipeline.errors import LumenError
from lumen_pipeline.ids import digest
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.echoes import Mark
from lumen_pipeline.store.home import Home

FINISHED, PENDING = ".json", ".pending"


@dataclass(frozen=True, slots=True, kw_only=True)
class Tombstone:
    tombstone_id: str
    """Random, and the salt of its hashes."""
    at: datetime
    messages: frozenset[str] = frozenset()
    conversations: frozenset[str] = frozenset()
    """Forgotten whole, with whatever is added to them."""
    thinned: frozenset[str] = frozenset()
    """The conversations that lost messages."""
    untitled: frozenset[str] = frozenset()
    topics: frozenset[str] = frozenset()
    hashes: frozenset[str] = frozenset()
    """Of whatever else names a forgotten thing, and may be text: its words, or an id that someone chose."""
    marks: tuple[Mark, ...] = ()

    def hash(self, *parts: object) -> str:
        return digest(self.tombstone_id, *parts)


class Tombstones:
    def __init__(self, home: Home) -> None:
        self._folder = home.root / "journal" / "forgotten"

    def all(self) -> list[Tombstone]:
        files = (path for path in self._folder.glob("*") if path.suffix in (FINISHED, PENDING))
        return sorted(map(_read, files), key=lambda each: (each.at, each.tombstone_id))

    def pending(self) -> list[Tombstone]:
        """Those whose text may still be in some file."""
        return [_read(path) for path in sorted(self._folder.glob(f"*{PENDING}"))]

    def add(self, tombstone: Tombstone) -> None:
        fields = {
            name: sorted(value) if isinstance(value, frozenset) else value for name, value in asdict(tombstone).items()
        }
        write_text(self._file(tombstone, PENDING), json.dumps(fields, default=datetime.isoformat))

    def finish(self, tombstone: Tombstone) -> None:
        self._file(tombstone, PENDING).replace(self._file(tombstone, FINISHED))

    def _file(self, tombstone: Tombstone, suffix: str) -> Path:
        return self._folder / f"{digest(tombstone.tombstone_id)}{suffix}"


def refuse_while_forgetting(home: Home) -> None:
    if Tombstones(home).pending():
        raise LumenError(f"{home.root} is in the middle of forgetting something; `lumen run` finishes that")


def _read(path: Path) -> Tombstone:
    try:
        fields = json.loads(path.read_bytes())
        marks = tuple(Mark(tuple(mark["words"]), mark["needed"], mark["lasting"]) for mark in fields.pop("marks"))
        tombstone_id, at = fields.pop("tombstone_id"), datetime.fromisoformat(fields.pop("at"))
        sets = {name: frozenset(values) for name, values in fields.items()}
        return Tombstone(tombstone_id=tombstone_id, at=at, marks=marks, **sets)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise LumenError(f"{path} is damaged: restore it, or else what was forgotten may be read again") from None
