"""Message Batches. The server always returns results in reverse."""

import pytest

from benchmarks.loopback import Fault
from lumen_pipeline.errors import LumenError
from tests.models.llm.asking import WORDY, heard, shouted, sizes, words


@pytest.fixture
def batching(connect):
    return lambda **settings: connect(anthropic={"batch_from": 3, "batch_wait_minutes": 0}, **settings)


def test_a_large_task_is_one_batch_at_half_price_and_a_small_one_is_not(batching, provider):
    provider.faults.append(Fault(529))
    llm = batching()
    assert heard(llm, 8, WORDY) == shouted(8)
    assert heard(llm, 10, WORDY) == shouted(10)
    calls = llm.accounts.log.calls()
    assert [call.batched for call in calls] == [True] * 4 + [False] and len(provider.batches) == 1
    assert calls[0].cost == pytest.approx(calls[-1].cost / 2, abs=1e-5)


def test_an_unfinished_batch_is_collected_by_a_later_run(batching, provider):
    provider.batches_end = False
    for _ in range(2):
        llm = batching()
        assert heard(llm, 8, WORDY) == [None] * 8
        assert "batch_0" in llm.warnings[0]
    assert {call.outcome for call in llm.accounts.log.calls()} == {"submitted"}
    provider.batches_end = True
    assert heard(batching(), 8, WORDY) == shouted(8)
    assert [call.outcome for call in llm.accounts.log.calls()] == ["answered"] * 4 and sum(sizes(provider)) == 8


def test_a_run_waits_for_its_batch(connect, provider):
    respond, provider.batches_end = provider.respond, False

    def end_after_one_look(method, *request):
        reply = respond(method, *request)
        provider.batches_end |= method == "GET"
        return reply

    provider.respond = end_after_one_look
    assert heard(connect(anthropic={"batch_from": 3}), 8, WORDY) == shouted(8)


def test_a_batch_whose_id_never_arrived_is_found_and_not_submitted_again(batching, provider):
    respond = provider.respond

    def hang_up(*request):
        respond(*request)
        raise ConnectionAbortedError

    provider.respond = hang_up
    with pytest.raises(LumenError):
        heard(batching(), 8, WORDY)
    provider.respond = respond
    assert heard(batching(), 8, WORDY) == shouted(8)
    assert len(provider.batches) == 1 and sum(sizes(provider)) == 8


def test_a_batch_that_was_never_created_is_submitted_by_the_next_run(batching, provider):
    provider.faults.append(Fault(500))
    assert heard(batching(), 8, WORDY) == [None] * 8
    assert heard(batching(), 8, WORDY) == shouted(8)


def test_of_partial_results_the_good_are_kept_and_only_the_rest_is_asked_again(batching, provider):
    def spoil(results):
        results[0]["result"] = {"type": "expired"}
        results[1]["result"] = {"type": "canceled"}
        results[2]["result"] = {"type": "errored", "error": {"type": "error", "error": {"type": "api_error"}}}
        results[3]["result"]["message"]["stop_reason"] = "max_tokens"
        return [*results[:4], {**results[4], "custom_id": "unknown"}, *results[5:]]

    provider.edit_results = spoil
    assert heard(batching(), 12, WORDY) == ["W0", "W1", None, None, "W4", "W5", *[None] * 6]
    provider.edit_results, provider.requests = lambda results: results, []
    assert heard(batching(), 12, WORDY) == shouted(12)
    assert sum(sizes(provider)) == 8


def test_a_batch_that_the_service_has_lost_holds_nothing_up_for_good(batching, provider):
    provider.batches_end = False
    heard(batching(), 8, WORDY)
    provider.batches, provider.batches_end = {}, True
    heard(batching(), 8, WORDY)
    assert heard(batching(), 8, WORDY) == shouted(8)


def test_an_answer_to_what_is_no_longer_asked_is_not_kept(batching, provider):
    provider.batches_end = False
    heard(batching(), 8, WORDY)
    provider.batches_end = True
    assert heard(batching(), 7, WORDY) == shouted(7)
    assert batching().kept(WORDY, words(8))[-1] is None


def test_a_batch_is_no_larger_than_the_cap_allows(batching, provider):
    provider.batches_end = False
    heard(batching(max_cost=0.4), 40, WORDY)
    worst = sum(request.body["max_tokens"] for request in provider.requests) * 10 / 2 / 1e6
    assert 0.2 < worst <= 0.4


@pytest.mark.parametrize("status", [400, 403, 404, 405, 501, 302])
def test_a_gateway_without_batches_is_called_directly(batching, provider, status):
    provider.batch_fault = Fault(status)
    llm = batching(max_calls=8)
    assert heard(llm, 8, WORDY) == shouted(8) and heard(llm, 16, WORDY) == shouted(16)
    (warning,) = llm.warnings
    assert "full price" in warning and len(provider.keys) == 1 + 8
    assert llm.accounts.budget.committed == pytest.approx(llm.accounts.cost)


@pytest.mark.parametrize(("status", "batch_from"), [(404, 3), (404, 0), (500, 0)])
def test_a_batch_that_a_gateway_never_took_holds_up_no_later_run(batching, connect, provider, status, batch_from):
    provider.faults.append(Fault(500))
    assert heard(batching(), 8, WORDY) == [None] * 8
    provider.batch_fault = Fault(status)
    assert heard(connect(anthropic={"batch_from": batch_from}), 8, WORDY) == shouted(8)


@pytest.mark.parametrize("page", ['"Welcome"', {"status": "ok"}])
def test_a_gateway_that_answers_with_something_else_than_a_batch_is_called_directly(batching, provider, page):
    provider.faults.append(Fault(500))
    heard(batching(), 8, WORDY)
    respond = provider.respond
    provider.respond = lambda method, path, body: page if "batches" in path else respond(method, path, body)
    assert heard(batching(), 8, WORDY) == shouted(8)


def test_an_empty_balance_is_not_taken_for_a_gateway_without_batches(batching, provider):
    provider.faults.append(Fault(400, {"type": "invalid_request_error", "message": "Your credit balance is too low."}))
    llm = batching()
    assert heard(llm, 8, WORDY) == [None] * 8
    assert "no credit left" in llm.warnings[0] and len(provider.keys) == 1
    assert heard(batching(), 8, WORDY) == shouted(8) and len(provider.batches) == 1
