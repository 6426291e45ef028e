"""When a plan or a goal is due, counted from when it was said."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

from lumen_pipeline.claims.dates import COUNTS, MONTHS, WEEKDAYS

MONTH_NUMBERS = {name.lower()[:length]: n for n, name in enumerate(MONTHS, 1) for length in (3, 4, 9)}
FEASTS = {"christmas": (12, 25), "xmas": (12, 25), "new year": (12, 31), "year end": (12, 31), "year-end": (12, 31)}
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
DAYS_INTO_MONTH = {"start": 7, "beginning": 7, "early": 7, "mid": 15, "middle": 15}
AMOUNTS = COUNTS | {"a couple of": 2}
# Each is a name or a verb too.
AMBIGUOUS = {"may", "march", "mar", "jan", "april", "june", "august"}
DAY = timedelta(days=1)

_LEADS = "by|before|until|till|in|on|for|within|over|(?=(?:this|next) )"
_NTH = r"(?:st|nd|rd|th)?"
_TIME = (
    r"(?:(?:the )?(?P<part>end|start|beginning|middle|mid|early|late)(?: of |[ -]))?(?:the )?"
    r"(?:(?P<step>this|next|coming) )?(?:(?P<iso>20\d\d-\d\d-\d\d)"
    rf"|(?:(?:(?P<week>week(?:end)?) of )?(?:(?P<day>\d\d?){_NTH} (?:of )?)?"
    rf"(?P<month>{'|'.join(sorted(MONTH_NUMBERS, key=len, reverse=True))})\b"
    rf"(?: (?P<day_after>\d\d?){_NTH}\b(?![:.]\d))?|Q(?P<quarter>[1-4]))(?:,? (?P<of_year>20\d\d|next year))?"
    rf"|(?P<count>\d\d?|{'|'.join(sorted(AMOUNTS, key=len, reverse=True))}) (?P<units>day|week|month|year)s?"
    rf"|(?P<feast>{'|'.join(FEASTS)})|(?P<year>20\d\d)(?!-)|(?P<unit>week|month|quarter|year)"
    rf"|(?P<weekday>{'|'.join(WEEKDAYS)})"
    # Which months these are depends on the hemisphere or the person, so they set a horizon and no date.
    r"|(?P<vague>spring|summer|autumn|fall|winter|easter|(?:I turn|I'm|I am|my|age) \w+(?:ty|\d)(?:th)?))(?![\w'])"
)
WHEN = re.compile(rf"\b(?P<lead>{_LEADS})(?: |\b){_TIME}", re.IGNORECASE)
# A statement can give a date with no word before it: "the exam is 14 April".
ANY_DATE = re.compile(rf"\b(?:(?P<lead>of|from|during|{_LEADS})(?: |\b))?{_TIME}", re.IGNORECASE)

Parts = dict[str, str]


@dataclass(frozen=True, slots=True)
class Window:
    start: datetime
    end: datetime
    """Exclusive."""
    year_at: int | None = None
    """Where in the text its year was left out."""

    def dated(self, text: str) -> str:
        return text if self.year_at is None else f"{text[: self.year_at]} {self.start.year}{text[self.year_at :]}"


def deadline_in(words: str, today: date) -> datetime | None:
    """The last second of the first time that is named and still to come."""
    found = _windows(WHEN.finditer(words), datetime.combine(today, time.min))
    return next((window.end - timedelta(seconds=1) for window in found), None)


def window_of(text: str, said_at: datetime) -> Window | None:
    """The last time named that was still to come. In "booked on 3 May for June", the first date is no deadline."""
    today = datetime.combine(said_at.date(), time.min)
    found = _windows(filter(_is_a_date, ANY_DATE.finditer(text)), today)
    # The day of speaking is the date of a plan only if there is no other.
    return max(
        found, key=lambda window: (window.start != today or window.year_at is not None, window.end), default=None
    )


def _is_a_date(match: re.Match[str]) -> bool:
    if not match["month"]:
        return bool(match["lead"] or match["iso"] or match["quarter"])
    marked = any(match[name] for name in ("lead", "part", "step", "day", "day_after", "of_year"))
    return marked or match["month"].lower() not in AMBIGUOUS or match.string[: match.start()].endswith(", ")


def _windows(matches: Iterable[re.Match[str]], today: datetime) -> Iterator[Window]:
    for match in matches:
        parts, span = {name: (part or "").lower() for name, part in match.groupdict().items()}, None
        in_calendar = parts["month"] or parts["quarter"]
        with suppress(ValueError, OverflowError):  # no such day
            span = _in_calendar(parts, today) if in_calendar else _other(parts, today)
        if span and span[1] > today:
            yield Window(*span, match.end() if in_calendar and not parts["of_year"] else None)


def _in_calendar(parts: Parts, today: datetime) -> tuple[datetime, datetime]:
    month = MONTH_NUMBERS[parts["month"]] if parts["month"] else 3 * int(parts["quarter"]) - 2
    day = parts["day"] or parts["day_after"]
    if day:
        length = relativedelta(days={"week": 7, "weekend": 2}.get(parts["week"], 1))
    elif parts["month"] and parts["part"] in DAYS_INTO_MONTH:
        length = relativedelta(days=DAYS_INTO_MONTH[parts["part"]])
    elif parts["lead"] == "before" and not parts["part"]:
        length = relativedelta()
    else:
        length = relativedelta(months=1 if parts["month"] else 3)
    year = int(parts["of_year"]) if parts["of_year"].isdigit() else today.year + bool(parts["of_year"])
    start = datetime(year, month, int(day or 1))
    if not parts["of_year"] and (start + length <= today or (parts["step"] == "next" and month == today.month)):
        start += relativedelta(years=1)
    return start, start + length


def _other(parts: Parts, today: datetime) -> tuple[datetime, datetime] | None:
    if parts["count"]:
        if parts["lead"] not in ("in", "within", "over"):
            return None
        count, units = int(AMOUNTS.get(parts["count"], parts["count"])), parts["units"]
        days = 0 if units in MONTHS_IN else count * (7 if units == "week" else 1)
        last = today + relativedelta(months=count * MONTHS_IN.get(units, 0), days=days)
        return today + (last - today).days // 2 * DAY, last + DAY
    if parts["year"]:
        year = int(parts["year"]) - (parts["lead"] == "before")
        return datetime(year, 1, 1), datetime(year + 1, 1, 1)
    if parts["unit"]:
        return _in_unit(parts["unit"], parts["step"], today) if parts["step"] or parts["part"] == "end" else None
    if parts["iso"]:
        day = datetime.fromisoformat(parts["iso"])
    elif parts["feast"]:
        day = datetime(today.year, *FEASTS[parts["feast"]])
        day += relativedelta(years=int(day < today))
    elif parts["weekday"]:
        day = today + ((WEEKDAYS.index(parts["weekday"]) - today.weekday()) % 7 or 7) * DAY
    else:
        return None
    return day, day + DAY


def _in_unit(unit: str, step: str, today: datetime) -> tuple[datetime, datetime]:
    if unit == "week":
        start, length = today - today.weekday() * DAY, relativedelta(weeks=1)
    else:
        length = relativedelta(months=MONTHS_IN[unit])
        start = today + relativedelta(months=-((today.month - 1) % MONTHS_IN[unit]), day=1)
    return (start + length, start + length + length) if step == "next" else (start, start + length)
