import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import duckdb
import pytest

from lumen_pipeline.errors import LumenError
from lumen_pipeline.query import Memory
from lumen_pipeline.query.recall import catalogue, ranking
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import publish
from lumen_pipeline.store.tombstones import Tombstone, Tombstones
from tests.beliefs.histories import day
from tests.pipeline.running import lumen
from tests.query.recall.homes import TODAY, Life, contents_of, life, publish_life


def statements(hits):
    return [hit.statement for hit in hits]


FOUND_FIRST = [
    ("What instrument does Sam play?", "sam0"),
    ("what instrument does ria play", "ria0"),
    ("Where did I have dinner in March?", "march0"),
    ("Where did I have dinner last month?", "june0"),
    ("Where did I have dinner on 2026-03-10?", "march0"),
    ("Which film did Ria like best?", "film1"),
    ("Do I have a dog?", "pet0"),
    ("太极", "zh0"),
    ("E4711", "bug1"),
]


@pytest.mark.parametrize(("question", "message"), FOUND_FIRST)
def test_the_right_message_comes_first(memory, question, message):
    assert memory.recall(question)[0].message_ids == (message,)


def test_a_large_index_finds_the_same_through_its_shortlist(memory, monkeypatch):
    monkeypatch.setattr(ranking, "SHORTLIST", 10)
    assert [(question, memory.recall(question)[0].message_ids[0]) for question, _ in FOUND_FIRST] == FOUND_FIRST


def test_a_belief_is_one_hit_with_its_quote_and_its_messages(memory):
    first, *others = memory.recall("What am I allergic to?")
    assert (first.statement, first.quote) == ("Dana is allergic to peanuts.", "I'm allergic to peanuts.")
    assert (first.belief.valid_from, first.belief.band, set(first.message_ids)) == (day(10), "HIGH", {"m3", "m4"})
    assert len(others) == 9 and first.statement not in statements(others)


def test_the_current_fact_outranks_the_one_that_it_replaced(memory):
    current, former = memory.recall("Do I live in Boston?", k=2)
    assert (current.statement, former.statement) == ("Dana settled in Tucson.", "Dana lives in Boston.")
    assert (former.belief.state, former.replaced_by) == ("superseded", current.belief)


def test_a_question_about_the_past_gets_the_fact_of_that_time(memory):
    assert memory.recall("Where did I live in January 2026?")[0].statement == "Dana lives in Boston."


def test_as_of_knows_nothing_that_was_said_later(memory):
    hits = memory.recall("Where do I live?", k=50, as_of="2026-02-01")
    assert (hits[0].statement, hits[0].belief.state, hits[0].replaced_by) == ("Dana lives in Boston.", "active", None)
    assert max(hit.said_at for hit in hits) <= day(32)
    assert memory.recall("Where do I live?", as_of="2020-01-01") == []


def test_a_refused_claim_is_never_shown_as_a_belief(memory):
    hit = memory.recall("zeppelin")[0]
    assert hit.belief is None and "I could fly" in hit.statement


def test_a_keyword_deep_in_a_message_is_in_the_passage(memory):
    hit = memory.recall("E4711")[0]
    assert "E4711" in hit.passage and len(hit.passage) <= 400 and hit.speaker == "(assistant)"


def test_a_message_that_states_a_fact_and_then_asks_is_not_taken_for_a_mere_question(own):
    story = Life()
    story.state("I train for a marathon. Which shoes are best?", "Dana trains for a marathon.", 1)
    story.talk("late", 2, ("Dana", "The train was late again."))
    publish_life(own.home, story)
    assert own.recall("What am I training for?")[0].statement == "Dana trains for a marathon."


def test_deep_reranks(memory):
    plain, deep = (memory.recall("Which film did Ria like best?", deep=deep) for deep in (False, True))
    assert deep[0].message_ids == ("film1",)
    assert deep[0].score - deep[-1].score > plain[0].score - plain[-1].score


def test_decisions_count_at_once(own):
    allergy = own.recall("peanuts")[0].belief.belief_id
    assert lumen("correct", allergy, "Dana is allergic to shellfish.", "--home", own.home.root).code == 0
    now = Memory(own.home)  # it shares what the first search loaded
    assert statements(now.recall("peanuts", k=2)) == ["Dana is allergic to shellfish.", "Dana is allergic to peanuts."]
    assert now.recall("Can I eat prawns and other seafood?")[0].statement == "Dana is allergic to shellfish."
    assert "peanuts" not in (own.home.root / "context.md").read_text()


def test_a_new_store_is_seen_and_only_its_new_text_is_embedded(own):
    assert "kayak" not in own.recall("kayak")[0].statement
    story = life()
    story.talk("boat", 205, ("Dana", "A kayak!"))
    assert publish_life(own.home, story).computed == 2  # the message and its one new word
    assert own.recall("kayak")[0].message_ids == ("boat0",)


