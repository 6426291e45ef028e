"""Archives, encodings, limits and damage: a file is read, skipped or refused, never with a traceback."""

import gzip
import io
import json
import random
import zipfile
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lumen_pipeline.core.rows.evidence import StoredMessage
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources import streams
from lumen_pipeline.sources.formats import is_record
from lumen_pipeline.sources.messages import to_messages
from lumen_pipeline.sources.readers import chatgpt, native
from lumen_pipeline.sources.readers.fields import read_time
from lumen_pipeline.sources.reading import FileReader
from lumen_pipeline.sources.records import ARCHIVE_DEPTH, BadRecord, Conversation, Skip
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.sources.streams import HEAD_BYTES, as_utf8, peekable
from lumen_pipeline.store.parquet import to_arrow

SAMPLES = Path(__file__).parents[1] / "samples"
LINE = b'{"id": "s1", "summary": "The user rows."}\n'


def zipped(content, name="conversations.json"):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def test_a_nested_export_is_read(write, ingest):
    inner = (SAMPLES / "chatgpt-split/export.zip").read_bytes()
    assert len(ingest(write(zipped(inner, "User Online Activity/Conversations__1.zip")))) == 4


@pytest.mark.parametrize("name", ["../outside.json", "a/../../outside.json"])
def test_archive_paths_never_touch_the_disk(name, write, ingest, tmp_path, monkeypatch):
    (work := tmp_path / "work").mkdir()
    monkeypatch.chdir(work)
    assert len(ingest(write(zipped(LINE, name)))) == 1
    assert not list(tmp_path.rglob("outside.json"))


def test_archives_nested_too_deeply_are_refused(write, home):
    content = LINE
    for _ in range(ARCHIVE_DEPTH + 1):
        content = zipped(content, "inner")
    with pytest.raises(LumenError, match="nested more than 4 deep"):
        add_source(home, write(content))


@pytest.mark.parametrize("pack", [zipped, gzip.compress, lambda data: pa.compress(data, "zstd", asbytes=True)])
def test_an_archive_that_expands_too_far_is_refused(pack, write, home, monkeypatch):
    monkeypatch.setattr(streams, "EXPANSION_ALWAYS_ALLOWED", 100_000)
    with pytest.raises(LumenError, match="more than 500 times its size"):
        add_source(home, write(pack(b" " * 2_000_000 + LINE)))


@pytest.mark.parametrize(("size", "cause"), [(1_000_001, "for a message"), (3_000_000, "for a record")])
def test_an_oversized_record_is_skipped(size, cause, write, home, now, monkeypatch):
    monkeypatch.setattr(streams, "RECORD_CHARACTERS", 2 * streams.CHUNK_CHARACTERS)
    add_source(home, write({"summary": "x" * size}, LINE))
    report = scan(home, now)
    assert (report.messages_added, report.records_skipped) == (1, 1)
    assert cause in report.warnings[0]


def parquet():
    pq.write_table(
        pa.table({"role": ["user"], "text": ["I row."], "time": [datetime(2026, 1, 1)]}), sink := io.BytesIO()
    )
    return sink.getvalue()


VALID = {
    **{
        f"{file.relative_to(SAMPLES).parts[0]}-{file.name[-24:]}": file.read_bytes()
        for file in sorted(SAMPLES.glob("*/**/*"))
        if file.is_file() and file.name not in ("expected.json", "lcm.db-wal") and not file.name.endswith("-shm")
    },
    "native.jsonl": LINE + b'{"id": 1, "messages": [{"id": 1, "role": "user", "time": 1768292040, "content": "Hi"}]}',
    "rows.jsonl": b'{"chat_id": 1, "sender": "Al", "date": "2026-01-13", "time": "08:14", "text": "I row."}\n' * 2,
    "rows.csv": b'Chats\nconversation,role,time,text\n1,user,13.01.2026 08:14,"I row, daily."\n1,bot,,Good.\n',
    "rows.parquet": parquet(),
    "rows.jsonl.gz": gzip.compress(LINE, mtime=0),
    "2026-01-13.md": b"---\ndate: 2026-01-13\nauthor: [a]\nmetadata: {session: x}\n---\n# Day\nI row.\n",
}
JUNK = [None, True, -1, 1e308, float("nan"), 10**30, "", "\ud83d", "user", "9999-12-31T23:59:59-01:00", [], [[]], {}]


