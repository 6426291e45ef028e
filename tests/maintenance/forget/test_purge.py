"""No file keeps a trace."""

import io
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from lumen_pipeline.belief_store import HomeStore
from lumen_pipeline.claims.passages import turns_of
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.cleanup import discard_dagster_logs
from lumen_pipeline.maintenance.forget import purge
from lumen_pipeline.maintenance.lock import run_lock
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.writer import DRAFT, Draft
from lumen_pipeline.query import Memory
from lumen_pipeline.sources.readers.epistemic import read_epistemic
from lumen_pipeline.steps.imported import keep_import
from lumen_pipeline.store.evidence.messages import Evidence, Segments
from lumen_pipeline.store.journal import Journal
from tests.maintenance.forget.histories import HISTORY, LATER, WORDS, add_tombstone, forget, read, texts
from tests.maintenance.forget.traces import traces
from tests.pipeline.running import column, lumen

EVERYWHERE = ("evidence/messages", "evidence/imported", "journal", "history/pages", "history/edits", "parquet")


def belief_about(home, word):
    return Memory(home).beliefs(containing=word, state=None)[0].belief_id


def cached(home):
    with closing(sqlite3.connect(home.cache / "results.sqlite")) as db:
        return db.execute("SELECT message_key, key FROM origins JOIN results USING (key)").fetchall()


def test_a_forgotten_message_is_in_no_file_and_does_not_come_back(lived_in, _lived_in, tmp_path, monkeypatch):
    home, found = lived_in, traces(lived_in.root, *WORDS)
    assert all(any(name.startswith(place) for name in found) for place in (*EVERYWHERE, "lumen.duckdb", "syntheses"))
    assert "history/reflection/thoughts.parquet" in found
    (key,) = column(home, "SELECT message_key FROM messages WHERE message_id = 'town-0'")
    (other,) = column(home, "SELECT message_key FROM messages WHERE message_id = 'violin-0'")
    results = cached(home)

    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    command = lumen("forget", "--message", "town-0", "--home", home.root, "--json")
    assert command.code == 0, command.err
    assert "Bakers in Zürvenhaag print them." in command.err and "Never mention Zürvenhaag." in command.err
    assert json.loads(command.out)["echoes"] == 2
    assert traces(home.root, *WORDS) == set()

    assert len(Memory(home).beliefs(containing="peanuts")) == 1
    assert column(home, "SELECT text FROM imported_claims") == ["The user owns a red bicycle."]
    assert any(name.startswith("syntheses/") for name in traces(home.root, "Buy stamps."))
    assert traces(home.history / "edits", "My own line.")
    assert key not in dict(cached(home)) and other in dict(cached(home)) and key in dict(results)

    read(home, tmp_path / "again.jsonl", [*HISTORY, LATER])
    keep_import(home, read_epistemic(_lived_in.root.parent / "epistemic.db"), utc_now())
    assert texts(home)["year"] == "The user likes jazz."
    assert traces(home.root, *WORDS) == set()
    assert "nothing more" in lumen("forget", "--message", "town-0", "--yes", "--home", home.root).out


def test_the_last_store_is_read_less_the_text_until_the_rebuild(lived_in):
    memory, before = Memory(lived_in), texts(lived_in)
    (key,) = column(lived_in, "SELECT message_key FROM messages WHERE message_id = 'town-0'")
    voices = column(lived_in, "SELECT DISTINCT message_key FROM voices")
    beliefs = {belief.belief_id for belief in memory.beliefs(state=None) if "rvenhaag" not in belief.statement}
    discard_dagster_logs(lived_in)
    forget(lived_in, matching=["Zürvenhaag"])

    assert traces(lived_in.root, *WORDS) == set()
    assert dict(column(lived_in, "SELECT [message_id, text] FROM messages")) == texts(lived_in) != before
    assert key in voices and set(column(lived_in, "SELECT message_key FROM voices")) == set(voices) - {key}
    assert {belief.belief_id for belief in memory.beliefs(state=None)} == beliefs
    assert "peanuts" in memory.recall("What is Dana allergic to?")[0].statement
    assert "bicycle" in memory.recall("red bicycle")[0].statement
    assert not any("rvenhaag" in hit.statement for hit in memory.recall("Zürvenhaag bakers harbour"))
    assert "peanuts" in (lived_in.root / "context.md").read_text()
    HomeStore(lived_in).dispute(belief_about(lived_in, "violin"))


