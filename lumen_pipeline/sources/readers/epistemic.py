"""Read the `epistemic.db` of Epistemic Memory, except its vectors, pages and logs: Lumen derives its own."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.imported import (
    ImportedClaim,
    ImportedContradiction,
    ImportedMember,
    ImportedSource,
    ImportedTopic,
)
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.cleaning import normalise
from lumen_pipeline.sources.readers.databases import columns_of, rows_of, snapshot
from lumen_pipeline.sources.readers.fields import Record, read_time
from lumen_pipeline.sources.records import BadRecord
from lumen_pipeline.sources.secrets import remove_secrets

SCHEMA_VERSION = 2
# A database from before claims existed has only the first two.
REQUIRED_COLUMNS = {
    "topics": {"id", "label", "created_at"},
    "topic_summaries": {"topic_id", "summary_id"},
    "claims": {"id", "text", "created_at"},
    "claim_sources": {"claim_id", "summary_id", "excerpt"},
    "claim_contradictions": {"claim_a_id", "claim_b_id"},
}


@dataclass
class EpistemicRows:
    """What one database holds, by row type."""

    rows: dict[type, list[Any]] = field(default_factory=lambda: defaultdict(list))
    skipped: list[str] = field(default_factory=list)
    """The table, row and cause of each record that could not be read."""


def read_epistemic(path: Path) -> EpistemicRows:
    """Read the database's topics, claims and contradictions, and remove their secrets."""
    if not path.is_file():
        raise LumenError(f"{path}: {'this is a folder; name the epistemic.db' if path.is_dir() else 'no such file'}")
    reader, found = _RowReader(), EpistemicRows()
    with snapshot(path) as database:
        tables = _checked_tables(path, database)
        readers: list[Callable[[Record], object]]
        readers = [reader.topic, reader.member, reader.claim, reader.source, reader.contradiction]
        for table, read in zip(REQUIRED_COLUMNS, readers, strict=True):
            for number, record in enumerate(_records(database, table) if table in tables else (), start=1):
                try:
                    row = read(record)
                    found.rows[type(row)].append(row)
                except BadRecord as error:
                    position = f"id {record['id']}" if isinstance(record.get("id"), int) else f"row {number}"
                    found.skipped.append(f"{table}, {position}: {error}")
    if not found.rows:
        raise LumenError(f"{path}: it holds no topic or claim that can be read")
    redact_imported(found.rows)
    return found


def redact_imported(rows: dict[type, list[Any]]) -> None:
    """Remove secrets in place. One that only an excerpt gives away is removed from its claim as well."""
    sources = defaultdict(list)
    for source in rows.pop(ImportedSource, []):
        sources[source.imported_id].append(source)
    originals = {}
    for index, claim in enumerate(rows[ImportedClaim]):
        cited = sources[claim.imported_id]
        originals[claim.imported_id] = [claim.text, *(source.excerpt for source in cited)]
        text, *excerpts = remove_secrets(originals[claim.imported_id])
        rows[ImportedClaim][index] = replace(claim, text=text)
        rows[ImportedSource] += [replace(each, excerpt=excerpt) for each, excerpt in zip(cited, excerpts, strict=True)]
    for index, pair in enumerate(rows[ImportedContradiction]):
        texts = [
            pair.explanation or "",
            pair.resolution or "",
            *originals[pair.imported_a],
            *originals[pair.imported_b],
        ]
        explanation, resolution, *_ = remove_secrets(texts)
        rows[ImportedContradiction][index] = replace(
            pair, explanation=explanation or None, resolution=resolution or None
        )
    for index, topic in enumerate(rows[ImportedTopic]):
        (label,) = remove_secrets([topic.label or ""])
        rows[ImportedTopic][index] = replace(topic, label=" ".join(label.split()) or None)


