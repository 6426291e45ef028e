"""Open another program's SQLite database without changing it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.records import SourceUnavailable

BUSY_TIMEOUT_SECONDS = 10.0


def write_ahead_log(path: Path) -> Path:
    real = path.resolve()
    return real.with_name(f"{real.name}-wal")


@contextmanager
def snapshot(path: Path) -> Iterator[sqlite3.Connection]:
    """One read transaction that sees rows still in the write-ahead log."""
    try:
        with closing(_open(path)) as database:
            yield database
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorname", type(error).__name__)
        if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise SourceUnavailable(f"{path}: the database is locked by another program") from None
        raise LumenError(f"{path}: the database cannot be read ({code})") from None


def _open(path: Path) -> sqlite3.Connection:
    try:
        return _begin(path, "mode=ro", "NORMAL")
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
            raise
    # In a read-only folder SQLite cannot create the log's shared index. No writer is at work, or that would exist.
    if not write_ahead_log(path).exists():
        return _begin(path, "mode=ro&immutable=1", "NORMAL")
    # `immutable` would miss the log. Exclusive mode keeps the index in memory, and this VFS takes no locks for it.
    return _begin(path, "mode=ro&vfs=unix-none", "EXCLUSIVE")


def _begin(path: Path, options: str, locking: str) -> sqlite3.Connection:
    database = sqlite3.connect(f"{path.resolve().as_uri()}?{options}", uri=True, timeout=BUSY_TIMEOUT_SECONDS)
    database.text_factory = lambda raw: raw.decode("utf-8", "replace")
    try:
        database.execute(f"PRAGMA locking_mode = {locking}")
        database.execute("BEGIN")
        database.execute("SELECT count(*) FROM sqlite_master").fetchone()
    except sqlite3.Error:
        database.close()
        raise
    return database
