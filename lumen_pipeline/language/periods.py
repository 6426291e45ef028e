"""Periods that a text names: the one that a question asks about, and the one in which a plan or a goal is due."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from lumen_pipeline.language.dates import AMBIGUOUS_MONTHS, LENGTHS, STEPS, Mention, Span, find_dates

# Without a number or one of these before it, May or June may be a person, and a fall an accident.
SURE_LEADS = {"in", "during", "since", "until", "before", "between"}

DEADLINE_LEADS = {"by", "before", "until", "till", "in", "on", "for", "within", "over"}
DAYS_INTO_MONTH = {"start": 7, "beginning": 7, "early": 7, "mid": 15, "middle": 15}


@dataclass(frozen=True, slots=True)
class Period:
    spans: tuple[Span, ...]
    """A date without a year has one in every year."""
    rest: str
    """The question without its dates."""


@dataclass(frozen=True, slots=True)
class Window:
    """The period in which something is due."""

    start: datetime
    end: datetime
    """Exclusive."""
    year_at: int | None = None
    """Where in the text its year was left out."""

    def dated(self, text: str) -> str:
        """Return the text with the year that it left out."""
        return text if self.year_at is None else f"{text[: self.year_at]} {self.start.year}{text[self.year_at :]}"


def period_of(question: str, today: date, years: Sequence[int]) -> Period:
    """Return the period that the question asks about. A date without a year is looked for in `years`."""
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


def find_deadlines(words: str) -> list[Mention]:
    """Return the times that are worded as deadlines, also those that give no date, such as "before I turn 40"."""
    return [mention for mention in find_dates(words) if _is_deadline(mention)]


def without_deadlines(words: str) -> str:
    for mention in reversed(find_deadlines(words)):
        words = words[: mention.start] + words[mention.end :]
    return words


def deadline_in(words: str, today: date) -> datetime | None:
    """Return the last second of the first deadline that is still to come."""
    return next((window.end - timedelta(seconds=1) for window in _windows(find_deadlines(words), today)), None)


def window_of(text: str, today: date) -> Window | None:
    """Return the latest future period in the text. In "booked on 3 May for June", the first date is no deadline."""
    found = _windows((mention for mention in find_dates(text) if _is_date(mention, text)), today)
    # The day of speaking is the date of a plan only if there is no other.
    return max(
        found, key=lambda window: (window.start.date() != today or window.year_at is not None, window.end), default=None
    )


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


def _is_deadline(mention: Mention) -> bool:
    if mention.ago or STEPS.get(mention.step, 0) < 0:
        return False
    return mention.lead in DEADLINE_LEADS or mention.step in ("this", "this coming", "next")


def _is_date(mention: Mention, text: str) -> bool:
    """Return True if the mention is a date. A statement may give one with no preposition: "the exam is 14 April"."""
    if _is_deadline(mention) or mention.lead in ("of", "from", "during") or mention.iso or mention.quarter:
        return True
    marked = mention.part or mention.step or mention.day or not mention.recurs or text[: mention.start].endswith(", ")
    return bool(mention.month and (marked or mention.month not in AMBIGUOUS_MONTHS))


def _windows(mentions: Iterable[Mention], today: date) -> Iterator[Window]:
    for mention in mentions:
        span = None
        with suppress(ValueError, OverflowError):  # beyond the calendar
            span = _due(mention, today)
        if span and span[1] > today:
            year_at = mention.end if mention.recurs and not mention.feast else None
            yield Window(datetime.combine(span[0], time.min), datetime.combine(span[1], time.min), year_at)


def _due(mention: Mention, today: date) -> Span | None:
    if mention.count:
        if mention.ago or mention.lead not in ("in", "within", "over") or STEPS.get(mention.step, 0) < 0:
            return None
        last = today + LENGTHS[mention.units] * mention.amount
        return today + (last - today) // 2, last + timedelta(1)
    # Which months a season has depends on the hemisphere.
    if mention.season or (mention.unit and not mention.step and mention.part != "end"):
        return None
    if not (span := mention.span(today, ahead=True)):
        return None
    start, end = span
    if mention.year and mention.lead == "before":
        return start - LENGTHS["year"], start
    if mention.month and not mention.day and mention.part in DAYS_INTO_MONTH:
        end = start + timedelta(DAYS_INTO_MONTH[mention.part])
    elif (mention.month or mention.quarter) and mention.lead == "before" and not (mention.day or mention.part):
        end = start
    # "Before June", said in June, is next year's.
    if mention.recurs and end <= today and STEPS.get(mention.step, 0) >= 0:
        return start + LENGTHS["year"], end + LENGTHS["year"]
    return start, end
