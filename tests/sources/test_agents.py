"""Whose words an agent's history holds, and which of them still stand."""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from itertools import permutations
from pathlib import Path

import pytest

from lumen_pipeline.sources.folders import files_of
from lumen_pipeline.sources.ledger import Ledger
from lumen_pipeline.sources.reading import FileReader
from lumen_pipeline.sources.registry import add_source, list_sources
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.home import Home

CASES = Path(__file__).parent / "cases"
SESSION = "01990000-0000-0000-0000-00000000abcd"
SAID = {
    "approved-plan": ["Make a plan for the invoice exporter."],
    "claude-code-command-args": [
        "We use PostgreSQL for the shop. I prefer small pull requests. Plan the checkout page."
    ],
    "claude-code-observer-sessions": [],
    "claude-code-pastes": [
        "~~~\nI work as a nurse in Leeds.\n\nI have three children.\n\nI am allergic to peanuts.\n~~~\n\nshorten this",
        "thoughts?\n\n~~~\nI moved to Lisbon last year. I teach piano.\nMy husband is called Tom.\n~~~",
    ],
    "claude-code-words-in-tool-results": [
        "Set up the project.",
        "I always use pnpm in my projects.",
        "I host everything on Hetzner.",
    ],
    "codex-2025-rollout": ["I use Vim as my editor.", "I no longer use Vim. I use Zed as my editor now."],
    "codex-request-marker": ["I use Fedora on my laptop. I prefer tabs over spaces. Why does this fail?"],
    "codex-reverted-thread": [
        "I use Neovim as my editor.",
        "I have a cat called Misha.",
        "I drive a Skoda.",
        "Fix the typos.",
    ],
    "codex-worktrees": ["Fix the typos."],
    "openclaw-dreams": [],
    "openclaw-group-senders": [
        "Ines: I live in Porto.",
        "Tobias: I live in Leipzig. I am allergic to shellfish.",
        "Wanjiru: I have two daughters.",
        "Piet: I drive a red Volvo.",
    ],
    "openclaw-machine-turns": ["I keep bees on my roof.", "Thanks, what is next?"],
    "openclaw-store-2026-9": [
        "I live in Bergen.",
        "thanks",
        "Carlos: I live in Madrid. I work as a dentist.",
        "I play the cello.",
        "I own a tortoise.",
    ],
    "own-text-cut-as-lumen-page": [
        message["content"]
        for line in (CASES / "own-text-cut-as-lumen-page/chat.jsonl").read_text(encoding="utf-8").splitlines()
        for message in json.loads(line)["messages"]
    ],
    "stray-csv-in-notes": ["I like tea.", "I want to learn Greek.\nI have a cat."],
}


@pytest.fixture
def case(tmp_path):
    return lambda name: shutil.copytree(CASES / name, tmp_path / name)


def said(messages):
    users = sorted((m for m in messages if m.role == "user"), key=lambda m: (m.said_at, m.text))
    return [f"{m.speaker}: {m.text}" if m.speaker else m.text for m in users]


@pytest.fixture
def read(write, now):
    """What people said in a file of these records."""
    return lambda *records: said(m for each in FileReader(write(*records)).stream(now) for m in each.messages if m.text)


def claude(number, content, kind="user", **fields):
    line = {"type": kind, "sessionId": SESSION, "uuid": f"u{number}", "parentUuid": f"u{number - 1}"}
    return line | {"timestamp": f"2026-09-10T16:{number:02}:00Z", "message": {"content": content}} | fields


def openclaw(*entries):
    """A session of user turns, each a text or a text with fields for its message."""
    lines = [{"type": "session", "version": 3, "id": SESSION}]
    for number, entry in enumerate(entries):
        text, fields = (entry, {}) if isinstance(entry, str) else entry
        message = {"role": "user", "content": text, "timestamp": f"2026-09-10T16:{number:02}:00Z", **fields}
        lines.append({"type": "message", "id": f"e{number}", "message": message})
    return lines


