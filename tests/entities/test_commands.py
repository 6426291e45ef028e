"""Entities in a real home: the store, `lumen entities`, and forgetting one."""

import json
import shutil

import pytest

from lumen_pipeline.query import Memory
from lumen_pipeline.store.home import Home
from tests.maintenance.forget.traces import traces
from tests.pipeline.running import column, knowledge, lumen

SAID = [
    ("2026-01-05", "kelpline", "We use Postgres for the database in this repo."),
    ("2026-01-12", None, "My son plays the oboe in the school orchestra."),
    ("2026-02-02", "reefwatch", "We use SQLite for the database in this repo."),
    ("2026-02-09", None, "My name is Ragna. My son Torvald is allergic to peanuts."),
    ("2026-02-16", None, "I live in Bergen and I keep bees."),
]


def write(path, said):
    records = (
        {"id": day, "project": project, "messages": [{"role": "user", "timestamp": f"{day}T10:00Z", "content": text}]}
        for day, project, text in said
    )
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def run(home, *arguments):
    command = lumen(*arguments, "--home", home.root)
    assert command.code == 0, command.err
    return command.out


def subject_of(home, word):
    (subject,) = column(home, f"SELECT DISTINCT subject FROM beliefs WHERE statement LIKE '%{word}%'")
    return subject


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("entities")
    run(home := Home(folder / "home"), "run", write(folder / "all.jsonl", SAID), "--as-of", "2026-03-01")
    return home


@pytest.fixture
def home(original, tmp_path):
    return Home(shutil.copytree(original.root, tmp_path / "home"))


def test_beliefs_are_about_entities_and_repositories_stay_apart(original):
    listed = {row["name"]: row["kind"] for row in json.loads(run(original, "entities", "--json"))}
    assert listed == {"Ragna": "user", "Torvald": "person", "kelpline": "project", "reefwatch": "project"}
    words = ("Postgres", "SQLite", "oboe", "Bergen")
    assert [subject_of(original, word) for word in words] == ["kelpline", "reefwatch", "Torvald", "Ragna"]
    assert set(column(original, "SELECT state FROM beliefs")) == {"active"}
    assert not column(original, "SELECT 1 FROM beliefs LEFT JOIN entities USING (entity_id) WHERE subject <> name")


def test_newest_first_gives_the_same_entities(original, tmp_path):
    home = Home(tmp_path / "home").create()
    shutil.copytree(original.cache, home.cache, dirs_exist_ok=True)
    for name, said in (("new", SAID[2:]), ("old", SAID[:2])):
        run(home, "run", write(tmp_path / f"{name}.jsonl", said), "--as-of", "2026-03-01")
    assert knowledge(home) == knowledge(original)


def test_a_correction_follows_a_rename_and_undo_takes_it_back(home):
    claims = column(home, "SELECT (claim_id, statement) FROM claims ORDER BY ALL")
    (belief,) = Memory(home).beliefs(containing="oboe")
    run(home, "correct", belief.belief_id, "Torvald plays the bassoon.")
    assert "Renamed Torvald to Tor" in run(home, "entities", "rename", "my son", "Tor")
    assert subject_of(home, "bassoon") == subject_of(home, "peanuts") == "Tor"
    assert "Renamed Torvald to Tor" in run(home, "entities", "history")
    run(home, "entities", "undo")
    assert subject_of(home, "bassoon") == subject_of(home, "peanuts") == "Torvald"
    assert column(home, "SELECT (claim_id, statement) FROM claims ORDER BY ALL") == claims


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("entities", "rename", "Nobody", "X"), "no entity is called"),
        (("entities", "rename", "kelpline", "ReefWatch"), "another entity is called"),
        (("entities", "merge", "Torvald", "my son"), "merged with itself"),
        (("entities", "merge", "Torvald", "Ragna"), "name yourself first"),
        (("entities", "split", "kelpline", "kelpline"), "without a name"),
        (("entities", "split", "Torvald", "my cat"), "does not go by"),
        (("entities", "undo"), "no decision to undo"),
        (("forget", "--entity", "Ragna", "--yes"), "is you"),
        (("forget", "--entity", "Nobody", "--yes"), "nothing was forgotten"),
    ],
)
def test_a_mistake_is_refused(original, arguments, reason):
    command = lumen(*arguments, "--home", original.root)
    assert command.code == 1 and reason in command.err
    assert not (original.root / "journal" / "entries.jsonl").exists()


def test_a_forgotten_entity_is_in_no_file(home):
    run(home, "entities", "rename", "Torvald", "Tollevik")
    run(home, "entities", "merge", "kelpline", "reefwatch")
    asked = ("forget", "--entity", "my son", "--entity", "reefwatch")
    preview = json.loads(run(home, *asked, "--dry-run", "--json"))
    assert (len(preview["messages"]), len(preview["decisions"])) == (4, 2)
    for _ in range(2):  # asking again is no mistake
        run(home, *asked, "--yes")
    assert column(home, "SELECT text FROM messages") == [SAID[-1][2]]
    for word in ("Torvald", "Tollevik", "oboe", "kelpline", "reefwatch"):
        assert not traces(home.root, word)


def test_forgetting_a_message_takes_the_decisions_that_name_its_people(home):
    run(home, "entities", "rename", "Torvald", "Tollevik")
    run(home, "forget", "--conversation", "2026-02-09", "--matching", "kelpline", "--yes")
    assert subject_of(home, "oboe") == "The user's son"
    assert column(home, "SELECT DISTINCT project FROM messages WHERE project NOT NULL") == ["reefwatch"]
    for word in ("Torvald", "Tollevik", "Ragna", "kelpline"):
        assert not traces(home.root, word)