def with_junk(value, rng):
    """Replace or remove one value, at any depth."""
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return rng.choice(JUNK)
    copy, key = value.copy(), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = with_junk(copy[key], rng)
    if rng.random() < 0.05:
        del copy[key]
    return copy


def mutated(content, rng):
    if rng.random() < 0.7:
        with suppress(ValueError):
            return json.dumps(with_junk(json.loads(content), rng)).encode()
        lines = content.split(b"\n")
        with suppress(ValueError):
            place = rng.randrange(len(lines))
            lines[place] = json.dumps(with_junk(json.loads(lines[place]), rng)).encode()
            return b"\n".join(lines)
    start = rng.randrange(len(content))
    end = rng.choice([start, start + 1, start + 1, start + 1, start + 40, len(content)])
    return content[:start] + rng.choice([rng.randbytes(1), b"\xff", b"\0", b'"', b"\n", b""]) + content[end:]


@pytest.mark.parametrize("name", VALID)
def test_a_mutated_file_is_read_skipped_or_refused(name, tmp_path, now):
    rng, path = random.Random(name), tmp_path / name
    for _ in range(40):
        path.write_bytes(mutated(VALID[name], rng))
        reading = FileReader(path)
        try:
            rows = [row for arrivals in reading.stream(now) for row in arrivals.messages]
        except LumenError as error:
            assert str(error).startswith(f"{path}: ") and "\n" not in str(error)
        else:
            assert len(to_arrow(StoredMessage, rows)) >= reading.messages
            assert all(skip.position and skip.cause and "DROPME" not in skip.cause for skip in reading.skips)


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
    skip, (_, record) = streams.json_records(io.StringIO(text), is_record)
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
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.just("user"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=5),
    max_leaves=12,
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.dictionaries(st.sampled_from(FIELDS), ANY_JSON, max_size=6))
def test_any_json_is_read_or_skipped(record):
    for reader in (native, chatgpt):
        try:
            items = list(reader.read(record, "line 1")) if reader.recognises(record) else []
        except BadRecord:
            continue
        for item in items:
            if isinstance(item, Conversation) and (prepared := to_messages(item, "", datetime(2026, 1, 1))):
                assert all(message.text for message in prepared.messages)


WESTERN = ["I run a café.", "My sister lives in Tromsø.", "I paid £5 and €7.", "Mañana voy a España.", "Renée’s “20°C”"]
FILLER = "We went down to the river before breakfast and rowed for an hour. "


def decoded(data):
    return as_utf8(peekable(io.BytesIO(data))).read().decode("utf-8-sig")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_a_few_accents_read_right_in_a_short_file_and_late_in_a_long_one(encoding):
    for text in (*WESTERN, *(f"{FILLER * 3000}{each}\n" for each in WESTERN[:2])):
        assert decoded(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Я живу в Москве и работаю врачом. По выходным мы с женой ездим на дачу.", "cp1251"),
        (
            "Mieszkam w Łodzi i pracuję jako nauczycielka. Mój mąż gra na skrzypcach, a córka uczy się włoskiego.",
            "cp1250",
        ),
        ("Μένω στην Αθήνα και δουλεύω ως δασκάλα σε ένα μικρό σχολείο κοντά στη θάλασσα.", "cp1253"),
        ("\x1b[31m├──┤ ░░ ¯\\_(ツ)_/¯ # coding: cp1252", "utf-8"),
        ("I run a café.\n" + "\0" * 5000, "utf-8"),
        ("x" * HEAD_BYTES + "\0" + "I row. " * HEAD_BYTES + "I run a café.", "utf-8"),
        ("Bydlím v Brně a pracuji jako učitelka. Můj muž hraje na housle.", "cp1250"),
    ],
    ids=range(7),
)
def test_other_encodings(text, encoding):
    assert decoded(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(4))
def test_a_character_may_span_the_end_of_a_block(encoding, shift):
    text = "x" * shift + "我住在北京😀" * HEAD_BYTES
    assert decoded(text.encode(encoding)) == text


def test_a_file_that_ends_within_a_character_loses_only_that():
    assert decoded("I run a café.\nIn Tromsø".encode()[:-1]) == "I run a café.\nIn Troms\ufffd"
