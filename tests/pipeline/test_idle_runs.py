"""A run with nothing new launches nothing, and anything that matters is new."""

import json
import os
from datetime import datetime, timedelta

import pytest

from lumen_pipeline.core.rows.runs import Run
from lumen_pipeline.core.times import parse_as_of
from lumen_pipeline.maintenance.scanning import scan_sources
from lumen_pipeline.sources.observations import Observation, save_observation
from lumen_pipeline.steps import idle
from lumen_pipeline.steps.context import LAST_DISCOVERY, RunContext
from lumen_pipeline.steps.idle import inputs_fingerprint, is_up_to_date, mark_up_to_date
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.store.runs import read_runs, record_run
from tests.pipeline.histories import AS_OF, EDIT, HISTORY, MONTHS, write_source
from tests.pipeline.running import column
from tests.pipeline.test_run_command import watched

DAY = datetime(2025, 4, 1)


def scanned(home, **options):
    run = RunContext(home, **{"as_of": parse_as_of(AS_OF), **options})
    scan_sources(run)
    return run


def is_idle(home, **options):
    run = scanned(home, **options)
    return is_up_to_date(run, inputs_fingerprint(run))


def mark(home, **options):
    run = scanned(home, **options)
    mark_up_to_date(run, inputs_fingerprint(run))
    assert is_idle(home, **options)


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_an_idle_run_loads_neither_dagster_nor_a_model_and_is_on_record(built):
    mark(built)
    write_source(built, HISTORY)
    process = watched("run", "--home", built.root, "--as-of", AS_OF, "--json")
    out, err = process.communicate()
    assert (process.returncode, err) == (0, "Nothing is new\n")
    report = json.loads(out)  # a slow library's name would follow it
    assert (report["published"], report["learned"], report["counts"]["conversations"]) == (True, [], len(HISTORY))
    assert report["seconds"].keys() == {"scan", "total"}
    assert (read_runs(built)[-1].run_id, read_runs(built)[-1].outcome) == (report["run_id"], "succeeded")
    assert column(built, "SELECT arg_max(messages, started_at) FROM runs") == [report["counts"]["messages"]]
    assert is_idle(built)


CHANGES = {
    "source": lambda home: write_source(home, [EDIT]),
    "bad record": lambda home: append(home.root / "history.jsonl", "{torn\n"),
    "observation": lambda home: save_observation(home, Observation("s", "c", "user", "I row.", DAY)),
    "journal": lambda home: Journal(home).append("belief.confirm", {}, DAY),
    "settings": lambda home: home.edit_settings(lambda document: document.update(user="Robin")),
    "frames": lambda home: (home.root / "frames.lm").write_text(""),
    "history": lambda home: (home.history / "anything.json").write_text("{}"),
    "edited page": lambda home: append(home.root / "syntheses" / "index.md", "Mine."),
    "missing page": lambda home: (home.root / "syntheses" / "index.md").unlink(),
    "missing store": lambda home: home.database.unlink(),
    "missing context": lambda home: (home.root / "context.md").unlink(),
    "damaged rows": lambda home: os.truncate(home.parquet / "extracted_claims" / MONTHS[0] / "claim.parquet", 9),
    "damaged mark": lambda home: (home.parquet / idle.MARK).write_text("{"),
    "killed run": lambda home: record_run(home, Run("killed", "UI", DAY)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_noticed(built, change):
    mark(built)
    CHANGES[change](built)
    assert not is_idle(built)


def test_other_options_code_or_variables_are_noticed(built, monkeypatch, tmp_path):
    monkeypatch.setattr(idle, "PACKAGE", weights := tmp_path / "tagger.safetensors")
    weights.write_text("old")
    mark(built)
    assert not is_idle(built, as_of=DAY)
    assert not is_idle(built, backend="local")
    weights.write_text("newer")
    assert not is_idle(built)


def test_the_clock_is_news_when_the_day_or_a_band_changes_or_discovery_is_due(built):
    discovered = RunContext(built).files.manifest(*LAST_DISCOVERY).built_at
    mark(built, now=discovered, discovery="never")
    assert not is_idle(built, now=discovered + timedelta(days=1), discovery="never")
    later = scanned(built, now=discovered + timedelta(hours=13))
    mark_up_to_date(later, inputs_fingerprint(later))
    assert not is_up_to_date(later, inputs_fingerprint(later))
    faded = scanned(built, as_of=datetime(2099, 1, 1))
    mark_up_to_date(faded, inputs_fingerprint(faded))
    assert not is_up_to_date(faded, inputs_fingerprint(faded))


def test_a_decision_made_during_a_run_is_news_to_the_next(built):
    run = scanned(built)
    given = inputs_fingerprint(run)
    CHANGES["journal"](built)
    mark_up_to_date(run, given)
    assert not is_idle(built)


@pytest.mark.parametrize("count", ["items_waiting", "items_failed"])
def test_work_that_an_llm_left_undone_is_taken_up_again(built, count):
    run = scanned(built)
    run.llm.accounts.counts[count] += 1
    mark_up_to_date(run, inputs_fingerprint(run))
    assert not is_idle(built)
