"""Decisions about beliefs and whole runs."""

from lumen_pipeline.belief_store import HomeStore
from lumen_pipeline.steps import store as store_step
from tests.pipeline.running import backfill, column, knowledge


def test_decisions_survive_the_next_run_even_one_made_while_it_runs(built, monkeypatch):
    (peanuts,) = column(built, "SELECT belief_id FROM beliefs WHERE statement ILIKE '%peanut%'")
    HomeStore(built).believe("no-satay", "Dana avoids satay.", 0.9, sources=[peanuts])
    gather, seen = store_step._gather, {}

    def decide_meanwhile(build):
        contents = gather(build)
        HomeStore(built).retract("move", "a joke")
        seen.update(knowledge(built))
        return contents

    monkeypatch.setattr(store_step, "_gather", decide_meanwhile)
    backfill(built)
    assert knowledge(built) == seen
    states = column(
        built, "SELECT DISTINCT state FROM beliefs JOIN claims USING (belief_id) WHERE conversation_id = 'move'"
    )
    assert states == ["suspect"]

    monkeypatch.undo()
    backfill(built)
    assert knowledge(built) == seen
    pages = "".join(page.read_text() for page in (built.root / "syntheses").glob("*.md"))
    assert "Dana avoids satay." in pages and "Denver" not in pages
