import subprocess
import sys
from datetime import UTC, date, timedelta

import pytest

from lumen_pipeline.errors import LumenError
from lumen_pipeline.query import Memory
from tests.beliefs.histories import day


@pytest.fixture
def memory(published):
    return Memory(published.root, clock=lambda: day(200))


@pytest.mark.parametrize(
    ("filters", "statements"),
    [
        ({}, ["Peanuts", "Boston", "Marathon"]),
        ({"state": "superseded"}, ["Denver", "Boston"]),
        ({"subject": "sam"}, ["Marathon"]),
        ({"topic": "food"}, ["Peanuts"]),
        ({"topic": "about HOME"}, ["Boston"]),
        ({"topic": "house"}, ["Boston"]),
        ({"containing": "NUT"}, ["Peanuts"]),
        ({"containing": "%'"}, []),
        ({"min_confidence": 0.8}, ["Peanuts"]),
        ({"limit": 2}, ["Peanuts", "Boston"]),
        ({"as_of": day(150)}, ["Peanuts", "Denver"]),
        ({"as_of": day(150).replace(tzinfo=UTC)}, ["Peanuts", "Denver"]),
        ({"as_of": date(2026, 1, 1)}, ["Boston"]),
        ({"as_of": "2025-12-31"}, []),
    ],
)
def test_belief_filters(memory, filters, statements):
    assert [belief.statement for belief in memory.beliefs(**filters)] == statements


@pytest.mark.parametrize(("as_of", "message_ids"), [(None, ["m4", "m5"]), (day(15), ["m4"])])
def test_beliefs_come_with_their_quotes(memory, as_of, message_ids):
    (belief,) = memory.beliefs(topic="food", as_of=as_of)
    assert [(quote.message_id, quote.quote) for quote in belief.evidence] == [(m, "Peanuts") for m in message_ids]


@pytest.mark.parametrize(("clock", "band"), [(0, "MED"), (310, "LOW"), (900, "decayed")])
def test_confidence_follows_the_readers_clock(published, clock, band):
    (plan,) = Memory(published, clock=lambda: day(clock)).beliefs(subject="Sam", state=None)
    assert plan.band == band


def test_topics_and_pages(memory):
    assert [topic.label for topic in memory.topics()] == ["About food", "About home"]
    assert [(page.path, page.version) for page in memory.pages()] == [("food.md", 1), ("home.md", 2)]
    assert [page.version for page in memory.pages("house", all_versions=True)] == [1, 2]


@pytest.mark.parametrize(
    ("query", "parameters", "row"),
    [
        ("SELECT count(*) n FROM beliefs WHERE subject = ?", ["Sam"], {"n": 1}),
        ("SELECT count(*) n FROM beliefs_as_of($t)", {"t": day(0)}, {"n": 1}),
        ("SELECT sum(witnesses) n, INTERVAL 2 DAY i FROM beliefs", None, {"n": 6, "i": timedelta(days=2)}),
        ("SELECT 1 a, 2 a, 3 a", None, {"a": 1, "a_1": 2, "a_2": 3}),
    ],
)
def test_sql(memory, query, parameters, row):
    assert repr(list(memory.sql(query, parameters))) == repr([row])


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM beliefs",
        "DROP TABLE claims",
        "COPY beliefs TO '{}/out.csv'",
        "FROM beliefs; FROM claims",
        "SELEC 1",
        "FROM belief",
        "",
    ],
)
def test_writes_and_mistakes_are_one_line_errors(memory, tmp_path, query):
    with pytest.raises(LumenError) as raised:
        memory.sql(query.format(tmp_path))
    assert "\n" not in str(raised.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda memory: memory.belief("b0"), "no belief has the id b0"),
        (lambda memory: memory.beliefs(state="current"), "the states are active"),
        (lambda memory: memory.beliefs(as_of="March"), "not a date"),
    ],
)
def test_wrong_arguments(memory, call, error):
    with pytest.raises(LumenError, match=error):
        call(memory)


def test_a_home_without_a_store_is_left_alone(tmp_path):
    with pytest.raises(LumenError, match="no store yet"):
        Memory(tmp_path / "new").topics()
    assert not (tmp_path / "new").exists()


def test_arrow_and_pandas(memory):
    assert memory.beliefs(subject="nobody").to_arrow().schema == memory.beliefs().to_arrow().schema
    assert list(memory.beliefs().to_pandas()["statement"]) == ["Peanuts", "Boston", "Marathon"]


def test_reading_loads_nothing_heavy(published):
    code = (
        "import sys, lumen_pipeline.beliefs.replay; from lumen_pipeline.query import Memory;"
        "memory = Memory(sys.argv[1]); list(memory.beliefs()); list(memory.pages()); list(memory.sql('SELECT ?', [1]));"
        "print(*{'dagster', 'torch', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, published.root], text=True).split() == []
