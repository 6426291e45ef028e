"""A floor under the main figures of docs/quality.md, with the shipped weights."""

import json

import pytest

from benchmarks.scoring import score_home
from benchmarks.whole_histories import AS_OF, DEVELOPMENT
from tests.pipeline.running import lumen

FLOORS = {
    "engineer": {"claim_precision": 0.8, "claim_recall": 0.72, "updates_applied": 0.25, "true_beliefs_kept": 0.95},
    "worklog": {"claim_precision": 0.93, "claim_recall": 0.88, "updates_applied": 0.7, "true_beliefs_kept": 0.97},
}
EVERYWHERE = {"third_person": 0.98, "traps_avoided": 0.9, "lookalikes_apart": 0.93, "topic_ari": 0.75}


@pytest.mark.parametrize("name", FLOORS)
def test_the_figures_stay_above_their_floors(name, tmp_path):
    gold = json.loads((DEVELOPMENT / name / "gold.json").read_text(encoding="utf-8"))
    source = DEVELOPMENT / name / "history.jsonl"
    command = lumen("run", source, "--home", tmp_path, "--user", gold["user"], "--as-of", AS_OF)
    assert command.code == 0, command.err
    figures = score_home(tmp_path, gold)
    assert figures["secrets_stored"] == 0
    assert {key: figures[key] for key, floor in (FLOORS[name] | EVERYWHERE).items() if figures[key] < floor} == {}
