"""Find the files of a home that cannot be read. Nothing here changes one."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.ownership import is_owned

Stamps = dict[str, list[int]]
"""The size and time of change of each file, by its path in the home."""

FOLDERS = ("evidence", "history", "parquet")
# Logs of JSON lines are left out: their readers pass over a damaged line.
SUFFIXES = (".parquet", ".json", ".md")
DAGSTER_DATABASES = ("history/runs.db", "history/runs/index.db", "schedules/schedules.db")


def stamps(home: Home) -> Stamps:
    found = {}
    walked = (path for folder in FOLDERS for path in _walk(str(home.root / folder)))
    inner = (path for path in walked if is_owned(_name(home, path)))
    for path in (*inner, str(home.database), str(home.cache / "results.sqlite")):
        try:
            status = os.stat(path)  # noqa: PTH116 - every run does this for thousands of files
        except OSError:
            continue
        found[_name(home, path)] = [status.st_size, status.st_mtime_ns]
    return found


def damaged_files(home: Home, now: Stamps, trusted: Mapping[str, list[int]]) -> list[Path]:
    """Read each file to its end, unless it is as it was when it was `trusted`. The cache checks itself."""
    changed = [home.root / name for name, stamp in sorted(now.items()) if trusted.get(name) != stamp]
    damaged = [path for path in changed if not _is_sound(path)]
    if any(now.get(name) != trusted.get(name) for name in {*now, *trusted} if name.startswith("evidence/")):
        damaged += _missing_evidence(home, damaged)
    return damaged


def damaged_dagster_files(home: Home) -> list[Path]:
    return [path for name in DAGSTER_DATABASES if not _is_sound(path := home.dagster / name)]


def _name(home: Home, path: str) -> str:
    return path[len(str(home.root)) + 1 :].replace(os.sep, "/")


def _walk(folder: str) -> Iterator[str]:
    """A name with a dot in front is a writer's scratch."""
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        if entry.is_dir():
            yield from _walk(entry.path)
        elif entry.name.endswith(SUFFIXES):
            yield entry.path


def _is_sound(path: Path) -> bool:
    try:
        match path.suffix:
            case ".parquet":
                _read_parquet(path)
            case ".json":
                json.loads(path.read_bytes())
            case ".md" if path.parent.name != "edits":  # those are copies of whatever the user saved
                path.read_bytes().decode()
            case ".duckdb":
                return _is_sound_store(path)
            case ".db":
                return _is_sound_sqlite(path)
    except FileNotFoundError:
        return True
    except (LumenError, ValueError):
        return False
    return True


def _read_parquet(path: Path) -> None:
    from lumen_pipeline.store.parquet import opened

    with opened(path) as file:
        for group in range(file.num_row_groups):
            file.read_row_group(group).validate(full=True)


def _is_sound_store(path: Path) -> bool:
    """DuckDB checks the sum of each block that it reads, so every column is read."""
    import duckdb

    path.open("rb").close()  # a file that may not be read is not a damaged one
    with duckdb.connect(":memory:", config={"temp_directory": ""}) as db:
        try:
            db.execute(f"""ATTACH '{str(path).replace("'", "''")}' AS checked (TYPE duckdb, READ_ONLY)""")
            db.execute("SET enable_progress_bar = false")
            db.sql("FROM checked.store_info").fetchall()
            for schema, table in db.sql("SELECT schema_name, table_name FROM duckdb_tables()").fetchall():
                db.sql(f'SELECT max(hash(COLUMNS(*))) FROM checked."{schema}"."{table}"').fetchall()
        except duckdb.OutOfMemoryException:
            return True
        except duckdb.Error as error:
            return "set lock" in str(error)  # someone has opened it for writing
    return True


def _is_sound_sqlite(path: Path) -> bool:
    if not path.exists():
        return True
    # A reader would leave behind the log that it makes, and a writer would empty the one that it finds.
    mode = "ro" if path.with_name(f"{path.name}-wal").exists() else "rw"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode={mode}", uri=True)) as db:
            return bool(db.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _missing_evidence(home: Home, damaged: list[Path]) -> list[Path]:
    from lumen_pipeline.store.evidence.messages import COMMITTED, INDEX, segment_name
    from lumen_pipeline.store.parquet import read_table

    index = home.evidence / INDEX
    if index in damaged or (home.evidence / COMMITTED).exists():
        return []
    if not index.exists():
        return [index] if any((home.evidence / "messages").glob("*.parquet")) else []
    table = read_table(index)
    segments = table["segment"].to_pylist() if "segment" in table.column_names else [0] * len(table)
    places = {*zip(table["month"].to_pylist(), segments, strict=True)}
    named = (home.evidence / segment_name(*place) for place in places)
    return sorted(path for path in named if not path.exists())