def test_a_reader_waits_for_a_forget_that_is_at_work(lived_in, monkeypatch):
    with ThreadPoolExecutor(1) as pool:
        answers, real = [], purge.remove_messages

        def read_meanwhile(*arguments):
            answers.append(pool.submit(column, lived_in, "SELECT message_id FROM messages"))
            real(*arguments)

        monkeypatch.setattr(purge, "remove_messages", read_meanwhile)
        forget(lived_in, messages=["town-0"])
        assert set(answers[0].result()) == texts(lived_in).keys()


def test_the_writers_drafts_go_with_any_message_that_it_saw_under_any_key(scanned):
    keys = {row.message_id: row.message_key for row in Evidence(scanned).read_all()}
    origins = {
        "own": [keys["town-0"]],
        "context": turns_of(Evidence(scanned).read_all())[keys["town-2"]].keys,
        "former key": ["0" * 16],
        "other": [keys["violin-0"], "1" * 16],
    }
    cache = ResultCache(scanned.cache)
    cache.keep(dict.fromkeys(origins, DRAFT.dump_json(Draft(1, "Robin resides by the sea.", 1))), origins)
    forget(scanned, messages=["town-0"])
    assert list(cache.lookup(list(origins))) == ["other"]


STEPS = ["discard_derived", "_scrub_topics", "_scrub_imported", "remove_messages", "publish_remainder"]


@pytest.mark.parametrize(("owner", "step"), [*((purge, step) for step in STEPS), (Segments, "_finish_commit")])
def test_after_a_crash_nobody_reads_it_and_the_next_run_finishes(lived_in, monkeypatch, owner, step):
    real = getattr(owner, step)

    def crash(*arguments):
        if owner is purge or (lived_in.evidence / ".committed").exists():
            raise KeyboardInterrupt
        real(*arguments)

    discard_dagster_logs(lived_in)
    add_tombstone(lived_in, messages=["town-0"])
    assert traces(lived_in.root / "journal" / "forgotten", *WORDS) == set()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(owner, step, crash)
        purge.finish_forgetting(lived_in)
    with pytest.raises(LumenError, match="in the middle of forgetting"):
        Memory(lived_in).beliefs()
    assert "in the middle of forgetting" in lumen("backup", lived_in.root.parent, "--home", lived_in.root).err
    with run_lock(lived_in):
        assert traces(lived_in.root, *WORDS) == set()
    assert texts(lived_in)["nuts-1"] == "Read labels."


@pytest.mark.parametrize("kind", ["conversations", "beliefs", "topics"])
def test_each_kind_of_name(lived_in, kind):
    topics = column(lived_in, "SELECT topic_id FROM topic_members WHERE conversation_id = 'town'")
    names = {"conversations": ["town"], "beliefs": [belief_about(lived_in, "rvenhaag")[:8]], "topics": topics}
    discard_dagster_logs(lived_in)
    plan = forget(lived_in, **{kind: names[kind]})
    assert any("Zürvenhaag" in statement for statement in plan.beliefs.values())
    assert traces(lived_in.root, *WORDS) == set()
    assert ("town-2" in texts(lived_in)) == (kind == "beliefs")


def test_a_correction_can_be_forgotten_alone(lived_in):
    HomeStore(lived_in).correct(belief_about(lived_in, "violin"), "Dana plays the ophicleide.", False)
    before, decisions = texts(lived_in), len(Journal(lived_in).written())
    forget(lived_in, beliefs=[belief_about(lived_in, "ophicleide")])
    assert traces(lived_in.root, "ophicleide") == set()
    assert texts(lived_in) == before and len(Journal(lived_in).written()) == decisions - 1


def test_pages_outside_the_home_are_reached_and_other_files_are_not(lived_in, tmp_path):
    vault = tmp_path / "vault"
    lived_in.edit_settings(lambda document: document.update(pages={"folder": str(vault)}))
    HomeStore(lived_in).confirm(belief_about(lived_in, "violin"))
    (vault / "diary.md").write_text("Zürvenhaag in spring")
    assert len(traces(vault, *WORDS)) > 1
    forget(lived_in, messages=["town-0"])
    assert traces(vault, *WORDS) == {"diary.md"}
