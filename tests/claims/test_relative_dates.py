from datetime import date

import pytest

from lumen_pipeline.claims.dates import resolve_dates

WEDNESDAY = date(2026, 3, 11)


@pytest.mark.parametrize(
    ("said", "resolved"),
    [
        ("moved yesterday", "moved on 10 March 2026"),
        ("surgery tomorrow morning", "surgery on 12 March 2026"),
        ("vegan since last year", "vegan since 2025"),
        ("started last week", "started in the week of 2 March 2026"),
        ("due next month", "due in April 2026"),
        ("signed last Wednesday", "signed on 4 March 2026"),
        ("flying next Friday", "flying on 13 March 2026"),
        ("married last June", "married in June 2025"),
        ("retiring next March", "retiring in March 2027"),
        ("camped last weekend", "camped on the weekend of 7 March 2026"),
        ("left three months ago", "left in December 2025"),
        ("emigrated 12 years ago", "emigrated in 2014"),
    ],
)
def test_a_relative_date_counts_from_the_message(said, resolved):
    assert resolve_dates(said, WEDNESDAY) == resolved


@pytest.mark.parametrize(
    "said",
    ["the last week of term", "in my last year at school", "today's rota", "two or three years ago", "on Mondays"],
)
def test_what_is_not_a_date_stays(said):
    assert resolve_dates(said, WEDNESDAY) == said


def test_a_date_beyond_the_calendar_stays():
    assert resolve_dates("due tomorrow", date.max) == "due tomorrow"
