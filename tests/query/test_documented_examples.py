import re
from pathlib import Path

import pytest

from lumen_pipeline.beliefs.frames import load_frames
from lumen_pipeline.query import Memory

DOCS = Path(__file__).parents[2] / "docs" / "reference"


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    return [pytest.param(example, id=f"{page}-{number}") for number, example in enumerate(found)]


@pytest.mark.parametrize("query", examples("store.md", "sql"))
def test_sql_examples(published, query):
    assert Memory(published).sql(query).columns


@pytest.mark.parametrize("code", examples("python.md", "python"))
def test_python_examples(published, monkeypatch, capsys, code):
    monkeypatch.setenv("LUMEN_HOME", str(published.root))
    exec(code, {})
    assert "Peanuts" in capsys.readouterr().out


@pytest.mark.parametrize("text", examples("beliefs.md", "lm"))
def test_frame_examples(tmp_path, text):
    (tmp_path / "frames.lm").write_text(text)
    assert load_frames(tmp_path / "frames.lm") != load_frames()


def test_every_table_is_documented(published):
    page = (DOCS / "store.md").read_text(encoding="utf-8")
    assert [row["name"] for row in Memory(published).sql("SHOW TABLES") if f"| `{row['name']}` |" not in page] == []
