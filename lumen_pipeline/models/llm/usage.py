"""What LLM calls cost: the cap of one run, estimates, and the log of calls and failures."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from lumen_pipeline.core.rows.runs import LlmFailure, Usage
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.llm.backend import BackendInfo

Row = TypeVar("Row", Usage, LlmFailure)

FILES = {Usage: "usage.jsonl", LlmFailure: "llm_failures.jsonl"}


@dataclass
class Budget:
    """The cap of one run. A call starts only if the worst cost of it and of every call under way fits the cap."""

    max_cost: float
    max_calls: int | None = None
    raised_by: str = "--max-cost or llm.max_cost"
    committed: float = field(default=0.0, init=False)
    calls: int = field(default=0, init=False)

    def reserve(self, worst_cost: float) -> bool:
        """Reserve a call's worst cost. Return False if the cap does not allow it."""
        if self._out_of_calls or (worst_cost and self.committed + worst_cost > self.max_cost):
            return False
        self.committed += worst_cost
        self.calls += 1
        return True

    def record_cost(self, worst_cost: float, cost: float) -> None:
        """Replace a reservation by what the call did cost."""
        self.committed += cost - worst_cost

    def release(self, worst_cost: float) -> None:
        """Take back the reservation of a call that was not made."""
        self.committed -= worst_cost
        self.calls -= 1

    @property
    def why_exhausted(self) -> str:
        if self._out_of_calls:
            return f"this run has reached its cap of {self.max_calls:,} calls, which llm.max_calls sets"
        return f"more could pass this run's cap of ${self.max_cost:.2f}, which {self.raised_by} raises"

    @property
    def _out_of_calls(self) -> bool:
        return self.max_calls is not None and self.calls >= self.max_calls


@dataclass(frozen=True, slots=True)
class UsageEstimate:
    """The calls and tokens that a task would take."""

    items: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "UsageEstimate") -> "UsageEstimate":
        tokens = self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens
        return UsageEstimate(self.items + other.items, self.calls + other.calls, *tokens)

    def cost(self, info: BackendInfo) -> float:
        return info.price(self.input_tokens, self.output_tokens, info.is_batched(self.calls))


class UsageLog:
    """The durable record of calls and failures: a JSON line for each, written as it happens."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def append(self, rows: Sequence[Row]) -> None:
        if rows:
            self._folder.mkdir(parents=True, exist_ok=True)
            # One write, so that two processes cannot mix their lines. A line that a crash cut short ends at the next.
            lines = "".join("\n" + json.dumps(asdict(row), default=datetime.isoformat) for row in rows)
            with (self._folder / FILES[type(rows[0])]).open("ab", buffering=0) as file:
                file.write(lines.encode())

    def calls(self) -> list[Usage]:
        """Return each call once. One in a batch is logged twice: it has its last outcome, and its first run's id."""
        calls: dict[str, Usage] = {}
        for row in self._read(Usage):
            calls[row.call_id] = replace(row, run_id=calls.get(row.call_id, row).run_id)
        return list(calls.values())

    def failures(self) -> dict[str, LlmFailure]:
        """Return the last failure of each item, whether or not it has been answered since."""
        return {row.item_key: row for row in self._read(LlmFailure)}

    def _read(self, row_type: type[Row]) -> Iterator[Row]:
        path = self._folder / FILES[row_type]
        if path.exists():
            adapter = TypeAdapter(row_type)
            for line in path.read_bytes().splitlines():
                try:
                    yield adapter.validate_json(line)
                except ValidationError:
                    continue


@dataclass
class Accounting:
    """The cache, log, cap and totals that all tasks of a run share."""

    results: ResultCache
    log: UsageLog
    budget: Budget
    run_id: str | None = None
    counts: Counter[str] = field(default_factory=Counter)
    cost: float = 0.0
