"""A conversation is stored once, in however many formats and in whatever order it arrives."""

import json
import sqlite3
from contextlib import closing
from itertools import permutations

import pyarrow as pa
import pytest

from lumen_pipeline.core.rows.evidence import is_retelling

SESSION = "c66eb6b4-64a9-4d62-bb61-17a8b127b0cc"  # of the first conversation in the LCM sample
TURNS = [("user", "I row on the lake every morning."), ("assistant", "How far?"), ("user", "yes"), ("user", "yes")]
TEXTS = [text for _, text in TURNS]


def native(identifier, day="2026-01-12", turns=TURNS):
    messages = [
        {"id": f"m{n}", "role": role, "content": text, "timestamp": f"{day}T08:0{n}:30Z"}
        for n, (role, text) in enumerate(turns)
    ]
    return {"id": identifier, "messages": messages}


def table(day="2026-01-12", turns=TURNS):
    rows = (f"7,{role},{day} 08:0{n},{text}\n" for n, (role, text) in enumerate(turns))
    return ("conversation,role,time,text\n" + "".join(rows)).encode()


def sharegpt(turns=TURNS):
    return {"id": "x", "conversations": [{"from": role, "value": text} for role, text in turns]}


def transcript(session, *turns):
    events = [{"type": "session", "version": 3, "id": session}]
    for identifier, role, text in turns:
        message = {"role": role, "content": text, "timestamp": "2026-08-10T23:50:00Z"}
        events.append({"type": "message", "id": identifier, "message": message})
    return events


def conversations(messages):
    return len({message.conversation_key for message in messages})


def test_copies_in_three_formats_are_one_in_every_order(write, ingest):
    paths = [write(native("c1")), write(table()), write(sharegpt([*TURNS, ("assistant", "Good.")]))]
    one, *others = (ingest(*order) for order in permutations(paths))
    assert all(other == one for other in others)
    assert [m.text for m in one] == [*TEXTS, "Good."]
    assert [m.message_id for m in one[:4]] == ["m0", "m1", "m2", "m3"]
    assert conversations(one) == 1


def test_a_converted_export_joins_its_original(samples, write, ingest):
    original = ingest(samples / "claude-ai/conversations.json")
    own = [m for m in original if m.title == "Hive records"]
    converted = write({"id": own[0].conversation_id, "messages": [{"role": m.role, "content": m.text} for m in own]})
    assert ingest(converted, samples / "claude-ai/conversations.json") == original


def test_the_same_words_on_another_day_are_another_conversation(write, ingest):
    messages = ingest(write(native("c1"), native("c2", "2026-01-13")), write(table("2026-01-14")))
    assert (conversations(messages), len(messages)) == (3, 12)


def test_a_shared_greeting_joins_nothing(write, ingest):
    greeting = [("user", "Good morning"), ("assistant", "Morning! How can I help?")]
    paths = write(native("c1", turns=[*greeting, *TURNS])), write(sharegpt([*greeting, ("user", "I bake on Sundays.")]))
    assert conversations(ingest(*paths)) == 2


@pytest.mark.parametrize("session", [SESSION, "an-earlier-session"])
def test_a_transcript_and_its_lcm_conversation_are_one(session, samples, write, ingest):
    database = samples / "lcm/lcm.db"
    opening = ("a0000001", "user", "My celadon glaze crazes at cone 6. What should I change?")
    path = write(*transcript(session, opening, ("b", "user", "Only the transcript has this.")))
    alone, both = ingest(database), ingest(path, database)
    assert both == ingest(database, path)
    assert conversations(both) == conversations(alone)
    assert sorted(m.text for m in both) == sorted([*(m.text for m in alone), "Only the transcript has this."])


def test_openclaws_store_reads_like_its_transcripts(samples, tmp_path, ingest):
    (file,) = (samples / "openclaw").rglob("*b59.jsonl")
    with closing(sqlite3.connect(path := tmp_path / "openclaw-agent.sqlite")) as database, database:
        database.execute("CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd)")
        for seq, line in enumerate(file.read_bytes().splitlines()):
            columns = (line.decode(), None) if seq % 2 else (None, pa.compress(line, "zstd", asbytes=True))
            database.execute("INSERT INTO transcript_events VALUES (?, ?, ?, ?)", (file.stem, seq, *columns))
    forms = [[(m.message_key, m.text, m.said_at) for m in ingest(*paths)] for paths in ([file], [path], [path, file])]
    assert forms[0] == forms[1] == forms[2] and len(forms[0]) == 5


def test_a_codex_fork_adds_only_its_own_turns(write, ingest):
    def rollout(meta, *turns):
        lines = [{"timestamp": turns[0][0], "type": "session_meta", "payload": meta}]
        lines += [
            {"timestamp": time, "type": "event_msg", "payload": {"type": "user_message", "message": text}}
            for time, text in turns
        ]
        return write(*lines)

    parent = rollout({"id": SESSION}, ("2026-03-04T11:00:00Z", "Sort it."), ("2026-03-04T11:01:00Z", "continue"))
    replay = [("2026-03-05T09:00:00Z", text) for text in ("Sort it.", "continue")]
    meta = {"id": SESSION.replace("c", "d"), "forked_from_id": SESSION}
    messages = ingest(rollout(meta, *replay, ("2026-03-05T09:02:00Z", "continue")), parent)
    assert [(m.said_at.day, m.text) for m in messages] == [(4, "Sort it."), (4, "continue"), (5, "continue")]
    assert conversations(messages) == 1


def test_a_request_log_that_repeats_its_history_is_one_conversation(write, ingest):
    lines = [{"messages": [{"role": r, "content": text} for r, text in TURNS[:count]]} for count in (1, 3, 4)]
    assert [m.text for m in ingest(write(*lines))] == TEXTS


def test_an_agents_note_belongs_to_the_session_that_it_names(samples, tmp_path, ingest):
    (note := tmp_path / "glaze.md").write_text(f"---\noriginSessionId: {json.dumps(SESSION)}\n---\nUses silica.")
    database = samples / "lcm/lcm.db"
    messages = ingest(note, database)
    assert messages == ingest(database, note)
    by_text = {m.text: m for m in messages}
    assert by_text["Uses silica."].role == "summary"
    assert by_text["Uses silica."].conversation_key == by_text["Friday at nine is yours."].conversation_key
    assert is_retelling(by_text["Uses silica."].message_key)
    assert is_retelling(ingest(note)[0].conversation_key)
