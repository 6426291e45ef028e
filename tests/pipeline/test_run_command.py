import json
import shutil
import subprocess
import sys

import pytest

from lumen_pipeline.resources.instance import open_instance
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.runs import read_runs
from tests.pipeline.histories import conversation, write_source
from tests.pipeline.running import column, lumen, without_signs_of_life

# Runs the command, then prints which slow libraries it loaded.
WATCHED = """
import sys
from lumen_pipeline.cli import main
try:
    main()
finally:
    print(*sorted({"dagster", "torch"} & sys.modules.keys()))
"""


def watched(*arguments):
    command = [sys.executable, "-c", WATCHED, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_the_demo_says_what_was_learned_what_changed_and_where_the_pages_are(demo):
    home, command = demo
    assert command.out.startswith(f"Learned {column(home, 'SELECT count(*) FROM beliefs')[0]} new beliefs\n")
    assert "\nChanged\n" in command.out
    assert f"Pages: {home.root / 'syntheses'}" in command.out
    assert "Extracting claims" in command.err and "Extracting claims" not in command.out
    assert home.settings().user == "Maren"
    assert column(home, "SELECT as_of::DATE::TEXT FROM store_info") == ["2026-06-30"]


def test_the_run_shows_in_dagster_without_the_users_words(demo):
    home, _ = demo
    with open_instance(home) as instance:
        (record,) = instance.get_run_records()
    assert record.dagster_run.is_success
    assert column(home, "SELECT run_id FROM runs WHERE outcome = 'succeeded'") == [record.dagster_run.run_id]
    kept = b"".join(path.read_bytes() for path in home.dagster.rglob("*") if path.is_file()).lower()
    assert not [word for word in (b"maren", b"sourdough", b"bergen", b"cello") if word in kept]


def test_a_bare_run_from_cron_waits_its_turn_is_quiet_and_loads_no_model(demo, tmp_path):
    home = Home(shutil.copytree(demo[0].root, tmp_path / "moved"))
    with home.lock("run"):
        process = watched("run", "--home", home.root)
        assert process.stderr.readline().startswith("Waiting for another run")
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert out.startswith("Learned nothing new\n") and "\nChanged\n" not in out
    assert out.splitlines()[-1] == "dagster"
    assert len([line for line in without_signs_of_life(err).splitlines() if not line.startswith("Warning: ")]) == 13
    assert column(home, "SELECT as_of > '2026-07-01' FROM store_info") == [True]


def test_a_bare_run_picks_up_an_old_month_and_reports_it_as_json(built):
    old = conversation("old", "2019-05-01T09:00", "I was born in Lisbon.", "我住在北京。")
    write_source(built, [old])
    command = lumen("run", "--home", built.root, "--json", "--llm", "none")
    report = json.loads(command.out)
    assert [("Lisbon" in row["statement"], row["since"]) for row in report["learned"]] == [
        (True, "2019-05-01T09:00:00")
    ]
    assert report["counts"]["conversations"] == 8
    assert any("English" in warning and warning in command.err for warning in report["warnings"])
    assert "北京" not in command.err and "北京" in lumen("status", "--home", built.root).out


@pytest.mark.parametrize("content", [None, "", "Dear diary,\n", '{"colour": "blue"}\n'])
def test_a_missing_empty_or_unknown_source_is_one_line_before_anything_slow(tmp_path, content):
    source = tmp_path / "export.json"
    if content is not None:
        source.write_text(content)
    process = watched("run", source, "--home", tmp_path / "home")
    out, err = process.communicate()
    assert (process.returncode, out.strip()) == (1, "")
    assert len(without_signs_of_life(err).splitlines()) == 1 and str(source) in err
    assert not (tmp_path / "home").exists()


def test_a_registered_source_that_breaks_is_an_error_that_status_shows(built):
    write_source(built, [])
    command = lumen("run", "--home", built.root)
    assert command.code == 1 and len(command.err.splitlines()) == 1
    assert read_runs(built)[-1].outcome == "failed"
    assert "history.jsonl" in lumen("status", "--home", built.root).out.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "code", "says"),
    [
        ([], 1, "has no sources yet"),
        (["--max-cost", "lots"], 2, "dollars"),
        (["--llm", "gpt"], 2, "gpt"),
        (["--as-of", "soon"], 2, "is not a date"),
        (["--user", " "], 2, "cannot be empty"),
    ],
)
def test_mistakes_get_no_traceback(tmp_path, arguments, code, says):
    command = lumen("run", "--home", tmp_path / "home", *arguments)
    assert (command.code, command.out) == (code, "")
    assert says in command.err


@pytest.mark.parametrize("verb", ["run", "ui"])
def test_an_unknown_time_zone_is_one_line(tmp_path, verb):
    (tmp_path / "lumen.toml").write_text('timezone = "Mars/Olympus"')
    command = lumen(verb, "--home", tmp_path)
    assert command.code == 1 and "timezone" in command.err and len(command.err.splitlines()) == 1
