"""Keys, versions and times: the same history gives the same evidence, however it arrives."""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import permutations
from pathlib import Path

import pytest

from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources import scan as scanning
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.evidence import messages as segments
from lumen_pipeline.store.parquet import read_table, write_table

JAN, FEB, MAR = "2026-01-31T23:59:00Z", "2026-02-01T00:01:00Z", "2026-03-05T10:00:00Z"


def texts(messages):
    return [message.text for message in messages]


def test_versions_merge_alike_in_every_order(chat, write, ingest):
    first = chat("c", (JAN, "I row."), (FEB, "I like tea."))
    same_age = chat("c", (JAN, "I row."), (FEB, "I like cocoa."))
    longer = chat("c", (JAN, "I row often."), (FEB, "I like coffee."), (MAR, "I ski."))
    longer["messages"].insert(1, {"id": "new", "role": "assistant", "content": "Go on."})
    blanker = chat("c", (JAN, ""), (FEB, "I like coffee."), updated_at="2026-04-01")
    paths = [write(version) for version in (first, same_age, longer, blanker)]
    one, *others = (ingest(*order) for order in permutations(paths))
    assert all(other == one for other in others)
    assert texts(one) == ["I row often.", "Go on.", "I like coffee.", "I ski."]
    assert [message.position for message in one] == [0, 1, 2, 3]


@pytest.mark.parametrize("time", [JAN, "2026-01-31", None])
@pytest.mark.parametrize("ids", [True, False])
def test_a_longer_export_adds_to_a_conversation(time, ids, chat, write, ingest):
    turns = [(time, "I row on the lake."), (time, "yes"), (time, "yes")]
    versions = [chat("c", *turns[:1]), chat("c", *turns)]
    for record in [] if ids else [*versions, *versions[0]["messages"], *versions[1]["messages"]]:
        del record["id"]
    assert texts(ingest(*map(write, versions))) == ["I row on the lake.", "yes", "yes"]


@pytest.mark.parametrize("times", [(JAN, FEB), ("2026-01-31", "2026-01-31"), (None, None)])
def test_two_conversations_called_1_do_not_collide(times, chat, write, ingest):
    paths = [write(chat(1, (t, "hi"), (t, text))) for t, text in zip(times, ["I row.", "I ski."], strict=True)]
    messages = ingest(*paths)
    assert {message.conversation_id for message in messages} == {"1"}
    assert (len({m.conversation_key for m in messages}), len({m.message_key for m in messages})) == (2, 4)


def test_a_repeated_message_id_loses_nothing(write, ingest):
    messages = [{"id": "m", "role": "user", "content": text} for text in ("I row.", "I row.", "I ski.")]
    assert texts(ingest(write({"messages": messages}))) == ["I row.", "I ski."]


def test_batches_and_line_order_change_nothing(write, ingest, monkeypatch):
    lines = (Path(__file__).parents[2] / "data/sample/history.jsonl").read_bytes().splitlines(keepends=True)
    at_once = ingest(write(*lines))
    monkeypatch.setattr(scanning, "BATCH_BYTES", 20_000)
    batched = ingest(write(*reversed(lines)))
    assert [replace(m, source_id="") for m in batched] == [replace(m, source_id="") for m in at_once]


def test_missing_times_come_from_neighbours_or_the_conversation(chat, write, ingest):
    among = chat("a", (None, "a"), (JAN, "b"), (None, "c"), (MAR, "d"))
    messages = ingest(write(among, chat("b", (None, "e"), timestamp=FEB)))
    assert {m.text: m.said_at.month for m in messages} == {"a": 1, "b": 1, "c": 1, "d": 3, "e": 2}
    assert not any(m.time_estimated or m.speaker for m in messages)


def test_first_seen_dates_last(chat, write, home, now):
    opening = (None, "I row on the lake.")
    path = write(chat("c", opening))
    add_source(home, path)
    scan(home, now)
    write(chat("c", opening, (None, "I ski.")), path=path)
    scan(home, now + timedelta(days=40))
    dates = [(m.said_at, m.time_estimated) for m in Evidence(home).read_all()]
    assert dates == [(datetime(2026, 12, 1), True), (datetime(2027, 1, 10), True)]


