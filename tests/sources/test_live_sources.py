"""Sources that go on changing: only what is new is read, and what they take back is noticed."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.readers import databases
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.parquet import read_table

FIRST, SECOND = "sum_6b86b273ff34fce1", "sum_d4735e3a265e16ee"
SAY = (
    "INSERT INTO messages (conversation_id, seq, role, content, token_count, created_at)"
    " VALUES (2, ?, 'user', ?, 1, '2026-09-01 08:00:00')"
)


@pytest.fixture
def database(samples, home, now):
    add_source(home, path := samples / "lcm/lcm.db")
    scan(home, now)
    return path


@pytest.fixture
def change(database, home, now):
    def run(statement, *values):
        with closing(sqlite3.connect(database)) as writer, writer:
            writer.execute(statement, values)
        return scan(home, now)

    return run


def summaries(home):
    return {m.message_id: m for m in Evidence(home).read_all() if m.role == "summary"}


def orphans(home):
    return {name for name, message in summaries(home).items() if message.orphaned}


def content(messages):
    return [replace(message, version_at=None) for message in messages]


def test_a_rewritten_summary_replaces_the_stored_one_and_a_backup_does_not_undo_it(database, change, home, now):
    backup = shutil.copy(database, database.with_name("backup.db"))
    before = summaries(home)[SECOND]
    for text in ("The user chose five percent.", before.text, "The user chose six percent."):
        assert change("UPDATE summaries SET content = ? WHERE summary_id = ?", text, SECOND).messages_changed == 1
        assert (summaries(home)[SECOND].text, summaries(home)[SECOND].message_key) == (text, before.message_key)
    change("DELETE FROM summaries WHERE summary_id = ?", FIRST)
    add_source(home, backup)
    scan(home, now)
    assert (summaries(home)[SECOND].text, orphans(home)) == (text, {FIRST})


@pytest.mark.parametrize(
    ("statement", "orphaned"),
    [
        (f"DELETE FROM summaries WHERE summary_id = '{FIRST}'", {FIRST}),
        (f"UPDATE summaries SET content = '[LCM fallback summary]' WHERE summary_id = '{FIRST}'", {FIRST}),
        ("DELETE FROM conversations WHERE conversation_id = 1", {FIRST, SECOND}),
        ("DELETE FROM conversations", {FIRST, SECOND}),
        ("DELETE FROM summaries WHERE kind = 'condensed'", set()),
        (f"UPDATE summaries SET latest_at = 'soon' WHERE summary_id = '{FIRST}'", set()),
    ],
)
def test_a_dropped_summary_is_orphaned_until_it_returns(statement, orphaned, database, change, home, now):
    original, before = database.read_bytes(), Evidence(home).read_all()
    fingerprint = Evidence(home).fingerprint("2026-08", now)
    assert change(statement).summaries_orphaned == len(orphaned)
    assert orphans(home) == orphaned
    assert [m.text for m in Evidence(home).read_all()] == [m.text for m in before]
    assert (Evidence(home).fingerprint("2026-08", now) != fingerprint) == bool(orphaned)
    database.write_bytes(original)
    scan(home, now)
    assert content(Evidence(home).read_all()) == content(before)


@pytest.mark.parametrize("trouble", ["no such file", "locked"])
def test_a_missing_or_locked_database_changes_nothing(trouble, database, home, now, monkeypatch):
    monkeypatch.setattr(databases, "BUSY_TIMEOUT_SECONDS", 0.01)
    before = Evidence(home).read_all()
    with closing(sqlite3.connect(database)) as writer:
        writer.execute("PRAGMA locking_mode = EXCLUSIVE")
        with writer:
            writer.execute("DELETE FROM summaries")
        if trouble != "locked":
            database.unlink()
        (warning,) = scan(home, now).warnings
    assert trouble in warning and Evidence(home).read_all() == before


def test_a_damaged_database_is_an_error_and_orphans_nothing(database, home, now):
    with closing(sqlite3.connect(database)) as writer, writer:
        writer.execute("UPDATE conversations SET title = 'Glazes'")
        (size,) = writer.execute("PRAGMA page_size").fetchone()
        pages = writer.execute("SELECT rootpage FROM sqlite_master WHERE tbl_name = 'summary_messages'").fetchall()
    with database.open("r+b") as file:
        for (page,) in pages:
            file.seek((page - 1) * size)
            file.write(b"\xff" * size)
    with pytest.raises(LumenError, match="SQLITE_CORRUPT"):
        scan(home, now)
    assert orphans(home) == set()


def test_a_live_database_is_read_from_where_it_was_left(database, change, home, ingest):
    august = home.evidence / "messages/2026-08.parquet"
    change(SAY, 20, "The teapot is glazed.")
    stamp = august.stat().st_mtime_ns
    report = change(SAY, 21, "It pours well.")
    # The last stored turn is read again, as it may have asked for a secret.
    assert (report.messages_read, report.messages_added, august.stat().st_mtime_ns) == (2, 1, stamp)
    change("INSERT INTO summary_messages VALUES ('sum_new', 12, 0)")
    values = "('sum_new', 2, 'leaf', 'Teapots.', 1)"
    report = change(f"INSERT INTO summaries (summary_id, conversation_id, kind, content, token_count) VALUES {values}")
    assert (report.messages_read, report.messages_added) == (2, 1)
    assert content(Evidence(home).read_all()) == content(ingest(database))


def prompt(number, text, parent=None):
    return {
        "type": "user",
        "sessionId": "e0323a90-39ad-4297-8bf5-b49550572c7c",
        "uuid": f"u{number}",
        "parentUuid": f"u{number - 1 if parent is None else parent}",
        "timestamp": f"2026-09-10T16:{number:02}:00Z",
        "message": {"role": "user", "content": text},
    }


@pytest.mark.parametrize(
    "texts",
    [
        ["I row.", "I ski.", "I bake.", "I sing."],
        ["My password is Tr0ub4dor&3", "I ski.", "I bake.", "I typed Tr0ub4dor&3 again."],
        ["I saw Tr0ub4dor&3 there.", "I ski.", "I bake.", "My password is Tr0ub4dor&3"],
        ["I row.", "I ski.", "What is the wifi password?", "Tr0ub4dor&3", "I sing.", "I bake."],
    ],
)
def test_a_transcript_read_as_it_grows_equals_one_read_at_once(texts, write, home, now, ingest):
    lines = [prompt(number, text) for number, text in enumerate(texts, 1)]
    add_source(home, path := write(lines[0]))
    for count in range(1, len(lines) + 1):
        write(*lines[:count], b'{"type": "user", "sessi', path=path)
        report = scan(home, now)
        assert report.messages_added == 1
    assert report.messages_read == (4 if "Tr0ub" in texts[-1] else 2)
    assert content(Evidence(home).read_all()) == content(ingest(path))
    assert not any("Tr0ub" in str(read_table(file).to_pylist()) for file in home.evidence.rglob("*.parquet"))


def test_a_rewind_withdraws_what_was_stored(write, home, now, ingest):
    lines = [prompt(1, "I row."), prompt(2, "I ski.")]
    earlier = write(*lines)
    add_source(home, path := write(*lines))
    scan(home, now)
    write(*lines, prompt(3, "I skate.", parent=1), path=path)
    scan(home, now)
    for messages in (Evidence(home).read_all(), ingest(path, earlier)):
        assert [(m.position, m.text) for m in messages] == [(0, "I row."), (1, "I skate.")]
