import shlex
import shutil
from pathlib import Path

import pytest

from lumen_pipeline.cli.commands.demo import SAMPLE
from lumen_pipeline.store.home import Home
from tests.pipeline.running import column, lumen

ROOT = Path(__file__).parents[2]


def test_the_demo_keeps_to_its_own_home_and_its_suggestions_work(demo, tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_data_dir", lambda name, **_: str(tmp_path / "my data" / name))
    monkeypatch.setenv("LUMEN_HOME", str(tmp_path / "real"))
    monkeypatch.setenv("ES_LCM_DB", str(ROOT / "tests/samples/lcm/lcm.db"))
    monkeypatch.setenv("ES_SYNTHESIS_OUTPUT_DIR", str(tmp_path / "vault"))
    home = Home(tmp_path / "my data" / "lumen-demo")
    home.edit_settings(lambda document: document.update(sources=[{"path": "/old/venv/sample/history.jsonl"}]))
    shutil.copytree(demo[0].cache, home.cache)  # the same history's model results, which saves time

    command = lumen("demo")
    assert command.code == 0, command.err
    assert [path.name for path in tmp_path.iterdir()] == ["my data"]
    assert [source.path for source in home.saved_settings().sources] == [str(SAMPLE)]
    assert column(home, "SELECT count(DISTINCT source_id) FROM messages") == [1]
    assert (home.root / "syntheses" / "index.md").exists()
    (query,) = (shlex.split(line)[1:] for line in command.out.splitlines() if line.startswith("  lumen sql"))
    assert "Maren" in lumen(*query).out


@pytest.mark.parametrize("kind", ["default", "with sources", "with evidence"])
def test_the_demo_refuses_a_real_home(tmp_path, monkeypatch, kind):
    home = Home(tmp_path).create()
    if kind == "default":
        monkeypatch.setenv("LUMEN_HOME", str(tmp_path))
    elif kind == "with sources":
        home.edit_settings(lambda document: document.update(sources=[{"path": "history.jsonl"}]))
    else:
        home.evidence.mkdir()
    before = home.settings_file.read_text()
    command = lumen("demo", "--home", tmp_path)
    assert command.code == 1 and "your own memory" in command.err and home.settings_file.read_text() == before


def test_the_checkouts_sample_is_the_packaged_one():
    assert (ROOT / "data" / "sample" / "history.jsonl").samefile(SAMPLE)


def test_the_report_and_reflection_read_beliefs_about_other_people(demo, tmp_path):
    home = Home(shutil.copytree(demo[0].root, tmp_path / "home"))
    assert column(home, "SELECT count(*) > 0 FROM beliefs WHERE written_subject <> subject") == [True]
    for command in (["report"], ["mind"]):
        assert lumen(*command, "--home", home.root).code == 0
    assert "Pixel" in (home.root / "report.html").read_text(encoding="utf-8")