def test_partitions_hold_the_distant_past_and_the_future(chat, write, home, now):
    add_source(home, write(chat("a", ("2019-05-01", "old")), chat("b", ("2031-01-01", "ahead"))))
    scan(home, now)
    evidence = Evidence(home)
    assert evidence.partitions(now) == ["2022-11", "2026-12"]
    assert [evidence.read(partition, now)[0].said_at.year for partition in evidence.partitions(now)] == [2019, 2031]
    assert evidence.partitions(datetime(2027, 1, 1)) == ["2022-11", "2027-01"]


def test_a_fingerprint_changes_exactly_when_the_conversations_do(chat, write, home, now):
    evidence, other = Evidence(home), chat("other", ("2026-05-01", "I bake."))
    path = write(chat("c", (JAN, "I row."), (FEB, "I ski.")), other)
    add_source(home, path)

    def state():
        scan(home, now)
        return [
            (evidence.fingerprint(f"2026-0{n}", now), evidence.conversations(f"2026-0{n}", now)) for n in range(1, 6)
        ]

    before = state()
    assert texts(evidence.read("2026-01", now)) == ["I row."]
    assert texts(evidence.conversations("2026-01", now)) == ["I row.", "I ski."]
    write(other, chat("c", (JAN, "I row."), (MAR, "I skate.")), path=path)
    changes = [(old[0] != new[0], old[1] != new[1]) for old, new in zip(before, state(), strict=True)]
    assert changes == [(True, True)] * 3 + [(False, False)] * 2
    assert evidence.partitions(now) == ["2026-01", "2026-03", "2026-05"]


@pytest.mark.parametrize(("step", "survivors"), [("rename", ["I row."]), ("replace", ["I row.", "I ski.", "I bake."])])
def test_a_crash_leaves_a_merge_whole_or_undone(step, survivors, chat, write, home, now, monkeypatch):
    add_source(home, write(chat("c", (JAN, "I row."))))
    scan(home, now)
    add_source(home, write(chat("c", (JAN, "I row."), (FEB, "I ski."), (MAR, "I bake."))))
    real = getattr(Path, step)

    def crash(path, target):
        if path.name in (".staging", "2026-02.parquet"):
            raise KeyboardInterrupt
        return real(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, step, crash)
        scan(home, now)
    assert texts(Evidence(home).read_all()) == survivors
    scan(home, now)
    assert len(Evidence(home).read_all()) == 3


@pytest.mark.parametrize("name", ["conversations.parquet", "messages/2026-01.parquet"])
def test_lost_evidence_is_an_error_not_an_empty_history(name, chat, write, home, now):
    add_source(home, write(chat("c", (JAN, "I row."))))
    scan(home, now)
    (home.evidence / name).unlink()
    with pytest.raises(LumenError, match="is missing"):
        Evidence(home).read_all()


def test_a_month_in_many_segments_reads_like_one(chat, write, ingest, home, now, monkeypatch):
    short = [chat(f"c{n}", (JAN, f"I row {n} miles.")) for n in range(4)]
    paths = [write(*short), write(chat("c1", (JAN, "I row 1 miles."), (JAN, "I ski.")))]
    whole = ingest(*paths)
    monkeypatch.setattr(scanning, "BATCH_BYTES", 1)
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 1)
    for path in paths:
        add_source(home, path)
    scan(home, now)
    assert len(list((home.evidence / "messages").iterdir())) == 4
    assert Evidence(home).read("2026-01", now) == whole


def test_evidence_from_before_segments_is_read_and_extended(chat, write, home, now):
    add_source(home, path := write(chat("c", (JAN, "I row."))))
    scan(home, now)
    (home.evidence / "links.parquet").unlink()
    for file in home.evidence.rglob("*.parquet"):
        table = read_table(file)
        write_table(file, table.drop_columns({"segment", "withdrawn", "form", "occurrence"} & {*table.column_names}))
    assert texts(Evidence(home).read_all()) == ["I row."]
    write(chat("c", (JAN, "I row."), (JAN, "I ski.")), path=path)
    scan(home, now)
    assert texts(Evidence(home).read_all()) == ["I row.", "I ski."]
