"""A home is private, is never made of someone's folder, and Lumen deletes only what it wrote."""

import os
import shutil
from dataclasses import dataclass
from typing import Annotated

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.backup import restore_home, write_archive
from lumen_pipeline.maintenance.cleanup import discard_dagster_logs, discard_derived, discard_tables
from lumen_pipeline.maintenance.lock import run_lock
from lumen_pipeline.query.start import write_context_file
from lumen_pipeline.resources.instance import open_instance
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.store.layout import MANIFEST, owned_files
from lumen_pipeline.store.parquet import write_rows
from lumen_pipeline.synthesis.placement import place_beliefs, rank_beliefs
from tests.beliefs.histories import day
from tests.pipeline.running import lumen
from tests.synthesis.report.lives import AS_OF, dana, published

THEIRS = (
    "context.md",
    "report.html",
    "nightly.log",
    "parquet/sales.parquet",
    "parquet/sales/2025-01/manifest.json",
    "parquet/messages/2025-01/export.parquet",
    "parquet/beliefs/all/mine.parquet",
    "parquet/.editor.tmp",
    "dagster/assets.py",
    "dagster/history/notes.txt",
    "dagster/storage/model.pickle",
    "damaged/photo.jpg",
    "cache/web/page.html",
    "evidence/case.json",
    "history/rome.md",
    "journal/2025-01-01.md",
)
OURS = (
    "parquet/beliefs/all/belief.parquet",
    "dagster/history/runs.db",
    "dagster/storage/01234567-0123-0123-0123-0123456789ab/compute_logs/x.err",
    "damaged/2026-01-01-040000/history/topics.json",
    f"cache/web/{'a' * 32}.json",
)
UNREADABLE = b"caf\xe9 {"


def write(root, names, content=UNREADABLE):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def holding(root, content=UNREADABLE):
    return {p.relative_to(root).as_posix() for p in root.rglob("*") if p.is_file() and p.read_bytes() == content}


@pytest.fixture
def home(tmp_path):
    return published(tmp_path / "home", dana())


@pytest.mark.parametrize("command", [["run"], ["rebuild"], ["ui"], ["reflect"], ["goals", "add", "Learn Welsh"]])
def test_a_folder_that_holds_other_things_is_refused_untouched(tmp_path, command):
    write(tmp_path, THEIRS)
    tmp_path.chmod(0o755)
    before = sorted(tmp_path.rglob("*"))
    ran = lumen(*command, "--home", tmp_path)
    assert ran.code == 1 and "is not a home, and holds other things" in ran.err
    assert sorted(tmp_path.rglob("*")) == before and tmp_path.stat().st_mode & 0o777 == 0o755


def test_a_copy_of_the_store_is_read_anywhere_and_makes_no_home(home, tmp_path):
    home.database.rename(tmp_path / "lumen.duckdb")
    assert lumen("sql", "FROM beliefs", "--home", tmp_path).code == 0
    with pytest.raises(LumenError, match="holds other things"):
        Home(tmp_path).create()


@pytest.mark.parametrize("names", [[], [".DS_Store", "frames.lm"], ["lumen.toml"], ["journal/entries.jsonl", "a.txt"]])
def test_a_home_is_private_however_it_began(tmp_path, names):
    write(tmp_path, names, b"")
    tmp_path.chmod(0o755)
    assert Home.locate(tmp_path).create().settings_file.exists() and tmp_path.stat().st_mode & 0o777 == 0o700


def test_repair_rebuild_and_forget_leave_the_users_files(home):
    write(home.root, THEIRS)
    with run_lock(home):
        write(home.root, OURS)
        discard_tables(home)
        discard_derived(home)
        discard_dagster_logs(home)
    assert holding(home.root) == set(THEIRS)


def test_a_restore_replaces_only_lumens_files(home, tmp_path):
    write(home.root, THEIRS, b"older")
    write_archive(home, tmp_path / "backup.zip", day(0))
    write(home.root, [*THEIRS, "journal/newer.md"])
    Journal(home).append("question.add", {"text": "Why?"}, day(1))
    restore_home(home, tmp_path / "backup.zip", [])
    assert holding(home.root) == {*THEIRS, "journal/newer.md"} and Journal(home).entries() == []


def test_the_users_files_are_not_overwritten(home, capsys):
    names = {"context.md", "report.html", "dagster/dagster.yaml"}
    write(home.root, names)
    write_context_file(home)
    assert "context.md was not written by Lumen" in capsys.readouterr().err
    assert "report.html was not written by Lumen" in lumen("report", "--home", home.root).err
    with pytest.raises(LumenError, match=r"dagster\.yaml was not written by Lumen"):
        open_instance(home)
    assert holding(home.root) == names


def test_lines_around_the_context_block_outlast_a_forget(tmp_path):
    sections = rank_beliefs(place_beliefs(dana().contents(AS_OF), {}))
    write_context_file(home := published(tmp_path / "home", dana(), sections=sections))
    edited = f"Be brief.\n{home.context_file.read_text()}No emoji.\n"
    home.context_file.write_text(edited)
    discard_derived(home)
    assert "peanuts" in edited and "peanuts" not in home.context_file.read_text()
    write_context_file(published(home.root, dana(), sections=sections))
    assert home.context_file.read_text() == edited


@dataclass(frozen=True)
class Mood:
    text: Annotated[str, "How the user feels."]


@pytest.fixture
def new_table(home):
    """A part of a table that no list in Lumen names."""
    path = home.parquet / "moods" / "2025-01" / "mood.parquet"
    write_rows(path, Mood, [Mood("Dana is glad.")])
    write_text(path.with_name(MANIFEST), '{"files": ["mood.parquet"], "rows": 1, "built_at": "2025-02-01T00:00:00"}')
    return path


@pytest.mark.parametrize(
    "fault",
    [
        lambda path: None,
        lambda path: path.with_name(MANIFEST).unlink(),
        lambda path: os.truncate(path.with_name(MANIFEST), 20),
        lambda path: os.truncate(path, path.stat().st_size // 2),
    ],
    ids=["intact", "no manifest yet", "damaged manifest", "damaged file"],
)
def test_a_new_table_is_deleted_without_being_listed(home, new_table, fault):
    fault(new_table)
    discard_derived(home)
    assert not new_table.exists()


def test_the_users_parquet_files_and_copies_of_a_table_stay(home, new_table):
    pq.write_table(pa.table({"sales": [1]}), new_table.with_name("sales.parquet"))
    shutil.copy(new_table, new_table.with_name("mood_before.parquet"))
    new_table.with_name("cut.parquet").write_bytes(b"PAR1")
    shutil.copytree(new_table.parents[1], home.parquet / "moods_before")
    ours = [new_table.with_name(MANIFEST), new_table]
    assert owned_files(home, home.parquet) == ours
    theirs = {path: path.read_bytes() for path in home.parquet.rglob("*.*") if path not in ours}
    discard_derived(home)
    assert len(theirs) == 8 and {path: path.read_bytes() for path in theirs} == theirs
