"""Dates as tables and notes write them."""

from datetime import datetime

import pytest

from lumen_pipeline.sources.formats import read_file
from lumen_pipeline.sources.readers.fields import read_time
from lumen_pipeline.sources.records import BadRecord, Part, Skip


@pytest.fixture
def read(tmp_path):
    """The file's turns, and its skips."""

    def load(name, text):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        items = [each for item in read_file(path) for each in (item.items if isinstance(item, Part) else [item])]
        skips = [item for item in items if isinstance(item, Skip)]
        return [turn for item in items if item not in skips for turn in item.turns], skips

    return load


@pytest.mark.parametrize("value", ["20260304090000", 20260304090000, "202603040900.0", 2026030409, "20260304090000000"])
def test_a_date_without_separators_is_no_epoch(value):
    assert read_time(value) == datetime(2026, 3, 4, 9)


def test_an_impossible_date_without_separators_is_refused():
    with pytest.raises(BadRecord):
        read_time("20261304091500")


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        *((name, "2024-03-25 09:15") for name in ("Sent At", "Message Date", "Date/Time", "sentAt", "Created On")),
        ("Date Sent (UTC)", "25/03/24 9:15"),
        ("Message Date,Message Time", "2024-03-25,09:15"),
        ("Sent,Response Time,Due Date,Posted", "true,1500,2030-01-01,1711358100"),
    ],
)
def test_a_time_column_is_found_under_other_names(header, cells, read):
    (turn,), _ = read("a.csv", f"{header},Role,Content\n{cells},user,I row.\n")
    assert turn.said_at == datetime(2024, 3, 25, 9, 15)


@pytest.mark.parametrize(
    ("dates", "days"),
    [
        (["3/4/26", "3/25/26"], ["2026-03-04", "2026-03-25"]),
        (["3/4/26", "25/3/26"], ["2026-04-03", "2026-03-25"]),
        (["3/4/26", "3/25/26", "4/4/26", "13/12/25", "25/12/13"], ["2026-03-25", "2026-04-04"]),
    ],
)
def test_a_column_has_one_order_and_other_rows_are_reported(dates, days, read):
    turns, skips = read("a.csv", "Sent At,role,content\n" + "".join(f"{each} 9:15,user,Hi\n" for each in dates))
    assert [str(turn.said_at.date()) for turn in turns] == days
    assert len(skips) == len(dates) - len(days)


@pytest.mark.parametrize(
    ("name", "opening"),
    [
        *((f"{name}.md", "") for name in ("March 14, 2026", "Sat, Mar 14th 2026 - walk", "14_march_2026", "2026-3-14")),
        ("2026/March/14.md", ""),
        ("2026-03-14.md", "---\ndate: {{date}}\n---\n"),
        ("2026-03-14.md", "---\ncreated: soon\n---\n"),
        ("a.md", '---\ncreated: "[[2026-03-14]]"\n---\n'),
        ("a.md", "---\ncreated: [[March 14th, 2026]]\n---\n"),
        ("a.md", "---\ndate: <% tp.date.now() %>\nfile creation date: 2026-03-14\n---\n"),
        ("a.md", "---\npermalink: main/a\n---\n\n---\ntitle: A\ndate: 2026-03-14\n---\n\n"),
    ],
)
def test_a_notes_date(name, opening, read):
    (turn,), _ = read(name, f"{opening}I row.")
    assert (turn.said_at, turn.text) == (datetime(2026, 3, 14), "I row.")


@pytest.mark.parametrize("name", ["March 2026.md", "Marathon 14 2026.md"])
def test_a_note_without_a_day_is_read_undated_and_whole(name, read):
    (turn,), _ = read(name, '---\ndate: "{{date}}"\n---\n---\nReminder: I row.\n---\n')
    assert turn.said_at is None and "I row." in turn.text
