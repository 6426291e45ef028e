"""Conditions such as `confidence > 0.5 AND NOT frame = plan`, compiled to functions."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from lark import Lark, UnexpectedInput

from lumen_pipeline.beliefs.lm.syntax import read_string
from lumen_pipeline.errors import LumenError

FieldKind = Literal["number", "text", "folded"]  # folded text is compared in any letter case
Condition = Callable[[Any], bool]

BELIEF_FIELDS: dict[str, FieldKind] = {
    "confidence": "number",
    "frame": "text",
    "id": "text",
    "content": "folded",
    "state": "folded",
    "origin": "folded",
    "subject": "folded",
}
EVENT_FIELDS: dict[str, FieldKind] = {
    "change": "number",
    "source": "text",
    "action": "folded",
    "reason": "text",
    "record": "text",
}
TOLERANCE = 1e-4
MAX_NESTING = 100
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "contains": operator.contains,
    "startswith": str.startswith,
    **ORDERINGS,
}


def compile_condition(text: str, fields: Mapping[str, FieldKind]) -> Condition:
    """Compile a condition to a function that reads the fields as attributes. A comparison with None is false."""
    try:
        return _compile(_parser().parse(text), fields, 0)
    except UnexpectedInput as error:
        raise LumenError(f"expected FIELD OPERATOR VALUE, joined by AND or OR, at character {error.column}") from None


@cache
def _parser() -> Lark:
    return Lark(files(__package__).joinpath("conditions.lark").read_text(encoding="utf-8"), parser="lalr")


def _compile(tree: Any, fields: Mapping[str, FieldKind], depth: int) -> Condition:
    if depth > MAX_NESTING:
        raise LumenError(f"the condition is nested more than {MAX_NESTING} deep")
    if tree.data == "comparison":
        name, test, value = tree.children
        unquoted = value[1:-1] if value[0] == "'" else read_string(value)
        return _comparison(name.lower(), test.lower().replace("==", "="), unquoted, fields)
    first, *rest = (_compile(term, fields, depth + 1) for term in tree.children[::2])
    if tree.data == "negated":
        return lambda row: not first(row)
    joins = [join.lower() for join in tree.children[1::2]]

    def chain(row: Any) -> bool:
        result = first(row)
        for join, term in zip(joins, rest, strict=True):
            result = (result and term(row)) if join == "and" else (result or term(row))
        return result

    return chain


def _comparison(name: str, test: str, value: str, fields: Mapping[str, FieldKind]) -> Condition:
    if name not in fields:
        raise LumenError(f"no field is called {name}; the fields are {', '.join(fields)}")
    holds = _numeric(name, test, value) if fields[name] == "number" else _textual(fields[name], test, value)
    return lambda row: (found := getattr(row, name)) is not None and holds(found)


def _textual(kind: FieldKind, test: str, value: str) -> Condition:
    if kind == "folded" or test in ("contains", "startswith"):
        return lambda found: TEXT_TESTS[test](found.casefold(), value.casefold())
    return lambda found: TEXT_TESTS[test](found, value)


def _numeric(name: str, test: str, value: str) -> Condition:
    try:
        number = float(value[:-1]) / 100 if value.endswith("%") else float(value)
    except ValueError:
        number = math.nan
    if math.isnan(number) or test.isalpha():
        raise LumenError(f"{name} is a number: compare it with one, using =, !=, <, <=, > or >=")
    if test in ORDERINGS:
        return lambda found: bool(ORDERINGS[test](found, number))
    return lambda found: bool(abs(found - number) < TOLERANCE) == (test == "=")