def rollout(minute, ordinal, *prompts, **meta):
    payloads = [("session_meta", {"id": SESSION, "history_mode": "paginated", **meta})]
    payloads += [("event_msg", {"type": "user_message", "message": text}) for text in prompts]
    return [
        {"timestamp": f"2026-09-10T16:{minute + n:02}:00Z", "ordinal": ordinal + n, "type": kind, "payload": payload}
        for n, (kind, payload) in enumerate(payloads)
    ]


@pytest.mark.parametrize("name", SAID)
def test_only_what_people_said_is_theirs(name, case, ingest):
    assert said(ingest(case(name))) == SAID[name]


def test_a_rollout_of_2025_is_dated_by_its_header(case, home, now):
    add_source(home, case("codex-2025-rollout"))
    assert scan(home, now).warnings == []
    (vim,) = (m for m in Evidence(home).read_all() if m.text == "I use Vim as my editor.")
    assert (vim.said_at, vim.time_estimated) == (datetime(2025, 8, 20, 10), False)


def test_codexs_first_format_is_read_without_its_injected_context(read):
    texts = ("<user_instructions>I hate tabs.</user_instructions>", "I row.")
    items = [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]} for text in texts]
    assert read({"session": {"id": SESSION, "timestamp": "2025-04-20T10:00:00Z"}, "items": items}) == ["I row."]


@pytest.mark.parametrize(
    "records",
    [
        [claude(1, "I row.", entrypoint="sdk-cli")],
        rollout(0, 0, "I row.", source="exec"),
        rollout(0, 0, "I row.", thread_source="memory_consolidation"),
        openclaw("[cron:1 daily] I row."),
    ],
)
def test_a_programs_session_is_counted_and_read_only_on_request(records, write, home, now):
    add_source(home, write(*records))
    (warning,) = scan(home, now).warnings
    assert "skipped 1 session that a program drove" in warning and Evidence(home).read_all() == []
    assert (list_sources(home)[0].automated_sessions, scan(home, now).warnings) == (1, [])
    home.edit_settings(lambda document: document.update(read_automated_sessions=True))
    scan(home, now)
    assert [m.text[-6:] for m in Evidence(home).read_all()] == ["I row."]
    assert (list_sources(home)[0].automated_sessions, scan(home, now).files_read) == (0, 0)


def test_a_person_can_take_over_a_programs_session(read):
    assert read(claude(1, "I row.", entrypoint="sdk-py"), claude(2, "I ski.", entrypoint="cli")) == ["I ski."]
    assert read(*openclaw("[cron:1 daily] I row.", "I ski.")) == ["I ski."]


REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected. "
REASON = f"{REFUSED}To tell you how to proceed, the user said:\n"


@pytest.mark.parametrize(
    ("content", "is_error", "result", "expected"),
    [
        (f"{REASON}I ski.\n\nNote: The user's next message may contain a correction.", True, {}, ["I ski."]),
        ([{"type": "text", "text": f"{REASON}I ski."}], True, {}, ["I ski."]),
        (f"{REASON}The user wants to clarify these questions.", True, {}, []),
        (f"{REFUSED}STOP what you are doing.", True, {}, []),
        (f"A file that quotes: {REASON}I row.", False, {}, []),
        ("", False, {"answers": {"Sport?": "I row"}}, []),
        ("", False, {"answers": {"Sport?": "I row, I ski."}}, ["I ski."]),
        (
            "",
            False,
            {"answers": {"Sport?": "(notes only)"}, "annotations": {"Sport?": {"notes": "I ski."}}},
            ["I ski."],
        ),
        ('The user answered: "Sport?"="I ski.". Read the answers.', False, {}, ["I ski."]),
    ],
)
def test_of_a_dialog_only_typed_words_are_kept(content, is_error, result, expected, read):
    questions = [{"question": "Sport?", "options": [{"label": "I row"}]}]
    call = {"type": "tool_use", "id": "t", "name": "AskUserQuestion", "input": {"questions": questions}}
    reply = {"type": "tool_result", "tool_use_id": "t", "content": content, "is_error": is_error}
    assert read(claude(1, [call], "assistant"), claude(2, [reply], toolUseResult=result)) == expected


