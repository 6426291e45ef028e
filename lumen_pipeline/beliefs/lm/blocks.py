"""The attributes under a declaration, by name."""

from collections.abc import Callable
from typing import Any, TypeVar

from lark import ParseTree, Token

from lumen_pipeline.beliefs.decay import Decay
from lumen_pipeline.beliefs.evidence import Interval
from lumen_pipeline.beliefs.lm.language import LmError
from lumen_pipeline.beliefs.lm.values import read_choice, read_duration, read_share, read_string

Value = TypeVar("Value")

REPEATABLE = {"evidence", "event", "formerly", "snapshot", "correlates_with", "sources"}
REPEATABLE |= {"references", "contrasts", "extends"}


class Block:
    def __init__(self, declaration: ParseTree) -> None:
        self.head = [child for child in declaration.children if isinstance(child, Token)]
        self.name = read_string(self.head[0])
        self.lines: dict[str, list[Any]] = {}
        last: Any = declaration.children[-1]
        for line in () if isinstance(last, Token) else last.children if last.data == "block" else [last]:
            rule = str(line.data)
            if rule in self.lines and rule not in REPEATABLE:
                problem = f"{declaration.data} {self.name} has more than one {rule.replace('_', '-')}"
                raise LmError(self.head[0], problem)
            self.lines.setdefault(rule, []).append(line)

    def each(self, rule: str) -> list[list[Token]]:
        return [line.children for line in self.lines.get(rule, ())]

    def get(self, rule: str, read: Callable[[Token], Value]) -> Value | None:
        return read(self.lines[rule][0].children[0]) if rule in self.lines else None

    def choice(self, rule: str, choices: Any) -> Any:
        return self.get(rule, lambda token: read_choice(token, choices))

    def flag(self, rule: str) -> bool:
        return bool(self.choice(rule, ("true", "false")) == "true")

    def words(self, rule: str) -> list[str]:
        return [read_string(token) for line in self.lines.get(rule, ()) for token in line.children]

    def text(self, rule: str) -> str:
        return " ".join(self.words(rule))

    def interval(self, rule: str, read: Callable[[Token], float]) -> Interval | None:
        for tokens in self.each(rule):
            low, high = read(tokens[0]), read(tokens[-1])
            if low > high:
                raise LmError(tokens[0], "expected the lower bound first")
            return low, high
        return None

    def decay(self) -> Decay | None:
        for line in self.lines.get("decay", ()):
            (policy,) = line.children
            days = [read_duration(token) for token in policy.children if token.type == "DURATION"]
            amount = [read_share(token) for token in policy.children if token.type == "NUMBER"]
            kind: Any = str(policy.data)
            return Decay(kind, sum(days, 0.0), sum(amount, 0.0))
        return None
