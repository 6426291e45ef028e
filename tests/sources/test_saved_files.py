"""Files as people save them read like clean ones, and bad records cost only themselves."""

import io
import json
from dataclasses import replace
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lumen_pipeline.sources import streams
from lumen_pipeline.sources.formats import is_record
from lumen_pipeline.sources.messages import to_messages
from lumen_pipeline.sources.readers import chatgpt, native
from lumen_pipeline.sources.readers.fields import read_time
from lumen_pipeline.sources.records import BadRecord, Conversation, Skip
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan

RECORDS = [
    {"id": "c1", "messages": [{"role": "user", "timestamp": "2026-01-12T08:14:00Z", "content": "I run a café."}]},
    {"id": "s1", "timestamp": "2026-01-13", "summary": "The user’s café opens at eight."},
]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
SAVED = {
    **{name: LINES.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")},
    "crlf": LINES.replace("\n", "\r\n").encode(),
    "cr": LINES.replace("\n", "\r").encode(),
    "blank lines": ("\n" + LINES.replace("\n", "\n \n\n")).encode(),
    "no last newline": LINES.strip().encode(),
    "joined files": b"".join(line.encode("utf-8-sig") for line in LINES.splitlines(keepends=True)),
    "array": json.dumps(RECORDS).encode(),
    "pretty array": json.dumps(RECORDS, indent=2).encode(),
    "pretty objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS).encode(),
    "capitals": LINES.replace('"role": "user"', '"Role": "User"').encode(),
    "lone surrogate": LINES.replace("café.", "café.\\ud83d").encode(),
}


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize("chunk", [7, 1 << 20])
def test_saved_form_reads_like_the_clean_one(name, chunk, write, ingest, monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_CHARACTERS", chunk)
    saved, clean = ([replace(m, source_id="") for m in ingest(write(data))] for data in (SAVED[name], LINES.encode()))
    assert saved == clean
    assert {m.text for m in saved} == {"I run a café.", "The user’s café opens at eight."}


def test_a_line_separator_inside_text_splits_nothing(write, ingest):
    assert ingest(write('{"summary": "One\u2028two"}'.encode()))[0].text == "One\u2028two"


@pytest.mark.parametrize(
    "value",
    [
        "2026-01-13T08:14:00Z",
        "2026-01-13 08:14:00",
        "2026-01-13T09:14:00+01:00",
        "2026-01-13 10:14 GMT+2",
        "Tue, 13 Jan 2026 03:14:00 -0500",
        "January 13, 2026 8:14 AM",
        "13.01.2026 08:14",
        "1/13/2026 08:14",
        "2026/01/13 08:14 UTC",
        1768292040,
        1768292040.0,
        "1768292040",
        1768292040000,
        1768292040000000,
    ],
)
def test_spellings_of_one_time(value):
    assert read_time(value) == datetime(2026, 1, 13, 8, 14)


@pytest.mark.parametrize(
    "value", ["01/02/2026", "8:14", "March", "soon", "2026-01-13 08:14 CST", 45000, True, [], 1e99]
)
def test_a_doubtful_time_is_never_guessed(value):
    with pytest.raises(BadRecord):
        read_time(value)


@pytest.mark.parametrize(
    ("bad", "report"),
    [
        (b'{"messages": [{"role": "user", "content": "PRIVATE\n', "line 2: not valid JSON"),
        (b'{"messages": [\n', "line 2: not valid JSON"),
        (b"PRIVATE\n", "line 2: not valid JSON"),
        (b'{"a":' * 200_000 + b"\n", "line 2: it is nested too deeply"),
        ({"note": "PRIVATE"}, "line 2: it is neither"),
        ({"messages": "PRIVATE"}, "line 2: it has neither"),
        ({"summary": "PRIVATE", "timestamp": "01/02/2026"}, "line 2: its date could be day-first"),
        ({"messages": [{"role": "PRIVATE", "content": "x"}]}, "line 2, message 1: its `role`"),
        ({"messages": [{"role": "user", "body": "PRIVATE"}]}, "line 2, message 1: it has no `content`"),
        ({"mapping": {"a": {"message": {"author": {"role": "PRIVATE"}}}}}, "line 2, message 1: its author's `role`"),
    ],
    ids=range(10),
)
def test_a_bad_record_is_reported_and_the_rest_loads(bad, report, write, home, now):
    path = write(RECORDS[0], bad, RECORDS[1])
    add_source(home, path)
    result = scan(home, now)
    assert (result.messages_added, result.records_skipped) == (2, 1)
    assert result.warnings[0].startswith(f"{path}: skipped {report}")
    assert "PRIVATE" not in result.warnings[0]


def test_reading_resumes_after_a_broken_pretty_record():
    text = json.dumps([RECORDS[0], RECORDS[1]], indent=2).replace('"c1"', "c1")
    skip, (_, record) = streams.read_records(io.StringIO(text), is_record)
    assert (skip, record) == (Skip("line 2", "not valid JSON"), RECORDS[1])


FIELDS = [
    "id",
    "messages",
    "summary",
    "role",
    "content",
    "timestamp",
    "name",
    "mapping",
    "current_node",
    "parent",
    "message",
    "author",
    "parts",
]
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.just("user"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=5),
    max_leaves=12,
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.dictionaries(st.sampled_from(FIELDS), JUNK, max_size=6))
def test_any_json_is_read_or_skipped(record):
    for reader in (native, chatgpt):
        try:
            items = list(reader.read(record, "line 1")) if reader.recognises(record) else []
        except BadRecord:
            continue
        for item in items:
            if isinstance(item, Conversation) and (prepared := to_messages(item, "", datetime(2026, 1, 1))):
                assert all(message.text for message in prepared.messages)
