"""The date parser: find the times that a text names, and work out which days they are.

Statements, deadlines and questions all read dates through `find_dates`. Each decides which mentions count for it.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from lumen_pipeline.language.words import CARDINALS

Span = tuple[date, date]
"""From the first day up to the day after the last."""

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# Not strftime: its names follow the machine's locale.
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
MONTH_NUMBERS = {name.lower()[:length]: n for n, name in enumerate(MONTHS, 1) for length in (3, 9)} | {"sept": 9}
# Each is a name or a verb too.
AMBIGUOUS_MONTHS = {"may", "march", "mar", "jan", "april", "june", "august"}
# Their first months in the north. A year's winter begins in the December before it.
SEASONS = {"winter": 0, "spring": 3, "summer": 6, "autumn": 9, "fall": 9}
FEASTS = {"christmas": (12, 25), "xmas": (12, 25), "new year": (12, 31), "year end": (12, 31), "year-end": (12, 31)}
DAYS_AWAY = {"day before yesterday": -2, "yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1}
DAYS_AWAY |= {"day after tomorrow": 2, "last night": -1, "this morning": 0, "this afternoon": 0, "this evening": 0}
STEPS = {"last": -1, "past": -1, "this past": -1, "this": 0, "coming": 0, "this coming": 0, "next": 1}
COUNTS = CARDINALS | {"a": 1, "an": 1, "a couple of": 2}
LENGTHS = {
    "day": relativedelta(days=1),
    "weekend": relativedelta(days=2),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
}
LEADS = "in on of for by before after since until till from to between and during within over through throughout"


def _any_of(words: Iterable[str]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


_YEAR, _NTH, _TIME_OF_DAY = r"(?:19|20)\d\d", "(?:st|nd|rd|th)?", "(?: (?:morning|afternoon|evening|night))?"
MENTION = re.compile(
    rf"\b(?:(?P<lead>{_any_of(LEADS.split())}) )?(?:(?P<rough>about|around|roughly) )?"
    r"(?:(?:the )?(?P<part>end|start|beginning|middle|mid|early|earlier|late|later)(?: of |[ -]))?"
    rf"(?P<core>(?:(?P<article>the) )?(?:(?P<near>{_any_of(DAYS_AWAY)}){_TIME_OF_DAY}"
    rf"|(?:(?P<step>{_any_of(STEPS)}) )?(?:(?P<iso>{_YEAR}-\d\d(?:-\d\d)?)"
    rf"|(?:(?:(?:(?P<week>week(?:end)?) of )?(?P<day>\d\d?){_NTH} ?(?:of )?)?(?P<month>{_any_of(MONTH_NUMBERS)})\b"
    rf"(?: (?P<day_after>\d\d?){_NTH}\b(?![:.]\d))?|Q(?P<quarter>[1-4])|(?P<season>{_any_of(SEASONS)}))"
    rf"(?:(?:, ?| of | )(?P<of_year>{_YEAR})|(?: of)? (?P<year_step>last|this|next) year)?"
    rf"|(?P<count>\d\d?|{_any_of(COUNTS)}) (?P<units>day|week|month|year)s?(?: (?P<ago>ago))?"
    rf"|(?P<feast>{_any_of(FEASTS)})|(?P<year>{_YEAR})|(?P<unit>weekend|week|month|quarter|year)"
    rf"|(?P<weekday>{_any_of(WEEKDAYS)}){_TIME_OF_DAY}(?:(?: of)? (?P<week_step>last|this|next) week)?"
    r"|(?(lead)(?:easter|(?:I turn|I'm|I am|my|age) (?:\w+ty|\d\d)(?:th)?)|(?!)))))(?![\w'’])",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Mention:
    """A time as a text names it. The words are in lower case, and empty where it has none."""

    start: int
    core_start: int
    """Where the time itself starts: at "next" in "by the end of next month"."""
    end: int
    lead: str
    rough: str
    part: str
    article: str
    near: str
    step: str
    iso: str
    week: str
    day: str
    month: str
    quarter: str
    season: str
    of_year: str
    year_step: str
    count: str
    units: str
    ago: str
    feast: str
    year: str
    unit: str
    weekday: str
    week_step: str

    @property
    def amount(self) -> int:
        return COUNTS[self.count] if self.count in COUNTS else int(self.count)

    @property
    def recurs(self) -> bool:
        """Return True for a time that every year has, such as "3 May", "Q2" or "Christmas"."""
        return bool(self.month or self.quarter or self.season or self.feast) and not (self.of_year or self.year_step)

    def span(self, today: date, *, ahead: bool = False) -> Span | None:
        """Return the days that it names, if they exist. With `ahead`, "this Monday" and "May" are still to come."""
        with suppress(ValueError, OverflowError):
            return self._span(today, ahead or self.step.endswith("coming"))
        return None

    def span_in(self, year: int) -> Span | None:
        """Return the days of this month, quarter, season or feast in one year, if that year has them."""
        with suppress(ValueError, OverflowError):
            if self.feast:
                return _lasting(date(year, *FEASTS[self.feast]), "day")
            if self.month:
                start = date(year, MONTH_NUMBERS[self.month], int(self.day or 1))
                return _lasting(start, self.week or ("day" if self.day else "month"))
            months = SEASONS[self.season] - 1 if self.season else 3 * (int(self.quarter) - 1)
            return _lasting(date(year, 1, 1) + relativedelta(months=months), "quarter")
        return None

    def _span(self, today: date, ahead: bool) -> Span | None:
        step = STEPS.get(self.step, 0)
        if self.near:
            return _lasting(today + timedelta(DAYS_AWAY[self.near]), "day")
        if self.iso:
            year, month, *day = map(int, self.iso.split("-"))
            return _lasting(date(year, month, day[0] if day else 1), "day" if day else "month")
        if self.year:
            return _lasting(date(int(self.year), 1, 1), "year")
        if self.of_year or self.year_step:
            return self.span_in(int(self.of_year) if self.of_year else today.year + STEPS[self.year_step])
        if self.recurs:
            return self._occurrence(today, step, ahead)
        if self.ago:
            return _shifted(today, self.units, -self.amount)
        if self.unit:
            return _shifted(today, self.unit, step)
        if self.weekday:
            days = WEEKDAYS.index(self.weekday) - today.weekday()
            if self.week_step:
                days += 7 * STEPS[self.week_step]
            elif step or ahead:
                days = -(-days % 7 or 7) if step < 0 else days % 7 or 7
            return _lasting(today + timedelta(days), "day")
        # A length of time, Easter and an age set a horizon and no date.
        return None

    def _occurrence(self, today: date, step: int, ahead: bool) -> Span | None:
        # 29 February may be four years away.
        spans = [span for year in range(today.year - 4, today.year + 5) if (span := self.span_in(year))]
        if step < 0:
            return max((span for span in spans if span[1] <= today), default=None)
        if step > 0:
            return min((span for span in spans if span[0] > today), default=None)
        return min((span for span in spans if span[1] > today), default=None) if ahead else self.span_in(today.year)


def find_dates(text: str) -> Iterator[Mention]:
    """Yield everything that has the form of a time, in order. "May" can still be a person, and "a week" a length."""
    for match in MENTION.finditer(text):
        words = {name: (found or "").lower() for name, found in match.groupdict().items() if name != "core"}
        day_after = words.pop("day_after")
        words["day"] = words["day"] or day_after
        # Matching without case also takes a dotless i for an i, which no table here has.
        if match[0].isascii():
            yield Mention(match.start(), match.start("core"), match.end(), **words)


def _shifted(today: date, unit: str, count: int) -> Span:
    """Return the day, weekend, week, month, quarter or year that is `count` of them away from today's."""
    monday = today - timedelta(today.weekday())
    if unit == "weekend":
        return _lasting(monday + timedelta(5 + 7 * count), unit)
    starts = {
        "day": today,
        "week": monday,
        "month": today.replace(day=1),
        "quarter": date(today.year, today.month - (today.month - 1) % 3, 1),
        "year": date(today.year, 1, 1),
    }
    return _lasting(starts[unit] + LENGTHS[unit] * count, unit)


def _lasting(start: date, unit: str) -> Span:
    return start, start + LENGTHS[unit]
