"""Pay once: every model result, kept per item with the messages that it came from."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from lumen_pipeline.ids import digest
from lumen_pipeline.progress import counting

Item = TypeVar("Item")
Origins = Sequence[Sequence[str]]

CHUNK = 128  # results are saved this often, so an interrupted run loses little

SCHEMA = """
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS origins (
    message_key TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (message_key, key)
) WITHOUT ROWID;
"""


class ResultCache:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "results.sqlite"
        self.computed = 0
        """How many items a model has been called for, through this object."""

    def fetch(
        self,
        model: str,
        items: Sequence[Item],
        origins: Origins,
        compute: Callable[[list[Item]], Sequence[bytes]],
        label: str,
    ) -> list[bytes]:
        """Return each item's result, computing only those never seen.

        `model` names everything but the item that decides the result. `origins` lists, for each item, the keys
        of the messages whose text is in it.
        """
        if not items:
            return []
        keys = [digest(model, item, length=32) for item in items]
        with closing(self._connect()) as db:
            found = {key: row[0] for key in set(keys) if (row := _lookup(db, key))}
            with db:
                links = ((message, key) for key, messages in zip(keys, origins, strict=True) for message in messages)
                db.executemany("INSERT OR IGNORE INTO origins VALUES (?, ?)", links)
            wanted = {key: item for key, item in zip(keys, items, strict=True) if key not in found}
            # Items of like length share a batch, which keeps padding small.
            missing = sorted(wanted, key=lambda key: (len(str(wanted[key])), key))
            if missing:
                with counting(label, len(missing)) as advance:
                    for start in range(0, len(missing), CHUNK):
                        chunk = missing[start : start + CHUNK]
                        results = dict(zip(chunk, compute([wanted[key] for key in chunk]), strict=True))
                        with db:
                            db.executemany("INSERT OR IGNORE INTO results VALUES (?, ?)", results.items())
                        found |= results
                        self.computed += len(chunk)
                        advance(len(chunk))
        return [found[key] for key in keys]

    def forget(self, message_keys: Sequence[str], is_echo: Callable[[bytes], bool]) -> None:
        """Also removes results that name no message, as nothing says what they came from. No free page keeps any."""
        if not self.path.exists():
            return
        with closing(self._connect()) as db:
            db.create_function("is_echo", 1, is_echo)
            with db:
                keys = [(key,) for key in message_keys]
                db.executemany("DELETE FROM results WHERE key IN (SELECT key FROM origins WHERE message_key = ?)", keys)
                db.execute("DELETE FROM results WHERE key NOT IN (SELECT key FROM origins) OR is_echo(value)")
                db.execute("DELETE FROM origins WHERE key NOT IN (SELECT key FROM results)")
            db.execute("VACUUM")

    def lookup(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Those of the results that are kept. With `keep`, it serves a model whose results come late or not at all."""
        if not keys or not self.path.exists():
            return {}
        with closing(self._connect()) as db:
            return {key: row[0] for key in keys if (row := _lookup(db, key))}

    def keep(self, results: Mapping[str, bytes], origins: Mapping[str, Sequence[str]]) -> None:
        self.link([(key, origins[key]) for key in results])
        with closing(self._connect()) as db, db:
            db.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", results.items())

    def link(self, origins: Sequence[tuple[str, Sequence[str]]]) -> None:
        """Note, for each key, messages that its result came from."""
        with closing(self._connect()) as db, db:
            links = ((message, key) for key, messages in origins for message in messages)
            db.executemany("INSERT OR IGNORE INTO origins VALUES (?, ?)", links)

    def drop(self, keys: Sequence[str]) -> None:
        with closing(self._connect()) as db, db:
            db.executemany("DELETE FROM results WHERE key = ?", ((key,) for key in keys))

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        db = sqlite3.connect(self.path, timeout=60)
        db.executescript(SCHEMA)
        return db


def _lookup(db: sqlite3.Connection, key: str) -> tuple[bytes] | None:
    row: tuple[bytes] | None = db.execute("SELECT value FROM results WHERE key = ?", (key,)).fetchone()
    return row
