"""A floor under the main figures of docs/quality.md. It calls the stages directly, which saves a run's bookkeeping."""

import json

import pytest

from benchmarks.scoring import matches, share, states
from benchmarks.whole_histories import DEVELOPMENT
from lumen_pipeline.claims.contradict import find_conflicts
from lumen_pipeline.claims.deduplicate import deduplicate
from lumen_pipeline.claims.extract import extract_claims
from lumen_pipeline.claims.verify import verify_claims
from lumen_pipeline.settings import ClaimSettings
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.steps.build import Build
from lumen_pipeline.store.home import Home

FLOORS = {
    "engineer": {"precision": 0.8, "recall": 0.72, "traps": 0.9, "updates": 0.25, "kept": 0.95},
    "worklog": {"precision": 0.93, "recall": 0.88, "traps": 0.9, "updates": 0.7, "kept": 0.98},
}


@pytest.mark.parametrize("name", FLOORS)
def test_the_figures_stay_above_their_floors(models, name, tmp_path):
    gold = json.loads((DEVELOPMENT / name / "gold.json").read_text(encoding="utf-8"))
    build = Build(Home(tmp_path).create())
    add_source(build.home, DEVELOPMENT / name / "history.jsonl")
    build.scan()
    messages = build.evidence.read_all()
    ids = {message.message_key: message.message_id for message in messages}
    claims = extract_claims(messages, ids, models, gold["user"])
    verdicts = verify_claims(claims, messages, models.reader, gold["user"])
    claims = [claim for claim, result in zip(claims, verdicts, strict=True) if result.verdict == "verified"]
    groupings = deduplicate(claims, models.embedder, models.pairs, ClaimSettings())
    conflicts = find_conflicts(claims, groupings, models.embedder, models.pairs, ClaimSettings())

    rows = {claim.claim_id: (ids[claim.message_key], claim.statement) for claim in claims}
    held = {fact["id"]: {key for key, row in rows.items() if states(row, fact)} for fact in gold["facts"]}
    retired = {conflict.earlier_claim_id for conflict in conflicts if conflict.kind == "update"}
    ending = {update["old"] for update in gold["updates"]} | {pair[side] for pair in gold["tensions"] for side in "ab"}
    figures = {
        "precision": share(any(key in keys for keys in held.values()) for key in rows),
        "recall": share(held.values()),
        "traps": share(not any(matches(row, trap) for row in rows.values()) for trap in gold["traps"]),
        "updates": share(held[update["old"]] & retired for update in gold["updates"]),
        "kept": share(keys - retired for fact, keys in held.items() if keys and fact not in ending),
    }
    assert {key: figures[key] for key, floor in FLOORS[name].items() if figures[key] < floor} == {}
