"""Read the store as it is published at this moment, through a connection that can do nothing else."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

import duckdb

from lumen_pipeline.core.text import one_line
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sql import script
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.tombstones import refuse_while_forgetting

if TYPE_CHECKING:
    import pyarrow as pa

Parameters = Sequence[object] | Mapping[str, object]

CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
}


class StoreLockedError(LumenError):
    """Another program has opened the store for writing."""


def fetch(home: Home, query: str, parameters: Parameters | None = None) -> "pa.Table":
    """Run one query and return its rows."""
    return fetch_all(home, [(query, parameters)])[0]


def fetch_all(home: Home, queries: Sequence[tuple[str, Parameters | None]]) -> list["pa.Table"]:
    """Run several queries on one store, even if another is published meanwhile."""
    with opened(home) as db:
        return [select(db, query, parameters).to_arrow_table() for query, parameters in queries]


@contextmanager
def opened(home: Home, **limits: str | int) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open a connection that can reach no other file and change no setting. Give it queries through `select`."""
    refuse_while_forgetting(home)
    if not home.database.is_file():
        raise LumenError(f"{home.root} has no store yet: build one with `lumen run SOURCE`")
    # DuckDB hands out its cached copy of a path while any connection to it is open, however often the file was
    # replaced. Attaching to a new in-memory database opens the file itself.
    with duckdb.connect(":memory:", config=CONFIG | limits) as db:
        try:
            _attach(db, home)
        except duckdb.Error as error:
            raise LumenError(f"the store cannot be opened (`lumen run` rebuilds it): {_error_message(error)}") from None
        db.execute(
            "SET TimeZone = 'UTC'; SET enable_progress_bar = false; "
            "SET enable_external_access = false; SET lock_configuration = true"
        )
        try:
            yield db
        except duckdb.Error as error:
            raise LumenError(_error_message(error)) from None


def select(db: duckdb.DuckDBPyConnection, query: str, parameters: Parameters | None = None) -> duckdb.DuckDBPyRelation:
    """Run a query, if it is a single statement that only reads."""
    # DuckDB exempts an attached file from the ban on external access, so the ban alone is not enough.
    if [statement.type for statement in db.extract_statements(query)] != [duckdb.StatementType.SELECT]:
        raise LumenError("the store is read-only: give one SELECT, FROM, SHOW, DESCRIBE or SUMMARIZE statement")
    return db.sql(query, params=parameters)


def is_locked(home: Home) -> bool:
    """Return True if another program has the store open for writing."""
    with duckdb.connect(":memory:", config=CONFIG) as db, suppress(duckdb.Error):
        try:
            _attach(db, home)
        except StoreLockedError:
            return True
    return False


def fetch_plain(home: Home, name: str, parameters: Mapping[str, object]) -> list[dict[str, Any]]:
    """Run a named query and return rows that `json.dumps` accepts, with times as ISO text."""
    return [_plain(row) for row in fetch(home, script(name), parameters).to_pylist()]


def _attach(db: duckdb.DuckDBPyConnection, home: Home) -> None:
    path = str(home.database).replace("'", "''")
    attach = f"ATTACH '{path}' AS lumen (TYPE duckdb, READ_ONLY); USE lumen"
    try:
        db.execute(attach)
    except duckdb.Error as error:
        if "set lock" in str(error):
            holder = f" ({found[1]})" if (found := re.search(r"held in (.*? \(PID \d+\))", str(error))) else ""
            raise StoreLockedError(
                f"{home.database} is open for writing in another program{holder}: "
                "close that, or have it open the file read-only"
            ) from None
        if not home.database_log.exists():
            raise
        # A client wrote this log for a store that has since been replaced, so nothing can replay it.
        with suppress(OSError):
            home.database_log.unlink()
        db.execute(attach)


def _error_message(error: duckdb.Error) -> str:
    """Return DuckDB's message and suggestions on one line, without its drawing of the query."""
    return one_line(str(error).split("\nLINE ")[0])


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value.isoformat() if isinstance(value, datetime) else value
