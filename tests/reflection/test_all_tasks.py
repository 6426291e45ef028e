"""Every faculty at once, over a history that went through the pipeline, with an LLM and a search provider."""

import pytest

from lumen_pipeline.belief_store import HomeStore
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.light.bert import Bert
from lumen_pipeline.query import Memory
from lumen_pipeline.reflection.attention.thinking import focus_attention
from lumen_pipeline.reflection.audit.skeptic import audit_beliefs
from lumen_pipeline.reflection.digest import write_digest
from lumen_pipeline.reflection.goals.service import GoalService
from lumen_pipeline.reflection.goals.tracking import update_goals
from lumen_pipeline.reflection.questions.queue import form_questions, publish_goals
from lumen_pipeline.reflection.questions.service import QuestionService
from lumen_pipeline.reflection.research.service import research_questions
from lumen_pipeline.reflection.resonator import link_resonances
from lumen_pipeline.reflection.tasks import finish_tick, is_idle
from lumen_pipeline.reflection.tick import open_tick
from lumen_pipeline.reflection.tuning.service import suggest_tuning, tune
from lumen_pipeline.store.home import Home
from tests.maintenance.forget.histories import chat, forget, read
from tests.maintenance.forget.traces import traces
from tests.models.llm.asking import configure
from tests.pipeline.running import backfill, column, knowledge, lumen
from tests.reflection.research.conftest import services  # noqa: F401
from tests.reflection.research.services import enable, sent

TOWN = "rvenhaag"
HISTORY = [
    chat("town", "2025-01-06", "I live in Zürvenhaag.", "Go on.", "My goal is to restore the mill in Zürvenhaag."),
    chat("work", "2025-01-20", "I work as a nurse.", "Go on.", "My goal is to learn Polish."),
    chat("ranger", "2025-02-03", "I am a level 11 elf ranger of Zürvenhaag."),
    chat("wizard", "2025-02-04", "I am a level 12 elf wizard."),
    chat("druid", "2025-02-05", "I am a level 13 elf druid."),
]
MILL = ("https://mills.example/", "Mills", "The town with the oldest tide mill is Zürvenhaag.")

STEPS = (
    audit_beliefs,
    link_resonances,
    update_goals,
    form_questions,
    focus_attention,
    research_questions,
    write_digest,
    suggest_tuning,
)


def reflect(home):
    for _ in range(10):
        if is_idle(tick := open_tick(home, utc_now())):
            return
        for task in STEPS:
            task(tick)
        finish_tick(tick)
    pytest.fail("it never comes to rest")


def holding(home, *tables):
    return {name for name in tables if TOWN in str(list(Memory(home).sql(f"FROM {name}")))}


def test_reflection_is_no_evidence_comes_to_rest_and_forgets(tmp_path, provider, services, monkeypatch):  # noqa: F811
    home = read(Home(tmp_path / "home"), tmp_path / "history.jsonl", HISTORY)
    home.edit_settings(lambda document: document.update(user="Dana"))
    configure(home, provider, tasks={"reflect": "openai-compatible"})
    enable(home, services, "searxng", unattended=True)
    services["searxng"].results = [MILL]
    provider.model.scripts |= {
        "thought": lambda asked: {"thought": asked["matter"], "facts": [1][: len(asked["facts"])], "question": ""},
        "finding": lambda _: {"finding": "stands"},
        "steps": lambda asked: {"steps": [f"Plan how to {asked['goal']}"], "pattern": asked["goal"], "needs": []},
        "findings": lambda _: {"findings": [{"passage": 1, "quote": MILL[2], "statement": MILL[2]}]},
    }
    backfill(home, ["2025-01", "2025-02"])
    questions = QuestionService(HomeStore(home))
    questions.add("Which town has the oldest tide mill?")
    before = knowledge(home)

    reflect(home)
    for command in (("goals", "keep", "mill"), ("goals", "add", "Survey the roof", "--under", "Polish"), ("report",)):
        assert lumen(*command, "--home", home.root).code == 0
    reflect(home)
    tables = {"questions", "goals", "goal_events", "thoughts", "findings"}
    assert holding(home, *tables) == tables and provider.requests
    found = traces(home.root, TOWN)
    assert all(any(name.startswith(start) for name in found) for start in ("cache/web/", "syntheses/digest."))

    backfill(home, ["2025-01", "2025-02"])
    assert knowledge(home) == before

    reflect(home)
    asked = len(provider.requests), sent(services)
    with monkeypatch.context() as patch:
        patch.setattr(ResultCache, "fetch", lambda *_: pytest.fail("a model was asked"))
        patch.setattr(Bert, "__init__", lambda *_, **__: pytest.fail("a model was loaded"))
        assert "Idle" in lumen("reflect", "--home", home.root).out
    assert (len(provider.requests), sent(services)) == asked

    store = HomeStore(home)
    for belief in column(home, "SELECT belief_id FROM claims WHERE conversation_id IN ('ranger', 'wizard')"):
        store.dispute(belief)
    assert tune(home, utc_now()).adopted
    (fading,) = (each for each in questions.questions() if each.kind == "fading" and TOWN in each.text)
    questions.answer(fading.question_id, "no, I left Zürvenhaag last spring")
    GoalService(home, utc_now()).add("Visit Zürvenhaag again")
    publish_goals(home, utc_now())
    reflect(home)
    forget(home, conversations=["town", "ranger"])
    assert traces(home.root, TOWN) == set()
    backfill(home, ["2025-01", "2025-02"])
    reflect(home)
    assert traces(home.root, TOWN) == set()
    assert column(home, "SELECT statement FROM goals WHERE parent_id IS NULL") == ["Learn Polish"]
