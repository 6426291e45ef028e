"""The journal: an append-only log of the user's decisions. Only forgetting changes an entry."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.atomic import sync_folder, write_text
from lumen_pipeline.store.home import Home

UNDO = "undo"


@dataclass(frozen=True, slots=True)
class Entry:
    entry_id: str
    at: datetime
    kind: str
    """The area and the verb, as in `topic.rename`."""
    body: dict[str, Any]


class Journal:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.path = home.root / "journal" / "entries.jsonl"

    def append(self, kind: str, body: dict[str, Any], at: datetime) -> Entry:
        """Add an entry and sync it to disk. It never waits for a run."""
        with self._home.create().lock("journal"):
            whole = self._whole_lines()
            entry = Entry(content_hash(len(whole), kind, body, at.isoformat()), at, kind, body)
            self.path.parent.mkdir(exist_ok=True)
            with self.path.open("ab") as file:
                file.truncate(len(whole))
                file.write(_line(entry).encode())
                file.flush()
                os.fsync(file.fileno())
            sync_folder(self.path.parent)
        return entry

    def undo(self, entry: Entry, at: datetime) -> Entry:
        return self.append(UNDO, {"entry_id": entry.entry_id}, at)

    def rewrite(self, entries: list[Entry]) -> None:
        """Replace all entries. The caller has held the journal's lock since it read them."""
        write_text(self.path, "".join(map(_line, entries)))

    def written(self) -> list[Entry]:
        """Return every entry, including undos and the entries that they undid."""
        return [self._parse(line, number) for number, line in enumerate(self._whole_lines().splitlines(), start=1)]

    def entries(self, area: str = "") -> list[Entry]:
        """Return the decisions that were not undone, oldest first: all of them, or those of one area."""
        written = self.written()
        undone = {entry.body["entry_id"] for entry in written if entry.kind == UNDO}
        standing = [entry for entry in written if entry.kind != UNDO and entry.entry_id not in undone]
        return [entry for entry in standing if area in ("", entry.kind.partition(".")[0])]

    def fingerprint(self, area: str = "") -> str:
        """Return a hash of `entries(area)`. A decision and its undo leave it as it was."""
        return content_hash([entry.entry_id for entry in self.entries(area)])

    def mark(self) -> str:
        """Return a hash of the whole file. It changes with every entry, an undo included."""
        return hashlib.sha256(self._whole_lines()).hexdigest()[:16]

    def _whole_lines(self) -> bytes:
        """Return the file without an unfinished last line, which a crash cut short before it was confirmed."""
        written = self.path.read_bytes() if self.path.exists() else b""
        return written[: written.rfind(b"\n") + 1]

    def _parse(self, line: bytes, number: int) -> Entry:
        try:
            found = json.loads(line)
            return Entry(found["entry_id"], datetime.fromisoformat(found["at"]), found["kind"], dict(found["body"]))
        except (ValueError, KeyError, TypeError):
            raise LumenError(f"{self.path}: line {number} is damaged: restore the file, or delete the line") from None


def _line(entry: Entry) -> str:
    return json.dumps(asdict(entry), default=datetime.isoformat) + "\n"