def test_feedback_on_an_approved_plan_is_the_users(read):
    plan = "Implement the following plan:\n\n# Plan\nI row.\n\nUser feedback on this plan: I ski."
    own = "Implement the following plan: first I bake."
    assert read(claude(1, plan), claude(2, own)) == ["I ski.", own]


def context(label, **fields):
    return f"{label}: ⟦openclaw:ctx⟧\n```json\n{json.dumps(fields)}\n```\n\n"


STAMP = "Tue 2026-11-03 09:00 UTC]"
OWNER = {"__openclaw": {"senderIsOwner": True, "senderName": "Nes", "senderId": "1"}}


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([f"[Telegram Nes (@n) id:1 +2m {STAMP} Nes (@n): I ski."], ["I ski."]),
        ([f"[WhatsApp +4912 {STAMP} Note: I ski."], ["Note: I ski."]),
        ([f"[Telegram Club id:-100 {STAMP} Al (7): I ski."], ["Al: I ski."]),
        ([f"[Signal Club {STAMP} I ski.\n[from: Al (+4912)]"], ["Al: I ski."]),
        ([context("Conversation info", sender={"name": "Al"}, group_subject="Club") + "I ski."], ["Al: I ski."]),
        ([context("Conversation info", is_group_chat=True) + "I ski."], ["Unknown sender: I ski."]),
        ([(context("Conversation info", is_group_chat=True) + "I ski.", OWNER)], ["I ski."]),
        ([("I row.", {"senderName": "Nes", "senderId": "1"}), ("I ski.", OWNER)], ["I row.", "I ski."]),
        (
            [
                "[Queued messages while agent was busy]\n\n---\nQueued #1 (from Al)\nI ski.\n\n"
                "---\nQueued #2 (from Bo)\n" + context("Conversation info", is_group_chat=True) + "I row."
            ],
            ["Al and Bo: I ski.\n\nI row."],
        ),
        ([context("Forwarded message context", sender="Al") + "I ski."], ["> I ski."]),
        (["I ski.\n\n[Replying to Al id:3]\nI row.\n[/Replying]"], ["I ski."]),
        (["Chat history: ⟦openclaw:ctx⟧\nAl: I row.\n\nI ski.\n\nContext: ⟦openclaw:ctx⟧\nI bake."], ["I ski."]),
        (["System: [2026-11-03 09:04 UTC] Exec done ::\nI row.\n\nI ski."], ["I ski."]),
        (["System: Debian\nI ski."], ["System: Debian\nI ski."]),
        (["<relevant-memories>x</relevant-memories>\n\nPre-compaction memory flush. I row."], []),
        ([("I row.", {"display": False})], []),
    ],
)
def test_openclaws_wrappers_go_and_senders_keep_their_words(entries, expected, read):
    assert read(*openclaw(*entries)) == expected


def test_a_stranger_with_the_users_name_is_not_the_user(write, home, now):
    lines = openclaw(("I live in Madrid.", {"__openclaw": {"senderIsOwner": False, "senderName": "ines"}}))
    add_source(home, write(*lines, {"type": "compaction", "id": "c", "summary": "The user lives in Madrid."}))
    home.edit_settings(lambda document: document.update(user="Ines"))
    scan(home, now)
    assert [m.voice("Ines") for m in Evidence(home).read_all()] == ["Another ines"]


def test_lcm_knows_the_owner(samples, ingest):
    with closing(sqlite3.connect(path := samples / "lcm/lcm.db")) as database, database:
        database.execute("UPDATE messages SET openclaw_sender_metadata = ?", [json.dumps(OWNER["__openclaw"])])
    assert {m.speaker for m in ingest(path)} == {None}


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"type": "leaf", "targetId": "e0"}, ["I row."]),
        ({"type": "leaf", "targetId": None}, []),
        ({"type": "leaf", "targetId": "lost"}, ["I row.", "I ski."]),
        ({"type": "custom", "parentId": "e0", "appendMode": "side"}, ["I row.", "I ski."]),
    ],
)
def test_a_leaf_moves_the_tip_and_a_side_entry_does_not(entry, expected, read):
    assert read(*openclaw("I row.", "I ski."), {"id": "x", **entry}) == expected


