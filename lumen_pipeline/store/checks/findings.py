"""A check, and what it found."""

from collections.abc import Sequence
from dataclasses import dataclass

ROWS_NAMED = 20


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    description: str
    blocking: bool = True


@dataclass(frozen=True, slots=True)
class Problem:
    """One broken expectation. It names rows by id, since their text must stay out of logs."""

    rule: str
    count: int
    row_ids: tuple[str, ...]

    def __str__(self) -> str:
        more = self.count - len(self.row_ids)
        named = ", ".join(self.row_ids) + (f" and {more:,} more" if more > 0 else "")
        return f"{self.rule}: {named}" if self.row_ids else self.rule


@dataclass(frozen=True, slots=True)
class Finding:
    check: Check
    problems: tuple[Problem, ...] = ()

    @classmethod
    def naming(cls, check: Check, rule: str, row_ids: Sequence[str]) -> "Finding":
        """A pass when there are no rows to name."""
        return cls(check, (Problem(rule, len(row_ids), tuple(row_ids[:ROWS_NAMED])),) if row_ids else ())

    @property
    def passed(self) -> bool:
        return not self.problems

    @property
    def blocks(self) -> bool:
        return self.check.blocking and not self.passed

    def __str__(self) -> str:
        return "; ".join(map(str, self.problems))