@dataclass
class _RowReader:
    """Converts records to rows. An id is unique only in its database, so keys include the time of creation."""

    topics: dict[object, str] = field(default_factory=dict)
    claims: dict[object, str] = field(default_factory=dict)

    def topic(self, row: Record) -> ImportedTopic:
        key = self.topics[_id(row)] = content_hash("imported topic", _id(row), row.get("created_at"), length=12)
        return ImportedTopic(key, _id(row), _text(row, "label"), _time(row, "updated_at"))

    def member(self, row: Record) -> ImportedMember:
        similarity = row.get("similarity")
        usable = isinstance(similarity, float) and math.isfinite(similarity)
        topic = _key_of(self.topics, row, "topic_id")
        return ImportedMember(topic, _required(row, "summary_id"), similarity if usable else None)

    def claim(self, row: Record) -> ImportedClaim:
        text = _required(row, "text")
        key = self.claims[_id(row)] = content_hash(
            "imported claim", _id(row), row.get("created_at"), remove_secrets([text])
        )
        kind, confidence, status = (_text(row, name) for name in ("claim_type", "confidence", "status"))
        seen, reinforced, updated = (_time(row, name) for name in ("first_seen", "last_reinforced", "updated_at"))
        topic = self.topics.get(row.get("topic_id"))
        return ImportedClaim(key, _id(row), topic, text, kind, confidence, status, seen, reinforced, updated)

    def source(self, row: Record) -> ImportedSource:
        claim = _key_of(self.claims, row, "claim_id")
        return ImportedSource(claim, _text(row, "summary_id") or "", _text(row, "excerpt") or "")

    def contradiction(self, row: Record) -> ImportedContradiction:
        winner = _text(row, "supersedes") or ""
        return ImportedContradiction(
            _key_of(self.claims, row, "claim_a_id"),
            _key_of(self.claims, row, "claim_b_id"),
            _text(row, "contradiction_type") or "unknown",
            _text(row, "explanation"),
            _text(row, "resolution"),
            self.claims.get(int(winner)) if winner.isdecimal() and len(winner) < 20 else None,
            _time(row, "resolved_at") or _time(row, "created_at"),
        )


def _checked_tables(path: Path, database: sqlite3.Connection) -> set[str]:
    """Return the names of the tables, or raise if the schema is not one that Lumen reads."""
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    if not {"topics", "topic_summaries"} <= tables:
        hint = "; an lcm.db is read by `lumen run`" if "summaries" in tables else ""
        raise LumenError(f"{path}: not an epistemic.db, as it lacks the tables topics and topic_summaries{hint}")
    meta_rows = _records(database, "schema_meta") if "schema_meta" in tables else []
    meta = {row.get("key"): row.get("value") for row in meta_rows}
    if (version := str(meta.get("schema_version"))).isdecimal() and int(version) > SCHEMA_VERSION:
        raise LumenError(f"{path}: it has schema version {version}; Lumen reads up to {SCHEMA_VERSION}")
    for table in sorted(tables & REQUIRED_COLUMNS.keys()):
        if missing := REQUIRED_COLUMNS[table] - columns_of(database, table):
            raise LumenError(f"{path}: the table {table} lacks the column {min(missing)}")
    return tables


def _records(database: sqlite3.Connection, table: str) -> list[Record]:
    """Return a table's rows without their binary cells."""
    rows = rows_of(database, f"SELECT * FROM {table}")
    return [{name: cell for name, cell in row.items() if not isinstance(cell, bytes)} for row in rows]


def _id(row: Record) -> int:
    if not isinstance(row.get("id"), int):
        raise BadRecord("its id is not a number")
    return int(row["id"])


def _text(row: Record, name: str) -> str | None:
    return None if row.get(name) is None else normalise(str(row[name])).strip() or None


def _required(row: Record, name: str) -> str:
    if (text := _text(row, name)) is None:
        raise BadRecord(f"it has no {name}")
    return text


def _key_of(keys: dict[object, str], row: Record, name: str) -> str:
    if row.get(name) not in keys:
        raise BadRecord(f"its {name} names no row that could be read")
    return keys[row[name]]


def _time(row: Record, name: str) -> datetime | None:
    """Return a time, or None if it is unreadable. These times date no belief, so the row is worth keeping."""
    try:
        return read_time(row.get(name))
    except BadRecord:
        return None
