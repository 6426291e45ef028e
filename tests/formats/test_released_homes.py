"""Homes that releases wrote, by `write_home.py`. Each must open whole, and take further runs."""

import json
import tarfile
from pathlib import Path

import pytest

from lumen_pipeline.query import Memory
from lumen_pipeline.store.home import FORMAT_VERSION, Home
from tests.formats.write_home import SAID, conversation
from tests.keeping.traces import traces
from tests.pipeline.running import column, lumen

FORGOTTEN = "Zürvenhaag"
STATES = {
    "Dana lives in Boston.": "superseded",
    "Dana is allergic to peanuts.": "active",
    "Dana plays the violin.": "disputed",
    "Dana owns a red bicycle.": "disputed",
    "Dana owns a green tandem.": "active",
    "Dana works as a nurse.": "active",
}
LASTING = {
    "messages": "FROM messages",
    "beliefs": "SELECT belief_id, statement, origin, valid_from, valid_to, last_confirmed_at FROM beliefs",
    "topics": "SELECT topic_id, label, slug FROM topics WHERE named_by_user",
    "pages": "SELECT topic_id, version, markdown FROM syntheses JOIN topics USING (topic_id) WHERE named_by_user",
}


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def home(request, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"version-{request.param}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="tar")
    return Home.locate(tmp_path / "home")


def say(home, *arguments):
    command = lumen(*arguments, "--home", home.root)
    assert command.code == 0, command.out + command.err
    return command.out


def states(home):
    found = {row["statement"]: row["state"] for row in Memory(home).sql("FROM beliefs")}
    return {statement: found.get(statement) for statement in STATES}


def lasting(home):
    return {(name, str(row)) for name, query in LASTING.items() for row in Memory(home).sql(query)}


def test_it_is_read_as_it_lies(home):
    assert states(home) == STATES
    status = json.loads(say(home, "status", "--json"))
    assert status["counts"]["conversations"] == len(SAID) - 1 and status["last_success"]
    assert "peanuts" in Memory(home).recall("What is Dana allergic to?")[0].statement
    assert "a joke" in say(home, "undo", "--list", "--json")
    for command in (["doctor", "--deep"], ["report"], ["questions"], ["goals", "list"], ["mind"], ["topics"]):
        say(home, *command)
    assert traces(home.root, FORGOTTEN) == {"history.jsonl"}


def test_it_takes_a_decision_before_its_next_run(home):
    say(home, "undo")
    assert states(home)["Dana owns a red bicycle."] != "disputed"


def test_it_names_no_path_of_the_machine_that_wrote_it(home):
    assert traces(home.root, "/tmp/", "/home/", "/root/", "/Users/", "site-packages") == set()


def test_a_run_adds_to_it_and_keeps_every_decision(home):
    before, (as_of,) = lasting(home), column(home, "SELECT as_of::TEXT FROM store_info")
    with (home.root / "history.jsonl").open("a") as source:
        source.write(json.dumps(conversation("tea", "2025-03-03", "I drink green tea every morning.")) + "\n")
    say(home, "run", "--as-of", as_of)

    assert before - lasting(home) == set() and states(home) == STATES
    assert Memory(home).beliefs(state=None, containing="green tea")
    assert "voices" in column(home, "SHOW TABLES")
    (page,) = (text for path in home.root.glob("syntheses/*.md") if "Buy stamps." in (text := path.read_text()))
    assert "# Daily life" in page
    assert traces(home.root, FORGOTTEN) == {"history.jsonl"} and not (home.root / "damaged").exists()
    say(home, "undo")
    assert states(home)["Dana owns a red bicycle."] != "disputed"


def test_its_durable_files_alone_give_the_same_memory(home):
    before, (as_of,) = lasting(home), column(home, "SELECT as_of::TEXT FROM store_info")
    home.database.unlink()
    (home.root / "history.jsonl").unlink()
    say(home, "rebuild", "--as-of", as_of)
    assert before - lasting(home) == set() and states(home) == STATES