def test_a_search_opens_the_store_only_when_it_is_new(own, monkeypatch):
    first = own.recall("peanuts")
    monkeypatch.setattr(duckdb, "connect", None)
    assert own.recall("peanuts") == Memory(own.home, clock=lambda: TODAY).recall("peanuts") == first


def test_what_is_kept_between_searches_follows_the_clock(own):
    asked = ("Did I settle in Tucson?", 1)
    (now,), (later,) = own.recall(*asked), Memory(own.home, clock=lambda: day(900)).recall(*asked)
    assert later.belief.confidence < now.belief.confidence
    assert now.belief.confidence == pytest.approx(own.belief(now.belief.belief_id).confidence)


def test_a_reader_that_has_searched_shows_nothing_while_something_is_forgotten(own):
    assert own.recall("peanuts")
    Tombstones(own.home).add(Tombstone(tombstone_id="t", at=TODAY, messages=frozenset({"m3"})))
    with pytest.raises(LumenError, match="in the middle of forgetting"):
        own.recall("peanuts")


def test_a_store_too_large_to_keep_its_messages_gives_the_same_hits(memory, own, monkeypatch):
    expected = [memory.recall(question) for question, _ in FOUND_FIRST]
    monkeypatch.setattr(catalogue, "MAX_STORE_BYTES", 0)
    assert [own.recall(question) for question, _ in FOUND_FIRST] == expected


def test_threads_search_while_a_store_is_published(own):
    story = life()
    story.talk("boat", 205, ("Dana", "A kayak!"))
    with ThreadPoolExecutor(4) as pool:
        publishing = pool.submit(publish_life, own.home, story)

        def found_first(_):
            question, message = FOUND_FIRST[0]
            seen = {own.recall(question)[0].message_ids}
            while not publishing.done():
                seen.add(own.recall(question)[0].message_ids)
                wait([publishing], timeout=0.05)
            return seen == {(message,)}, own.recall("kayak")[0].message_ids

        assert set(pool.map(found_first, range(3))) == {(True, ("boat0",))}


def test_a_vector_is_kept_with_every_message_that_is_in_it(memory):
    with closing(sqlite3.connect(memory.home.cache / "results.sqlite")) as db:
        shared = db.execute(
            "SELECT key FROM origins WHERE message_key IN ('film0', 'film1') GROUP BY 1 HAVING count() = 2"
        )
        assert len(shared.fetchall()) == 1
        (unowned,) = db.execute("SELECT count() FROM results WHERE key NOT IN (SELECT key FROM origins)").fetchone()
    assert unowned == 10  # Lumen's own probes of the model


@pytest.mark.parametrize("question", ["?", "the", "Dana", "'; DROP TABLE messages; --", "\ud83d x", "word " * 5000])
def test_any_text_is_a_question(memory, question):
    assert len(memory.recall(question, k=3)) == 3


def test_a_history_without_a_word_can_be_searched(own):
    story = Life()
    story.talk("only", 1, ("Dana", "👍"))
    publish_life(own.home, story)
    assert statements(own.recall("thumbs")) == ["👍"]


def test_what_is_missing_is_named(tmp_path):
    home = Home(tmp_path)
    with pytest.raises(LumenError, match="no store yet"):
        Memory(home).recall("x")
    publish(home, contents_of(life()), TODAY)
    with pytest.raises(LumenError, match="no search index yet"):
        Memory(home).recall("x")
    publish(home, Life().contents(TODAY), TODAY)
    assert Memory(home).recall("x") == []


def test_the_command_shows_statement_confidence_validity_and_quote(memory):
    lines = lumen("recall", "Do I live in Boston?", "-k", 2, "--home", memory.home.root).out.splitlines()
    assert lines[3].startswith("2. No longer true: Dana lives in Boston. (") and "2026-01-01 to 2026-04-11" in lines[3]
    assert lines[4] == "   2026-01-01 Dana: “I live in Boston.” [m0]"
    (hit,) = json.loads(lumen("recall", "peanuts", "-k", 1, "--json", "--home", memory.home.root).out)
    assert hit["belief"]["confidence"] > 0.8


@pytest.mark.parametrize("arguments", [[" "], ["x", "-k", "0"], ["x", "--as-of", "soon"]])
def test_wrong_usage(memory, arguments):
    assert lumen("recall", *arguments, "--home", memory.home.root).code == 2


def test_a_search_loads_nothing_heavy(memory):
    program = (
        "import sys; from lumen_pipeline.query import Memory; Memory(sys.argv[1]).context('peanuts');"
        "print({'torch', 'pandas', 'dagster', 'transformers'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program, memory.home.root], capture_output=True, text=True, check=True)
    assert done.stdout == "set()\n"
