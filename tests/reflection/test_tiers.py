"""Through the real clients, on the loopback server."""

import pytest

from benchmarks.loopback import Fault
from lumen_pipeline.errors import LumenError
from lumen_pipeline.reflection.attention.thinking import focus_attention
from lumen_pipeline.reflection.audit.skeptic import audit_beliefs
from lumen_pipeline.reflection.questions.queue import read_questions
from lumen_pipeline.reflection.tick import open_tick, spent_today
from lumen_pipeline.reflection.tiers import tier_for
from tests.models.llm.asking import configure as connect
from tests.reflection.histories import configure, run_tick
from tests.synthesis.report.lives import AS_OF

BOTH = {"local": "openai-compatible", "frontier": "anthropic"}


def musing(question):
    return {"thought": f"It may matter that {question['facts'][0]['fact']}", "facts": [1], "question": ""}


@pytest.fixture
def scripts(provider, home):
    connect(home, provider)
    provider.model.scripts["thought"] = musing
    return provider.model.scripts


def think(home, options=(), **settings):
    configure(home, **settings)
    return run_tick(home, tasks=[focus_attention], profile="focused", **dict(options))


def test_the_score_picks_the_tier_and_the_thought_carries_its_cost(home, scripts):
    thoughts = think(home, **BOTH).thoughts
    assert {thought.tier for thought in thoughts} == {"local", "frontier"}
    assert all(each.tier == tier_for(each.score) and bool(each.cost) == (each.tier == "frontier") for each in thoughts)
    assert sum(thought.cost for thought in thoughts) == pytest.approx(spent_today(home), abs=1e-5)


@pytest.mark.parametrize(
    ("backend", "expected"),
    [
        ("anthropic", {"frontier": "frontier", "local": "arithmetic"}),
        ("openai-compatible", {"frontier": "local", "local": "local"}),
    ],
)
def test_a_missing_tier_falls_down_and_never_up(home, scripts, backend, expected):
    thoughts = think(home, {"backend": backend}, **BOTH).thoughts
    assert {(tier_for(thought.score), thought.tier) for thought in thoughts} == set(expected.items())


def test_a_key_in_the_environment_is_no_consent(home, provider, scripts):
    assert think(home).thoughts and not provider.keys


def test_a_paid_back_end_cannot_be_the_local_tier(home, scripts):
    with pytest.raises(LumenError, match="names a paid back end"):
        think(home, local="anthropic")


def test_at_the_cap_the_local_tier_takes_over(home, scripts):
    tick = think(home, **BOTH, max_cost_per_day=0.0001)
    assert {thought.tier for thought in tick.thoughts} == {"local"} and spent_today(home) == 0
    assert "reflection.max_cost_per_day" in tick.tiers.session.warnings[0]


def test_the_daily_cap_counts_earlier_ticks(home, scripts):
    think(home, **BOTH)
    assert spent_today(home) > 0
    assert open_tick(home, AS_OF).tiers.session.accounts.budget.max_cost == pytest.approx(0.5 - spent_today(home))


def test_when_the_server_fails_arithmetic_stands_in(home, provider, scripts):
    provider.faults.extend([Fault(503)] * 200)
    thoughts = think(home, local="openai-compatible").thoughts
    assert thoughts and {thought.tier for thought in thoughts} == {"arithmetic"}


@pytest.mark.parametrize(
    "invention",
    [
        {"thought": "It is because of Rupert."},
        {"thought": "It costs 4711 dollars."},
        {"thought": "See https://example.test/x"},
        {"thought": " "},
        {"facts": [99]},
        {"facts": []},
    ],
)
def test_a_thought_beyond_its_facts_is_thrown_away(home, scripts, invention):
    scripts["thought"] = lambda question: musing(question) | invention
    tick = think(home, local="openai-compatible", thoughts_per_tick=1)
    assert [thought.tier for thought in tick.thoughts] == ["arithmetic"] and "thrown away" in tick.warnings[0]


def test_a_models_question_joins_the_queue(home, scripts):
    scripts["thought"] = lambda question: musing(question) | {"question": "What changed your mind?"}
    think(home, local="openai-compatible")
    assert [each.text for each in read_questions(home, AS_OF) if each.status == "open"].count("What changed your mind?")


def test_an_llm_has_the_skeptics_last_word(home, scripts):
    scripts["finding"] = lambda question: {"finding": "withdrawn" if "nurse" in question["belief"] else "stands"}
    configure(home, local="openai-compatible")
    finds = [each for each in run_tick(home, tasks=[audit_beliefs]).thoughts if each.outcome != "upheld"]
    assert [(each.tier, "nurse" in each.text and "taken back" in each.text) for each in finds] == [("local", True)]
