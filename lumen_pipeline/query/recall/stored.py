"""Read what a search needs from the published store, once for each store."""

from dataclasses import dataclass
from functools import lru_cache
from threading import Lock

import numpy as np
from duckdb import DuckDBPyConnection

from lumen_pipeline.errors import LumenError
from lumen_pipeline.query.connection import opened
from lumen_pipeline.query.recall.catalogue import Catalogue
from lumen_pipeline.query.recall.index import Index, Mask
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.tombstones import refuse_while_forgetting


@dataclass(frozen=True, slots=True)
class Loaded:
    index: Index
    catalogue: Catalogue
    all_own: Mask
    """For each message, whether it is free of pasted and invented text."""


class Loader:
    """It holds no file open, so it never keeps a replaced store, and what was forgotten in it, on the disk."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._lock = Lock()
        self._signature: object = None
        self._loaded: Loaded | None = None

    def current(self) -> Loaded | None:
        """Of the store that is published now. None if it is empty."""
        with self._lock:
            refuse_while_forgetting(self._home)
            # Taken before reading, so that a swap in between is noticed by the next search.
            file = self._home.database.stat() if self._home.database.is_file() else None
            signature = file and (file.st_ino, file.st_mtime_ns, file.st_ctime_ns, file.st_size)
            if signature is None or signature != self._signature:
                self._signature = self._loaded = None  # two stores need not be in memory at once
                self._loaded, self._signature = _load(self._home), signature
            return self._loaded


@lru_cache(maxsize=1)
def loader_of(home: Home) -> Loader:
    """The last home's is kept, for a program that makes a new `Memory` for each question."""
    return Loader(home)


def read_parts(home: Home) -> dict[str, bytes]:
    """The index's parts. There are none without a store, or in one from before there was an index."""
    if not home.database.is_file():
        return {}
    with opened(home) as db:
        return _parts(db)


def _load(home: Home) -> Loaded | None:
    with opened(home) as db:
        if index := Index.from_parts(_parts(db)):
            catalogue = Catalogue(home, db)
            mixed = catalogue.not_own.keys
            return Loaded(index, catalogue, np.array([key not in mixed for key in index.message_keys], bool))
        if db.sql("SELECT 1 FROM messages UNION SELECT 1 FROM beliefs").fetchall():
            raise LumenError(f"{home.root} has no search index yet: `lumen run` builds it")
    return None


def _parts(db: DuckDBPyConnection) -> dict[str, bytes]:
    if not db.sql("SELECT 1 FROM duckdb_tables() WHERE schema_name = 'search'").fetchall():
        return {}
    return dict(db.sql("SELECT name, data FROM search.parts").fetchall())
