"""The real SDKs against a server that fails in every way that they can report."""

import sqlite3
import threading
import time
from typing import get_args

import anthropic
import pytest

from benchmarks.loopback import Fault, Said
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.llm import http, server
from lumen_pipeline.models.llm.backend import Reply
from lumen_pipeline.models.llm.calls import read_answers
from lumen_pipeline.models.llm.task import Item, Task
from lumen_pipeline.steps.llm import open_llm
from tests.models.llm.asking import KEY, OVER_HTTP, SHOUT, WORDY, Shout, heard, shouted, sizes

over_http = pytest.mark.parametrize("backend", OVER_HTTP)
OWN_SERVER = {"api_key_env": "OWN_KEY", "input_price": 0, "output_price": 0}


def outcomes(llm):
    return [call.outcome for call in llm.accounts.log.calls()]


@over_http
def test_items_share_a_call_and_each_is_paid_for_once(connect, provider, backend):
    assert heard(connect(backend), 5) == shouted(5)
    assert heard(connect(backend), 7) == shouted(7)
    assert heard(connect(backend), 7) == shouted(7)
    assert sizes(provider) == [5, 2]


def test_another_model_is_asked_again_and_the_first_is_not_forgotten(connect, provider):
    for model in ("one", "two", "one"):
        heard(connect("openai-compatible", server={"model": model}), 2)
    assert [request.body["model"] for request in provider.requests] == ["one", "two"]


def test_an_answer_is_kept_with_every_message_that_it_came_from(connect):
    llm = connect()
    llm.answers(SHOUT, [Item({"word": "a"}, ("m1", "m2")), Item({"word": "a"}, ("m3",)), Item({"word": "b"}, ("m4",))])
    query = (
        "SELECT message_key FROM origins JOIN results USING (key) WHERE CAST(value AS TEXT) LIKE '%\"A\"%' ORDER BY 1"
    )
    assert sqlite3.connect(llm.accounts.results.path).execute(query).fetchall() == [("m1",), ("m2",), ("m3",)]


def test_claude_gets_a_schema_a_cache_mark_and_nothing_that_it_rejects(connect, provider):
    heard(connect(), 1)
    (request,) = provider.requests
    assert set(request.body) == {"model", "max_tokens", "system", "messages", "output_config"}
    assert request.body["model"] in get_args(get_args(anthropic.types.Model)[0]) and "sonnet" in request.body["model"]
    assert request.body["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert request.field == "loud" and KEY in provider.keys[0]


@pytest.mark.parametrize("reason", sorted(set(get_args(anthropic.types.StopReason)) - {"end_turn"}))
def test_only_a_finished_turn_is_believed_and_the_rest_is_asked_in_halves(connect, provider, reason):
    honest = provider.model
    provider.model = lambda request: Said(honest(request).text, reason if len(request.questions) > 2 else "end_turn")
    assert heard(connect(), 4) == shouted(4)
    assert sizes(provider) == [4, 2, 2]


@over_http
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (Said('{"answers":[{"id":1,"lo', "max_tokens"), "truncated"),
        (Said("I cannot help with that.", "refusal"), "refused"),
        (Said("I cannot help with that."), "malformed"),
        (Said('{"answers":[]}'), "malformed"),
        (Said('{"answers":[{"id":1,"loud":7},{"id":99,"loud":"X"}]}'), "malformed"),
        (Said('{"answers":[{"id":1,"loud":"X"},{"id":1,"loud":"Y"}]}'), "malformed"),
    ],
)
def test_a_failure_costs_only_its_item_and_the_next_run_asks_again(connect, provider, backend, bad, cause):
    honest = provider.model
    provider.model = lambda request: bad if '"w2"' in request.text else honest(request)
    llm = connect(backend)
    assert heard(llm, 4) == ["W0", "W1", None, "W3"]
    assert [(row.cause, row.message_keys) for row in llm.accounts.log.failures().values()] == [(cause, ("m2",))]
    assert "1 of 4" in llm.warnings[0]
    provider.model, provider.requests = honest, []
    assert heard(connect(backend), 4) == shouted(4)
    assert sizes(provider) == [1]


def test_words_around_the_json_lose_nothing(connect, provider):
    honest = provider.model
    provider.model = lambda request: Said(f"<think>{{hm}}</think>Sure!\n```json\n{honest(request).text}\n```")
    assert heard(connect("openai-compatible"), 3) == shouted(3)
    assert sizes(provider) == [3]


ANSWER = '{"answers":[{"id":1,"loud":"{A} </think>"}]}'


@pytest.mark.parametrize(
    "reply",
    [
        f"Sure {{as asked}}, here it is:\n{ANSWER}",
        f"{ANSWER} I hope that {{this}} helps :-}}",
        f'An open {{"brace, a "quote and {{"an": "object"}}: {ANSWER}',
        f'The form is {{"answers": [...]}}, or {{"answers": []}} for none. {ANSWER}',
        f"{ANSWER} Once more: {ANSWER}",
        f'<think>{{"answers":[{{"id":1,"loud":"DRAFT"}}]}}</think>{ANSWER}',
        f'The template opened my thinking. {{"answers":[{{"id":1,"loud":"DRAFT"}}]}}</think>{ANSWER}',
        '{"a":' * 1200 + ANSWER,
    ],
    ids=range(8),
)
def test_braces_around_the_json_lose_nothing(reply):
    assert read_answers(SHOUT, reply) == {1: Shout(loud="{A} </think>")}