def test_an_openclaw_rewind_withdraws_what_an_earlier_run_stored(case, home, now):
    path = next(case("openclaw-store-2026-9").rglob("*.sqlite"))
    whole = path.read_bytes()
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DELETE FROM transcript_events WHERE session_id LIKE '%5ad5'")
    add_source(home, path)
    scan(home, now)
    assert "I own a parrot." in said(Evidence(home).read_all())
    path.write_bytes(whole)
    scan(home, now)
    assert said(Evidence(home).read_all()) == SAID["openclaw-store-2026-9"]


def test_codex_reverts_chain_in_any_order_and_a_fork_withdraws_nothing(write, ingest):
    first = write(*rollout(0, 0, "I row.", "I ski.", "I bake."))
    second = write(*rollout(10, 3, "I sing.", history_base={"end_ordinal_exclusive": 3}))
    third = write(*rollout(20, 2, "I swim.", history_base={"end_ordinal_exclusive": 2}))
    for files in permutations((first, second, third)):
        assert said(ingest(*files)) == ["I row.", "I swim."]
    fork = {"id": SESSION.replace("abcd", "dcba"), "forked_from_id": SESSION}
    forked = write(*rollout(30, 2, "I run.", history_base={"end_ordinal_exclusive": 2}, **fork))
    assert said(ingest(first, forked)) == ["I row.", "I ski.", "I bake.", "I run."]
    assert said(ingest(first, write(*rollout(40, 0, "I skate.")))) == ["I skate."]


@pytest.mark.parametrize(
    ("source", "wanted", "others"),
    [
        (".codex", ["sessions/2026/a.jsonl", "memories/MEMORY.md"], ["worktrees/a/sessions/b.md", "prompts/a.md"]),
        ("backup", ["archived_sessions/a.jsonl"], ["history.jsonl", "worktrees/a/post.md"]),
        ("me", [".claude/projects/a/s.jsonl", "diary.md"], [".claude/plans/a.md", "shop/.claude/worktrees/a/b.md"]),
        (".claude/projects", ["a/s.jsonl", "a/memory/tea.md"], ["a/s/workflows/notes.md"]),
        (".openclaw", ["lcm.db", "workspace/memory/a.md"], ["workspace/shop/a.md", "workspace/memory/dreaming/a.md"]),
        (".codex/worktrees/a/diary", ["today.md"], []),
    ],
)
def test_in_an_agents_home_only_history_and_memory_notes_are_read(source, wanted, others, tmp_path):
    for name in (*wanted, *others):
        (tmp_path / source / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / source / name).touch()
    assert set(files_of(tmp_path / source)) == {tmp_path / source / name for name in wanted}


@pytest.mark.parametrize("name", ["codex-worktrees", "stray-csv-in-notes"])
def test_a_zip_is_read_like_its_folder(name, tmp_path, ingest):
    assert said(ingest(shutil.make_archive(tmp_path / name, "zip", CASES / name))) == SAID[name]


@pytest.mark.parametrize(
    ("name", "table", "is_chat"),
    [
        ("films.csv", "title,date,summary\nAlien,2026-01-02,I row.\n", False),
        ("quotes.csv", "speaker,text\nSeneca,I row.\nCato,Hm.\n", False),
        ("books.jsonl", '{"author": "Seneca", "text": "I row."}\n', False),
        ("export.csv", "role,content\nuser,I row.\n", True),
        ("export.csv", "sender,text\nAl,I row.\nBo,Hm.\nAl,Yes.\n", True),
        ("my chat.csv", "author,text\nAl,I row.\n", True),
    ],
)
def test_a_table_among_notes_must_show_that_it_is_a_chat(name, table, is_chat, tmp_path, ingest):
    (vault := tmp_path / "vault").mkdir()
    (vault / name).write_text(table)
    (vault / "ideas.md").write_text("I ski.")
    texts = {m.text for m in ingest(vault)}
    assert ("I row." in texts, "I ski." in texts) == (is_chat, True)
    assert "I row." in {m.text for m in ingest(vault / name)}


