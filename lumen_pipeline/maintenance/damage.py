"""Find a home's damaged files without changing them, and remember which were intact at the end of the last run."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import CHECKED, is_owned
from lumen_pipeline.store.runs import read_runs

FileStats = dict[str, list[int]]
"""The size and modification time of each file, by its path in the home."""

FOLDERS = ("evidence", "history", "parquet")
# JSON Lines logs are left out, since their readers skip a damaged line.
SUFFIXES = (".parquet", ".json", ".md")
DAGSTER_DATABASES = ("history/runs.db", "history/runs/index.db", "schedules/schedules.db")


# After this, unchanged files are read again too: a failing disk alters a file without changing its time.
TRUSTED_FOR = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class LastCheck:
    """The files that were intact when the last run ended. The next run reads only those that changed since."""

    at: datetime
    """When every file was last read."""
    files: FileStats = field(default_factory=dict)


def file_stats(home: Home) -> FileStats:
    """Return the stats of the store, the cache, and Lumen's files in `FOLDERS`."""
    found = {}
    walked = (path for folder in FOLDERS for path in _walk(str(home.root / folder)))
    inner = (path for path in walked if is_owned(home, _name(home, path)))
    for path in (*inner, str(home.database), str(home.cache / "results.sqlite")):
        try:
            status = os.stat(path)  # noqa: PTH116 - every run does this for thousands of files
        except OSError:
            continue
        found[_name(home, path)] = [status.st_size, status.st_mtime_ns]
    return found


def damaged_files(home: Home, stats: FileStats, trusted: Mapping[str, list[int]]) -> list[Path]:
    """Return the damaged files and the missing evidence. Each is read in full, unless its stats are `trusted`.

    The cache is left out, since it checks itself.
    """
    changed = [home.root / name for name, stat in sorted(stats.items()) if trusted.get(name) != stat]
    damaged = [path for path in changed if not _is_readable(path)]
    if any(stats.get(name) != trusted.get(name) for name in {*stats, *trusted} if name.startswith("evidence/")):
        damaged += _missing_evidence(home, damaged)
    return damaged


def damaged_dagster_files(home: Home) -> list[Path]:
    """Return those of Dagster's SQLite files that fail SQLite's own integrity check."""
    return [path for name in DAGSTER_DATABASES if not _is_readable(path := home.dagster / name)]


def read_last_check(home: Home, now: datetime) -> LastCheck:
    """Return the last check. It trusts no file if it is old, or if the last run failed, perhaps from damage."""
    try:
        saved = json.loads((home.root / CHECKED).read_bytes())
        checked = LastCheck(datetime.fromisoformat(saved["at"]), dict(saved["files"]))
    except (OSError, ValueError, KeyError, TypeError):
        return LastCheck(now)
    failed = any(run.outcome != "succeeded" for run in read_runs(home)[-1:])
    return LastCheck(now) if failed or abs(now - checked.at) > TRUSTED_FOR else checked


def write_last_check(home: Home, before: LastCheck) -> None:
    """Record the files as intact. The caller has checked them, and has held the run lock since."""
    if (files := file_stats(home)) != before.files:
        with suppress(OSError):  # without it, the next run reads more
            write_text(home.root / CHECKED, json.dumps({"at": before.at.isoformat(), "files": files}))


def clear_last_check(home: Home) -> None:
    """Make the next run read every file."""
    with suppress(OSError):
        (home.root / CHECKED).unlink()


def _name(home: Home, path: str) -> str:
    return path[len(str(home.root)) + 1 :].replace(os.sep, "/")


def _walk(folder: str) -> Iterator[str]:
    """Yield the files to check. Names that start with a dot are scratch files, and are skipped."""
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        if entry.is_dir():
            yield from _walk(entry.path)
        elif entry.name.endswith(SUFFIXES):
            yield entry.path


def _is_readable(path: Path) -> bool:
    try:
        match path.suffix:
            case ".parquet":
                _read_parquet(path)
            case ".json":
                json.loads(path.read_bytes())
            case ".md" if path.parent.name != "edits":  # those are copies of whatever the user saved
                path.read_bytes().decode()
            case ".duckdb":
                return _is_readable_store(path)
            case ".db":
                return _is_readable_sqlite(path)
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


def _is_readable_store(path: Path) -> bool:
    """Read every column of the store, since DuckDB verifies the checksum of each block that it reads."""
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


def _is_readable_sqlite(path: Path) -> bool:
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
    """Return the segments that the index names but that do not exist, or the index if that is missing."""
    from lumen_pipeline.store.evidence.messages import COMMITTED, INDEX, segment_name
    from lumen_pipeline.store.parquet import read_table

    index = home.evidence / INDEX
    if index in damaged or (home.evidence / COMMITTED).exists():
        return []
    if not index.exists():
        return [index] if any((home.evidence / "messages").glob("*.parquet")) else []
    table = read_table(index)
    segments = table["segment"].to_pylist() if "segment" in table.column_names else [0] * len(table)
    ids = {*zip(table["month"].to_pylist(), segments, strict=True)}
    named = (home.evidence / segment_name(*segment_id) for segment_id in ids)
    return sorted(path for path in named if not path.exists())
