"""Decode every file under a folder, whatever it is, and look for words."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing, suppress
from pathlib import Path

import duckdb
import pyarrow.parquet as pq


def decoded(path):
    """The raw bytes too, since a database may keep deleted rows in its free pages."""
    raw = path.read_bytes()
    yield raw.decode(errors="ignore")
    if raw.startswith(b"PAR1"):
        yield str(pq.read_table(io.BytesIO(raw)).to_pylist())
    elif raw.startswith(b"SQLite format 3"):
        with closing(sqlite3.connect(path)) as db:
            for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                yield str(db.execute(f'SELECT * FROM "{name}"').fetchall())
    elif raw[8:12] == b"DUCK":
        with duckdb.connect() as db:
            db.execute(f"ATTACH '{path}' AS found (TYPE duckdb, READ_ONLY)")
            for schema, name in db.sql("SELECT schema_name, table_name FROM duckdb_tables()").fetchall():
                yield str(db.sql(f'FROM found."{schema}"."{name}"').fetchall())
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            yield from (archive.read(name).decode(errors="ignore") for name in archive.namelist())
    else:
        for document in (raw, *raw.splitlines()):
            with suppress(ValueError):
                yield str(json.loads(document))


def traces(folder, *words):
    """The files, relative to the folder, whose name or content holds any of the words."""
    found = set()
    for path in filter(Path.is_file, list(folder.rglob("*"))):
        name = path.relative_to(folder).as_posix()
        text = "\n".join([name, *decoded(path)]).casefold() if path.exists() else ""
        if any(word.casefold() in text for word in words):
            found.add(name)
    return found
