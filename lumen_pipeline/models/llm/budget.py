"""The cap of one run."""

from dataclasses import dataclass, field


@dataclass
class Budget:
    """A call starts only if the cap would hold were it, and every call under way, to cost the most that it can."""

    max_cost: float
    max_calls: int | None = None
    raised_by: str = "--max-cost or llm.max_cost"
    committed: float = field(default=0.0, init=False)
    calls: int = field(default=0, init=False)

    def reserve(self, worst_cost: float) -> bool:
        if self._out_of_calls or (worst_cost and self.committed + worst_cost > self.max_cost):
            return False
        self.committed += worst_cost
        self.calls += 1
        return True

    def settle(self, worst_cost: float, cost: float) -> None:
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