@pytest.mark.parametrize("reply", [ANSWER + ANSWER.replace("{A}", "B"), ANSWER[:-2], ANSWER.replace("{A}", r"\ud800")])
def test_a_reply_that_is_ambiguous_or_broken_gives_no_answer(reply):
    assert read_answers(SHOUT, reply) == {}


def test_a_model_that_answers_nothing_is_soon_left_alone(connect, provider):
    provider.model = lambda request: Said("no")
    assert heard(connect(), 500) == [None] * 500
    assert len(provider.requests) < 30


@over_http
def test_passing_errors_are_waited_out(connect, provider, backend):
    provider.faults += [Fault(429), Fault(529), Fault(500), Fault(408)]
    assert heard(connect(backend), 2) == shouted(2)


@over_http
@pytest.mark.parametrize("status", [400, 413])
def test_a_rejected_call_is_asked_in_halves(connect, provider, backend, status):
    provider.faults.append(Fault(status))
    assert heard(connect(backend), 4) == shouted(4)
    assert sizes(provider) == [2, 2]


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (Fault(529), "overloaded"),
        (Fault(429, headers={"retry-after": "86400"}), "limits the rate"),
        (Fault(429, {"details": {"error_code": "enforced_spend_limit_reached"}}), "spending limit"),
        (Fault(402), "spending limit"),
        (Fault(400, {"message": "Your credit balance is too low to access the Anthropic API."}), "no credit left"),
        (Fault(400, {"message": "You have reached your specified API usage limits."}), "spending limit"),
        (Fault(400, {"message": "You have reached your specified workspace API usage limits."}), "spending limit"),
        (Fault(403, {"message": "Key limit exceeded"}), "spending limit"),
    ],
)
def test_a_service_that_will_not_serve_stops_the_back_end_cleanly(connect, provider, fault, said):
    provider.faults += [fault] * 50
    llm = connect()
    assert heard(llm, 2) == [None, None]
    tried = len(provider.keys)
    assert heard(llm, 3) == [None] * 3
    assert len(provider.keys) == tried <= 15
    assert said in llm.warnings[0] and not llm.accounts.cost


@over_http
@pytest.mark.parametrize(
    "error",
    [
        {"message": "No.", "metadata": {"reasons": ["violence"], "flagged_input": "my credit balance is too low"}},
        {"message": "This model requires moderation, and your input was flagged"},
    ],
)
def test_a_moderators_403_costs_only_the_flagged_item(connect, provider, backend, error):
    provider.faults += [Fault(403, {"code": 403, **error})] * 2
    llm = connect(backend)
    assert heard(llm, 2) == [None, "W1"]
    assert [row.cause for row in llm.accounts.log.failures().values()] == ["refused"]


def test_an_error_in_the_body_of_a_200_is_read_as_that_error(connect, provider):
    provider.faults.append(Fault(200, {"code": 402, "message": "Insufficient credits"}))
    llm = connect("openai-compatible")
    assert heard(llm, 2) == [None, None] and "no credit left" in llm.warnings[0]


@over_http
@pytest.mark.parametrize(
    ("status", "said"),
    [
        (401, "refused the API key"),
        (403, "refused the API key"),
        (404, "does not serve"),
        (307, "does not serve"),
        (0, "reached"),
    ],
)
def test_what_the_user_must_mend_is_an_error_without_the_servers_words(
    connect, provider, monkeypatch, backend, status, said
):
    monkeypatch.setattr(http, "RETRIES", 0)
    provider.faults.append(Fault(status, {"message": "private words"}, {"location": f"{provider.url}/v1/messages"}))
    with pytest.raises(LumenError, match=said) as error:
        heard(connect(backend), 1)
    assert "private" not in str(error.value) and len(provider.keys) == 1


def test_no_more_calls_are_under_way_than_allowed(connect, provider):
    honest, lock, under_way, seen = provider.model, threading.Lock(), [], []

    def slow(request):
        with lock:
            under_way.append(request)
            seen.append(len(under_way))
        time.sleep(0.1)
        under_way.remove(request)
        return honest(request)

    provider.model = slow
    assert heard(connect(anthropic={"concurrency": 3}), 16, WORDY) == shouted(16)
    assert seen[:2] == [1, 1] and 1 < max(seen) <= 3


def test_the_cap_holds_however_long_the_replies_and_later_runs_go_on(connect, provider):
    honest = provider.model
    provider.model = lambda request: Said(honest(request).text.ljust(4 * request.body["max_tokens"]))
    answered = []
    for _ in range(4):
        llm = connect(max_cost=0.4)
        answered.append(sum(map(bool, heard(llm, 16, WORDY))))
        assert llm.accounts.cost <= 0.4
        assert answered[-1] == 16 or "--max-cost" in llm.warnings[0]
    assert 0 < answered[0] < answered[-1] == sum(sizes(provider)) == 16


