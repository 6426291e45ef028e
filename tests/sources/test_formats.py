import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.readers import databases
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.parquet import read_table


@pytest.mark.parametrize(
    "name",
    [
        "chatgpt/export.zip",
        "chatgpt/conversations.json",
        "chatgpt-split/export.zip",
        "claude-ai/conversations-000.zip",
        "claude-ai/conversations.json",
        "claude-code/projects",
        "openai-messages/chats.jsonl",
        "openclaw/agents",
        "sharegpt/sharegpt.json",
        "lcm/lcm.db",
        "lcm-old/lcm.db",
        "lcm-wal/lcm.db",
        *sorted(folder.name for folder in (Path(__file__).parents[1] / "samples").iterdir() if folder.is_dir()),
    ],
)
def test_sample_gives_its_expected_turns(name, samples, home, now):
    expected = json.loads((samples / name.split("/")[0] / "expected.json").read_text())
    add_source(home, samples / name)
    assert scan(home, now).records_skipped == expected.get("bad_records", 0)
    messages = Evidence(home).read_all()
    assert len({m.conversation_key for m in messages}) == len(expected["conversations"])
    for conversation in expected["conversations"]:
        leaves = [s for s in conversation["summaries"] if s.get("kind") != "condensed" and not s.get("degraded")]
        key = next(m.conversation_key for m in messages if m.text == conversation["turns"][0]["text"])
        own = [m for m in messages if m.conversation_key == key]
        assert [m.position for m in own] == list(range(len(own)))
        anonymous = conversation["id"].startswith(("line-", "index-"))
        assert {m.conversation_id for m in own} == {key if anonymous else conversation["id"]}
        dated = any(turn["time"] for turn in conversation["turns"])
        turns_then_summaries = sorted(own, key=lambda m: m.role == "summary")
        for message, turn in zip(turns_then_summaries, conversation["turns"] + leaves, strict=True):
            assert (message.role, message.text, message.title) == (turn["speaker"], turn["text"], conversation["title"])
            assert turn["time"] in (None, f"{message.said_at:%Y-%m-%dT%H:%M:%SZ}")
            assert message.time_estimated != dated
    assert not any("DROPME" in str(read_table(file).to_pylist()) for file in home.evidence.rglob("*.parquet"))


def test_an_export_in_two_forms_is_stored_once(samples, ingest):
    archive = samples / "chatgpt/export.zip"
    assert len(ingest(archive, samples / "chatgpt/conversations.json")) == len(ingest(archive))


def test_an_unpacked_export_is_read_as_a_folder(samples, ingest, tmp_path):
    with zipfile.ZipFile(samples / "chatgpt-split/export.zip") as archive:
        archive.extractall(tmp_path / "export")
    assert len(ingest(tmp_path / "export")) == 4


def test_a_damaged_shard_is_reported(samples, home, now):
    path = samples / "chatgpt-split/export.zip"
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("conversations-002.json", "[{broken")
    add_source(home, path)
    assert any("conversations-002.json" in warning for warning in scan(home, now).warnings)


def test_a_cycle_of_parents_ends(write, ingest):
    message = {"author": {"role": "user"}, "content": {"content_type": "text", "parts": ["Round we go."]}}
    mapping = {"a": {"parent": "b", "message": message}, "b": {"parent": "a", "message": None}}
    assert [m.text for m in ingest(write({"mapping": mapping}))] == ["Round we go."]


def test_lcm_summaries_cover_stored_messages_and_senders_are_named(samples, ingest):
    messages = ingest(samples / "lcm/lcm.db")
    ids = {m.message_key: m.message_id for m in messages}
    assert [[ids[key] for key in m.covers] for m in messages if m.role == "summary"] == [["1", "4"], ["5", "6"]]
    assert {m.message_id: m.speaker for m in messages if m.speaker} == {"1": "Demo Potter"}


def test_two_databases_do_not_collide(samples, ingest):
    paths = [samples / name / "lcm.db" for name in ("lcm", "lcm-old", "lcm-wal")]
    assert len(ingest(*paths)) == sum(len(ingest(path)) for path in paths)


@pytest.mark.parametrize("name", ["lcm", "lcm-wal"])
def test_a_database_is_only_read_and_only_once(name, samples, home, now):
    before = {path: path.read_bytes() for path in (samples / name).iterdir()}
    add_source(home, samples / name / "lcm.db")
    assert [scan(home, now).files_read for _ in range(2)] == [1, 0]
    assert {path: path.read_bytes() for path in before} == before


def test_a_live_database_is_followed_through_its_log(samples, home, now):
    path = samples / "lcm-wal/lcm.db"
    with closing(sqlite3.connect(path)) as writer:
        add_source(home, path)
        scan(home, now)
        writer.execute(
            "INSERT INTO messages (conversation_id, seq, role, content, token_count, created_at)"
            " VALUES (1, 9, 'user', 'It cooled well.', 4, '2026-08-13 08:00:00')"
        )
        writer.commit()
        assert scan(home, now).messages_added == 1


def test_a_locked_database_is_a_warning(samples, home, now, monkeypatch):
    monkeypatch.setattr(databases, "BUSY_TIMEOUT_SECONDS", 0.01)
    path = samples / "lcm-old/lcm.db"
    add_source(home, path)
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("PRAGMA locking_mode = EXCLUSIVE")
        writer.execute("BEGIN EXCLUSIVE")
        assert "locked" in scan(home, now).warnings[0]
    assert scan(home, now).messages_added == 6


@pytest.mark.parametrize(("name", "cause"), [("lcm/lcm.db", "cannot be read"), ("chatgpt/export.zip", "incomplete")])
def test_half_a_file_is_a_clear_error(name, cause, samples, home, write):
    whole = (samples / name).read_bytes()
    with pytest.raises(LumenError, match=cause):
        add_source(home, write(whole[: len(whole) // 2]))


def test_another_programs_database_is_unknown(tmp_path, home):
    with closing(sqlite3.connect(tmp_path / "other.db")) as database:
        database.execute("CREATE TABLE messages (body)")
    with pytest.raises(LumenError, match="known format"):
        add_source(home, tmp_path / "other.db")
