from datetime import date

import pytest

from lumen_pipeline.language.relative_dates import resolve_dates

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
        ("Yesterday Dana moved.", "On 10 March 2026 Dana moved."),
        ("moved in yesterday", "moved in on 10 March 2026"),
        ("arrives the day after tomorrow", "arrives on 13 March 2026"),
        ("fell last Friday night", "fell on 6 March 2026"),
        ("starts on Monday next week", "starts on 16 March 2026"),
        ("started this Monday", "started on 9 March 2026"),
        ("married last May", "married in May 2025"),
        ("sober since last May", "sober since May 2025"),
        ("married in June last year", "married in June 2025"),
        ("met June last year", "met June in 2025"),
        ("had a fall last year", "had a fall in 2025"),
        ("turns 40 this year", "turns 40 in 2026"),
        ("This year has been hard.", "2026 has been hard."),
        ("Dana's goal this year is a marathon", "Dana's goal in 2026 is a marathon"),
        ("done by the end of this year", "done by the end of 2026"),
        ("quit earlier this year", "quit earlier in 2026"),
        ("due mid next year", "due in the middle of 2027"),
        ("spent last year in Rome", "spent 2025 in Rome"),
        ("was ill all last week", "was ill all of the week of 2 March 2026"),
        ("takes next week off", "takes the week of 16 March 2026 off"),
        ("postponed to next month", "postponed to April 2026"),
        ("the flat she moved to last month", "the flat she moved to in February 2026"),
        ("away between today and tomorrow", "away between 11 March 2026 and 12 March 2026"),
        ("quit about three years ago", "quit in about 2023"),
        ("worried about tomorrow", "worried about 12 March 2026"),
        ("saw her last week", "saw her in the week of 2 March 2026"),
        ("read USA Today yesterday", "read USA Today on 10 March 2026"),
    ],
)
def test_a_relative_date_counts_from_the_message(said, resolved):
    assert resolve_dates(said, WEDNESDAY) == resolved


@pytest.mark.parametrize(
    "said",
    [
        "the last week of term",
        "in my last year at school",
        "today's rota",
        "two or three years ago",
        "on Mondays",
        "wants a boat by next summer",
        "this may help",
        "over two years ago",
        "2-3 years ago",
        "a year ago today",
        "over this past year",
        "edits notes/today.md",
        "flies next Friday, 13 March",
        "in her last year at school",
    ],
)
def test_what_is_not_a_date_stays(said):
    assert resolve_dates(said, WEDNESDAY) == said


@pytest.mark.parametrize(
    "said",
    [
        "Dana reads USA Today.",
        "Dana loves The Day After Tomorrow.",
        "Dana watches Last Week Tonight.",
        "Last Week Tonight is Dana's favourite.",
        "Tomorrow Never Dies bored Dana.",
        "Yesterday is Dana's favourite song.",
        "Dana saw Next Friday.",
        "Dana's blog is called “what I did yesterday”.",
    ],
)
def test_names_and_titles_stay(said):
    assert resolve_dates(said, WEDNESDAY) == said


@pytest.mark.parametrize(
    ("said", "resolved"),
    [
        ("this Monday", "on 16 March 2026"),
        ("this Wednesday", "on 18 March 2026"),
        ("this Friday", "on 13 March 2026"),
        ("this January", "in January 2027"),
        ("this March", "in March 2026"),
        ("last Monday", "on 9 March 2026"),
    ],
)
def test_this_lies_ahead_in_a_plan(said, resolved):
    assert resolve_dates(said, WEDNESDAY, ahead=True) == resolved


def test_a_date_beyond_the_calendar_stays():
    assert resolve_dates("due tomorrow", date.max) == "due tomorrow"
