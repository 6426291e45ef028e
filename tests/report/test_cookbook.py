import re
import runpy
from pathlib import Path

import pytest

from lumen_pipeline.query import Memory

DOCS = Path(__file__).parents[2] / "docs"
RECIPES = dict(re.findall(r"^## (.*?)\n.*?```sql\n(.*?)```", (DOCS / "cookbook.md").read_text(), re.DOTALL | re.M))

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


@pytest.mark.parametrize("question", sorted({*RECIPES, *ANSWERS}))
def test_a_recipe_answers_its_question(dana_home, question):
    columns, expected = ANSWERS[question]
    rows = [tuple(row[name] for name in columns.split()) for row in Memory(dana_home).sql(RECIPES[question])]
    assert [row if len(row) > 1 else row[0] for row in rows] == expected


def test_the_picture_shows_todays_asset_graph():
    drawn = runpy.run_path(str(DOCS / "asset_graph.py"))["draw"]()
    assert (DOCS / "asset-graph.svg").read_text().strip() == drawn, "python docs/asset_graph.py > docs/asset-graph.svg"
