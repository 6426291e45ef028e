"""Other products' histories: rewinds between scans, owners, exports in Downloads, and formats that are refused."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources import formats, streams
from lumen_pipeline.sources.exports import export_format
from lumen_pipeline.sources.folders import files_of
from lumen_pipeline.sources.formats import conversations_in, read_file
from lumen_pipeline.sources.records import RULES_VERSION
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.evidence import Evidence

SAMPLES = Path(__file__).parents[1] / "samples"
NOON = 1_791_547_200_500
CHAT = "0199a000-5c1e-4b7a-9d20-000000000050"


@pytest.fixture
def prompts(home, now):
    """Scan a source, and return what the user has said so far."""

    def scanned(source):
        add_source(home, source)
        assert not scan(home, now).records_skipped
        return [m.text for m in Evidence(home).read_all() if m.role == "user"]

    return scanned


def standing(path):
    return [
        turn for each in conversations_in(read_file(path)) for turn in each.turns if turn.text and not turn.withdrawn
    ]


def execute(path, query, *values):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(query, values)


def zipped(folder, path):
    with zipfile.ZipFile(path, "w") as archive:
        for file in folder.rglob("*"):
            archive.write(file, file.relative_to(folder))
    return path


def gemini_message(name, text, second=0):
    return {"id": name, "timestamp": f"2026-10-09T12:00:{second:02}Z", "type": "user", "content": [{"text": text}]}


GEMINI = [{"sessionId": CHAT, "projectHash": "a"}, gemini_message("a", "I row."), gemini_message("b", "I swim.", 1)]


@pytest.mark.parametrize(
    "rewind", [{"$rewindTo": "b"}, {"$set": {"messages": GEMINI[1:2]}}, {"$patch": {"removeIds": ["b"]}}]
)
def test_gemini_withdraws_a_stored_turn_though_the_rewind_has_no_time(rewind, write, prompts):
    assert prompts(path := write(*GEMINI)) == ["I row.", "I swim."]
    assert prompts(write(*GEMINI, rewind, path=path)) == ["I row."]


COPY, SNAPSHOT = gemini_message("c", "I swim.", 30), gemini_message("s", "<state_snapshot>DROPME</state_snapshot>", 30)


@pytest.mark.parametrize(
    "changes",
    [
        [COPY, {"$set": {"messages": [COPY]}}],
        [{"$set": {"messages": [SNAPSHOT]}}, gemini_message("d", "DROPME", 40), {"$set": {"messages": [SNAPSHOT]}}],
        [SNAPSHOT, COPY, {"$patch": {"removeIds": ["a", "b"]}}],
        [{"$patch": {"updates": [{"id": "b", "content": "DROPME"}]}}],
    ],
)
def test_gemini_keeps_turns_that_were_compressed_or_written_again(changes, write):
    path = write(*GEMINI, *changes)
    assert [(turn.id, turn.said_at.second) for turn in standing(path)] == [("a", 0), ("b", 1)]


def test_a_subagents_file_is_not_the_users_even_when_it_is_named(write, prompts):
    assert prompts(write(GEMINI[0] | {"kind": "subagent"}, *GEMINI[1:])) == []


def request(name, minute):
    return {"requestId": name, "timestamp": NOON + minute * 60_000, "message": f"Prompt {name}."}


def test_vs_code_follows_undo_redo_and_a_file_that_was_rewritten(write, prompts):
    start = {"kind": 0, "v": {"sessionId": CHAT, "requests": [request("a", 0), request("b", 1), request("c", 2)]}}
    flag = ["requests", 2, "shouldBeRemovedOnSend"]
    undo, redo = {"kind": 1, "k": flag, "v": {"requestId": "c"}}, {"kind": 3, "k": flag}
    assert len(prompts(path := write(start))) == 3
    assert prompts(write(start, undo, path=path)) == ["Prompt a.", "Prompt b."]
    assert len(prompts(write(start, undo, redo, path=path))) == 3
    start["v"]["requests"][1:] = [request("d", 3)]
    assert prompts(write(start, path=path)) == ["Prompt a.", "Prompt d."]


def test_a_clock_that_is_set_back_withdraws_nothing(write, prompts):
    session = {"sessionId": CHAT, "requests": [request("a", 10), request("b", 11)]}
    prompts(path := write(session))
    session["requests"].append(request("c", 0))
    assert prompts(write(session, path=path)) == ["Prompt a.", "Prompt b.", "Prompt c."]


def add_opencode_prompt(path, session, name, text, created):
    data = json.dumps({"role": "user", "time": {"created": created}})
    execute(path, "INSERT INTO message VALUES (?, ?, ?, ?, ?)", name, session, NOON, NOON, data)
    execute(
        path, "INSERT INTO part VALUES (?, ?, ?, ?)", name, name, session, json.dumps({"type": "text", "text": text})
    )


def test_opencode_withdraws_what_an_undo_deleted_between_two_scans(samples, prompts):
    path = samples / "opencode/opencode.db"
    execute(path, "UPDATE session SET revert = NULL")
    assert "DROPME undone" in prompts(path)
    execute(path, "DELETE FROM message WHERE id IN ('msg_05', 'msg_06')")
    add_opencode_prompt(path, "ses_a", "msg_20", "We ship with Podman.", NOON)
    assert sorted(prompts(path)) == ["We log as JSON.", "We ship with Docker.", "We ship with Podman."]


def test_an_opencode_fork_does_not_say_things_twice(samples, prompts):
    path = samples / "opencode/opencode.db"
    execute(path, "INSERT INTO session (id, time_created) VALUES ('ses_fork', ?)", NOON)
    add_opencode_prompt(path, "ses_fork", "msg_20", "We ship with Docker.", 1_791_540_000_250)
    assert prompts(path).count("We ship with Docker.") == 1


def test_cursor_withdraws_a_stored_bubble_that_left_the_list(samples, prompts):
    assert "We require type hints." in prompts(samples / "cursor/User")
    query = "UPDATE cursorDiskKV SET value = json_remove(value, '$.fullConversationHeadersOnly[0]') WHERE key = ?"
    execute(samples / "cursor/User/globalStorage/state.vscdb", query, f"composerData:{CHAT}")
    assert prompts(samples / "cursor/User") == ["We lint with ruff."]


def test_a_live_hermes_database_is_only_read_and_its_undo_is_followed(samples, prompts):
    path = samples / "hermes/.hermes/state.db"
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        assert "Tags are signed." in prompts(path.parent)
        writer.execute("UPDATE messages SET active = 0 WHERE content = 'Tags are signed.'")
        writer.commit()
        files = {file: file.read_bytes() for file in (path, path.with_name("state.db-wal"))}
        assert "Tags are signed." not in prompts(path.parent)
        assert {file: file.read_bytes() for file in files} == files


def test_hermes_names_the_senders_once_a_platform_has_two(samples, prompts, home):
    prompts(path := samples / "hermes/.hermes/state.db")
    columns = "id, source, user_id, chat_type, origin_json, started_at"
    execute(
        path,
        f"INSERT INTO sessions ({columns}) VALUES ('s7', 'telegram', '8', 'dm', ?, 1791547200)",
        '{"user_name": "Ola"}',
    )
    execute(path, "INSERT INTO messages (session_id, role, content) VALUES ('s7', 'user', 'I am a nurse.')")
    prompts(path)
    speakers = {m.text: m.speaker for m in Evidence(home).read_all()}
    assert [speakers[text] for text in ("I am a nurse.", "My train leaves at six.", "Our logo is blue.")] == [
        "Ola",
        "7",
        None,
    ]


def hermes_session(name, source, *texts):
    messages = [{"id": n, "role": "user", "content": text, "timestamp": 1791547210 + n} for n, text in enumerate(texts)]
    return {"id": name, "source": source, "started_at": 1791547200.5, "parent_session_id": None, "messages": messages}


def test_a_hermes_export_is_read_by_its_rules(write, prompts):
    talk = hermes_session("a", "cli", "yes", "I row.", "yes", "[SYSTEM: DROPME]")
    assert prompts(write(talk, hermes_session("b", "cron", "DROPME"))) == ["yes", "I row.", "yes"]


def test_a_later_export_withdraws_the_branch_that_was_left(samples, write, prompts):
    (chat, _) = json.loads((samples / "open-webui/chat-export.json").read_text())
    assert prompts(write(chat)) == ["I started the cello in May."]
    chat["chat"]["history"]["messages"]["new"] = {"role": "user", "content": "I started the viola.", "timestamp": NOON}
    chat["chat"]["history"]["currentId"] = "new"
    assert prompts(write(chat)) == ["I started the viola."]


def test_a_broken_link_costs_no_turns(write):
    messages = {"a": {"role": "user", "content": "I row."}, "c": {"role": "user", "content": "Daily.", "parentId": "b"}}
    assert [t.text for t in standing(write({"history": {"messages": messages}}))] == ["I row.", "Daily."]


def test_a_grok_export_may_be_larger_than_a_record(write, monkeypatch):
    monkeypatch.setattr(streams, "RECORD_CHARACTERS", streams.CHUNK_CHARACTERS)
    chat = {"conversation": {}, "responses": [{"response": {"sender": "human", "message": "x" * 400_000}}]}
    assert len(standing(write({"conversations": [chat] * 8, "projects": [{"summary": "DROPME"}]}))) == 8


def activity(title, minute=0):
    time = f"2026-10-09T12:{minute:02}:07Z"
    return {"header": "Gemini", "title": title, "time": time, "safeHtmlItem": [{"html": "<p>Good.</p>"}]}


@pytest.mark.parametrize(
    "title", ["Eingegebener Prompt: I row: daily.", "Sorulan istem: I row: daily.", "I row: daily. 항목을 검색함"]
)
def test_takeout_loses_its_verb_in_other_languages(title, write):
    assert standing(write([activity(title)]))[0].text == "I row: daily."


def test_takeout_in_a_language_that_hides_its_verb_is_refused(write, home):
    with pytest.raises(LumenError, match="language that Lumen does not know"):
        add_source(home, write([activity("Zapytano I row.")]))


def test_takeouts_that_overlap_store_a_prompt_once(write, prompts):
    entries = [activity(f"Prompted Remark {minute}.", minute) for minute in (2, 1, 0)]
    prompts(write(entries[1:]))
    assert prompts(write(entries[:2])) == ["Remark 0.", "Remark 1.", "Remark 2."]


def test_a_products_table_is_known_after_a_spreadsheet_changed_it(write):
    libre = write(b"SENDER,TEXT,ISCREATEDBYUSER\nDana,I row.,TRUE\nGPT-4o,Good.,FALSE\n")
    copilot = write(
        b"Conversation;Time;Author;Message;Mine\nA;2026-10-09 10:05;AI;Good.;\nA;2026-10-09 10:05;Human;I row.;x\n"
    )
    for path in (libre, copilot):
        assert [(turn.role, turn.text) for turn in standing(path)] == [("user", "I row."), ("assistant", "Good.")]


@pytest.mark.parametrize("name", ["librechat/Running.csv", "microsoft-copilot/copilot-activity-history.csv"])
def test_an_upgrade_puts_right_what_was_read_as_a_plain_table(name, samples, home, now, ingest, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(formats, "TABLE_READERS", ())
        for module in ("ledger", "messages", "outdated", "reading"):
            older.setattr(f"lumen_pipeline.sources.{module}.RULES_VERSION", RULES_VERSION - 1)
        add_source(home, samples / name)
        scan(home, now)
    scan(home, now)
    upgraded, fresh = (
        [(m.role, m.speaker, m.text) for m in sorted(messages, key=lambda m: (m.said_at, m.position))]
        for messages in (Evidence(home).read_all(), ingest(samples / name))
    )
    assert upgraded == fresh


@pytest.mark.parametrize(
    ("history", "others"),
    [
        ("tmp/shop/chats/session-1.jsonl", ["oauth_creds.json", "tmp/shop/logs.json", "extensions/a/2026-01-01.md"]),
        ("profiles/work/state.db", ["state.db/x", "SOUL.md", "auth.json", "profiles/work/auth.json"]),
        ("opencode.db", ["auth.json", "snapshot/a/notes.md"]),
        ("workspaceStorage/a/chatSessions/b.json", ["settings.json", "History/a/b.md", "globalStorage/a/keys.json"]),
    ],
)
def test_only_history_is_read_in_a_home_of_any_name(history, others, tmp_path):
    for name in (history, *others):
        (file := tmp_path / "moved" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"summary": name}))
    assert files_of(tmp_path / "moved") == [tmp_path / "moved" / history]
    assert [turn.text for turn in standing(zipped(tmp_path / "moved", tmp_path / "copy.zip"))] == [history]


@pytest.mark.parametrize(
    "name", ["chatgpt", "claude-ai", "deepseek", "gemini-takeout", "grok", "microsoft-copilot", "open-webui"]
)
def test_an_export_is_told_by_its_format(name, tmp_path):
    assert export_format(zipped(SAMPLES / name, tmp_path / "download.zip")) == name


def test_a_repository_with_sample_exports_is_no_export(tmp_path):
    for name in ("a-main/conversations.json", "a-1.0/tests/conversations.json"):
        with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
            archive.write(SAMPLES / "chatgpt/conversations.json", name)
        assert export_format(tmp_path / "a.zip") is None


def test_a_takeout_of_gemini_gives_nothing_from_other_products(tmp_path):
    path = zipped(SAMPLES / "gemini-takeout", tmp_path / "takeout.zip")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("Takeout/Drive/2026-01-01.md", "A letter from a friend.")
        archive.writestr("Takeout/Drive/chat.csv", "role,text\nuser,Hi\n")
    assert {each.format for each in conversations_in(read_file(path))} == {"gemini-takeout"}


def test_an_agents_home_without_messages_fails_no_scan(samples, home, now):
    add_source(home, folder := samples / "hermes/.hermes")
    (folder / "state.db").unlink()
    assert scan(home, now).messages_added == 0


def test_other_downloads_are_no_exports(tmp_path, write):
    contents = {"a.json": b'{"mapping": {"a": 1}}', "b.csv": b"role,text\nuser,Hi\n", "c.zip": b"PK\3\4", "d.json": b""}
    files = [write(content, path=tmp_path / name) for name, content in contents.items()]
    others = [*files, tmp_path / "absent.zip", SAMPLES / "sharegpt/sharegpt.json", SAMPLES / "lcm/lcm.db"]
    assert not any(map(export_format, others))
    assert [export_format(file) for file in (SAMPLES / "librechat").glob("[AR]*")] == ["librechat", "librechat"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.md", b"# Conversation\n- conversationId: 1\n\n## History\n**GPT-4o**\nI am a model.", "LibreChat's text"),
        ("a.txt", b"Conversation\r\n########\r\nconversationId: 1\r\n>> GPT-4o:\r\nI am a model.", "LibreChat's text"),
        ("a.txt", b"### USER\nHi\n\n### ASSISTANT\nI am a model.", "Open WebUI's text"),
        ("a.md", b"# Hi\n_Exported on 10/9/2026 at 12:00 from Cursor (2.0)_\n\n**Cursor**\n", "Cursor's Markdown"),
        ("a.html", b'<html><body><p class="mdl-typography--title">Gemini Apps', "choose JSON"),
        ("a.json", {"conversations": [{"context_uuid": "1", "entries": [{"query": "Hi"}]}]}, "Perplexity"),
        ("a.jsonl", {"type": "session.start", "data": {}, "id": "1"}, "Copilot CLI"),
        ("a.json", {"info": {"id": "ses_1"}, "messages": [{"info": {"role": "user"}}]}, "OpenCode's JSON"),
        ("a.json", {"name": "Club", "messages": [{"from": "Ola", "text": "Hi"}]}, "lacks `role` or `content`"),
        ("a.json", {"mapping": {"1": {"message": {"by": "me", "text": "Hi"}}}}, "Lumen reads"),
        ("logs.json", [{"sessionId": CHAT, "type": "user", "message": "Hi"}], "Lumen reads"),
    ],
    ids=range(11),
)
def test_a_format_without_a_reader_is_refused_as_such(name, content, cause, write, tmp_path, home):
    with pytest.raises(LumenError, match=f"{name}: no conversations in a known format.*{cause}"):
        add_source(home, write(content, path=tmp_path / name))
