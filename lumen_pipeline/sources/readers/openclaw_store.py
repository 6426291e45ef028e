"""`openclaw-agent.sqlite`, whose rows are the lines of OpenClaw's transcripts."""

import json
import sqlite3
from collections.abc import Iterator

import pyarrow as pa

from lumen_pipeline.ids import digest
from lumen_pipeline.sources import limits
from lumen_pipeline.sources.databases import has_columns, rows_of
from lumen_pipeline.sources.readers.fields import AUTOMATED_SESSION, Record
from lumen_pipeline.sources.readers.openclaw import Transcript
from lumen_pipeline.sources.records import BadRecord, Conversation, Part, Skip


def recognises(database: sqlite3.Connection) -> bool:
    return has_columns(database, "transcript_events", "session_id", "seq", "event_json")


def read(database: sqlite3.Connection) -> Iterator[Part]:
    keys = {}
    if has_columns(database, "session_windows", "session_id", "session_key"):
        keys = dict(database.execute("SELECT session_id, session_key FROM session_windows"))
    query = "SELECT session_id, count(*), max(seq) FROM transcript_events GROUP BY 1 ORDER BY 1"
    for session_id, *figures in database.execute(query).fetchall():
        if not AUTOMATED_SESSION.search(str(keys.get(session_id))):
            yield Part(str(session_id), _session(database, session_id), digest(figures))


def _session(database: sqlite3.Connection, session_id: object) -> Iterator[Conversation | Skip]:
    transcript = Transcript(str(session_id))
    for row in rows_of(database, "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq", session_id):
        try:
            transcript.add(_event(row))
        except BadRecord as error:
            yield Skip(f"session {session_id}, event {row['seq']}", str(error))
    yield from transcript.finish()


def _event(row: Record) -> Record:
    """Newer releases keep a large event compressed, in another column."""
    try:
        text = row["event_json"]
        if isinstance(packed := row.get("event_zstd"), bytes) and packed:
            text = _unpacked(packed)
        event = json.loads(text)
    except (ValueError, TypeError, RecursionError, OSError):
        raise BadRecord("not valid JSON") from None
    if not isinstance(event, dict):
        raise BadRecord("it is not an object")
    return event


def _unpacked(packed: bytes) -> bytes:
    text = bytearray()
    with pa.CompressedInputStream(pa.BufferReader(packed), "zstd") as stream:
        while chunk := stream.read(1 << 16):
            text += chunk
            if len(text) > limits.RECORD_CHARACTERS:
                raise BadRecord(limits.LONG_RECORD)
    return bytes(text)
