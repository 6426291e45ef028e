"""Times as sources write them. The machine's zone and today's date never take part."""

import re
from datetime import date, datetime, time, timedelta

from dateutil import parser

from lumen_pipeline.sources.records import BadRecord
from lumen_pipeline.times import to_utc

EPOCH = datetime(1970, 1, 1)
LARGEST_SECONDS = 1e11  # the year 5138 in seconds, and 1973 in milliseconds
SMALLEST_SECONDS = 1e8  # below this lie counters, years and spreadsheet day numbers
LONGEST_TIME = 100
NUMBER = re.compile(r"\d{9,19}(?:[.,]\d+)?")
YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})[./-](\d{1,2})[./-]\d{2,4}")
NAMED_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)")
UNREADABLE = "its time is unreadable; write it as 2026-03-01T09:30:00Z"


def read_time(value: object) -> datetime | None:
    """Read ISO and other unambiguous dates, and epoch seconds to nanoseconds. A time without a zone is UTC."""
    if isinstance(value, str):
        value = value.strip()
        if NUMBER.fullmatch(value):
            value = float(value.replace(",", "."))
    if value is None or value in ("", 0):
        return None
    try:
        if isinstance(value, date):
            moment = value if isinstance(value, datetime) else datetime.combine(value, time.min)
            return to_utc(datetime.combine(moment.date(), moment.timetz()))
        if isinstance(value, int | float):
            return _from_epoch(value)
        if isinstance(value, str) and len(value) <= LONGEST_TIME:
            return to_utc(_from_text(value))
    except (ValueError, ArithmeticError):
        raise BadRecord(UNREADABLE) from None
    raise BadRecord(UNREADABLE)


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
    if (match := YEAR_LAST.search(text)) and int(match[1]) != int(match[2]) and max(map(int, match.groups())) <= 12:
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
