"""The calls that remain of one task, and what each reply makes of them."""

from collections import Counter, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from lumen_pipeline.core.rows.usage import CallOutcome, Usage
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.llm.backend import Reply, Stopped, Terms
from lumen_pipeline.models.llm.budget import Budget
from lumen_pipeline.models.llm.calls import Call, read_answers
from lumen_pipeline.models.llm.log import UsageLog
from lumen_pipeline.models.llm.task import Task

MOST_BUSY_IN_A_ROW = 3
MOST_FAILURES_WITHOUT_AN_ANSWER = 8


@dataclass
class Accounts:
    """What all tasks of a run share."""

    results: ResultCache
    log: UsageLog
    budget: Budget
    run_id: str | None = None
    counts: Counter[str] = field(default_factory=Counter)
    cost: float = 0.0


@dataclass
class Work:
    task: Task[Any]
    terms: Terms
    accounts: Accounts
    advance: Callable[[int], None]
    queue: deque[Call] = field(default_factory=deque)
    failed: dict[str, Reply] = field(default_factory=dict)
    answered: int = 0
    _busy: int = 0

    @property
    def is_hopeless(self) -> bool:
        """A model that answers nothing would otherwise be asked about every item alone."""
        return not self.answered and len(self.failed) >= MOST_FAILURES_WITHOUT_AN_ANSWER

    def take(self, batched: bool = False) -> Call | None:
        """The next call, with its worst cost reserved. None if there is none, or if the cap forbids it for now."""
        budget = self.accounts.budget
        while self.queue:
            call = self.queue.popleft()
            worst = self.terms.worst_cost(call, batched)
            # Under a small cap, calls of the usual size would never start. Halving does not shorten the thinking.
            thinking = self.terms.price(0, min(call.thinking_tokens, call.max_tokens), batched)
            is_costly = worst - thinking > (budget.max_cost - thinking) / 2 > 0
            if len(call.items) > 1 and (not call.fits or is_costly):
                self.queue.extendleft(reversed(call.halves()))
            elif not call.fits:
                self.failed |= dict.fromkeys(call.items, Reply("too_long"))
            elif budget.reserve(worst):
                return call
            else:
                self.queue.appendleft(call)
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
        cost = self.terms.cost(reply, batched)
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
            *(call_id, self.accounts.run_id, utc_now(), self.task.name, self.terms.backend, self.terms.name),
            *(batched, outcome, len(call.items), kept),
            *(reply.input_tokens, reply.cache_read_tokens, reply.cache_write_tokens, reply.output_tokens),
            round(self.terms.cost(reply, batched), 6),
        )

    def _retry(self, call: Call, left: list[str], why: Reply) -> None:
        if why.outcome == "busy":
            self.queue.appendleft(call)
            if self._busy >= MOST_BUSY_IN_A_ROW:
                raise Stopped(f"the service is overloaded or limits the rate of calls ({why.detail})")
        elif why.outcome == "unprocessed" or (len(call.items) == 1 and call.is_retry):
            self.failed |= dict.fromkeys(left, why)
        elif len(left) == len(call.items) > 1:
            self.queue.extendleft(reversed(call.halves()))
        else:
            self.queue.appendleft(call.retry(left))