def test_a_cap_of_nothing_stops_only_what_costs_money(connect, provider):
    assert heard(connect(max_cost=0), 2) == [None, None]
    assert heard(connect("openai-compatible", max_cost=0), 2) == shouted(2)
    priced = {"input_price": 1, "output_price": 4, "model": "hosted"}
    assert heard(connect("openai-compatible", max_cost=0, server=priced), 2) == [None, None]
    assert heard(connect("openai-compatible", max_calls=0), 3) == ["W0", "W1", None]


def test_cached_and_batched_tokens_cost_less(connect):
    terms = connect(anthropic={"input_price": 2, "output_price": 10}).terms("extract")
    reply = Reply("answered", "", 3_000_000, 1_000_000, cache_read_tokens=1_000_000, cache_write_tokens=1_000_000)
    assert terms.cost(reply) == pytest.approx(2 + 0.2 + 2.5 + 10) == 2 * terms.cost(reply, batched=True)


def test_a_key_goes_only_to_the_server_that_it_was_named_for(connect, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    heard(connect("openai-compatible"), 1)
    hosted = {"api_key_env": "OPENAI_API_KEY", "input_price": 1, "output_price": 4}
    llm = connect("openai-compatible", server=hosted)
    provider.faults.append(Fault(400, {"param": "max_tokens", "code": "unsupported_parameter"}))
    assert heard(llm, 2) == shouted(2)
    assert [KEY in key for key in provider.keys] == [False, True, True]
    assert "max_completion_tokens" in provider.requests[-1].body and llm.accounts.cost > 0


def test_openais_headers_go_to_no_other_server(connect, provider, monkeypatch):
    for name in ("ORG_ID", "PROJECT_ID", "ADMIN_KEY", "API_KEY"):
        monkeypatch.setenv(f"OPENAI_{name}", "for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: for-openai\nAuthorization: Bearer for-openai")
    monkeypatch.setenv("OWN_KEY", KEY)
    heard(connect("openai-compatible"), 1)
    server.embed(f"{provider.url}/v1", "tiny", ["a"])
    heard(connect("openai-compatible", server=OWN_SERVER), 2)
    assert len(provider.headers) == 3 and "for-openai" not in str(provider.headers) and KEY in provider.keys[-1]
    openais_own = server._connect("https://api.openai.com/v1", KEY, 1).default_headers
    assert openais_own["OpenAI-Organization"] == openais_own["X-Team"] == "for-openai"


def test_a_keyed_server_of_ones_own_is_asked_as_a_keyless_one_is(connect, provider, monkeypatch):
    monkeypatch.setenv("OWN_KEY", KEY)
    heard(connect("openai-compatible", server=OWN_SERVER), 2)
    (request,) = provider.requests
    assert request.body["temperature"] == 0 and request.schema["properties"]["answers"]["minItems"] == 2


def test_a_model_that_refuses_a_temperature_is_asked_without_one(connect, provider):
    provider.faults.append(Fault(400, {"message": "Unsupported value: 'temperature' does not support 0"}))
    llm = connect("openai-compatible")
    assert heard(llm, 2) == shouted(2) and outcomes(llm) == ["answered"]
    assert "temperature" not in provider.requests[0].body


@over_http
def test_a_higher_effort_gets_more_room_to_think(connect, provider, backend):
    for count, effort in enumerate(("low", "medium", "high", "xhigh", "max"), start=1):
        llm = connect(backend, anthropic={"effort": effort}, server={"effort": effort, "context_tokens": 200_000})
        assert heard(llm, count) == shouted(count)
    assert [request.body["max_tokens"] - 20 for request in provider.requests] == [2000, 8000, 16_000, 32_000, 64_000]


def test_room_for_thinking_does_not_split_calls_under_a_small_cap(connect, provider):
    assert heard(connect(anthropic={"effort": "max"}, max_cost=1), 20) == shouted(20)
    assert sizes(provider) == [20]


def test_a_server_that_silently_cuts_the_input_is_asked_less(connect, provider):
    provider.count = lambda text: min(len(text) // 4, 1200)
    llm = connect("openai-compatible", server={"context_tokens": 16_000})
    answers = llm.answers(SHOUT, [Item({"word": letter * 5000}) for letter in "ab"])
    assert all(answers) and outcomes(llm) == ["too_long", "answered", "answered"]


def test_a_single_question_is_cached_capped_and_logged(connect, provider, home):
    task = Task("ask", "ask", "Repeat the word in capitals.", Shout)
    connect(anthropic={"batch_from": 1})
    assert [open_llm(home).ask(task, {"word": "hi"}, ["m1"]).loud for _ in range(2)] == ["HI", "HI"]
    assert [(call.task, call.run_id, call.batched) for call in open_llm(home).accounts.log.calls()] == [
        ("ask", None, False)
    ]
    with pytest.raises(LumenError, match="cap"):
        open_llm(home, max_cost=0).ask(task, {"word": "ho"})
    with pytest.raises(LumenError, match="needs an LLM"):
        open_llm(home, "none").ask(task, {"word": "ho"})
    assert len(provider.requests) == 1
