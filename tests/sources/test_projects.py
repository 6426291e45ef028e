"""The project that a source gives its messages, and the name that it gives its owner."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from lumen_pipeline.sources import ledger, messages, outdated, reading, scan
from lumen_pipeline.sources.projects import project_of_folder, project_of_label, project_of_remote
from lumen_pipeline.sources.records import RULES_VERSION
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.store.evidence import Evidence

REPOS = Path(__file__).parents[2] / "benchmarks" / "development" / "repos" / "sessions"


@pytest.mark.parametrize(
    "folder",
    [
        "/home/ada/code/kelp",
        "/home/ada/kelp/",
        "/Users/ada/src/acme/kelp",
        "C:\\Users\\ada\\source\\repos\\kelp",
        "/mnt/c/Users/ada/kelp",
        "/srv/kelp",
        "/home/ada/code/kelp/src/billing",
        "/home/ada/code/kelp/packages/web",
        "/home/ada/code/kelp/.github",
        "/home/ada/code/kelp/.claude/worktrees/fix-login/tests",
        "/home/ada/code/kelp/.worktrees/fix-login",
        "/home/ada/code/kelp.worktrees/fix-login",
        "/home/ada/.codex/worktrees/3fa1/kelp",
    ],
)
def test_a_clone_a_subfolder_and_a_worktree_have_one_name(folder):
    assert project_of_folder(folder) == "kelp"


@pytest.mark.parametrize(
    "folder", [None, "/", "/home/ada", "/root", "C:\\Users\\ada", "/tmp", "~/Desktop", "/home/ada/.openclaw/workspace"]
)
def test_a_general_folder_is_no_project(folder):
    assert project_of_folder(folder) is None


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("git@example.org:acme/kelp.git", "kelp"),
        ("git@example.org:kelp.git", "kelp"),
        ("ssh://git@example.org:2222/acme/kelp.git/", "kelp"),
        ("https://ada:hunter2@example.org/acme/kelp?token=a/b", "kelp"),
        ("https://ada:hunter/2@example.org", None),
    ],
)
def test_a_remote_gives_only_its_name(url, name):
    assert project_of_remote(url) == project_of_label(url) == name


def test_claude_code_sessions_carry_their_repository(ingest):
    assert {message.project for message in ingest(REPOS)} == {"ledger-api", "shopfront", "tracker-app"}


def test_codex_prefers_the_remote_to_the_folder(ingest, write):
    def rollout(number, **meta):
        at, identifier = f"2026-03-0{number}T10:00:00Z", f"6dbf9ac2-da09-4e1d-bdeb-f5a51873ec6{number}"
        said = {"type": "user_message", "message": f"Run check number {number}."}
        return write(
            {"timestamp": at, "type": "session_meta", "payload": {"id": identifier, **meta}},
            {"timestamp": at, "type": "event_msg", "payload": said},
        )

    moved = rollout(1, cwd="/home/ada/old/copy/billing", git={"repository_url": "git@example.org:acme/kelp.git"})
    assert [message.project for message in ingest(moved, rollout(2, cwd="/home/ada/kelp"))] == ["kelp", "kelp"]


def test_native_records_name_their_project_in_any_order_of_loading(ingest, write, chat):
    bare = chat("a", ("2026-03-01T10:00:00Z", "We use SQLite here."))
    summary = {"id": "s", "timestamp": "2026-03-02", "summary": "The build is green.", "project": "/home/ada/reef"}
    secret = chat("b", ("2026-03-03T10:00:00Z", "Hello there."), project="ghp_" + "a1B2c3D4e5F6" * 3)
    files = write(bare), write(bare | {"project": "Kelp Line"}, summary, secret)
    for order in (files, files[::-1]):
        assert {row.conversation_id: row.project for row in ingest(*order)} == {
            "a": "Kelp Line",
            "s": "reef",
            "b": None,
        }


def test_a_stored_home_gains_projects_and_nothing_else_changes(home, now, write, chat, monkeypatch):
    add_source(home.create(), REPOS)
    add_source(home, write(chat("a", ("2026-03-01T10:00:00Z", "We use SQLite here."), project="Kelp Line")))
    with monkeypatch.context() as older:
        for module in (ledger, messages, outdated, reading, scan):
            if hasattr(module, "RULES_VERSION"):
                older.setattr(module, "RULES_VERSION", RULES_VERSION - 1)
        scan.scan(home, now)
    for file in (home.evidence / "messages").glob("*.parquet"):
        pq.write_table(pq.read_table(file).drop_columns("project"), file)
    before = Evidence(home).read_all()
    scan.scan(home, now)
    after = Evidence(home).read_all()
    assert all(message.project for message in after)
    assert [replace(message, project=None) for message in after] == before


@pytest.mark.parametrize("packed", [False, True])
def test_a_claude_export_names_its_owner(home, now, tmp_path, packed):
    (folder := tmp_path / "export").mkdir()
    said = {"uuid": "m1", "sender": "human", "text": "I keep bees.", "created_at": "2026-03-01T10:00:00Z"}
    (folder / "conversations.json").write_text(json.dumps([{"uuid": "c1", "chat_messages": [said]}]))
    (folder / "users.json").write_text(json.dumps([{"uuid": "u1", "full_name": "Ragna Holm", "email_address": "r@h"}]))
    add_source(home.create(), Path(shutil.make_archive(tmp_path / "export", "zip", folder)) if packed else folder)
    assert not scan.scan(home, now).warnings
    assert ledger.Ledger(home).accounts() == {"Ragna Holm"}
    ledger.Ledger(home).hide_names(lambda name: "Ragna" in name, ())
    assert ledger.Ledger(home).accounts() == set()
