import json
import shutil
from datetime import timedelta
from types import SimpleNamespace

import pytest

from lumen_pipeline.core.rows.runs import Run
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.maintenance.doctor import DiagnosticContext, run_checks
from lumen_pipeline.store.runs import record_run
from lumen_pipeline.store.tombstones import Tombstone, Tombstones
from tests.maintenance.faults.nights import FEBRUARY, flip_bit, truncate
from tests.pipeline.running import lumen


def findings(home, days=0, deep=False):
    found = [
        pair for pair in run_checks(DiagnosticContext(home, utc_now() + timedelta(days), deep)) if pair[1].level != "ok"
    ]
    assert all(diagnosis.fix for _, diagnosis in found)
    return {(name, diagnosis.level) for name, diagnosis in found}


def write(name, text):
    def do(home):
        (home.root / name).parent.mkdir(parents=True, exist_ok=True)
        (home.root / name).write_text(text)

    return do


def setting(**values):
    return lambda home: home.edit_settings(lambda document: document.update(values))


def cut_model(home):
    write("model/config.json", "{}")(home)
    write("model/model.safetensors", "\x7f\0\0\0\0\0\0\0{")(home)
    setting(models={"embedding": str(home.root / "model")})(home)


PROBLEMS = [
    ("settings", write("lumen.toml", "user = ")),
    ("settings", write("lumen.toml", "format_version = 99")),
    ("settings", write("frames.lm", "frame {")),
    ("permissions", lambda home: home.root.chmod(0o755)),
    ("journal", write("journal/entries.jsonl", "[]\n")),
    ("evidence", lambda home: truncate(home.root / FEBRUARY)),
    ("evidence", lambda home: truncate(home.evidence / "source_files.parquet")),
    ("evidence", lambda home: (home.root / FEBRUARY).unlink()),
    ("history", lambda home: truncate(home.history / "topics.json")),
    ("cache", lambda home: truncate(home.cache / "results.sqlite")),
    ("tables", lambda home: truncate(home.parquet / "beliefs/all/manifest.json")),
    ("tables", lambda home: truncate(home.parquet / "beliefs/all/belief.parquet")),
    ("tables", lambda home: (home.parquet / "beliefs/all/belief.parquet").unlink()),
    ("store", lambda home: truncate(home.database)),
    ("store", lambda home: home.database.unlink()),
    ("dagster", lambda home: truncate(home.dagster / "history/runs/index.db")),
    ("pages", setting(pages={"folder": "lumen.toml/pages"})),
    ("pages", lambda home: shutil.rmtree(home.root / "syntheses")),
    ("unfinished", lambda home: Tombstones(home).add(Tombstone(tombstone_id="t", at=utc_now()))),
    ("unfinished", lambda home: (home.root / ".restored").mkdir()),
    ("models", cut_model),
    ("llm", setting(llm={"backend": "openai-compatible"})),
    ("search", setting(search={"tavily": {"enabled": True, "api_key_env": "LUMEN_NO_SUCH_KEY"}})),
    ("runs", lambda home: record_run(home, Run("killed", "command line", utc_now()))),
]
WARNINGS = [
    ("sources", lambda home: (home.root / "history.jsonl").unlink()),
    ("journal", write("journal/entries.jsonl", '{"entry_id"')),
    ("evidence", write("damaged/2025-01-01-000000/evidence/links.parquet", "PAR")),
    ("models", setting(models={"embedding": "nobody/no-such-model"})),
]
CASES = [(*case, "problem") for case in PROBLEMS] + [(*case, "warning") for case in WARNINGS]


@pytest.mark.parametrize(("check", "harm", "level"), CASES)
def test_each_fault_is_named_once_with_a_fix(home, check, harm, level):
    harm(home)
    assert findings(home) == {(check, level)}


def test_it_changes_nothing_and_exits_by_what_it_finds(home):
    def files():
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in home.root.rglob("*") if path.is_file()}

    healthy = lumen("doctor", "--deep", "--home", home.root)
    assert healthy.code == 0 and healthy.out.endswith("0 problems, 0 warnings\n")
    shutil.rmtree(home.root / "locks")
    truncate(home.cache / "results.sqlite", home.database, home.root / FEBRUARY)
    before = files()
    damaged = lumen("doctor", "--json", "--home", home.root)
    report = json.loads(damaged.out)
    assert (damaged.code, report["healthy"]) == (1, False)
    assert [each["check"] for each in report["checks"] if each["cure"]] == ["evidence", "cache", "store"]
    assert files() == before


def test_deep_finds_what_left_the_time_of_a_file_alone(home):
    flip_bit(home.root / FEBRUARY, at=40)
    assert (findings(home), findings(home, deep=True)) == (set(), {("evidence", "problem")})


def test_an_old_success_and_a_nearly_full_disk(home, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    assert findings(home, days=2.1) == {("runs", "warning"), ("disk", "problem")}


def test_a_run_in_progress_is_no_fault(home):
    record_run(home, Run("going", "command line", utc_now()))
    with home.lock("run"):
        assert findings(home) == set()
        assert dict(run_checks(DiagnosticContext(home, utc_now())))["locks"].detail.endswith(": run")


def test_a_folder_that_is_no_home_is_not_made_one(tmp_path):
    for verb, said in (("doctor", "is not a home"), ("rebuild", "holds no evidence")):
        command = lumen(verb, "--home", tmp_path / "none")
        assert command.code == 1 and said in command.out + command.err
    assert list(tmp_path.iterdir()) == []
