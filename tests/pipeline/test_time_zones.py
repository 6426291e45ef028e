from pathlib import Path

import pytest

from lumen_pipeline.store.home import Home
from tests.pipeline.running import column, lumen


@pytest.fixture(scope="module")
def travelled(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("travelled"))
    home.edit_settings(lambda document: document.update(timezone="America/Los_Angeles"))
    command = lumen("run", Path(__file__).with_name("time_zones.jsonl"), "--home", home.root, "--user", "Maren")
    assert command.code == 0, command.err
    return home, command


@pytest.mark.parametrize(
    ("word", "date"),
    [
        ("kitten", " 9 December 2026"),
        pytest.param("job", " 10 December 2026", marks=pytest.mark.xfail(reason="the models take it for passing news")),
        ("bicycle", " 14 December 2026"),
        ("married", " 2024"),
        ("Portland", " January 2026"),
    ],
)
def test_a_relative_date_counts_from_the_speakers_day(travelled, word, date):
    (statement,) = column(travelled[0], f"SELECT statement FROM beliefs WHERE statement LIKE '%{word}%'")
    assert date in statement


def test_a_message_dated_decades_ahead_is_warned_of_and_supersedes_nothing(travelled):
    home, command = travelled
    assert "2062-03-01" in command.err
    assert column(home, "SELECT message_id FROM messages WHERE time_estimated") == ["fut-1"]
    successors = "SELECT s.statement FROM beliefs b JOIN beliefs s ON s.belief_id = b.superseded_by"
    assert [statement for statement in column(home, successors) if "Bergen" in statement] == []
    assert "active" in column(home, "SELECT state FROM beliefs WHERE statement LIKE '%Oslo%'")
