"""`openclaw-agent.sqlite`, whose rows are the lines of OpenClaw's transcripts."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import astuple

import pyarrow as pa

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.sources import limits
from lumen_pipeline.sources.databases import has_columns, rows_of
from lumen_pipeline.sources.readers.fields import Record, label
from lumen_pipeline.sources.readers.openclaw import Transcript, Window
from lumen_pipeline.sources.readers.openclaw_text import AUTOMATED_KEY, GROUP_KEY
from lumen_pipeline.sources.records import BadRecord, Conversation, Part, Skip


def recognises(database: sqlite3.Connection) -> bool:
    return has_columns(database, "transcript_events", "session_id", "seq", "event_json")


def read(database: sqlite3.Connection) -> Iterator[Part]:
    windows = {}
    if has_columns(database, "session_windows", "session_id", "session_key"):
        windows = {row["session_id"]: row for row in rows_of(database, "SELECT * FROM session_windows")}
    query = "SELECT session_id, count(*), max(seq) FROM transcript_events GROUP BY 1 ORDER BY 1"
    for session_id, *figures in database.execute(query).fetchall():
        window = _window(windows.get(session_id, {}))
        yield Part(str(session_id), _session(database, session_id, window), content_hash(figures, astuple(window)))


def _window(row: Record) -> Window:
    key = str(row.get("session_key"))
    return Window(
        chat_type="group" if GROUP_KEY.search(key) else label(row.get("chat_type")),
        automated=bool(AUTOMATED_KEY.search(key) or row.get("hook_external_content_source")),
        copied_from=label(row.get("previous_session_id")) if row.get("reason") in ("rewind", "switch") else None,
    )


def _session(database: sqlite3.Connection, session_id: object, window: Window) -> Iterator[Conversation | Skip]:
    transcript = Transcript(str(session_id), window)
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
