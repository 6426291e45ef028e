"""The result cache: every model result, stored for each item with the messages that it came from."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypeVar

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.progress import counting, warn
from lumen_pipeline.errors import LumenError

Item = TypeVar("Item")
Result = TypeVar("Result")
Origins = Sequence[Sequence[str]]
"""For each item, the keys of the messages whose text is in it."""
Link = tuple[str, str]

CHUNK = 512  # results are saved this often, so an interrupted run loses little
KEYS_PER_QUERY = 500
SCHEMA = """
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS origins (
    message_key TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (message_key, key)
) WITHOUT ROWID;
"""
PAGE_BYTES = 4096
WAIT_SECONDS = 600  # for another process's write
DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class ResultCache:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "results.sqlite"
        self.file = CacheFile(self.path)
        self.computed = 0
        """How many items a model has been called for, through this object."""

    def fetch(
        self,
        model: str,
        items: Sequence[Item],
        origins: Origins,
        compute: Callable[[list[Item]], Sequence[bytes]],
        label: str,
        chunk: int = CHUNK,
    ) -> list[bytes]:
        """Return each item's result, computing only those never seen.

        `model` names everything but the item that decides the result. `label` is shown with the progress.
        """
        if not items:
            return []
        keys = [content_hash(model, item, length=32) for item in items]
        found = self.lookup(keys)
        links = _links(zip(keys, origins, strict=True))
        wanted = {key: item for key, item in zip(keys, items, strict=True) if key not in found}
        if not wanted:
            self._save({}, links)
            return [found[key] for key in keys]
        # Items of similar length share a batch, which keeps padding small.
        missing = sorted(wanted, key=lambda key: (len(str(wanted[key])), key))
        with counting(label, len(missing), chunk) as advance:
            for batch in _batches(missing, chunk):
                results = dict(zip(batch, compute([wanted[key] for key in batch]), strict=True))
                # All the origins go with the first chunk: a small fetch is one commit, and no result is without them.
                self._save(results, links)
                links = []
                found |= results
                self.computed += len(batch)
                advance(len(batch))
        return [found[key] for key in keys]

    def forget(self, message_keys: Sequence[str], matches: Callable[[bytes], bool]) -> None:
        """Delete the results that came from these messages or that match, and leave no trace of them in any file.

        Results without origins are deleted too, as nothing says what they came from.
        """

        def delete(db: sqlite3.Connection) -> None:
            db.create_function("matches", 1, matches)
            keys = [(key,) for key in message_keys]
            db.executemany("DELETE FROM results WHERE key IN (SELECT key FROM origins WHERE message_key = ?)", keys)
            db.execute("DELETE FROM results WHERE key NOT IN (SELECT key FROM origins) OR matches(value)")
            db.execute("DELETE FROM origins WHERE key NOT IN (SELECT key FROM results)")
            db.commit()
            db.execute("VACUUM")

        if self.path.exists():
            self.file.run(delete)
        self.file.discard_copies()

    def lookup(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Return the stored results among these keys. Use it with `keep` where results come late or not at all."""
        return self.file.run(partial(_select, keys)) if keys and self.path.exists() else {}

    def keep(self, results: Mapping[str, bytes], origins: Mapping[str, Sequence[str]]) -> None:
        self._save(results, _links((key, origins[key]) for key in results), on_conflict="REPLACE")

    def link(self, origins: Sequence[tuple[str, Sequence[str]]]) -> None:
        """Record, for each key, more messages that its result came from."""
        self._save({}, _links(origins))

    def unlink_all_but(self, message_keys: Collection[str]) -> None:
        """Delete all origins but these. `forget` then deletes the results that are left with none."""

        def delete(db: sqlite3.Connection) -> None:
            db.create_function("is_known", 1, message_keys.__contains__)
            db.execute("DELETE FROM origins WHERE NOT is_known(message_key)")

        if self.path.exists():
            self.file.run(delete)

    def drop(self, keys: Sequence[str]) -> None:
        self.file.run(lambda db: db.executemany("DELETE FROM results WHERE key = ?", ((key,) for key in keys)))

    def _save(self, results: Mapping[str, bytes], links: Sequence[Link], on_conflict: str = "IGNORE") -> None:
        """Insert results and origins. A known origin changes no page, so a fetch with nothing new writes nothing."""

        def insert(db: sqlite3.Connection) -> None:
            db.executemany("INSERT OR IGNORE INTO origins VALUES (?, ?)", links)
            db.executemany(f"INSERT OR {on_conflict} INTO results VALUES (?, ?)", results.items())

        if results or links:
            self.file.run(insert)


