import json
import os
import subprocess
import sys

import pytest

from lumen_pipeline.cli import main
from lumen_pipeline.cli.commands.sql import sql
from lumen_pipeline.cli.commands.status import status
from lumen_pipeline.core.rows.runs import Run
from lumen_pipeline.query import Memory
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.runs import record_run
from tests.beliefs.histories import day


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("(SELECT as_of FROM store_info)", "2026-07-20T12:00:00"),
        ("(SELECT sum(witnesses) FROM beliefs)", 6),
        ("1.5", 1.5),
        ("'nan'::DOUBLE", None),
        ("[{'on': DATE '2026-01-01'}]", [{"on": "2026-01-01"}]),
        ("'茶'", "茶"),
        ("true", True),
    ],
)
def test_sql_as_json(published, capsys, expression, value):
    sql(f"SELECT {expression} AS v", published.root, as_json=True)
    assert json.loads(capsys.readouterr().out) == [{"v": value}]


def test_sql_in_a_pipe_is_one_line_a_row(published, capsys):
    sql("SELECT 'a\tb\nc' AS x, NULL AS y", published.root)
    assert capsys.readouterr().out == "x\ty\na\\tb\\nc\t\n"


@pytest.mark.parametrize(
    ("stored", "piped"),
    [
        ("a\x1b[2J\x07\x9b\x7f\u202e", r"a\x1b[2J\x07\x9b\x7f\u202e"),
        ("=1+1", "'=1+1"),
        ("+A1", "'+A1"),
        ("-2+A1", "'-2+A1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        (' "=1+1"', '\' "=1+1"'),
        ("\t=1", r"\t=1"),
        ("-1.5", "-1.5"),
        ("茶 = tea", "茶 = tea"),
    ],
)
def test_sql_in_a_pipe_hands_over_no_control_character_or_formula(published, capsys, stored, piped):
    sql(f"""SELECT '{stored}' AS "=name", -1 AS n""", published.root)
    assert capsys.readouterr().out == f"'=name\tn\n{piped}\t-1\n"


def test_sql_on_a_terminal_shows_text_as_it_is(published, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    sql("SELECT '[/bold] :smile: \x1b[2J' AS \"[red]\"", published.root)
    shown = capsys.readouterr().out
    assert "[/bold] :smile:" in shown and "[red]" in shown and "1 row" in shown
    assert "\x1b[2J" not in shown


def test_status_of_an_empty_home_says_what_to_do(tmp_path, capsys):
    status(tmp_path / "new")
    assert "lumen run SOURCE" in capsys.readouterr().out
    assert not (tmp_path / "new").exists()


def test_status_counts(published, capsys):
    status(published.root)
    assert "5 (3 active, 2 superseded, 0 decayed)" in capsys.readouterr().out
    status(published.root, as_json=True)
    assert json.loads(capsys.readouterr().out)["counts"].items() >= {"claims": 7, "pages": 2}.items()


def test_status_shows_sources_and_runs_even_when_the_store_is_damaged(tmp_path, capsys):
    home = Home(tmp_path)
    home.settings_file.write_text('[[sources]]\npath = "gone.jsonl"\n')
    record_run(home, Run("r1", "cli", day(0), day(0), "succeeded"))
    record_run(home, Run("r2", "schedule", day(1), day(1), "failed", "topics"))
    record_run(home, Run("r3", "ui", day(2)))
    home.database.write_text("not a database")
    status(tmp_path)
    shown = capsys.readouterr().out
    for text in ("gone.jsonl (missing)", "cannot be opened", "2026-01-01 12:00", "run r2): topics", "run r3): still"):
        assert text in shown


def test_status_lists_skipped_records(tmp_path, capsys):
    home, path = Home(tmp_path / "home"), tmp_path / "history.jsonl"
    path.write_text('{"summary": "The user rows."}\n' + "{PRIVATE\n" * 12)
    add_source(home, path)
    scan(home, day(0))
    status(home.root)
    shown = capsys.readouterr().out
    for text in ("(native; messages: 1)", "12 records", "history.jsonl, line 2: not valid JSON", "and 2 more"):
        assert text in shown
    assert "PRIVATE" not in shown
    status(home.root, as_json=True)
    (source,) = json.loads(capsys.readouterr().out)["sources"]
    assert (source["skipped"], source["skipped_records"][-1]["position"]) == (12, "line 13")


@pytest.mark.parametrize(
    "query",
    [
        "FROM beliefs",
        "SHOW TABLES",
        "SELECT 1 AS a, 2 AS a, sum(2) AS big, 0.5::FLOAT AS half, DATE '2026-01-02' AS day, NULL::VARCHAR AS none",
        "SELECT INTERVAL 1 MONTH AS long, MAP {'a': 1} AS pairs, TIMESTAMPTZ '2026-01-01 10:00+02' AS zoned",
    ],
)
def test_sql_prints_what_python_gets(published, capsys, query):
    sql(query, published.root)
    result = Memory(published).sql(query)
    cells = [["" if cell is None else str(cell) for cell in row.values()] for row in result]
    assert [line.split("\t") for line in capsys.readouterr().out.splitlines()] == [result.columns, *cells]


@pytest.mark.parametrize(
    ("arguments", "needed"),
    [
        (["--help"], []),
        (["status"], ["duckdb"]),
        (["sql", "SELECT count(*), max(valid_from) FROM beliefs"], ["duckdb"]),
    ],
)
def test_a_quick_command_loads_nothing_heavy(published, arguments, needed):
    heavy = {"duckdb", "numpy", "pyarrow", "pandas", "dagster", "torch", "jinja2", "lark", "prompt_toolkit"}
    program = (
        f"import atexit, sys; atexit.register(lambda: print(sorted({heavy} & sys.modules.keys())));"
        "from lumen_pipeline.cli import main; main()"
    )
    environment = os.environ | {"LUMEN_HOME": str(published.root)}
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, env=environment, check=True)
    assert done.stdout.decode().splitlines()[-1] == str(needed)


@pytest.mark.parametrize(("verb", "code"), [("status", 0), ("context", 0), ("import", 0), ("imports", 2), ("statu", 2)])
def test_a_verb_is_found_whatever_its_file_is_called(capsys, verb, code):
    with pytest.raises(SystemExit) as end:
        main([verb, "--help"])
    assert end.value.code == code
    assert (f"lumen {verb}" in capsys.readouterr().out) == (code == 0)