@pytest.fixture
def released(tmp_path):
    """A home in which the release read all the cases."""
    with tarfile.open(CASES / "released-evidence.tar.xz") as archive:
        archive.extractall(tmp_path / "released", filter="data")
    shutil.copytree(CASES, tmp_path / "released/sources")
    return Home.locate(tmp_path / "released")


def stored(home):
    return [replace(m, said_at=None) if m.time_estimated else m for m in Evidence(home).read_all()]


@pytest.mark.parametrize("failing", [None, "mark_unread", "mark_upgraded"])
def test_a_released_home_comes_to_equal_a_new_one(failing, released, tmp_path, now, monkeypatch):
    new = Home.locate(shutil.copytree(released.root, tmp_path / "new", ignore=shutil.ignore_patterns("evidence")))
    scan(new, now)
    assert "I drive a Volvo." in said(Evidence(released).read_all())
    if failing:
        with monkeypatch.context() as patch, pytest.raises(AttributeError):
            patch.delattr(Ledger, failing)
            scan(released, now)
    report = scan(released, now)
    assert failing or any("stored by mistake" in warning for warning in report.warnings)
    assert stored(released) == stored(new)
    assert [source.messages for source in list_sources(released)] == [source.messages for source in list_sources(new)]
    assert scan(released, now).files_read == 0


def test_messages_whose_file_is_away_stay_and_are_upgraded_when_it_returns(released, tmp_path, now):
    away = [
        next((released.root / "sources").rglob(name)) for name in ("books.csv", "rollout-2025-*", "rollout-a.jsonl")
    ]
    texts = ("I must not fear.", "I use Vim as my editor.", "PLEASE IMPLEMENT")

    def counts():
        scan(released, now)
        return [sum(m.text.startswith(text) for m in Evidence(released).read_all()) for text in texts]

    for file in away:
        file.rename(tmp_path / file.name)
    assert counts() == [1, 1, 1]
    for file in away:
        (tmp_path / file.name).rename(file)
    assert counts() == [0, 1, 0]


def test_newer_rules_leave_no_copy_under_a_key_that_they_changed(write, home, now, monkeypatch):
    secret = {"messages": [{"role": "user", "content": "My PIN is 4821."}, {"role": "assistant", "content": "Noted."}]}
    lost = {"messages": [{"role": "user", "content": "I row at dawn."}, {"role": "assistant", "content": "Noted."}]}
    with monkeypatch.context() as older:
        for module in ("ledger", "messages", "outdated"):
            older.setattr(f"lumen_pipeline.sources.{module}.RULES_VERSION", 0)
        older.setattr("lumen_pipeline.sources.messages.remove_secrets", list)
        add_source(home, path := write(secret, lost))
        scan(home, now)
    write(secret, path=path)
    scan(home, now)
    texts = sorted(m.text for m in Evidence(home).read_all())
    assert texts == ["I row at dawn.", "My PIN is [secret removed].", "Noted.", "Noted."]


def test_rollouts_of_2025_that_were_read_as_one_conversation_come_apart(write, home, tmp_path, now, monkeypatch):
    (folder := tmp_path / "sessions").mkdir()
    for day, text in enumerate(("I row.", "I ski.", "I bake."), 1):
        prompts = ("<user_instructions>Use tabs.</user_instructions>", text)
        header = {"id": f"{SESSION[:-1]}{day}", "timestamp": f"2025-08-0{day}T10:00:00Z"}
        write(header, *({"type": "message", "role": "user", "content": p} for p in prompts), path=folder / str(day))
    with monkeypatch.context() as older:
        for module in ("ledger", "messages", "outdated"):
            older.setattr(f"lumen_pipeline.sources.{module}.RULES_VERSION", 0)
        older.setattr("lumen_pipeline.sources.readers.codex.recognises", lambda record: False)
        add_source(home, folder)
        scan(home, now)
    (folder / "3").unlink()
    scan(home, now)
    years = sorted((m.text, m.said_at.year) for m in Evidence(home).read_all())
    assert years == [("I bake.", now.year), ("I row.", 2025), ("I ski.", 2025)]
