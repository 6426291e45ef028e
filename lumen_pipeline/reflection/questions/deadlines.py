"""When a plan was meant to happen."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from dateutil.relativedelta import relativedelta

from lumen_pipeline.claims.dates import COUNTS, MONTHS, WEEKDAYS

_MONTH = "|".join([*MONTHS, *(month[:3] for month in MONTHS), "Sept"])
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
CALENDAR = re.compile(
    rf"(?P<week>week(?:end)? of )?(?:(?P<day>\b{_DAY}) (?:of )?)?\b(?P<month>{_MONTH})\b(?!')"
    rf"(?: (?P<day_after>{_DAY})\b(?![:.]\d))?(?:,? (?P<year>20\d\d)\b)?",
    re.IGNORECASE,
)
# Each is a name or a verb too.
AMBIGUOUS = {"may", "march", "mar", "jan", "april", "june", "august"}
LEADS = re.compile(r"(?:\b(?:in|by|on|for|of|until|till|before|from|early|late|mid|this|next)[ -]|, )$", re.IGNORECASE)
OTHER = re.compile(
    r"\b(?P<iso>20\d\d-\d\d-\d\d)\b|\bQ(?P<quarter>[1-4])(?: (?P<of>20\d\d))?\b"
    r"|\b(?:in|by|for|during|of) (?P<year>20\d\d)\b(?!-)"
    rf"|\b(?:on|by) (?P<weekday>{'|'.join(WEEKDAYS)})\b"
    rf"|\b(?:in|within) (?P<count>\d{{1,2}}|{'|'.join(COUNTS)}) (?P<unit>day|week|month|year)s?\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Window:
    start: datetime
    end: datetime
    """Exclusive."""
    year_at: int | None = None
    """Where in the text its year was left out."""

    def dated(self, text: str) -> str:
        return text if self.year_at is None else f"{text[: self.year_at]} {self.start.year}{text[self.year_at :]}"


def window_of(text: str, said_at: datetime) -> Window | None:
    """The last time named that was still to come. In "booked on 3 May for June", the first date is no deadline."""
    today = datetime.combine(said_at.date(), time.min)
    try:
        found = [each for each in (*_calendar(text, today), *_other(text, today)) if each.end > today]
    except (ValueError, OverflowError):  # no such day
        return None
    # The day of speaking is the date of a plan only if there is no other.
    return max(
        found, key=lambda window: (window.start != today or window.year_at is not None, window.end), default=None
    )


def _calendar(text: str, today: datetime) -> Iterator[Window]:
    for match in CALENDAR.finditer(text):
        day, name = match["day"] or match["day_after"], match["month"].lower()
        if name in AMBIGUOUS and not (day or match["year"] or LEADS.search(text, 0, match.start())):
            continue
        month = [each[:3].lower() for each in MONTHS].index(name[:3]) + 1
        span = relativedelta(days=(2 if "end" in match["week"] else 7) if match["week"] else 1)
        span = span if day else relativedelta(months=1)
        start = datetime(int(match["year"] or today.year), month, int(re.sub(r"\D", "", day or "1")))
        if not match["year"] and start + span <= today:
            start += relativedelta(years=1)
        yield Window(start, start + span, None if match["year"] else match.end())


def _other(text: str, today: datetime) -> Iterator[Window]:
    for match in OTHER.finditer(text):
        if match["iso"]:
            start = datetime.fromisoformat(match["iso"])
            yield Window(start, start + timedelta(1))
        elif match["quarter"]:
            start = datetime(int(match["of"] or today.year), 3 * int(match["quarter"]) - 2, 1)
            start += relativedelta(years=int(not match["of"] and start + relativedelta(months=3) <= today))
            yield Window(start, start + relativedelta(months=3), None if match["of"] else match.end())
        elif match["year"]:
            yield Window(datetime(int(match["year"]), 1, 1), datetime(int(match["year"]) + 1, 1, 1))
        elif match["weekday"]:
            start = today + timedelta((WEEKDAYS.index(match["weekday"].lower()) - today.weekday()) % 7)
            yield Window(start, start + timedelta(1))
        else:
            count = int(match["count"]) if match["count"].isdigit() else COUNTS[match["count"].lower()]
            days = count * {"day": 1, "week": 7, "month": 31, "year": 366}[match["unit"].lower()]
            yield Window(today + timedelta(days // 2), today + timedelta(days + 1))


def month_name(moment: datetime) -> str:
    return f"{MONTHS[moment.month - 1]} {moment.year}"
