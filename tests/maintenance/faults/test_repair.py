"""Files that were cut short, overwritten or lost between two runs."""

import os
import shutil
from datetime import timedelta

import pytest

from lumen_pipeline.belief_store import HomeStore
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance import damage
from lumen_pipeline.maintenance.cleanup import discard_derived
from lumen_pipeline.maintenance.damage import read_last_check
from lumen_pipeline.maintenance.lock import run_lock
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.store.parquet import read_table
from lumen_pipeline.store.runs import read_runs
from tests.maintenance.faults.children import Child
from tests.maintenance.faults.nights import FEBRUARY, flip_bit, outcome, truncate
from tests.pipeline.running import column


def recover(home, capsys):
    with run_lock(home):
        return capsys.readouterr().err


def set_aside(home):
    return {str(path.relative_to(day)) for day in home.root.glob("damaged/*") for path in day.rglob("*.*")}


def texts(home):
    return [(row.message_key, row.position, row.said_at, row.text) for row in Evidence(home).read_all()]


def test_derived_files_the_cache_and_dagster_are_repaired_by_the_next_run(night, home):
    damaged = [*home.parquet.rglob("*.parquet"), home.database, home.cache / "results.sqlite"]
    damaged += [home.dagster / "history/runs.db", home.dagster / "schedules/schedules.db"]
    truncate(*damaged, home.parquet / "messages/2025-01/manifest.json")
    said = night.recovers(home).err
    assert [path for path in damaged if f"{path} was damaged" not in said] == []
    assert set_aside(home) == set()


def test_one_damaged_table_is_repaired_by_a_run_that_has_nothing_else_to_do(night, home):
    truncate(path := home.parquet / "extracted_claims/2025-01/claim.parquet")
    night.recovers(home)
    assert read_table(path).num_rows


def test_damaged_evidence_is_set_aside_and_read_again_from_the_sources(night, home):
    names = {FEBRUARY, "evidence/conversations.parquet", "evidence/links.parquet", "evidence/source_files.parquet"}
    truncate(*(home.root / name for name in names), home.database)
    remains = (home.root / FEBRUARY).read_bytes()
    said = night.recovers(home).err
    assert all(f"{home.root / name} was damaged, and is set aside" in said for name in names)
    assert set_aside(home) == names and next(home.root.glob(f"damaged/*/{FEBRUARY}")).read_bytes() == remains
    discard_derived(home)
    assert set_aside(home) == set(), "forgetting must reach what is set aside"


def test_without_the_sources_evidence_and_page_versions_come_back_from_the_store(night, home):
    (home.root / "history.jsonl").unlink()
    truncate(home.root / FEBRUARY, *home.history.glob("pages/*.parquet"))
    assert night.run(home).ending().code == 0
    assert texts(home) == texts(night.after)
    assert outcome(home)[1:] == night.outcome[1:]


@pytest.mark.parametrize("name", [FEBRUARY, "evidence/conversations.parquet"])
def test_a_missing_file_of_the_evidence_is_named_and_made_again(night, home, capsys, name):
    (home.root / name).unlink()
    assert f"{home.root / name} is missing" in recover(home, capsys)
    assert texts(home) == texts(night.after)
    scan(home, now := utc_now())
    assert Evidence(home).read_all() == Evidence(night.after).read_all()
    assert Evidence(home).fingerprint("2025-02", now) == Evidence(night.after).fingerprint("2025-02", now)


def test_messages_that_nothing_else_holds_are_said_to_be_lost(night, home, capsys):
    truncate(home.root / FEBRUARY)
    home.database.unlink()
    said = recover(home, capsys)
    assert "0 messages of 2025-02 were recovered" in said and "is lost" in said
    assert texts(home) == [row for row in texts(night.after) if row[2].month == 1]
    assert set_aside(home) == {FEBRUARY}


def test_damaged_history_is_set_aside_and_the_run_goes_on(night, home):
    names = {"history/topics.json", "history/belief_ids.parquet", "history/exported.json"}
    truncate(*(home.root / name for name in names))
    with (home.history / "runs.jsonl").open("ab") as audit:
        audit.write(b'\n[1]\n{"run_id": 5}\n\xff\x00')
    assert night.run(home).ending().code == 0
    assert set_aside(home) == names
    assert column(home, "SELECT belief_id FROM beliefs ORDER BY 1") == [
        row["belief_id"] for row in night.outcome[0]["beliefs"]
    ]
    assert [run.outcome for run in read_runs(home)] == ["succeeded"] * 3


def test_a_flipped_bit_is_an_error_and_the_run_after_it_repairs_the_file(night, home, capsys):
    flip_bit(home.root / FEBRUARY, at=40)
    assert recover(home, capsys) == ""
    with pytest.raises(LumenError, match=r"2025-02\.parquet: not a readable Parquet file"), run_lock(home):
        Evidence(home).read_all()
    assert "set aside" in recover(home, capsys)
    assert texts(home) == texts(night.after)


def test_a_flipped_bit_in_the_store_is_found_within_a_week(home):
    flip_bit(home.database, at=home.database.read_bytes().rindex(b"allergic to peanuts"))
    found = [
        damage.damaged_files(home, damage.file_stats(home), read_last_check(home, utc_now() + timedelta(days)).files)
        for days in (6, 8)
    ]
    assert found == [[], [home.database]]


def test_an_unchanged_file_is_not_opened(home, monkeypatch, capsys):
    opened = []
    monkeypatch.setattr(damage, "_is_readable", lambda path: opened.append(path) or True)
    os.utime(home.root / FEBRUARY)
    assert (recover(home, capsys), recover(home, capsys)) == ("", "")
    assert opened == [home.root / FEBRUARY]


def test_a_torn_decision_does_not_count_and_a_damaged_one_stops_the_run(night, home):
    (violin,) = column(home, "SELECT belief_id FROM beliefs WHERE statement ILIKE '%violin%'")
    other = type(home)(shutil.copytree(home.root, home.root.with_name("other")))
    HomeStore(other).dispute(violin, "a joke")
    line, journal = Journal(other).path.read_bytes(), Journal(home).path
    journal.parent.mkdir(exist_ok=True)
    journal.write_bytes(line[:-9])
    night.recovers(home)

    journal.write_bytes(line[:-9] + b"\n")
    ending = night.run(home).ending()
    assert ending.code == 1 and f"{journal}: line 1 is damaged" in ending.err
    assert outcome(home) == night.outcome and journal.read_bytes() == line[:-9] + b"\n"


def test_rebuild_needs_no_source_and_no_model_and_keeps_the_store_until_the_swap(night, home):
    (home.root / "history.jsonl").write_text("no longer a history")
    (home.parquet / "mine.parquet").write_bytes((home.root / FEBRUARY).read_bytes())
    shutil.rmtree(home.root / "syntheses")
    before = home.database.stat().st_ino
    rebuild = Child(home, "rebuild", "--as-of", "2025-04-30", fault="pause", at=("files", 120)).paused()
    assert home.database.stat().st_ino == before and night.is_whole(home)
    ending = rebuild.resume().ending()
    assert ending.code == 0, ending.err
    assert "had to be computed: 0" in ending.out
    assert outcome(home) == night.outcome and (home.parquet / "mine.parquet").exists()
    assert sum("claim.parquet" in name for name in ending.operations if name.startswith("rename")) == 3
