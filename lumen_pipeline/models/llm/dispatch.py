"""Make the calls of one task: directly, a few at a time, or in Message Batches."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from datetime import datetime
from threading import Thread
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from pydantic import BaseModel

from lumen_pipeline.core.progress import note
from lumen_pipeline.core.rows.runs import CallOutcome, Usage
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.llm.backend import Backend, BackendInfo, BackendStopped, BatchesRefused, Reply
from lumen_pipeline.models.llm.calls import Call, read_answers
from lumen_pipeline.models.llm.task import Item, Task
from lumen_pipeline.models.llm.usage import Accounting

if TYPE_CHECKING:
    from lumen_pipeline.models.llm.claude import Claude


MAX_BUSY_IN_A_ROW = 3
MAX_FAILURES_WITHOUT_AN_ANSWER = 8
MAX_BATCH_REQUESTS = 2_000  # of at most about 50 kB each, against a limit of 256 MB
MIN_BATCH_REQUESTS = 4  # what the cap still allows after a batch is otherwise not worth another wait
FIRST_POLL_SECONDS, LAST_POLL_SECONDS = 0.25, 60.0
RECORD_PREFIX = "batch "


@dataclass
class CallQueue:
    """The calls that remain of one task. It stores each reply's answers, and queues again what is left."""

    task: Task[Any]
    info: BackendInfo
    accounts: Accounting
    advance: Callable[[int], None]
    pending: deque[Call] = field(default_factory=deque)
    failed: dict[str, Reply] = field(default_factory=dict)
    answered: int = 0
    _busy: int = 0

    @property
    def has_given_up(self) -> bool:
        """True once several items have failed and none was answered. Else every item would be tried alone."""
        return not self.answered and len(self.failed) >= MAX_FAILURES_WITHOUT_AN_ANSWER

    def take(self, batched: bool = False) -> Call | None:
        """Return the next call and reserve its worst cost. None if there is none, or the cap forbids it for now."""
        budget = self.accounts.budget
        while self.pending:
            call = self.pending.popleft()
            worst = self.info.worst_cost(call, batched)
            # Under a small cap, calls of the usual size would never start. Halving does not shorten the thinking.
            thinking = self.info.price(0, min(call.thinking_tokens, call.max_tokens), batched)
            is_costly = worst - thinking > (budget.max_cost - thinking) / 2 > 0
            if len(call.items) > 1 and (not call.fits or is_costly):
                self.pending.extendleft(reversed(call.halves()))
            elif not call.fits:
                self.failed |= dict.fromkeys(call.items, Reply("too_long"))
            elif budget.reserve(worst):
                return call
            else:
                self.pending.appendleft(call)
                break
        return None

    def receive(self, call_id: str, call: Call, reply: Reply, numbers: Mapping[str, int], batched: bool) -> None:
        """Keep the valid answers, log the call, and queue what is left in smaller calls."""
        given = read_answers(self.task, reply.text) if reply.outcome == "answered" else {}
        kept = {key: given[number].model_dump_json().encode() for key, number in numbers.items() if number in given}
        left = [key for key in call.items if key not in kept]
        outcome: CallOutcome = "malformed" if left and reply.outcome == "answered" else reply.outcome
        self.accounts.results.keep(kept, call.origins)
        self.accounts.results.computed += len(kept)
        cost = self.info.cost(reply, batched)
        self.accounts.log.append([self.usage(call_id, call, reply, outcome, len(kept), batched)])
        self.accounts.counts.update(calls=1, input_tokens=reply.input_tokens, output_tokens=reply.output_tokens)
        self.accounts.cost += cost
        self.answered += len(kept)
        self.advance(len(kept))
        self._busy = self._busy + 1 if outcome == "busy" else 0
        if left:
            self._retry(call, left, Reply(outcome, detail=reply.detail))

    def usage(self, call_id: str, call: Call, reply: Reply, outcome: CallOutcome, kept: int, batched: bool) -> Usage:
        return Usage(
            *(call_id, self.accounts.run_id, utc_now(), self.task.name, self.info.backend, self.info.name),
            *(batched, outcome, len(call.items), kept),
            *(reply.input_tokens, reply.cache_read_tokens, reply.cache_write_tokens, reply.output_tokens),
            round(self.info.cost(reply, batched), 6),
        )

    def _retry(self, call: Call, left: list[str], why: Reply) -> None:
        if why.outcome == "busy":
            self.pending.appendleft(call)
            if self._busy >= MAX_BUSY_IN_A_ROW:
                raise BackendStopped(f"the service is overloaded or limits the rate of calls ({why.detail})")
        elif why.outcome == "unprocessed" or (len(call.items) == 1 and call.is_retry):
            self.failed |= dict.fromkeys(left, why)
        elif len(left) == len(call.items) > 1:
            self.pending.extendleft(reversed(call.halves()))
        else:
            self.pending.appendleft(call.retry(left))


