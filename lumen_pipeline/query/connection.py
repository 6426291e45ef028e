"""Run one query against the store as it is published at this moment."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import duckdb

from lumen_pipeline.errors import LumenError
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


def fetch(home: Home, query: str, parameters: Parameters | None = None) -> "pa.Table":
    return fetch_all(home, [(query, parameters)])[0]


def fetch_all(home: Home, queries: Sequence[tuple[str, Parameters | None]]) -> list["pa.Table"]:
    """The answers all come from one store, even if another is published meanwhile."""
    with opened(home) as db:
        return [select(db, query, parameters).to_arrow_table() for query, parameters in queries]


@contextmanager
def opened(home: Home, **limits: str | int) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection that can reach no other file and change no setting. Give it queries through `select`."""
    refuse_while_forgetting(home)
    if not home.database.is_file():
        raise LumenError(f"{home.root} has no store yet: build one with `lumen run SOURCE`")
    # DuckDB hands out its cached copy of a path while any connection to it is open, however often the file was
    # replaced. Attaching to a new in-memory database opens the file itself.
    with duckdb.connect(":memory:", config=CONFIG | limits) as db:
        path = str(home.database).replace("'", "''")
        try:
            db.execute(f"ATTACH '{path}' AS lumen (TYPE duckdb, READ_ONLY); USE lumen")
        except duckdb.Error as error:
            raise LumenError(f"the store cannot be opened (`lumen run` rebuilds it): {_one_line(error)}") from None
        db.execute(
            "SET TimeZone = 'UTC'; SET enable_progress_bar = false; "
            "SET enable_external_access = false; SET lock_configuration = true"
        )
        try:
            yield db
        except duckdb.Error as error:
            raise LumenError(_one_line(error)) from None


def select(db: duckdb.DuckDBPyConnection, query: str, parameters: Parameters | None = None) -> duckdb.DuckDBPyRelation:
    # DuckDB exempts an attached file from the ban on external access, so the ban alone is not enough.
    if [statement.type for statement in db.extract_statements(query)] != [duckdb.StatementType.SELECT]:
        raise LumenError("the store is read-only: give one SELECT, FROM, SHOW, DESCRIBE or SUMMARIZE statement")
    return db.sql(query, params=parameters)


def _one_line(error: duckdb.Error) -> str:
    """DuckDB's message and its suggestions, without its drawing of the query."""
    return " ".join(str(error).split("\nLINE ")[0].split())
