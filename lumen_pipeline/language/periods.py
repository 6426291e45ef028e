"""The stretch of time that a question asks about."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from lumen_pipeline.language.dates import LENGTHS, STEPS, Mention, Span, find_dates

# Without a number or one of these before it, May or June may be a person, and a fall an accident.
SURE_LEADS = {"in", "during", "since", "until", "before", "between"}


@dataclass(frozen=True, slots=True)
class Period:
    spans: tuple[Span, ...]
    """A date without a year has one in every year."""
    rest: str
    """The question without its dates."""


def period_of(question: str, today: date, years: Sequence[int]) -> Period:
    """`years` are those in which a date without a year is looked for."""
    spans: list[Span] = []
    rest, previous = question, ""
    mentions = list(find_dates(question))
    named_years = [int(year) for mention in mentions if (year := mention.of_year or mention.year)]
    for mention in mentions:
        lead = mention.lead
        found = _spans(mention, question[mention.end :].lower(), today, named_years or years)
        if not found:
            continue
        rest = rest.replace(question[mention.start : mention.end], "", 1)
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


def _spans(mention: Mention, after: str, today: date, years: Sequence[int]) -> list[Span]:
    if mention.feast or (mention.year and not (mention.lead or mention.rough or mention.part)):
        return []
    # "This may" opens a guess more often than it names a month.
    if mention.recurs and (not mention.step or (mention.step, mention.month) == ("this", "may")):
        sure = mention.day or mention.part or mention.lead in SURE_LEADS
        return [span for year in years if (span := mention.span_in(year))] if sure else []
    if (mention.unit or mention.weekday) and not (mention.step or mention.week_step):
        return []
    unit = mention.unit or mention.units
    if unit and unit != "weekend" and STEPS.get(mention.step, 0) < 0:
        # "The last week of May" is not counted from today.
        if mention.article and after.startswith((" of ", " before ")):
            return []
        if mention.article or mention.count or mention.step != "last":
            with suppress(ValueError, OverflowError):  # beyond the calendar
                return [(today - LENGTHS[unit] * (mention.amount if mention.count else 1), today + timedelta(1))]
    return [span] if (span := mention.span(today)) else []