class BatchRecord(BaseModel):
    """Says which batch an item is in. It is stored in the result cache, so no later run submits the item again."""

    batch_id: str | None
    """None from just before the batch is created until just after."""
    submitted_at: datetime
    size: int
    call_id: str
    number: int


class BatchRunner:
    """Submits calls to Claude in Message Batches, and collects their replies."""

    def __init__(self, claude: "Claude", wait_minutes: float) -> None:
        self._claude = claude
        self._seconds_left = 60 * wait_minutes
        self._refused = False

    def resume(self, queue: CallQueue, items: Mapping[str, Item]) -> set[str]:
        """Collect what earlier runs submitted of these items, and return the keys that were in a batch."""
        found = queue.accounts.results.lookup([RECORD_PREFIX + key for key in items])
        submissions: dict[datetime, dict[str, BatchRecord]] = defaultdict(dict)
        for key in items:
            if RECORD_PREFIX + key in found:
                record = BatchRecord.model_validate_json(found[RECORD_PREFIX + key])
                submissions[record.submitted_at][key] = record
        resumed: set[str] = set()
        for _, records in sorted(submissions.items()):
            first = next(iter(records.values()))
            if batch_id := first.batch_id or self._find(queue, first):
                self._collect(queue, batch_id, records, items)
                resumed |= records.keys()
            else:
                queue.accounts.results.drop([RECORD_PREFIX + key for key in records])
        return resumed

    def send(self, queue: CallQueue) -> None:
        """Submit and collect for as long as the queue is large, and each batch answers something.

        Raises `BatchesRefused` once in a run, with the calls back in the queue.
        """
        fewest = 1
        while not self._refused and queue.info.is_batched(len(queue.pending)):
            calls: dict[str, Call] = {}
            while len(calls) < MAX_BATCH_REQUESTS and (call := queue.take(batched=True)):
                calls[uuid4().hex] = call
            if not queue.pending and not calls:
                return
            if len(calls) < fewest and queue.pending:
                raise BackendStopped(queue.accounts.budget.why_exhausted)
            answered, spent = queue.answered, queue.accounts.cost
            batch_id, records = self._submit(queue, calls)
            self._collect(queue, batch_id, records, {k: v for call in calls.values() for k, v in call.items.items()})
            worst = sum(queue.info.worst_cost(call, batched=True) for call in calls.values())
            queue.accounts.budget.record_cost(worst, queue.accounts.cost - spent)
            if queue.answered == answered:
                return
            fewest = MIN_BATCH_REQUESTS

    def _find(self, queue: CallQueue, record: BatchRecord) -> str | None:
        """Return the id of the batch that a record was saved for, if that batch was ever created."""
        try:
            return self._claude.find(record.submitted_at, record.size)
        except BatchesRefused:
            return None
        except BackendStopped:
            if queue.info.batch_from:
                raise
            return None  # with batches turned off, a server that fails at them holds nothing up

    def _submit(self, queue: CallQueue, calls: Mapping[str, Call]) -> tuple[str, dict[str, BatchRecord]]:
        now = utc_now()
        origins = {RECORD_PREFIX + key: each for call in calls.values() for key, each in call.origins.items()}

        def save_records(batch_id: str | None) -> dict[str, BatchRecord]:
            records = {
                key: BatchRecord(batch_id=batch_id, submitted_at=now, size=len(calls), call_id=call_id, number=number)
                for call_id, call in calls.items()
                for key, number in call.numbers.items()
            }
            queue.accounts.results.keep(
                {RECORD_PREFIX + k: v.model_dump_json().encode() for k, v in records.items()}, origins
            )
            return records

        save_records(None)
        try:
            batch_id = self._claude.submit(calls)
        except BatchesRefused:
            self._refused = True
            queue.accounts.results.drop(list(origins))
            queue.pending.extendleft(reversed(list(calls.values())))
            for call in calls.values():
                queue.accounts.budget.release(queue.info.worst_cost(call, batched=True))
            raise
        records = save_records(batch_id)
        expected = {name: Reply("submitted", "", call.input_tokens, call.answer_tokens) for name, call in calls.items()}
        queue.accounts.log.append(
            [queue.usage(name, calls[name], expected[name], "submitted", 0, True) for name in calls]
        )
        return batch_id, records

    def _collect(
        self, queue: CallQueue, batch_id: str, records: Mapping[str, BatchRecord], items: Mapping[str, Item]
    ) -> None:
        """Wait for a batch and store its answers, but only for `items`: a message may have been forgotten since."""
        replies = self._await(batch_id)
        numbers: dict[str, dict[str, int]] = defaultdict(dict)
        for key, record in records.items():
            numbers[record.call_id][key] = record.number
        for call_id, asked in numbers.items():
            call = Call(queue.task, {key: items[key] for key in asked}, queue.info.context_tokens)
            queue.receive(call_id, call, replies.get(call_id, Reply("unprocessed")), asked, batched=True)
            queue.accounts.results.drop([RECORD_PREFIX + key for key in asked])

    def _await(self, batch_id: str) -> dict[str, Reply]:
        pause = FIRST_POLL_SECONDS
        while (replies := self._claude.collect(batch_id)) is None:
            if self._seconds_left <= 0:
                raise BackendStopped(f"the batch {batch_id} is still under way, and is not submitted or paid for again")
            if pause == FIRST_POLL_SECONDS:
                note(f"  Waiting for the batch {batch_id}. Ctrl-C is safe: the next run collects it")
            time.sleep(min(pause, self._seconds_left))
            self._seconds_left -= pause
            pause = min(2 * pause, LAST_POLL_SECONDS)
        return replies


