"""Strings, names, numbers, times and durations: each read from a token, and written so that it reads back the same."""

import math
import re
import sys
from datetime import datetime, time
from decimal import Decimal
from typing import Any, get_args

from lark import Token

from lumen_pipeline.beliefs.lm.language import LmError
from lumen_pipeline.core.times import to_utc

DAYS_PER_UNIT = {"y": 365.0, "d": 1.0, "h": 1 / 24, "m": 1 / 1440, "s": 1 / 86400, "w": 7.0, "mo": 30.0}
DURATION = re.compile(r"(\d+(?:\.\d+)?|\.\d+)(mo|[smhdwy])")
BARE_NAME = re.compile(r"\w[\w-]*")
ESCAPE = re.compile(r"\\(u\{[0-9a-f]{1,4}\}|.)")
NEEDS_ESCAPE = re.compile('["\\\\\x00-\x1f\x7f-\x9f\u2028\u2029]')
ESCAPES = {"\n": "n", "\t": "t", '"': '"', "\\": "\\"}


def read_string(token: str) -> str:
    """A quoted string, or a bare word."""
    if token[0] != '"':
        return sys.intern(str(token))  # a name that is one object is found without comparing its letters
    return ESCAPE.sub(_unescape, token[1:-1]) if "\\" in token else token[1:-1]


def _unescape(match: re.Match[str]) -> str:
    if len(match[1]) == 1:
        return {"n": "\n", "t": "\t"}.get(match[1], match[1])
    code = int(match[1][2:-1], 16)
    return "\N{REPLACEMENT CHARACTER}" if 0xD800 <= code <= 0xDFFF else chr(code)


def write_string(text: str) -> str:
    return '"' + NEEDS_ESCAPE.sub(lambda match: "\\" + ESCAPES.get(match[0], f"u{{{ord(match[0]):x}}}"), text) + '"'


def write_name(name: str) -> str:
    return name if BARE_NAME.fullmatch(name) else write_string(name)


def read_choice(token: Token, choices: Any) -> Any:
    """One of the words of a `Literal`, or of a tuple."""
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
    """Every digit, and no exponent."""
    return format(Decimal(repr(number)), "f").removesuffix(".0")


def read_time(token: Token) -> datetime:
    try:
        return to_utc(datetime.fromisoformat(read_string(token).upper()))
    except (ValueError, OverflowError):
        raise LmError(token, 'expected a date or time such as "2026-03-01" or "2026-03-01T09:30:00Z"') from None


def write_time(moment: datetime) -> str:
    return f'"{moment.date().isoformat()}"' if moment.time() == time.min else f'"{moment.isoformat()}Z"'


def days_in(duration: str) -> float | None:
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
