"""The syntax of .lm: its parser, the attributes of a declaration, and values that read back as they were written."""

import math
import re
import sys
from collections.abc import Callable, Iterator
from datetime import datetime, time
from decimal import Decimal
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar, get_args

from lark import Lark, ParseTree, Token
from lark.exceptions import UnexpectedCharacters, UnexpectedToken
from lark.indenter import DedentError, Indenter
from lark.lexer import PatternRE, TerminalDef

from lumen_pipeline.beliefs.confidence import Decay, Interval
from lumen_pipeline.core.times import to_utc
from lumen_pipeline.errors import LumenError

TERMINAL_NAMES = {
    "ID": "a name",
    "STRING": "text in double quotes, on one line",
    "TIME": "a date or time",
    "VALUE": "a value",
    "CONDITION": "a comparison",
    "NUMBER": "a number",
    "DURATION": "a duration such as 90d or 5y",
    "_NL": "the end of the line",
    "_INDENT": "an indented line",
    "_DEDENT": "the end of the block",
    "_ALIGNED": "the same indentation as the lines above",
    "$END": "the end of the file",
    "<END-OF-FILE>": "the end of the file",
}

DAYS_PER_UNIT = {"y": 365.0, "d": 1.0, "h": 1 / 24, "m": 1 / 1440, "s": 1 / 86400, "w": 7.0, "mo": 30.0}
DURATION = re.compile(r"(\d+(?:\.\d+)?|\.\d+)(mo|[smhdwy])")
BARE_NAME = re.compile(r"\w[\w-]*")
ESCAPE = re.compile(r"\\(u\{[0-9a-f]{1,4}\}|.)")
NEEDS_ESCAPE = re.compile('["\\\\\x00-\x1f\x7f-\x9f\u2028\u2029]')
ESCAPES = {"\n": "n", "\t": "t", '"': '"', "\\": "\\"}

Value = TypeVar("Value")

REPEATABLE = {"evidence", "event", "formerly", "snapshot", "correlates_with", "sources"}
REPEATABLE |= {"references", "contrasts", "extends"}


class LmError(LumenError):
    """A mistake at a line and column. The caller that knows the file puts its name in front."""

    def __init__(self, position: Token | UnexpectedCharacters | UnexpectedToken, problem: str) -> None:
        super().__init__(f"{position.line}:{position.column}: {problem}")


class _Indenter(Indenter):
    NL_type = "_NL"
    INDENT_type = "_INDENT"
    DEDENT_type = "_DEDENT"
    OPEN_PAREN_types = ()  # type: ignore[assignment]
    CLOSE_PAREN_types = ()  # type: ignore[assignment]
    tab_len = 4

    def handle_NL(self, token: Token) -> Iterator[Token]:
        """Give each indent the position of the line that it begins. Lark gives the line before, or none."""
        start = Token("_DEDENT", "", line=token.end_line, column=token.end_column)
        try:
            made = list(super().handle_NL(token))
        except DedentError:
            raise UnexpectedToken(start, {"_ALIGNED"}) from None  # type: ignore[no-untyped-call]
        return (each if each is token else Token.new_borrow_pos(each.type, each, start) for each in made)


class Block:
    """A declaration: its head, and the attributes under it by name."""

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


def parse(text: str) -> ParseTree:
    """Parse .lm text into a tree. Raises `LmError`."""
    try:
        return _parser().parse(text + "\n")
    except UnexpectedCharacters as error:
        raise LmError(error, _expected(error.allowed)) from None
    except UnexpectedToken as error:
        raise LmError(error, _expected(error.expected)) from None


def read_string(token: str) -> str:
    """Read a quoted string or a bare word."""
    if token[0] != '"':
        return sys.intern(str(token))  # interned names are faster to look up
    return ESCAPE.sub(_unescape, token[1:-1]) if "\\" in token else token[1:-1]


def write_string(text: str) -> str:
    return '"' + NEEDS_ESCAPE.sub(lambda match: "\\" + ESCAPES.get(match[0], f"u{{{ord(match[0]):x}}}"), text) + '"'


def write_name(name: str) -> str:
    return name if BARE_NAME.fullmatch(name) else write_string(name)


def read_choice(token: Token, choices: Any) -> Any:
    """Read one of the words of a `Literal` or a tuple."""
    words = get_args(choices) or choices
    for word in words:
        if word.replace("_", "-") == read_string(token).replace("_", "-"):
            return word
    raise LmError(token, "expected " + " or ".join(f"'{word}'" for word in words))


def read_share(token: Token) -> float:
    if not 0 <= float(token) <= 1:
        raise LmError(token, "expected a number from 0 to 1")
    return float(token)


def read_ratio(token: Token) -> float:
    if not 1e-12 <= float(token) < math.inf:
        raise LmError(token, "expected a likelihood ratio above zero")
    return float(token)


def write_number(number: float) -> str:
    """Write a number with every digit and no exponent."""
    return format(Decimal(repr(number)), "f").removesuffix(".0")


def read_time(token: Token) -> datetime:
    try:
        return to_utc(datetime.fromisoformat(read_string(token).upper()))
    except (ValueError, OverflowError):
        raise LmError(token, 'expected a date or time such as "2026-03-01" or "2026-03-01T09:30:00Z"') from None


def write_time(moment: datetime) -> str:
    return f'"{moment.date().isoformat()}"' if moment.time() == time.min else f'"{moment.isoformat()}Z"'


def days_in(duration: str) -> float | None:
    """Return the days in a duration such as `90d`, or None if it is not one."""
    match = DURATION.fullmatch(duration)
    return float(match[1]) * DAYS_PER_UNIT[match[2]] if match else None


def read_duration(token: Token) -> float:
    days = days_in(token) or 0.0
    if not 0 < days < math.inf:
        raise LmError(token, "expected a duration above zero")
    return days


def write_duration(days: float) -> str:
    for unit, length in DAYS_PER_UNIT.items():
        if round(days / length) * length == days:
            return f"{round(days / length)}{unit}"
    return f"{write_number(days)}d"


@cache
def _parser() -> Lark:
    grammar = files(__package__).joinpath("lm.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", postlex=_Indenter(), edit_terminals=_whole_word)


def _whole_word(terminal: TerminalDef) -> None:
    """Make a keyword match whole words only, or `frames` would read as `frame` and the name `s`."""
    word = terminal.pattern.value
    if terminal.pattern.type == "str" and word[0].isalpha():
        terminal.pattern = PatternRE(word.replace("-", "[-_]") + r"(?![\w-])", raw=f'"{word}"')


def _expected(terminals: set[str]) -> str:
    # The lexer lets a line end anywhere, for the indenter's sake, so name that only when nothing else fits.
    terminals = terminals - {"_NL"} or terminals
    names = {
        TERMINAL_NAMES.get(name) or f"'{str(_parser().get_terminal(name).pattern.raw)[1:-1]}'" for name in terminals
    }
    return "expected " + " or ".join(sorted(names))


def _unescape(match: re.Match[str]) -> str:
    if len(match[1]) == 1:
        return {"n": "\n", "t": "\t"}.get(match[1], match[1])
    code = int(match[1][2:-1], 16)
    return "\N{REPLACEMENT CHARACTER}" if 0xD800 <= code <= 0xDFFF else chr(code)
