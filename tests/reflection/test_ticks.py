"""The promises of reflection, through the commands, the schedule and MCP."""

import asyncio
import json
from datetime import timedelta

import pytest
from mcp import Client

from lumen_pipeline.core.times import utc_now
from lumen_pipeline.mcp.server import make_server
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.query import Memory
from lumen_pipeline.reflection.attention.scoring import TURNS
from lumen_pipeline.reflection.attention.thinking import focus_attention
from lumen_pipeline.reflection.state import THOUGHTS, is_on
from lumen_pipeline.reflection.tasks import is_idle, reflection_tables
from lumen_pipeline.reflection.tick import open_tick
from lumen_pipeline.resources.instance import open_instance
from lumen_pipeline.steps.publishing import republish
from tests.mcp.test_server import call, text
from tests.models.llm.asking import configure as connect
from tests.pipeline.running import lumen
from tests.pipeline.test_code_location import run_tick as run_scheduled
from tests.pipeline.test_code_location import tick as evaluate
from tests.reflection.histories import configure, run_tick
from tests.synthesis.report.lives import AS_OF

EVIDENCE = ("messages", "claims", "beliefs", "belief_history", "contradictions", "derivations")


def say(home, *arguments):
    command = lumen(*arguments, "--home", home.root)
    assert command.code == 0, command.err
    return command.out


def evidence(home):
    return {name: list(Memory(home).sql(f"FROM {name} ORDER BY ALL")) for name in EVIDENCE}


def test_reflection_changes_no_belief_and_an_idle_tick_calls_no_model(home, provider, monkeypatch):
    connect(home, provider)
    configure(home, thoughts_per_change=6)
    provider.model.scripts["thought"] = lambda _: {"thought": "This is surely so.", "facts": [1], "question": ""}
    republish(home, reflection_tables)
    before = evidence(home)
    command = ("reflect", "--as-of", "2026-08-01", "--llm", "anthropic", "--json")
    done = json.loads(say(home, *command))
    assert any("no search index" in warning for warning in done["warnings"])
    assert done["idle"] and done["llm_calls"] == len(provider.requests) > 0
    assert len(Memory(home).sql("FROM thoughts")) == len(done["thoughts"]) > 0
    with open_instance(home) as instance:
        assert [run.job_name for run in instance.get_runs()] == ["reflect"] * done["ticks"]
    republish(home, reflection_tables)
    assert evidence(home) == before and len(Memory(home).sql("FROM thoughts")) == len(done["thoughts"])

    monkeypatch.setattr(ResultCache, "fetch", lambda *_: pytest.fail("a model was asked"))
    assert json.loads(say(home, *command))["ticks"] == 0 and len(provider.requests) == done["llm_calls"]


def test_the_schedule_obeys_the_switch_and_skips_an_idle_tick(home):
    configure(home, thoughts_per_change=3)
    say(home, "mind", "stop")
    assert "stopped" in evaluate(home, "reflect").skip_message
    say(home, "mind", "start", "--profile", "focused")
    assert run_scheduled(home, "reflect").success
    assert {thought.profile for thought in THOUGHTS.read(home)} == {"focused"}
    assert evaluate(home, "reflect").skip_message == "Nothing is new."
    assert not is_idle(open_tick(home, utc_now() + timedelta(days=1)))


def test_old_thoughts_expire_but_a_standing_doubt_does_not(home):
    configure(home, keep_days=10)
    run_tick(home, utc_now() - timedelta(days=11))
    run_tick(home, utc_now(), tasks=[])
    assert {thought.faculty for thought in THOUGHTS.read(home)} == {"skeptic"} and not TURNS.read(home)


def test_a_clock_set_ahead_expires_nothing(home):
    thoughts = run_tick(home, utc_now(), tasks=[focus_attention]).thoughts
    run_tick(home, utc_now() + timedelta(days=900), tasks=[])
    assert THOUGHTS.read(home) == thoughts != []


def test_mind_says_what_and_why(home):
    run_tick(home, tasks=[focus_attention], profile="butterfly")
    printed = say(home, "mind", "--as-of", AS_OF.isoformat())
    printed += say(home, "mind", "compare", "focused", "butterfly", "--as-of", AS_OF.isoformat())
    assert all(part in printed for part in ("tick 1 was on", "score 0.", "Latest thoughts", "They part at turn"))


def test_an_agent_sees_and_switches_the_loop(home):
    memory = Memory(home)
    assert "adhd_like" in text(call(memory, "list_agents"))
    call(memory, "stop_substrate")
    assert '"running": false' in text(call(memory, "get_state"))
    assert call(memory, "start_substrate", agent_id="nobody").is_error and not is_on(home)
    call(memory, "start_substrate", agent_id="butterfly")
    assert is_on(home) and home.settings().reflection.profile == "butterfly"


def test_a_read_only_server_has_no_switch(home):
    async def names():
        async with Client(make_server(Memory(home), read_only=True)) as client:
            return {tool.name for tool in (await client.list_tools()).tools}

    offered = asyncio.run(names())
    assert {"get_state", "questions", "goals"} <= offered
    assert offered.isdisjoint({"start_substrate", "stop_substrate", "answer_question", "add_goal"})
