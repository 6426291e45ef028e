"""The stretch of time that a question asks about."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

Span = tuple[date, date]

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 0}  # their first months, in the north
COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
BACK = {"yesterday": 1, "last": 1, "tomorrow": -1, "next": -1}
UNITS = {"day": relativedelta(days=1), "week": relativedelta(weeks=1)}
UNITS |= {"month": relativedelta(months=1), "season": relativedelta(months=3), "year": relativedelta(years=1)}

_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
)
_YEAR, _NTH = r"(?:19|20)\d\d", "(?:st|nd|rd|th)?"
MENTION = re.compile(
    r"(?:\b(?P<lead>in|on|of|during|around|early|mid|late|last|before|until|after|since|between|from|and|to)[ -])?"
    rf"(?:the )?\b(?:(?P<iso>{_YEAR}-\d\d(?:-\d\d)?)"
    rf"|(?:(?P<day>\d\d?){_NTH} ?(?:of )?)?(?:(?P<month>{_MONTH})|(?P<season>{'|'.join(SEASONS)}))"
    rf"(?: (?P<day_after>\d\d?){_NTH}\b)?(?:(?:, ?| | of )(?P<in_year>{_YEAR}))?"
    rf"|(?P<year>{_YEAR})|(?P<near>today|yesterday|tomorrow)|(?P<step>this|last|past|next) (?P<unit>week|month|year)"
    rf"|(?P<count>\d\d?|{'|'.join(COUNTS)}) (?P<back>day|week|month|year)s? ago)(?![\w'’])",
    re.IGNORECASE,
)
# Without a number or one of these before it, May or June may be a person, and a fall an accident.
SURE_LEADS = {"in", "during", "early", "mid", "late", "last", "since", "until", "before"}


@dataclass(frozen=True, slots=True)
class Period:
    spans: tuple[Span, ...]
    """Each from its first day up to the day after its last. A date without a year has one in every year."""
    rest: str
    """The question without its dates."""


def period_of(question: str, today: date, years: Sequence[int]) -> Period:
    """`years` are those in which a date without a year is looked for."""
    spans: list[Span] = []
    rest, previous = question, ""
    matches = list(MENTION.finditer(question))
    named_years = [int(year) for match in matches if (year := match["in_year"] or match["year"])]
    for match in matches:
        lead = (match["lead"] or "").lower()
        found = _spans(match, lead, today, named_years or years)
        if not found:
            continue
        rest = rest.replace(match[0], "", 1)
        if lead in ("and", "to", "until") and previous in ("between", "from") and len(found) == len(spans):
            spans = [(first[0], last[1]) for first, last in zip(spans, found, strict=True)]
        elif lead in ("before", "until", "after", "since"):
            start, end = max((span for span in found if span[0] <= today), default=found[0])
            sides = {"before": (date.min, start), "until": (date.min, end), "after": (end, date.max)}
            spans.append(sides.get(lead, (start, date.max)))
        else:
            spans += found
        previous = lead
    return Period(tuple(spans), " ".join(rest.split()))


def _spans(match: re.Match[str], lead: str, today: date, years: Sequence[int]) -> list[Span]:
    if match["iso"]:
        year, month, *day = map(int, match["iso"].split("-"))
        return _calendar([year], month, day[0] if day else None)
    if match["year"]:
        return [_lasting(date(int(match["year"]), 1, 1), "year")] if lead else []
    if match["month"] or match["season"]:
        number = match["day"] or match["day_after"]
        if not (number or match["in_year"] or lead in SURE_LEADS or lead == "between"):
            return []
        years = [int(match["in_year"])] if match["in_year"] else years
        if match["season"]:
            months = relativedelta(months=SEASONS[match["season"].lower()] - 1)
            spans = [_lasting(date(year, 1, 1) + months, "season") for year in years]
        else:
            spans = _calendar(years, MONTHS.index(match["month"][:3].lower()) + 1, int(number) if number else None)
        return [span for span in spans if span[1] <= today][-1:] if lead == "last" else spans
    if match["near"]:
        return [_ago(today, "day", BACK.get(match["near"].lower(), 0))]
    if match["count"]:
        return [_ago(today, match["back"].lower(), COUNTS.get(match["count"].lower()) or int(match["count"]))]
    unit, step = match["unit"].lower(), match["step"].lower()
    if step == "past" or "the last" in match[0].lower():
        # "The last week of May" is not counted from today.
        is_part = match.string[match.end() :].lower().startswith((" of ", " before "))
        return [] if is_part else [(today - UNITS[unit], today + timedelta(1))]
    return [_ago(today, unit, BACK.get(step, 0))]


def _calendar(years: Sequence[int], month: int, day: int | None) -> list[Span]:
    spans = []
    for year in years:
        try:
            spans.append(_lasting(date(year, month, day or 1), "day" if day else "month"))
        except ValueError:  # that year has no such day
            continue
    return spans


def _ago(today: date, unit: str, count: int) -> Span:
    starts = {"week": today - timedelta(today.weekday()), "month": today.replace(day=1), "year": date(today.year, 1, 1)}
    return _lasting(starts.get(unit, today) - UNITS[unit] * count, unit)


def _lasting(start: date, unit: str) -> Span:
    return start, start + UNITS[unit]
