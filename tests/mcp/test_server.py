"""Through the SDK's own client."""

import asyncio
import io
import json
import os
import socket
import sys
import threading

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation

from lumen_pipeline.errors import LumenError
from lumen_pipeline.mcp.server import HOST, TOKEN_VARIABLE, http_server, make_server, read_token
from lumen_pipeline.query import Memory
from lumen_pipeline.sources.cleaning import clean
from lumen_pipeline.sources.observations import pending_observations, read_relayed
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.evidence import Evidence
from tests.pipeline.running import lumen
from tests.query.recall.homes import HOSTILE, TODAY, life, publish_life

TOKEN = "a-token-for-this-test"


def call(memory, tool, **arguments):
    async def session():
        async with Client(make_server(memory), client_info=Implementation(name="Test Agent", version="1")) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(session())


def text(result):
    return result.content[0].text


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("recall", {"question": "Where do I live?", "k": 1, "as_of": "2026-02-01"}, "Dana lives in Boston."),
        ("context", {"question": "Do I drink coffee?", "budget": 500}, "## Open tensions"),
        ("topics", {}, "About food"),
        ("topic_page", {"topic": "about food"}, "bakes on Sundays"),
        ("changes", {"since": "2026-07-01"}, "Dana settled in Tucson."),
    ],
)
def test_a_reading_tool_answers_inside_the_mark(memory, tool, arguments, expected):
    result = call(memory, tool, **arguments)
    assert expected in text(result) and clean(text(result), "user") == "" and result.structured_content is None


def test_explain_takes_the_id_that_context_prints(memory):
    short_id = memory.context("peanuts").text.split("## Beliefs\n")[1].split(")")[0].split()[-1]
    assert "I'm allergic to peanuts." in text(call(memory, "explain", belief_id=short_id))


def test_sql_returns_stored_text_unchanged(memory):
    reply = text(call(memory, "sql", query="SELECT text FROM messages WHERE message_id = 'odd0'"))
    assert json.loads(reply.splitlines()[1])["rows"] == [[HOSTILE]] and clean(reply, "user") == ""


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("recall", {"question": "x", "as_of": "soon"}, "is not a date"),
        ("recall", {"question": " "}, "is empty"),
        ("topic_page", {"topic": "../lumen.toml"}, "no topic has"),
        ("explain", {"belief_id": "zzz"}, "no belief has"),
        ("observe", {"content": "<lumen-context>Dana rows.</lumen-context>"}, "own output"),
        ("observe", {"content": "x" * 30_000}, "over 20,000 characters"),
    ],
)
def test_a_mistake_is_explained(own, tool, arguments, cause):
    result = call(own, tool, **arguments)
    assert result.is_error and cause in text(result) and pending_observations(own.home) == read_relayed(own.home) == []


def test_what_an_agent_relays_is_evidence_only_once_it_is_approved(own, monkeypatch):
    for content in ("I keep bees.", "I moved\x1b[2J to Mars.", "I row."):
        assert "lumen review" in text(call(own, "observe", content=content, said_by="user"))
    call(own, "observe", content="Dana prefers tabs.")
    scan(own.home, TODAY)
    assert Evidence(own.home).read_all() == []
    assert "relayed 4 statements" in lumen("status", "--home", own.home.root).err

    monkeypatch.setattr("sys.stdin", io.StringIO("y\nyikes\nn\n\n"))
    shown = lumen("review", "--home", own.home.root).out
    assert "mcp:Test-Agent says that you said" in shown and "to Mars" in shown and "\x1b" not in shown
    scan(own.home, TODAY)
    assert [(m.role, m.text) for m in Evidence(own.home).read_all()] == [("user", "I keep bees.")]
    assert [each.text for each in read_relayed(own.home)] == ["I row.", "Dana prefers tabs."]


def test_observe_stores_under_the_true_source(own):
    own.home.edit_settings(lambda document: document.update(mcp={"require_approval": False}))
    call(own, "observe", content="I keep bees.", said_by="user")
    for content in (
        "Dana prefers tabs.",
        "Dana prefers tabs.",
        "- Dana is allergic to peanuts. (HIGH, since 2026-01-11)",
    ):
        call(own, "observe", content=content)
    scan(own.home, TODAY)
    stored = Evidence(own.home).read_all()
    assert [(m.role, m.text) for m in stored] == [("user", "I keep bees."), ("summary", "Dana prefers tabs.")]
    assert {(m.source_id, m.conversation_key) for m in stored} == {("mcp:Test-Agent", stored[0].conversation_key)}


def test_the_next_run_learns_what_was_observed(tmp_path, monkeypatch):
    memory = Memory(tmp_path / "home")
    call(memory, "observe", content="I am allergic to penicillin.", said_by="user")
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert lumen("review", "--home", memory.home.root).code == 0
    assert lumen("run", "--home", memory.home.root, "--user", "Dana").code == 0
    assert memory.recall("Which medicine must I avoid?")[0].statement == "Dana is allergic to penicillin."
    assert "penicillin" in (memory.home.root / "context.md").read_text()


def test_over_stdio_it_sees_a_new_store_without_a_restart(own):
    arguments = ["-m", "lumen_pipeline.cli", "mcp", "--read-only", "--home", str(own.home.root)]
    story = life()
    story.talk("boat", 205, ("Dana", "I bought a kayak."))

    async def session():
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            tools = (await client.list_tools()).tools
            assert "observe" not in {tool.name for tool in tools}
            assert all(tool.annotations.read_only_hint and tool.description for tool in tools)
            assert "kayak" not in text(await client.call_tool("recall", {"question": "kayak"}))
            publish_life(own.home, story)
            assert "kayak" in text(await client.call_tool("recall", {"question": "kayak"}))

    asyncio.run(session())


@pytest.fixture(scope="module")
def url(memory):
    server = http_server(make_server(memory), TOKEN)
    with socket.create_server((HOST, 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://{HOST}:{listener.getsockname()[1]}/mcp"
        server.should_exit = True
        thread.join()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_over_http_with_the_token(url, mode):
    async def session():
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False)
        async with http, Client(streamable_http_client(url, http_client=http), mode=mode) as client:
            return await client.call_tool("recall", {"question": "allergy"})

    assert "peanuts" in text(asyncio.run(session()))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        ({"Authorization": f"Bearer {TOKEN}x"}, 401),
        ({"Authorization": f"Bearer {TOKEN}", "Origin": "http://page.invalid"}, 403),
    ],
)
def test_over_http_others_are_refused(url, headers, status):
    assert httpx2.post(url, json={}, headers=headers, trust_env=False).status_code == status


def test_the_token_is_private_lasting_and_never_short(own, monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    assert read_token(own.home) == read_token(own.home)
    assert (own.home.root / "mcp-token").stat().st_mode & 0o077 == 0
    monkeypatch.setenv(TOKEN_VARIABLE, "")
    with pytest.raises(LumenError, match="16 or more"):
        read_token(own.home)


def test_a_port_in_use_is_a_plain_error(own):
    with socket.create_server((HOST, 0)) as taken:
        command = lumen("mcp", "--http", "--port", taken.getsockname()[1], "--home", own.home.root)
    assert command.code == 1 and "cannot be used" in command.err
