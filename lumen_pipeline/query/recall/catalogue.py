"""The store's rows that a search can show, in memory: opening DuckDB takes several times as long as a search."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, Generic, TypeVar

import pyarrow as pa
from duckdb import DuckDBPyConnection

from lumen_pipeline.core.rows.beliefs import BeliefVersion
from lumen_pipeline.core.rows.claims import VoiceSpan
from lumen_pipeline.query.connection import fetch, select
from lumen_pipeline.query.memory import Quote
from lumen_pipeline.query.voices import not_own_query
from lumen_pipeline.sql import script
from lumen_pipeline.store.home import Home

Value = TypeVar("Value")

# The messages of a larger store would take too much memory, so each search reads its own from the file.
MOST_BYTES = 250_000_000
KEPT_AS_OBJECTS = 4096


@dataclass(frozen=True, slots=True)
class Said:
    message_key: str
    message_id: str
    conversation_id: str
    role: str
    speaker: str | None
    said_at: datetime
    text: str


@dataclass(frozen=True, slots=True)
class Ground(Quote):
    """A claim that a belief rests on."""

    claim_id: str


class Lookup(Generic[Value]):
    """The values of a table with the columns `key` and `value`. They stay in Arrow until they are asked for."""

    def __init__(self, table: pa.Table, make: Callable[[Any], Value]) -> None:
        places: dict[str, list[int]] = {}
        for place, key in enumerate(table["key"].to_pylist()):
            places.setdefault(key, []).append(place)
        values = table["value"]

        @lru_cache(KEPT_AS_OBJECTS)
        def values_of(key: str) -> tuple[Value, ...]:
            return tuple(make(values[place].as_py()) for place in places.get(key, ()))

        self._values_of = values_of
        self.keys = places.keys()

    def __getitem__(self, key: str) -> tuple[Value, ...]:
        return self._values_of(key)


class Catalogue:
    """It needs the connection only while it is made. Nothing in it depends on the clock."""

    def __init__(self, home: Home, db: DuckDBPyConnection) -> None:
        def table(query: str, **parameters: None) -> pa.Table:
            return select(db, query, parameters).to_arrow_table()

        self._home = home
        fits = home.database.stat().st_size <= MOST_BYTES
        self._messages = _by_message(table(script("recall_messages"), keys=None)) if fits else None
        self.believed_in = Lookup(
            table("SELECT message_key AS key, belief_id AS value FROM claims WHERE value NOT NULL"), str
        )
        self.versions = Lookup(
            table("SELECT belief_id AS key, belief_history AS value FROM belief_history"),
            lambda row: BeliefVersion(**row),
        )
        self.grounds = Lookup(table(script("recall_grounds")), lambda row: Ground(**row))
        self.rivals = Lookup(table(script("recall_rivals")), str)
        self.not_own = Lookup(
            table(f"SELECT message_key AS key, span AS value FROM ({not_own_query(db)}) span"),
            lambda row: VoiceSpan(**row),
        )
        self.declared: list[str] = table("SELECT belief_id FROM beliefs WHERE origin = 'declared'")[0].to_pylist()

    def messages(self, keys: Sequence[str]) -> dict[str, Said]:
        """Where they come from the file, a store that was published meanwhile may lack some."""
        found = self._messages or _by_message(fetch(self._home, script("recall_messages"), {"keys": json.dumps(keys)}))
        return {key: said for key in keys for said in found[key]}


def _by_message(table: pa.Table) -> Lookup[Said]:
    return Lookup(table, lambda row: Said(**row))
