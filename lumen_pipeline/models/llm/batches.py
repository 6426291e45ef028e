"""Message Batches. Each item in one has a ticket in the result cache, so no later run submits it again."""

import time
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING
from uuid import uuid4

from pydantic import BaseModel

from lumen_pipeline.core.progress import note
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.models.llm.backend import BatchesRefused, Reply, Stopped
from lumen_pipeline.models.llm.calls import Call
from lumen_pipeline.models.llm.task import Item
from lumen_pipeline.models.llm.work import Work

if TYPE_CHECKING:
    from lumen_pipeline.models.llm.claude import Claude

MOST_REQUESTS = 2_000  # of at most about 50 kB each, against a limit of 256 MB
FEWEST_REQUESTS = 4  # what the cap still allows after a batch is otherwise not worth another wait
FIRST_POLL_SECONDS, LAST_POLL_SECONDS = 0.25, 60.0
TICKET = "batch "


class Ticket(BaseModel):
    batch_id: str | None
    """None from just before the batch is created until just after."""
    submitted_at: datetime
    size: int
    call_id: str
    number: int


class Batches:
    def __init__(self, claude: "Claude", wait_minutes: float) -> None:
        self._claude = claude
        self._patience = 60 * wait_minutes
        self._refused = False

    def resume(self, work: Work, items: Mapping[str, Item]) -> set[str]:
        """Collect what earlier runs submitted of these items, and return the keys that were in a batch."""
        found = work.accounts.results.lookup([TICKET + key for key in items])
        submissions: dict[datetime, dict[str, Ticket]] = defaultdict(dict)
        for key in items:
            if TICKET + key in found:
                ticket = Ticket.model_validate_json(found[TICKET + key])
                submissions[ticket.submitted_at][key] = ticket
        resumed: set[str] = set()
        for _, tickets in sorted(submissions.items()):
            first = next(iter(tickets.values()))
            if batch_id := first.batch_id or self._find(work, first):
                self._collect(work, batch_id, tickets, items)
                resumed |= tickets.keys()
            else:
                work.accounts.results.drop([TICKET + key for key in tickets])
        return resumed

    def send(self, work: Work) -> None:
        """Submit and collect for as long as the queue is large, and batches get somewhere.

        Raises `BatchesRefused` once in a run, with the calls back in the queue.
        """
        fewest = 1
        while not self._refused and work.terms.is_batched(len(work.queue)):
            calls: dict[str, Call] = {}
            while len(calls) < MOST_REQUESTS and (call := work.take(batched=True)):
                calls[uuid4().hex] = call
            if not work.queue and not calls:
                return
            if len(calls) < fewest and work.queue:
                raise Stopped(work.accounts.budget.why_exhausted)
            answered, spent = work.answered, work.accounts.cost
            batch_id, tickets = self._submit(work, calls)
            self._collect(work, batch_id, tickets, {k: v for call in calls.values() for k, v in call.items.items()})
            worst = sum(work.terms.worst_cost(call, batched=True) for call in calls.values())
            work.accounts.budget.settle(worst, work.accounts.cost - spent)
            if work.answered == answered:
                return
            fewest = FEWEST_REQUESTS

    def _find(self, work: Work, ticket: Ticket) -> str | None:
        """Return the id of the batch that a ticket was issued for, if that batch was ever created."""
        try:
            return self._claude.find(ticket.submitted_at, ticket.size)
        except BatchesRefused:
            return None
        except Stopped:
            if work.terms.batch_from:
                raise
            return None  # with batches turned off, a server that fails at them holds nothing up

    def _submit(self, work: Work, calls: Mapping[str, Call]) -> tuple[str, dict[str, Ticket]]:
        now = utc_now()
        origins = {TICKET + key: each for call in calls.values() for key, each in call.origins.items()}

        def issue(batch_id: str | None) -> dict[str, Ticket]:
            tickets = {
                key: Ticket(batch_id=batch_id, submitted_at=now, size=len(calls), call_id=call_id, number=number)
                for call_id, call in calls.items()
                for key, number in call.numbers.items()
            }
            work.accounts.results.keep({TICKET + k: v.model_dump_json().encode() for k, v in tickets.items()}, origins)
            return tickets

        issue(None)
        try:
            batch_id = self._claude.submit(calls)
        except BatchesRefused:
            self._refused = True
            work.accounts.results.drop(list(origins))
            work.queue.extendleft(reversed(list(calls.values())))
            for call in calls.values():
                work.accounts.budget.release(work.terms.worst_cost(call, batched=True))
            raise
        tickets = issue(batch_id)
        expected = {name: Reply("submitted", "", call.input_tokens, call.answer_tokens) for name, call in calls.items()}
        work.accounts.log.append(
            [work.usage(name, calls[name], expected[name], "submitted", 0, True) for name in calls]
        )
        return batch_id, tickets

    def _collect(self, work: Work, batch_id: str, tickets: Mapping[str, Ticket], items: Mapping[str, Item]) -> None:
        """Only answers to items that are still asked are kept, so a message forgotten meanwhile leaves none."""
        replies = self._await(batch_id)
        numbers: dict[str, dict[str, int]] = defaultdict(dict)
        for key, ticket in tickets.items():
            numbers[ticket.call_id][key] = ticket.number
        for call_id, asked in numbers.items():
            call = Call(work.task, {key: items[key] for key in asked}, work.terms.context_tokens)
            work.receive(call_id, call, replies.get(call_id, Reply("unprocessed")), asked, batched=True)
            work.accounts.results.drop([TICKET + key for key in asked])

    def _await(self, batch_id: str) -> dict[str, Reply]:
        pause = FIRST_POLL_SECONDS
        while (replies := self._claude.collect(batch_id)) is None:
            if self._patience <= 0:
                raise Stopped(f"the batch {batch_id} is still under way, and is not submitted or paid for again")
            if pause == FIRST_POLL_SECONDS:
                note(f"  Waiting for the batch {batch_id}. Ctrl-C is safe: the next run collects it")
            time.sleep(min(pause, self._patience))
            self._patience -= pause
            pause = min(2 * pause, LAST_POLL_SECONDS)
        return replies
