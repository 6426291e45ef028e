"""Pay once: every model result, kept per item with the messages that it came from."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.progress import counting, warn
from lumen_pipeline.errors import LumenError

Result = TypeVar("Result")

SCHEMA = """
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS origins (
    message_key TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (message_key, key)
) WITHOUT ROWID;
"""
PAGE_BYTES = 4096
WAIT_SECONDS = 600  # for another process's write
DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class CacheFile:
    """It keeps SQLite's rollback journal. A write-ahead log fails on storage that several hosts share."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damaged = path.with_name(".damaged")
        """What the file was before it was last salvaged."""
        self._draft = path.with_name(".salvaging")
        self._lock = threading.RLock()
        self._db: sqlite3.Connection | None = None
        self._opened_as: tuple[int, int] | None = None

    def run(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        """Do the work as one transaction. If the file proves damaged, it is salvaged and the work is done again."""
        with self._lock:
            try:
                try:
                    with self._connection() as db:
                        return work(db)
                except sqlite3.DatabaseError as error:
                    if not _is_damage(error):
                        raise
                self.salvage()
                with self._connection() as db:
                    return work(db)
            except sqlite3.DatabaseError as error:
                raise LumenError(f"{self.path}: {error}") from None

    def is_sound(self) -> bool:
        """Read the whole file, and change nothing."""
        # Only a writer may roll back what a killed one left. Until then the file is rightly half written.
        try:
            with closing(sqlite3.connect(f"{self.path.resolve().as_uri()}?mode=ro", uri=True, timeout=5)) as db:
                _check_length(db, self.path)
                return bool(db.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))
        except sqlite3.DatabaseError as error:
            return not _is_damage(error)

    def salvage(self) -> None:
        """Replace a damaged file by one that holds what can still be read of it."""
        from filelock import FileLock

        with FileLock(self.path.with_name(".lock")):
            if self.is_sound():  # another process was first
                return
            self.discard_copies()
            # SQLite would fill the rest of a page that was cut with zeros, and hand them out as a result.
            os.truncate(self.path, self.path.stat().st_size // PAGE_BYTES * PAGE_BYTES)
            try:
                saved = _copy_readable(self.path, self._draft)
                with suppress(OSError):  # not every file system has links
                    self.damaged.hardlink_to(self.path)
                self._draft.replace(self.path)
            finally:
                self._draft.unlink(missing_ok=True)
        warn(f"{self.path} was damaged. {saved:,} results were saved, and the rest are computed again.")

    def discard_copies(self) -> None:
        for path in (self.damaged, self._draft):
            path.unlink(missing_ok=True)

    def _connection(self) -> sqlite3.Connection:
        """A connection does not survive a fork, nor the replacement of its file by a restore or a salvage."""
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


class _CutShort(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    return (getattr(error, "sqlite_errorcode", 0) & 0xFF) in DAMAGE


def _check_length(db: sqlite3.Connection, path: Path) -> None:
    """SQLite misses a cut within the last page. The read keeps writers out while the size is taken."""
    with db:
        db.execute("BEGIN")
        db.execute("SELECT count() FROM sqlite_master").fetchone()
        if path.stat().st_size % PAGE_BYTES:
            raise _CutShort("the file is cut short")


def _copy_readable(source: Path, target: Path) -> int:
    with closing(sqlite3.connect(source, WAIT_SECONDS)) as old, closing(sqlite3.connect(target)) as new:
        old.text_factory = lambda raw: raw.decode(errors="replace")
        new.executescript(f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA journal_mode = MEMORY; {SCHEMA}")
        try:
            old.execute("PRAGMA writable_schema = ON")  # opens a file that is shorter than its header says
            old.execute("SELECT rowid FROM results LIMIT 0")
        except sqlite3.DatabaseError:
            return 0
        with new:
            saved = new.executemany("INSERT OR IGNORE INTO results VALUES (?, ?)", _readable_results(old)).rowcount
        # All origins or none. Forgetting removes a result that has none, but would trust a list that lacks one.
        try:
            with new:
                new.executemany("INSERT OR IGNORE INTO origins VALUES (?, ?)", old.execute("SELECT * FROM origins"))
        except sqlite3.DatabaseError as error:
            if not _is_damage(error):
                raise
    return saved


def _readable_results(db: sqlite3.Connection) -> Iterator[tuple[str, bytes]]:
    """Read in order, and leap over what cannot be read in strides that grow."""
    start, stride = 0, 1.0
    while stride < 1 << 32:
        try:
            for rowid, key, value in db.execute("SELECT rowid, key, value FROM results WHERE rowid >= ?", (start,)):
                if rowid >= start and isinstance(key, str) and isinstance(value, bytes):
                    start, stride = rowid + 1, 1.0
                    yield key, value
            return
        except sqlite3.DatabaseError:
            start, stride = start + int(stride), stride * 1.1


Item = TypeVar("Item")
Origins = Sequence[Sequence[str]]
Link = tuple[str, str]

CHUNK = 512  # results are saved this often, so an interrupted run loses little
KEYS_PER_QUERY = 500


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

        `model` names everything but the item that decides the result. `origins` lists, for each item, the keys
        of the messages whose text is in it.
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
        # Items of like length share a batch, which keeps padding small.
        missing = sorted(wanted, key=lambda key: (len(str(wanted[key])), key))
        with counting(label, len(missing)) as advance:
            for batch in _batches(missing, chunk):
                results = dict(zip(batch, compute([wanted[key] for key in batch]), strict=True))
                # All the origins go with the first chunk: a small fetch is one commit, and no result is without them.
                self._save(results, links)
                links = []
                found |= results
                self.computed += len(batch)
                advance(len(batch))
        return [found[key] for key in keys]

    def forget(self, message_keys: Sequence[str], is_echo: Callable[[bytes], bool]) -> None:
        """Also removes results that name no message, as nothing says what they came from. No free page keeps any."""

        def delete(db: sqlite3.Connection) -> None:
            db.create_function("is_echo", 1, is_echo)
            keys = [(key,) for key in message_keys]
            db.executemany("DELETE FROM results WHERE key IN (SELECT key FROM origins WHERE message_key = ?)", keys)
            db.execute("DELETE FROM results WHERE key NOT IN (SELECT key FROM origins) OR is_echo(value)")
            db.execute("DELETE FROM origins WHERE key NOT IN (SELECT key FROM results)")
            db.commit()
            db.execute("VACUUM")

        if self.path.exists():
            self.file.run(delete)
        self.file.discard_copies()

    def lookup(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Those of the results that are kept. With `keep`, it serves a model whose results come late or not at all."""
        return self.file.run(partial(_select, keys)) if keys and self.path.exists() else {}

    def keep(self, results: Mapping[str, bytes], origins: Mapping[str, Sequence[str]]) -> None:
        self._save(results, _links((key, origins[key]) for key in results), on_conflict="REPLACE")

    def link(self, origins: Sequence[tuple[str, Sequence[str]]]) -> None:
        """Note, for each key, messages that its result came from."""
        self._save({}, _links(origins))

    def unlink_all_but(self, message_keys: Collection[str]) -> None:
        """Drop every other origin. `forget` then removes the results that are left with none."""

        def delete(db: sqlite3.Connection) -> None:
            db.create_function("is_known", 1, message_keys.__contains__)
            db.execute("DELETE FROM origins WHERE NOT is_known(message_key)")

        if self.path.exists():
            self.file.run(delete)

    def drop(self, keys: Sequence[str]) -> None:
        self.file.run(lambda db: db.executemany("DELETE FROM results WHERE key = ?", ((key,) for key in keys)))

    def _save(self, results: Mapping[str, bytes], links: Sequence[Link], on_conflict: str = "IGNORE") -> None:
        """An origin that is known already dirties no page, so a fetch with nothing new never waits for the disk."""

        def insert(db: sqlite3.Connection) -> None:
            db.executemany("INSERT OR IGNORE INTO origins VALUES (?, ?)", links)
            db.executemany(f"INSERT OR {on_conflict} INTO results VALUES (?, ?)", results.items())

        if results or links:
            self.file.run(insert)


def _links(origins: Iterable[tuple[str, Sequence[str]]]) -> list[Link]:
    """An empty key names no message: a result from the user's own statement has no origin, and any forget takes it."""
    return [(message, key) for key, messages in origins for message in messages if message]


def _select(keys: Collection[str], db: sqlite3.Connection) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    for batch in _batches(list(dict.fromkeys(keys)), KEYS_PER_QUERY):
        found.update(db.execute(f"SELECT key, value FROM results WHERE key IN ({','.join('?' * len(batch))})", batch))
    return found


def _batches(keys: list[str], size: int) -> Iterator[list[str]]:
    return (keys[start : start + size] for start in range(0, len(keys), size))
