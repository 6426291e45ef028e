"""Forgotten words stay out under any key, file name or clock, and nothing else does."""

import json
from dataclasses import asdict, replace
from datetime import datetime, timedelta

import pytest

from lumen_pipeline.core.times import utc_now
from lumen_pipeline.maintenance.lock import run_lock
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.tombstone_filter import COPIES, RETELLINGS
from lumen_pipeline.store.tombstones import Tombstones
from tests.maintenance.forget.histories import chat, forget, read, summary, texts, write
from tests.maintenance.forget.traces import traces

DEBT = "I owe Gustavsen 90000 kroner from gambling."
AFFAIR = "2025-11-04 affair with Leopold"
TURNS = [
    ("user", "I was diagnosed with narcolepsy by Dr. Quillfeather. I take Zolpraxin."),
    ("assistant", "That drug can cause headaches, so drink water."),
    ("user", "I have HIV."),
    ("assistant", "Sorry."),
]
SAID_AT = datetime(2025, 7, 2, 22, 10, 37)


def rescan(home, source=None):
    if source:
        add_source(home, source)
    return scan(home, utc_now())


def said(home):
    return sorted(message.text for message in Evidence(home).read_all())


def key_of(home, word):
    return next(row.message_key for row in Evidence(home).read_all() if word in row.text)


def as_first_format(home):
    """Rewrite the home's one tombstone with only the fields that format 1 has."""
    (tombstone,) = Tombstones(home).all()
    (path,) = (home.root / "journal" / "forgotten").iterdir()
    fields = json.loads(path.read_text())
    kept = ("tombstone_id", "at", "messages", "conversations", "thinned", "untitled", "topics", "hashes")
    marks = [asdict(mark) | {"lasting": True} for mark in tombstone.marks if mark.needed <= len(mark.words)]
    marks += [{"words": [name], "needed": 1, "lasting": True} for name in tombstone.names]
    path.write_text(json.dumps({name: fields[name] for name in kept} | {"marks": marks}))
    return path


@pytest.fixture
def vault(tmp_path):
    folder = tmp_path / "notes"
    folder.mkdir()
    (folder / "2025-11-01.md").write_text(f"## Evening\n{DEBT}\n")
    (folder / "2025-11-02.md").write_text("## Evening\nI like green tea.\n")
    (folder / f"{AFFAIR}.md").write_text("We met at the hotel again.\n")
    return folder


@pytest.fixture
def noted(vault, tmp_path):
    home = Home(tmp_path / "home").create()
    rescan(home, vault)
    forget(home, messages=[key_of(home, "Gustavsen"), key_of(home, "hotel")])
    return home


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("2025-11-01.md", f"## Evening\n{DEBT}\nI bought milk."),
        ("2025-11-01.md", f"I bought milk.\n## Evening\n{DEBT}"),
        ("2025-11-01.md", "- [x] **i owe Gustavsen 95000 kroner from gambling**\nI bought milk."),
        ("2025-11-01.md", "I owe Gustavsen 90000\nkroner from gambling.\nI bought milk."),
        ("old/2025-03-09.md", f"{DEBT} I bought milk."),
        ("old/debts.md", f"I bought milk. {DEBT}"),
    ],
)
def test_an_edited_or_moved_note_gives_only_its_new_lines(noted, vault, name, text):
    (vault / "2025-11-01.md").unlink()
    (vault / name).parent.mkdir(exist_ok=True)
    (vault / name).write_text(text)
    report = rescan(noted)
    assert said(noted) == ["## Evening\nI like green tea.", "I bought milk."]
    assert report.withheld == {COPIES: 1} and "what you forgot: 1 message" in report.warnings[-1]
    assert traces(noted.root, "Gustavsen", "gambling") == set()


def test_a_note_of_a_later_day_may_say_it_again(noted, vault):
    (vault / f"{utc_now() + timedelta(days=2):%Y-%m-%d}.md").write_text(DEBT)
    rescan(noted)
    assert DEBT in said(noted)


def test_the_name_of_a_forgotten_note_is_in_no_file_even_when_it_is_edited_and_moved(noted, vault):
    assert traces(noted.root, "Leopold") == set() and rescan(noted).files_read == 0
    (vault / "old").mkdir()
    (vault / f"{AFFAIR}.md").rename(vault / "old" / f"{AFFAIR}.md").write_text("Rain.\nWe met at the hotel again.")
    assert rescan(noted).files_read == 1 and "Rain." in said(noted)
    assert traces(noted.root, "Leopold", "hotel") == set() and rescan(noted).files_read == 0


def doctor(tmp_path):
    record = chat("doctor", "2025-07-02", *(text for _, text in TURNS))
    for minutes, message in enumerate(record["messages"]):
        message["timestamp"] = f"{SAID_AT + timedelta(minutes=minutes):%Y-%m-%dT%H:%M:%S}Z"
    return read(Home(tmp_path / "home"), tmp_path / "chats.jsonl", [record, chat("tea", "2025-01-01", "I like tea.")])


