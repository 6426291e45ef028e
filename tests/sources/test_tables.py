"""Messages and summaries as CSV or Parquet."""

import time
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lumen_pipeline.sources.readers import rows
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan

CLEAN = (
    "conversation_id,role,timestamp,content\n"
    'c1,user,2026-01-13T08:14:00Z,"I run a café, ""Zur Linde"".\nIt opens early."\n'
    "c1,assistant,2026-01-13T08:15:00Z,Noted.\n"
)
EXPECTED = [
    ("c1", "user", datetime(2026, 1, 13, 8, 14), 'I run a café, "Zur Linde".\nIt opens early.'),
    ("c1", "assistant", datetime(2026, 1, 13, 8, 15), "Noted."),
]


def delimited(mark):
    return CLEAN.replace(",", mark).replace(f"café{mark}", "café,")


SAVED = {
    **{name: CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")},
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "semicolons": f"sep=;\n{delimited(';')}".encode(),
    "tabs": delimited("\t").encode("utf-16"),
    "header case": CLEAN.replace("conversation_id,role,timestamp", "Conversation ID,ROLE,Timestamp (UTC)").encode(),
    "title row": f"My chats,,,\n\n{CLEAN},,,\n\n".encode(),
    "epochs": CLEAN.replace("2026-01-13T08:14:00Z", "1768292040")
    .replace("2026-01-13T08:15:00Z", "1768292100000")
    .encode(),
    "offsets": CLEAN.replace("T08", "T09").replace("00Z", "00+01:00").encode(),
    "stray nul": CLEAN.replace("Noted", "Not\0ed").encode(),
    "no zone": CLEAN.replace("00Z", "00").encode(),
}


def facts(messages):
    return [(m.conversation_id, m.role, m.said_at, m.text) for m in messages]


@pytest.fixture
def far_east(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "XXX-13")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_table_reads_like_the_clean_one_in_any_time_zone(name, write, ingest, far_east):
    assert facts(ingest(write(SAVED[name]))) == EXPECTED


def test_parquet_reads_like_csv(tmp_path, ingest):
    names = ("conversation_id", "Role", "timestamp", "text")
    records = [dict(zip(names, (c, r, t.replace(tzinfo=UTC), text), strict=True)) for c, r, t, text in EXPECTED]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "messages.parquet")
    assert facts(ingest(tmp_path / "messages.parquet")) == EXPECTED


@pytest.mark.parametrize("header", ["id,date,summary", "summary_id,created_at,content"])
def test_summaries(header, write, ingest):
    messages = ingest(write(f"{header}\ns1,2026-01-13,The user rows.\n".encode()))
    assert facts(messages) == [("s1", "summary", datetime(2026, 1, 13), "The user rows.")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("c2,user,01/02/2026,PRIVATE", "day-first or month-first"),
        ("c2,user,2026-01-14,PRIVATE, and more", "more cells than the header"),
        ('c2,user,2026-01-14,"PRIVATE', "quotation marks"),
        ("c2,PRIVATE,2026-01-14,x", "`role`"),
    ],
)
def test_a_bad_row_costs_only_itself(row, cause, write, home, now):
    add_source(home, write(CLEAN.replace("\n", f"\n{row}\n", 1).encode()))
    report = scan(home, now)
    (warning,) = report.warnings
    assert report.messages_added == 2
    assert "line 2: " in warning and cause in warning and "PRIVATE" not in warning


@pytest.mark.parametrize(
    ("others", "month"),
    [(["25/03/2026"], 2), (["3/25/2026 8:14 AM"], 3), (["25.03.2026", "03/25/2026"], None), (["2026-03-25"], None)],
)
def test_a_column_shows_the_order_of_its_dates_or_nothing_is_guessed(others, month, write, ingest):
    lines = [f"{number}.0,{day},Summary {number}.\n" for number, day in enumerate(["03/02/2026", *others])]
    messages = ingest(write(("id,date,summary\n" + "".join(lines)).encode()))
    assert {m.message_id: m.said_at.month for m in messages}.get("0") == month


def test_rows_after_many_open_quotes_are_read(write, home, now):
    add_source(home, write(b"role,text\n" + b'x","\n' * 3000 + b"user,I row.\n"))
    report = scan(home, now)
    assert (report.messages_added, report.records_skipped) == (1, 3000)


def test_interleaved_conversations_larger_than_memory_stay_whole(write, ingest, monkeypatch):
    lines = [f"{n % 2},user,Remark number {n}.\n" for n in range(12)]
    path = write(("conversation,role,text\n" + "".join(lines)).encode())
    at_once = facts(ingest(path))
    monkeypatch.setattr(rows, "MAX_BUFFERED_BYTES", 4 * rows.ROW_BYTES)
    assert facts(ingest(path)) == at_once and len(at_once) == 12