class CacheFile:
    """The cache's SQLite file. It uses a rollback journal, as a write-ahead log fails on storage that hosts share."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damaged = path.with_name(".damaged")
        """Where a damaged file is set aside."""
        self._lock = threading.RLock()
        self._db: sqlite3.Connection | None = None
        self._opened_as: tuple[int, int] | None = None

    def run(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        """Do the work as one transaction. If the file proves damaged, set it aside and do the work again."""
        with self._lock:
            try:
                try:
                    with self._connection() as db:
                        return work(db)
                except sqlite3.DatabaseError as error:
                    if not _is_damage(error):
                        raise
                self.set_aside_if_damaged()
                with self._connection() as db:
                    return work(db)
            except sqlite3.DatabaseError as error:
                raise LumenError(f"{self.path}: {error}") from None

    def is_sound(self) -> bool:
        """Return False if the file is damaged. Reads all of it, and changes nothing."""
        # Only a writer can roll back what a killed one left. The error that a reader gets until then is not damage.
        try:
            with closing(sqlite3.connect(f"{self.path.resolve().as_uri()}?mode=ro", uri=True, timeout=5)) as db:
                _check_length(db, self.path)
                return bool(db.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))
        except sqlite3.DatabaseError as error:
            return not _is_damage(error)

    def set_aside_if_damaged(self) -> None:
        """Rename a damaged file, so that the next write starts an empty one."""
        from filelock import FileLock

        with FileLock(self.path.with_name(".lock")):
            if self.is_sound():  # or another process has already set it aside
                return
            self.path.replace(self.damaged)
        warn(
            f"{self.path} was damaged, and is set aside as {self.damaged.name}. Results are computed again as they are "
            "needed, and an LLM's answers are paid for again, under the cap. A backup may still have them."
        )

    def discard_copies(self) -> None:
        """Delete the files that were set aside, which hold users' text. Earlier releases could leave the second."""
        for path in (self.damaged, self.path.with_name(".salvaging")):
            path.unlink(missing_ok=True)

    def _connection(self) -> sqlite3.Connection:
        """Return the connection. It is opened again after a fork, or if the file was replaced or set aside."""
        if self._db is None or self._opened_as != self._identity():
            self._db = None
            self.path.parent.mkdir(parents=True, exist_ok=True)
            db = sqlite3.connect(self.path, WAIT_SECONDS, isolation_level="IMMEDIATE", check_same_thread=False)
            weakref.finalize(self, db.close)
            db.executescript(f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA cache_size = -65536; {SCHEMA}")
            _check_length(db, self.path)
            self._db, self._opened_as = db, self._identity()
        return self._db

    def _identity(self) -> tuple[int, int] | None:
        try:
            return os.getpid(), self.path.stat().st_ino
        except FileNotFoundError:
            return None


class _Truncated(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    return (getattr(error, "sqlite_errorcode", 0) & 0xFF) in DAMAGE


def _check_length(db: sqlite3.Connection, path: Path) -> None:
    """Raise if the file ends within a page, which SQLite does not notice. The read keeps writers out meanwhile."""
    with db:
        db.execute("BEGIN")
        db.execute("SELECT count() FROM sqlite_master").fetchone()
        if path.stat().st_size % PAGE_BYTES:
            raise _Truncated("the file is cut short")


def _links(origins: Iterable[tuple[str, Sequence[str]]]) -> list[Link]:
    """Return the rows for `origins`. The user's own statement has an empty key, so any forget deletes its results."""
    return [(message, key) for key, messages in origins for message in messages if message]


def _select(keys: Collection[str], db: sqlite3.Connection) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    for batch in _batches(list(dict.fromkeys(keys)), KEYS_PER_QUERY):
        found.update(db.execute(f"SELECT key, value FROM results WHERE key IN ({','.join('?' * len(batch))})", batch))
    return found


def _batches(keys: list[str], size: int) -> Iterator[list[str]]:
    return (keys[start : start + size] for start in range(0, len(keys), size))
