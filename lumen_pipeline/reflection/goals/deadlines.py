"""The last day of a goal, counted from when it was said."""

import re
from datetime import date, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

from lumen_pipeline.claims.dates import COUNTS, MONTHS, WEEKDAYS

MONTH_NUMBERS = {name.lower()[:length]: n for n, name in enumerate(MONTHS, 1) for length in (3, 4, 9)}
FEASTS = {"christmas": (12, 25), "xmas": (12, 25), "new year": (12, 31), "year end": (12, 31), "year-end": (12, 31)}
FEASTS |= {"q1": (3, 31), "q2": (6, 30), "q3": (9, 30), "q4": (12, 31)}
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
AMOUNTS = COUNTS | {"a couple of": 2}

_MONTH = "|".join(sorted(MONTH_NUMBERS, key=len, reverse=True))
_NTH = r"(?:st|nd|rd|th)?"
WHEN = re.compile(
    r"\b(?:(?P<lead>by|before|until|till|in|on|for|within|over|(?=(?:this|next) ))(?: |\b)"
    r"(?:(?:the )?(?P<part>end|start|beginning|middle|mid|early|late)(?: of |[ -]))?(?:the )?"
    r"(?:(?P<step>this|next|coming) )?(?:(?P<iso>20\d\d-\d\d-\d\d)"
    rf"|(?:(?P<day>\d\d?){_NTH} (?:of )?)?(?P<month>{_MONTH})\b(?: (?P<day_after>\d\d?){_NTH}\b)?"
    r"(?:,? (?P<of_year>20\d\d|next year))?"
    rf"|(?P<count>\d\d?|{'|'.join(sorted(AMOUNTS, key=len, reverse=True))}) (?P<units>day|week|month|year)s?"
    rf"|(?P<feast>{'|'.join(FEASTS)})|(?P<year>20\d\d)|(?P<unit>week|month|quarter|year)"
    rf"|(?P<weekday>{'|'.join(WEEKDAYS)})"
    # Which months these are depends on the hemisphere or the person, so they set a horizon and no date.
    r"|(?P<vague>spring|summer|autumn|fall|winter|easter|(?:I turn|I'm|I am|my|age) \w+(?:ty|\d)(?:th)?)))(?![\w'])",
    re.IGNORECASE,
)


def deadline_in(words: str, today: date) -> datetime | None:
    """The end of the day that the first time phrase names. None if that day is past, or there is no such day."""
    for match in WHEN.finditer(words):
        try:
            day = _last_day({name: (part or "").lower() for name, part in match.groupdict().items()}, today)
        except (ValueError, OverflowError):
            continue
        if day and day >= today:
            return datetime.combine(day, time(23, 59, 59))
    return None


def _last_day(parts: dict[str, str], today: date) -> date | None:
    lead, following = parts["lead"], parts["step"] == "next"
    if parts["iso"]:
        return date.fromisoformat(parts["iso"])
    if parts["month"]:
        return _in_month(parts, today)
    if parts["count"]:
        if lead not in ("in", "within", "over"):
            return None
        count = int(AMOUNTS.get(parts["count"], parts["count"]))
        if parts["units"] in MONTHS_IN:
            return today + relativedelta(months=count * MONTHS_IN[parts["units"]])
        return today + timedelta(count * (7 if parts["units"] == "week" else 1))
    if parts["feast"]:
        day = date(today.year, *FEASTS[parts["feast"]])
        return day if day >= today else day + relativedelta(years=1)
    if parts["year"]:
        return date(int(parts["year"]) - (lead == "before"), 12, 31)
    if parts["weekday"]:
        return today + timedelta((WEEKDAYS.index(parts["weekday"]) - today.weekday()) % 7 or 7)
    if not parts["unit"] or not (parts["step"] or parts["part"] == "end"):
        return None
    if parts["unit"] == "week":
        return today + timedelta(6 - today.weekday() + 7 * following)
    length = MONTHS_IN[parts["unit"]]
    return today + relativedelta(months=-today.month % length + length * following, day=31)


def _in_month(parts: dict[str, str], today: date) -> date:
    month, named = MONTH_NUMBERS[parts["month"]], parts["day"] or parts["day_after"]

    def in_year(year: int) -> date:
        if named:
            return date(year, month, int(named))
        if parts["part"] in ("mid", "middle"):
            return date(year, month, 15)
        if parts["part"] in ("start", "beginning", "early"):
            return date(year, month, 7)
        if parts["lead"] == "before" and not parts["part"]:
            return date(year, month, 1) - timedelta(1)
        return date(year, month, 1) + relativedelta(day=31)

    if parts["of_year"]:
        return in_year(int(parts["of_year"]) if parts["of_year"].isdigit() else today.year + 1)
    passed = in_year(today.year) < today or (parts["step"] == "next" and month == today.month)
    return in_year(today.year + passed)
