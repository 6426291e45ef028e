"""Dates as tables and notes write them, and the speaker's own day."""

from datetime import date, datetime

import pytest
import tzlocal

from lumen_pipeline.sources import ledger, messages
from lumen_pipeline.sources.formats import read_file
from lumen_pipeline.sources.readers.fields import read_time
from lumen_pipeline.sources.records import BadRecord, Part, Skip
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.parquet import read_table, write_table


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


def live_in(home, zone):
    home.edit_settings(lambda document: document.update(timezone=zone))


def days(home, now):
    scan(home, now)
    return [str(message.said_on) for message in Evidence(home).read_all()]


@pytest.mark.parametrize(
    ("time", "day"),
    [
        ("2026-03-02T08:00:00+11:00", "2026-03-02"),
        ("2 March 2026 08:00 GMT+11", "2026-03-02"),
        ("2026-03-02T03:00:00Z", "2026-03-01"),
        ("2026-03-02T03:00:00+00:00", "2026-03-01"),
        (1772420400, "2026-03-01"),
        ("2026-07-02T07:30:00Z", "2026-07-02"),  # in summer time
        ("2026-03-02", "2026-03-02"),
        ("0001-01-01T00:00:01Z", "0001-01-01"),
    ],
)
def test_the_day_follows_the_messages_offset_else_the_setting(chat, write, home, now, time, day):
    live_in(home, "America/Los_Angeles")
    add_source(home, write(chat("c", (time, "I row."), (None, "I ski."))))
    assert days(home, now) == [day, day]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("chat.csv", "role,content,timestamp\nuser,I row.,2026-03-02T08:00:00+11:00\n"),
        ("note.md", "---\ndate: 2026-03-02 01:30\n---\nI row.\n"),
        ("2026-03-02.md", "I row.\n"),
        ("chat.jsonl", '{"timestamp": "2026-03-02T08:00+11:00", "messages": [{"role": "user", "content": "I row."}]}'),
    ],
)
def test_tables_notes_and_conversations_give_their_own_day(write, home, now, tmp_path, name, content):
    live_in(home, "America/Los_Angeles")
    add_source(home, write(content.encode(), path=tmp_path / name))
    assert days(home, now) == ["2026-03-02"]


def test_a_change_of_zone_reaches_messages_whose_source_is_gone(chat, write, home, now):
    live_in(home, "America/Los_Angeles")
    add_source(home, path := write(chat("c", ("2026-03-02T03:00:00Z", "I row."))))
    scan(home, now)
    before = Evidence(home).fingerprint("2026-03", now)
    path.unlink()
    live_in(home, "Europe/Oslo")
    assert days(home, now) == ["2026-03-02"]
    assert Evidence(home).fingerprint("2026-03", now) != before


def test_evidence_without_offsets_reads_and_gains_them_from_its_source(chat, write, home, now, monkeypatch):
    live_in(home, "UTC")
    add_source(home, write(chat("c", ("2026-03-02T08:00:00+11:00", "I row."))))
    with monkeypatch.context() as older:
        for module in (ledger, messages):
            older.setattr(module, "RULES_VERSION", 2)
        scan(home, now)
    segment = home.evidence / "messages" / "2026-03.parquet"
    write_table(segment, read_table(segment).drop_columns("utc_offset"))
    assert [message.said_on for message in Evidence(home).read_all()] == [date(2026, 3, 1)]
    assert days(home, now) == ["2026-03-02"]


@pytest.mark.parametrize(("machine", "saved"), [("Asia/Tokyo", "Asia/Tokyo"), ("Mars/Olympus", None), (None, None)])
def test_a_new_home_saves_the_machines_zone(home, monkeypatch, machine, saved):
    monkeypatch.setattr(tzlocal, "get_localzone_name", lambda: machine)
    assert home.create().saved_settings().timezone == saved
    assert home.today(datetime(2026, 3, 1, 20)) == date(2026, 3, 2 if saved else 1)


@pytest.mark.parametrize("time", ["2026-12-02", "2026-12-20T09:00:00Z", "2027-01-10T09:00:00Z"])
def test_a_future_time_is_a_guess_until_its_day_comes(time, chat, write, home, now):
    live_in(home, "UTC")
    add_source(home, write(chat("c", (time, "I live in Bergen."))))
    (warning,) = scan(home, now).warnings
    assert f"1 message dated in the future, up to {time[:10]}" in warning
    evidence, clocks = Evidence(home), (now, datetime.fromisoformat(time[:10]))
    seen = [(evidence.read(f"{c:%Y-%m}", c)[0].time_estimated, evidence.fingerprint(f"{c:%Y-%m}", c)) for c in clocks]
    assert [estimated for estimated, _ in seen] == [True, False] and seen[0][1] != seen[1][1]


@pytest.mark.parametrize(("zone", "time"), [("Australia/Sydney", "2026-12-02"), ("UTC", "2026-12-01 17:30")])
def test_the_users_today_is_not_the_future(zone, time, chat, write, home, now):
    live_in(home, zone)
    add_source(home, write(chat("c", (time, "I live in Bergen."))))
    assert scan(home, now).warnings == []
    assert not Evidence(home).read("2026-12", now)[0].time_estimated
