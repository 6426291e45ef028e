"""Limits, archives and damaged files: an error or a skip, never a traceback."""

import gzip
import io
import json
import random
import zipfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lumen_pipeline.core.rows.evidence import StoredMessage
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources import streams
from lumen_pipeline.sources.reading import FileReader
from lumen_pipeline.sources.records import ARCHIVE_DEPTH
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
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
