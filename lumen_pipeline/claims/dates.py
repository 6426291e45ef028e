"""Turn "yesterday" and its kin into dates, counted from when they were said."""

import re
from collections.abc import Callable
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from lumen_pipeline.claims.markers import NUMBER_WORDS

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# Not strftime: its names follow the machine's locale.
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
DAYS_AWAY = {"the day before yesterday": -2, "yesterday": -1, "last night": -1, "the day after tomorrow": 2}
DAYS_AWAY |= {"tomorrow": 1, "today": 0, "tonight": 0, "this morning": 0, "this afternoon": 0, "this evening": 0}
STEPS = {"last": -1, "this past": -1, "this": 0, "next": 1}
COUNTS = NUMBER_WORDS | {"a": 1, "an": 1}

_STEP = "|".join(STEPS)
_COUNT = "|".join([r"\d{1,2}", *COUNTS])
RELATIVE = re.compile(
    r"(?<![\w-])(?P<lead>(?:since|until|till|from|by|for|of|before|after|on|in|as of|starting) "
    rf"|(?-i:{'|'.join(MONTHS)}) (?=(?:{_STEP}) year))?(?P<rough>(?:about|around|roughly) (?=\w+ \w+ ago))?"
    # "The last week of term" and "my last year at school" are not counted from today.
    r"(?<!the )(?<!my )(?<!our )(?<!his )(?<!her )(?<!their )(?<!'s )(?<!every )"
    rf"(?:(?P<day>{'|'.join(DAYS_AWAY)})(?: (?:morning|afternoon|evening|night))?"
    rf"|(?P<step>{_STEP}) (?P<unit>weekend|week|month|year|{'|'.join(WEEKDAYS + MONTHS)})"
    rf"|(?<!half )(?<!and )(?<!or )(?<!twenty )(?<!thirty )(?P<count>{_COUNT}) (?P<back>day|week|month|year)s? ago)"
    r"(?![\w'’-])",
    re.IGNORECASE,
)
# Every match holds one of these, and looking for them is far quicker than trying the pattern at each letter.
TELLTALES = (*DAYS_AWAY, *STEPS, " ago")


def resolve_dates(text: str, today: date) -> str:
    def absolute(match: re.Match[str]) -> str:
        try:
            preposition, when = _resolve(match, today)
        except (OverflowError, ValueError, KeyError):
            return match[0]
        return f"{match['lead'] or preposition + ' '}{match['rough'] or ''}{when}"

    lower = text.lower()
    return RELATIVE.sub(absolute, text) if any(word in lower for word in TELLTALES) else text


def _resolve(match: re.Match[str], today: date) -> tuple[str, str]:
    if match["day"]:
        return _day(today + timedelta(DAYS_AWAY[match["day"].lower()]))
    if match["count"]:
        count = match["count"].lower()
        return _shifted(today, match["back"].lower(), -(int(count) if count.isdigit() else COUNTS[count]))
    step, unit = STEPS[match["step"].lower()], match["unit"].lower()
    if unit in WEEKDAYS:
        return _day(today + timedelta(_towards(WEEKDAYS.index(unit) - today.weekday(), 7, step)))
    if unit.title() in MONTHS:
        ahead = MONTHS.index(unit.title()) + 1 - today.month
        return _shifted(today, "month", _towards(ahead, 12, step))
    if unit == "weekend":
        saturday = today + timedelta(5 - today.weekday() + 7 * step)
        return "on", f"the weekend of {_day(saturday)[1]}"
    return _shifted(today, unit, step)


def _towards(ahead: int, cycle: int, step: int) -> int:
    """The distance to the previous, present or next occurrence of a point in a cycle."""
    return {-1: -(-ahead % cycle or cycle), 0: ahead, 1: ahead % cycle or cycle}[step]


def _shifted(today: date, unit: str, count: int) -> tuple[str, str]:
    forms: dict[str, Callable[[], tuple[str, str]]] = {
        "day": lambda: _day(today + timedelta(count)),
        "week": lambda: ("in", f"the week of {_day(today + timedelta(7 * count - today.weekday()))[1]}"),
        "month": lambda: ("in", _month(today + relativedelta(months=count))),
        "year": lambda: ("in", str(today.year + count)),
    }
    return forms[unit]()


def _day(day: date) -> tuple[str, str]:
    return "on", f"{day.day} {_month(day)}"


def _month(day: date) -> str:
    return f"{MONTHS[day.month - 1]} {day.year}"
