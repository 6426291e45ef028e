import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from lumen_pipeline.query import Memory
from lumen_pipeline.store.publish import publish_runs
from tests.synthesis.report.lives import dana, published

DOCS = Path(__file__).parents[3] / "docs"
RECIPES = dict(re.findall(r"^## (.*?)\n.*?```sql\n(.*?)```", (DOCS / "how-to/sql.md").read_text(), re.DOTALL | re.M))

OLD_CLIENTS = DOCS.parent / ".venv" / "old-duckdb"
RUN_RECIPES = """
import duckdb, json, sys
db = duckdb.connect(sys.argv[1], read_only=True)
assert duckdb.__version__.startswith("1.")
answers = {question: db.sql(query) for question, query in json.load(sys.stdin).items()}
rows = {question: [dict(zip(rows.columns, row)) for row in rows.fetchall()] for question, rows in answers.items()}
print(json.dumps(rows, default=str))
"""

BOSTON, DENVER = "Dana lives in Boston.", "Dana moved to Denver."
ANSWERS = {
    "What is known most surely?": ("conversations", [2, 1, 1, 1, 1, 1, 1]),
    "Why does Lumen believe that?": ("text", ["🙂 Dana is allergic to peanuts."] * 2),
    "Where did I change my mind, and how soon?": ("became days_held", [(BOSTON, 100), (DENVER, 100)]),
    "Where have I lived?": ("statement", [BOSTON, DENVER, BOSTON]),
    "What was believed then that is not now?": ("statement state_now", [(BOSTON, "superseded")]),
    "What will fade in the next year unless I say it again?": ("statement", ["Sam is writing a novel."]),
    "How has confidence in one belief moved?": ("confidence", [0.67, 0.56, 0.47, 0.4]),
    "Which tensions have been open longest?": ("other days_open", [("Dana cannot stand tea.", 50)]),
    "What was each month about?": (
        "topic",
        ["About food", "About sport", "About home", "About food", "About food", "About home"],
    ),
    "Who and what else is there, besides me?": ("subject beliefs latest", [("Sam", 2, "Sam is writing a novel.")]),
    "Which beliefs did nobody state outright?": ("statement", ["Sam keeps bees."]),
    "Which conversations gave nothing to keep?": ("conversation_id", ["boast"]),
}


def check_answer(question, found):
    columns, expected = ANSWERS[question]
    rows = [tuple(row[name] for name in columns.split()) for row in found]
    assert [row if len(row) > 1 else row[0] for row in rows] == expected


@pytest.mark.parametrize("question", sorted({*RECIPES, *ANSWERS}))
def test_a_recipe_answers_its_question(dana_home, question):
    check_answer(question, Memory(dana_home).sql(RECIPES[question]))


@pytest.mark.parametrize("client", ["oldest", "long-term"])
def test_a_duckdb_1_client_gives_the_same_answers(tmp_path, client):
    if not (OLD_CLIENTS / client).exists() and not os.environ.get("CI"):
        pytest.skip("`make test` installs the old clients")
    home = published(tmp_path, dana())
    publish_runs(home, [])
    command, environment = [sys.executable, "-c", RUN_RECIPES, home.database], {"PYTHONPATH": str(OLD_CLIENTS / client)}
    printed = subprocess.check_output(command, input=json.dumps(RECIPES), env=environment, text=True)
    for question in ANSWERS:
        check_answer(question, json.loads(printed)[question])
