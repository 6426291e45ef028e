import json
from pathlib import Path

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from lumen_pipeline.belief_store import ScratchStore
from lumen_pipeline.cli.shell.prompt import Completions, typed_lines
from lumen_pipeline.cli.shell.verbs import VERBS

BAKERY = Path(__file__).parents[2] / "data/sample/bakery.lm"
READS = {
    "list": "flour-weaker  [hearsay] 38% — The flour",
    "query cab": "[measured] 73% — The proofing cabinet runs cold at night.",
    'find (content contains "too cold") or confidence < 0.4': "cold-is-the-cause",
    "search thermostat": "replace-thermostat",
    "entity Holm's": "Believed about holm mill",
    "explain replace": "Lost on the way: one kitchen, one winter; cost is not weighed",
    "bio cold 0.1": "capped by a source in another frame",
    "provenance replace": "Weakest link: cabinet-cold",
    "health cold": "grade A",
    "sensitivity cab": "Weights: probe 0.77, thermometer 0.77",
    "fragility 1": "0% without cold-is-the-cause; min-cut 1",
    "impact probe": "to  52%, hop 1  cabinet-cold",
    "contraction mill": "flour-is-fine",
    "counterfactual flour-is mill": "with no source left",
    "conflict": "negation, strength 0.80",
    "validate": "No problems.",
    "calibrate": "WEAK",
    "summary": "Beliefs: 5 active",
    "timeline": "2020-01-01  ⚑ yeast-needs-warmth",
    "snapshot 2026-01-14 query cab": "79%",
    "run": "thermostat-doubts: replace-thermostat retraction-events",
    "bridges measured decision": "cause-to-action: diagnosis → decision, not verified",
    "export": "## Records",
    "dot": '"probe-log" -> "cabinet-cold"',
}


@pytest.fixture
def shell(lumen):
    return lambda *lines, options=(): lumen("shell", BAKERY, "--as-of", "2026-03-01", *options, typed="\n".join(lines))


@pytest.mark.parametrize(("line", "expected"), READS.items(), ids=[line.split()[0] for line in READS])
def test_each_analysis_as_text_and_as_json(shell, line, expected):
    assert expected in shell(line).out
    assert shell(line, options=["--json"]).json or line == "validate"


def test_every_analysis_is_tried_above():
    assert {line.split()[0] for line in READS} == {name for name, verb in VERBS.items() if verb.scope == "reads"}


def test_a_session_in_a_scratch_store(shell, home, tmp_path):
    ran = shell(
        "# a comment",
        'assert note in empirical "two  words, from 9"',
        'believe hunch empirical 80% "It\'s \x1b[31mso" from note,paired',
        'retract note "made up"',
        "run hunch retraction-events since 2026-01-01 where reason contains 'made up'",
        "advance 5y",
        "query hunch",
        f'save "{tmp_path}/kept store.lm"',
        "advance reset",
        "undo",
        "query hunch",
        "exit",
        "never read",
    )
    lines = ran.out.splitlines()
    assert (ran.code, ran.err) == (0, "")
    assert lines[0] == "Added: note  [empirical] two words, from 9"
    assert "2026-03-01  retracted note (made up)" in lines
    assert "hunch  [empirical] 40% — It's [31mso  (⚠ suspect: a source was retracted)" in lines
    assert lines[-1] == "hunch  [empirical] 80% — It's [31mso"
    assert '"two  words, from 9"' in (tmp_path / "kept store.lm").read_text()
    assert not home.root.exists()


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("dance", "no verb is called dance"),
        ("query flour", "flour fits 2 ids: flour-is-fine (belief), flour-weaker (belief)"),
        ("query", "usage: query ID"),
        ("list all", "usage: list"),
        ('assert a "open', "a quote is not closed"),
        ("explain probe-log", "is a record, not a belief"),
        ("snapshot soon", "not a date"),
        ("snapshot 2026-02-01 retract probe", "can only be read"),
        ("advance 99999y", "the clock ends"),
        ("export notes.txt", "does not say which format"),
        ("export lm .", "not a file"),
        ("load absent.lm", "No such file"),
    ],
)
def test_a_mistake_is_one_line_and_the_rest_goes_on(shell, line, error):
    ran = shell(line, "validate")
    assert (ran.code, ran.out, ran.err.count("\n")) == (1, "No problems.\n", 1)
    assert error in ran.err


def test_one_verb_from_the_command_line(lumen):
    found = lumen("beliefs", "find", "frame = hearsay or id = cabinet-cold", "--file", BAKERY, "--json").json
    assert [row["id"] for row in found] == ["cabinet-cold", "flour-weaker"]
    assert len(json.loads(lumen("beliefs", "export", "json", "--file", BAKERY).out)["records"]) == 6
    assert lumen("beliefs", "explain", "--file", BAKERY).code == 2
    assert "no store yet" in lumen("beliefs", "list").err


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("prov", ["provenance"]),
        ("explain flour-w", ["flour-weaker"]),
        ("assert x in hea", ["hearsay"]),
        ("entity ho", ['"holm mill"']),
        ("snapshot 2026-01-01 li", ["list"]),
        (f"load {BAKERY.parent}/bak", ["ery.lm"]),
    ],
)
def test_completion(typed, offered):
    store = ScratchStore()
    store.load(BAKERY)
    assert [each.text for each in Completions(store).get_completions(Document(typed), CompleteEvent())] == offered


def test_the_prompt_keeps_its_history_and_outlives_an_interrupt(tmp_path):
    with create_pipe_input() as keys, create_app_session(keys, DummyOutput()):
        keys.send_text("half\x03list\r\x04")
        assert list(typed_lines(ScratchStore(), tmp_path / "shell.txt")) == ["list"]
    assert "+list" in (tmp_path / "shell.txt").read_text()