def call_directly(queue: CallQueue, backend: Backend) -> None:
    """Make the calls, a few at a time. After a stop none starts, but those under way are paid for, so are awaited."""
    running: dict[Future[Reply], Call] = {}
    stop: Exception | None = None
    while True:
        # The first call goes alone: it fills the prompt cache, and shows up a wrong key or model.
        width = queue.info.concurrency if queue.answered else 1
        while not (stop or queue.has_given_up) and len(running) < width and (call := queue.take()):
            running[_start(backend.complete, call, threaded=queue.info.backend != "local")] = call
        if not running:
            break
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            try:
                _finish(queue, running.pop(future), future)
            except (BackendStopped, LumenError) as error:
                stop = stop or error
    if stop:
        raise stop
    if queue.pending and not queue.has_given_up:
        raise BackendStopped(queue.accounts.budget.why_exhausted)


def _finish(queue: CallQueue, call: Call, future: Future[Reply]) -> None:
    worst, cost = queue.info.worst_cost(call), 0.0
    try:
        reply = future.result()
        # The provider may have finished, and billed, a call whose reply never came.
        cost = worst if reply.outcome == "timeout" else queue.info.cost(reply)
    finally:
        queue.accounts.budget.record_cost(worst, cost)
    queue.receive(uuid4().hex, call, reply, call.numbers, batched=False)


def _start(complete: Callable[[Call], Reply], call: Call, threaded: bool) -> Future[Reply]:
    """Start a call in a daemon thread, since a thread pool would make Ctrl-C wait for minutes.

    llama.cpp must not outlive the main thread, so its calls are not `threaded`.
    """
    future: Future[Reply] = Future()

    def run() -> None:
        try:
            future.set_result(complete(call))
        except Exception as error:  # noqa: BLE001 - raised again by whoever reads the future
            future.set_exception(error)

    if threaded:
        Thread(target=run, daemon=True).start()
    else:
        run()
    return future
