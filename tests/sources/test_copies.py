"""A conversation is stored and counted once, in whatever copies it arrives, and decisions follow its messages."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import permutations
from uuid import UUID

import pyarrow as pa
import pytest

from lumen_pipeline.beliefs.changes import Change
from lumen_pipeline.beliefs.decisions import Anchor, Decision, read_decisions, write_body
from lumen_pipeline.beliefs.formation import BeliefInputs, apply_decisions
from lumen_pipeline.beliefs.frames import load_frames
from lumen_pipeline.beliefs.replay import attribute_retellings
from lumen_pipeline.beliefs.ruled_claims import with_ruled_claims
from lumen_pipeline.claims.passages import quote_fields
from lumen_pipeline.core.rows.claims import Claim, Verification
from lumen_pipeline.core.rows.evidence import is_retelling
from lumen_pipeline.reflection.goals.extraction import find_aims
from lumen_pipeline.reflection.goals.status import GoalDecision, record_decision, with_decisions
from lumen_pipeline.reflection.goals.tracking import _record_former_ids, form_goals
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.evidence.copies import ReplacedKeys
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.topics import decisions as topics
from tests.beliefs.histories import History
from tests.maintenance.forget.histories import forget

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


SAID = {"2026-09-04T12:10:00Z": "I am a vegetarian.", "2026-09-04T12:13:00Z": "My goal is to run a marathon."}


@pytest.fixture
def copies(home, write, now):
    """The messages as a table gave them, and as the export that replaced it does."""
    table = "conversation_id,timestamp,role,content\n" + "".join(f"c1,{t},user,{s}\n" for t, s in SAID.items())
    turns = [{"uuid": time, "sender": "human", "text": text, "created_at": time} for time, text in SAID.items()]
    found = []
    for path in (write(table.encode()), write({"uuid": str(UUID(int=1)), "chat_messages": turns})):
        add_source(home, path)
        scan(home, now)
        found.append(Evidence(home).read_all())
    assert {m.message_key for m in found[0]}.isdisjoint(m.message_key for m in found[1])
    return found


def claim_of(message, statement="Dana is a vegetarian."):
    source = quote_fields(message, 0, len(message.text))
    return Claim(f"k{message.message_key}", "Dana", statement, "factual", frame="situation", speaker="Dana", **source)


def decide(home, now, verb, target, claim=None):
    decision = Decision("", verb, now, [Change(verb, target)], {target: [Anchor.of(claim)]} if claim else {})
    Journal(home).append(f"belief.{verb}", write_body(decision), now)


def settled(home, messages):
    claim = claim_of(messages[0])
    verdicts = [Verification(claim.claim_id, "verified", None, 1.0, 0.9)]
    found = apply_decisions(BeliefInputs(load_frames(), messages, [claim], (), verdicts), read_decisions(home))
    assert not found.dormant
    return found.graph


def test_a_dispute_holds_in_the_old_store_and_the_new(copies, home, now):
    decide(home, now, "dispute", "b1", claim_of(copies[0][0]))
    for messages in copies:
        (belief,) = settled(home, messages).beliefs.values()
        assert belief.dispute


@pytest.mark.parametrize("key", ["message_key", "conversation_key"])
def test_a_retraction_holds(key, copies, home, now):
    decide(home, now, "retract", getattr(copies[0][0], key))
    for messages in copies:
        assert settled(home, messages).records[messages[0].message_key].retraction


def test_the_ruled_statement_is_kept_when_the_extractor_changes_too(copies, home, now):
    decide(home, now, "confirm", "b1", ruled := claim_of(copies[0][0]))
    reworded = claim_of(copies[1][0], "Dana is vegetarian.")
    (claim,) = with_ruled_claims([reworded], [ruled], read_decisions(home), copies[1], "Dana", list)
    assert (claim.statement, claim.message_key) == (ruled.statement, reworded.message_key)


def test_a_decision_is_forgotten_with_the_better_copy(copies, home, now):
    decide(home, now, "dispute", "b1", claim_of(copies[0][0]))
    forget(home, messages=[copies[1][0].message_key])
    assert read_decisions(home) == []


def test_a_dropped_goal_stays_dropped(copies, home, now):
    before, after = (find_aims(messages, []) for messages in copies)
    record_decision(home, GoalDecision(verb="drop", goal_id=before[0].aim_id), now)
    _record_former_ids(after, ReplacedKeys(home))
    for aims in (before, after):
        (goal,) = with_decisions(home, *form_goals(aims, [], "Dana"), now).goals
        assert goal.status == "abandoned"


def test_a_retagged_message_stays_in_its_topic(copies, home, now):
    decision = topics.Decision(verb="retag", topic_id="t", moves=[copies[0][0].message_key])
    Journal(home).append(decision.kind, decision.body, now)
    assert copies[1][0].message_key in topics.read_decisions(home)[0].moves


def note(history, words, on, chat="note-a"):
    history.say(words, on, chat=chat, origin="summary", message_key=f"note-{on}")


def beliefs(history):
    claims = attribute_retellings(history.claims, history.groupings, history.verifications)
    return replace(history, claims=claims).replay(history.claims[0].said_at).beliefs


@pytest.mark.parametrize("chat", ["note-a", "c0"])
def test_a_note_changes_nothing_about_what_was_said(chat):
    history = History()
    history.say("Rows", 0)
    alone = beliefs(history)
    note(history, "Rows", 90, chat)
    assert beliefs(history) == alone


def test_notes_count_once_together_and_with_a_later_conversation():
    history = History()
    note(history, "Rows", 0)
    note(history, "Rows", 1, "note-b")
    assert [belief.witnesses for belief in beliefs(history)] == [1]
    history.say("Rows", 2)
    assert [(belief.witnesses, belief.origin) for belief in beliefs(history)] == [(1, "stated")]


def test_a_note_on_another_conversation_speaks_for_that_one():
    history = History()
    history.say("Rows", 0)
    note(history, "Rows", 5, "another")
    assert [belief.witnesses for belief in beliefs(history)] == [2]


def test_a_stale_note_brings_nothing_back():
    history = History()
    history.say("Denver", 10, against={"update": history.say("Boston", 0)})
    before = beliefs(history)
    note(history, "Boston", 20)
    assert beliefs(history) == before
