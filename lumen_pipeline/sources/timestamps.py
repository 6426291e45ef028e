"""Times as sources write them. The machine's zone and today's date never take part."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta

from dateutil import parser

from lumen_pipeline.language.dates import MONTHS
from lumen_pipeline.sources.records import BadRecord
from lumen_pipeline.times import to_utc

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LARGEST_SECONDS = 1e11  # the year 5138 in seconds, and 1973 in milliseconds
SMALLEST_SECONDS = 1e8  # below this lie counters, years and spreadsheet day numbers
LONGEST_TIME = 100
NUMBER = re.compile(r"\d{9,19}(?:[.,]\d+)?")
YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})[./-](\d{1,2})[./-](\d{2,4})")
NAMED_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)")
UNREADABLE = "its time is unreadable; write it as 2026-03-01T09:30:00Z"


def read_time(value: object) -> datetime | None:
    """Read ISO and other unambiguous dates, and epoch seconds to nanoseconds. A time without a zone is UTC."""
    try:
        return to_utc(moment) if (moment := _as_written(value)) else None
    except (ValueError, OverflowError):
        raise BadRecord(UNREADABLE) from None


def read_offset(value: object, unmarked: int | None = None) -> int | None:
    """The speaker's minutes ahead of UTC, where the time shows them. `unmarked` is for a time without a zone.

    Programs write Z, +00:00 and epoch times wherever their user is, so those show nothing.
    """
    offset = moment.utcoffset() if (moment := _as_written(value)) else None
    return unmarked if offset is None else offset // timedelta(minutes=1) or None


def _as_written(value: object) -> datetime | None:
    if isinstance(value, str):
        value = value.strip()
        if NUMBER.fullmatch(value):
            value = float(value.replace(",", "."))
    if value is None or value in ("", 0):
        return None
    try:
        if isinstance(value, date):
            moment = value if isinstance(value, datetime) else datetime.combine(value, time.min)
            return datetime.combine(moment.date(), moment.timetz())
        if isinstance(value, int | float):
            return _from_epoch(value)
        if isinstance(value, str) and len(value) <= LONGEST_TIME:
            return _from_text(value)
    except (ValueError, ArithmeticError):
        raise BadRecord(UNREADABLE) from None
    raise BadRecord(UNREADABLE)


def is_day_first(dates: Iterable[str]) -> bool | None:
    """A column that holds 25/03/2026 says how to read its 03/02/2026. None if no date shows it, or two disagree."""
    pairs = [(int(match[1]), int(match[2])) for match in map(YEAR_LAST.search, dates) if match and len(match[3]) == 4]
    orders = {one > other for one, other in pairs if max(one, other) > 12}
    return orders.pop() if len(orders) == 1 else None


def with_month_named(text: str, day_first: bool) -> str:
    def spell(match: re.Match[str]) -> str:
        day, month = (match[1], int(match[2])) if day_first else (match[2], int(match[1]))
        return f"{day} {MONTHS[month - 1][:3]} {match[3]}" if 1 <= month <= 12 and len(match[3]) == 4 else match[0]

    return YEAR_LAST.sub(spell, text)


def _from_epoch(number: float) -> datetime:
    for per_second in (1, 1e3, 1e6, 1e9):
        if SMALLEST_SECONDS <= number / per_second < LARGEST_SECONDS:
            return EPOCH + timedelta(seconds=number / per_second)
    raise BadRecord(UNREADABLE)


def _from_text(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    if (match := YEAR_LAST.search(text)) and int(match[1]) != int(match[2]) and max(int(match[1]), int(match[2])) <= 12:
        raise BadRecord("its date could be day-first or month-first; write it as 2026-03-01")
    # dateutil reads GMT+2 the POSIX way, as two hours behind.
    text = NAMED_OFFSET.sub("", text)
    # It also fills gaps from a default date. Two defaults that disagree show that there was a gap.
    one, other = (parser.parse(text, default=datetime(2000 + n, n, n), tzinfos=_zone) for n in (1, 3))
    if one != other:
        raise BadRecord(UNREADABLE)
    return one


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise BadRecord("its time zone is an abbreviation; write an offset such as +01:00")
    return offset
