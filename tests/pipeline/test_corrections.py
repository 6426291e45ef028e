"""Decisions about beliefs and whole runs."""

import json
from uuid import UUID

from lumen_pipeline.belief_store import HomeStore
from lumen_pipeline.query import Memory
from lumen_pipeline.steps import store as store_step
from tests.pipeline.histories import AS_OF, HISTORY
from tests.pipeline.running import backfill, column, knowledge, lumen


def test_decisions_survive_the_next_run_even_one_made_while_it_runs(built, monkeypatch):
    (peanuts,) = column(built, "SELECT belief_id FROM beliefs WHERE statement ILIKE '%peanut%'")
    HomeStore(built).believe("no-satay", "Dana avoids satay.", 0.9, sources=[peanuts])
    gather, seen = store_step._gather, {}

    def decide_meanwhile(build):
        contents = gather(build)
        HomeStore(built).retract("move", "a joke")
        seen.update(knowledge(built))
        return contents

    monkeypatch.setattr(store_step, "_gather", decide_meanwhile)
    backfill(built)
    assert knowledge(built) == seen
    states = column(
        built, "SELECT DISTINCT state FROM beliefs JOIN claims USING (belief_id) WHERE conversation_id = 'move'"
    )
    assert states == ["suspect"]

    monkeypatch.undo()
    backfill(built)
    assert knowledge(built) == seen
    pages = "".join(page.read_text() for page in (built.root / "syntheses").glob("*.md"))
    assert "Dana avoids satay." in pages and "Denver" not in pages


def test_decisions_follow_a_better_copy_of_their_chat(never_run, tmp_path):
    home = never_run([HISTORY[0]])
    said = ["I am a vegetarian.", "My sister Ingrid lives in Tromsø.", "My goal is to run a marathon by May 2027."]
    times = [f"2025-01-04T12:1{number}:00Z" for number in range(3)]
    rows = (f"c1,{time},user,{text}\n" for time, text in zip(times, said, strict=True))
    (tmp_path / "first.csv").write_text("conversation_id,timestamp,role,content\n" + "".join(rows), encoding="utf-8")
    turns = [{"uuid": f"m{n}", "sender": "human", "text": said[n], "created_at": times[n]} for n in range(3)]
    (tmp_path / "export.json").write_text(json.dumps([{"uuid": str(UUID(int=1)), "chat_messages": turns}]))

    def run(*arguments):
        command = lumen(*arguments, "--home", home.root)
        assert command.code == 0 and "no longer apply" not in command.err, command.err

    def state():
        beliefs = "SELECT statement, state FROM beliefs ORDER BY ALL"
        return [list(Memory(home).sql(query)) for query in (beliefs, "SELECT statement, status FROM goals")]

    run("run", tmp_path / "first.csv", "--as-of", AS_OF)
    (diet,), (sister,) = (Memory(home).beliefs(containing=word) for word in ("vegetarian", "Tromsø"))
    run("dispute", diet.belief_id)
    run("correct", sister.belief_id, "Dana's sister Ingrid lives in Bodø.")
    run("reflect", "--ticks", "1")
    run("goals", "drop", "marathon")
    before = state()
    run("run", tmp_path / "export.json", "--as-of", AS_OF)
    run("reflect", "--ticks", "1")
    assert column(home, "SELECT message_id FROM messages WHERE text LIKE '%vegetarian%'") == ["m0"]
    assert state() == before and Memory(home).belief(diet.belief_id).state == "disputed"