def sheet(tmp_path, hours, shape):
    times = (SAID_AT + timedelta(hours=hours, minutes=minutes) for minutes in range(9))
    turns = [*TURNS, ("user", "I play the cello.")]
    rows = [f'{moment:{shape}},{role},"{text}"' for moment, (role, text) in zip(times, turns, strict=False)]
    (tmp_path / "copy.csv").write_text("\n".join(["timestamp,role,content", *rows]))
    return tmp_path / "copy.csv"


CLOCKS = [(2, "%Y-%m-%d %H:%M"), (-7, "%Y-%m-%d %H:%M:%S"), (5.75, "%Y-%m-%d %H:%M"), (2, "%Y-%m-%d")]


@pytest.mark.parametrize("first_format", [False, True])
@pytest.mark.parametrize(("hours", "shape"), CLOCKS)
def test_a_copy_on_another_clock_is_kept_out(tmp_path, hours, shape, first_format):
    home = doctor(tmp_path)
    forget(home, conversations=["doctor"])
    if first_format:
        as_first_format(home)
    assert rescan(home, sheet(tmp_path, hours, shape)).withheld == {COPIES: 4}
    assert said(home) == ["I like tea.", "I play the cello."]


def test_a_question_with_its_answer_is_a_copy_on_any_date(tmp_path):
    home = doctor(tmp_path)
    forget(home, conversations=["doctor"])
    rescan(home, sheet(tmp_path, 24 * 90, "%Y-%m-%d %H:%M"))
    assert traces(home.root, "Zolpraxin", "headaches") == set()


def test_a_copy_that_is_already_stored_goes_too(tmp_path):
    home = doctor(tmp_path)
    rescan(home, sheet(tmp_path, *CLOCKS[0]))
    forget(home, messages=["doctor-0", "doctor-2"])
    assert traces(home.root, "Zolpraxin", "headaches", "have HIV") == set() and "I play the cello." in said(home)


def test_what_came_back_past_a_first_format_tombstone_goes_with_the_next_run(noted, vault, tmp_path, capsys):
    path = as_first_format(noted)
    aside = path.rename(tmp_path / "aside")
    (vault / "2025-11-01.md").write_text(f"Todo: call the bank\n{DEBT}")
    (vault / f"{AFFAIR}.md").write_text("Hello.\nWe met at the hotel again.")
    rescan(noted)
    aside.rename(path)
    (before,) = Tombstones(noted).all()
    assert traces(noted.root, "Gustavsen") and traces(noted.root, "Leopold")
    for _ in range(2):
        with run_lock(noted):
            assert said(noted) == ["## Evening\nI like green tea.", "Hello.", "Todo: call the bank"]
    assert traces(noted.root, "Gustavsen", "Leopold", "hotel") == set()
    assert capsys.readouterr().err.count("had come back, and is removed from 2 messages") == 1
    assert replace(before, checked=True) in Tombstones(noted).all()


FIRED = "I was written up for deleting the {} cluster on Friday."
RETOLD = "The user was written up after deleting a {} cluster."
INNOCENT = ["The user upgraded the {} cluster.", "The user is learning {}.", "Billing runs on {} in three regions."]


@pytest.mark.parametrize("first_format", [False, True])
@pytest.mark.parametrize("tool", ["Kubernetes", "Frobnetes"])
def test_later_summaries_lose_a_retelling_which_is_counted_and_keep_the_word(tmp_path, tool, first_format):
    home = read(Home(tmp_path / "home"), tmp_path / "a.jsonl", [chat("a", "2025-01-01", FIRED.format(tool))])
    forget(home, messages=["a-0"])
    if first_format:
        as_first_format(home)
    innocent = " ".join(INNOCENT[tool != "Kubernetes" :]).format(*[tool] * 3)
    day = f"{utc_now() + timedelta(days=2):%Y-%m-%d}" if first_format else "2025-02-01"
    later = write(tmp_path / "b.jsonl", [summary("b", day, f"{innocent} {RETOLD.format(tool)}")])
    report = rescan(home, later)
    assert texts(home) == {"b": innocent} and report.withheld == {RETELLINGS: 1}
    assert any("retelling what you forgot: 1 sentence" in warning for warning in report.warnings)
    later.write_text(later.read_text() + "\n")
    assert rescan(home).withheld == {}


@pytest.mark.parametrize(
    ("tool", "days"),
    [
        ("Kubernetes", ["2025-02-01"]),
        ("Frobnetes", ["2024-12-01"]),
        ("Frobnetes", [f"2025-02-0{n}" for n in range(1, 7)]),
    ],
    ids=["jargon", "used before", "used widely"],
)
def test_a_word_in_general_use_takes_no_stored_sentence(tmp_path, tool, days):
    innocent = " ".join(INNOCENT).format(*[tool] * 3)
    history = [chat("a", "2025-01-01", FIRED.format(tool)), *(summary(day, day, innocent) for day in days)]
    home = read(
        Home(tmp_path / "home"), tmp_path / "a.jsonl", [*history, summary("r", "2025-03-01", RETOLD.format(tool))]
    )
    forget(home, messages=["a-0"])
    assert texts(home) == dict.fromkeys(days, innocent)
