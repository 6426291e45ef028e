"""A claim's certainty in the store, in context.md and in the calibration benchmark."""

import json

import duckdb
import pytest

from benchmarks.calibration import Outcome, curve, outcomes
from benchmarks.spans import score_spans
from lumen_pipeline.query import Memory
from lumen_pipeline.reflection.tasks import reflection_tables
from lumen_pipeline.steps.publishing import republish
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import publish
from tests.beliefs.histories import History, day


@pytest.fixture
def history():
    history = History()
    lisbon = history.say("Lisbon", 0, certainty=0.92)
    history.say("Atlantis", 1, certainty=0.55, against={"direct": lisbon})
    history.say("Lisbon", 2, certainty=0.96)
    history.say("Cello", -2000, certainty=0.8)
    return history


@pytest.fixture
def home(history, tmp_path):
    home = Home(tmp_path / "home")
    publish(home, history.contents(day(9)), day(9))
    return home


def test_the_context_file_holds_the_sure_beliefs_however_old(home):
    republish(home, reflection_tables)
    assert [row["certainty"] for row in Memory(home).sql("FROM claims")] == [0.8, 0.92, 0.55, 0.96]
    text = (home.root / "context.md").read_text()
    assert "Lisbon (HIGH" in text and "Cello (LOW" in text and "Atlantis" not in text


def test_a_store_without_certainties_keeps_its_context(home):
    with duckdb.connect(home.database) as db:
        db.execute("ALTER TABLE claims DROP COLUMN certainty")
    republish(home, reflection_tables)
    assert "- Atlantis (" in (home.root / "context.md").read_text()


def test_first_claims_are_judged_by_keywords(home, tmp_path):
    gold = tmp_path / "gold.json"
    gold.write_text(json.dumps({"facts": [{"message": "m0", "keywords": ["lisbon"]}]}))
    assert outcomes(home.root, gold) == [(0.8, False), (0.92, True), (pytest.approx(0.45), False)]


def test_real_chats_are_judged_by_spans(history, home, tmp_path):
    chats = [{"messages": [{"id": each.message_id, "content": f"Well, {each.text}"}]} for each in history.messages]
    (tmp_path / "history.jsonl").write_text("".join(json.dumps(chat) + "\n" for chat in chats))
    spans = [("m0", 8, 14, "must"), ("m1", 0, 9, "must"), ("m2", 10, 14, "may"), ("m3", 0, 13, "may")]
    gold = tmp_path / "gold.json"
    labels = [dict(zip(("message", "start", "end", "label"), span, strict=True)) for span in spans]
    gold.write_text(json.dumps({"spans": labels}))
    assert [each.right for each in outcomes(home.root, gold)] == [True, True, False]
    assert score_spans(home.root, gold) == {
        "claims": 4,
        "real_precision": 0.75,
        "must_recall": 0.5,
        "claims_even": 2,
        "real_precision_even": 1.0,
        "must_recall_even": 1.0,
        "claims_odd": 2,
        "real_precision_odd": 0.5,
        "must_recall_odd": 0.0,
    }


def test_the_curve_bins_by_confidence():
    assert curve([Outcome(1.0, True), Outcome(0.9, True), Outcome(0.92, False)]) == [
        {"from": 0.9, "to": 0.95, "beliefs": 2, "confidence": 0.91, "right": 0.5},
        {"from": 0.95, "to": 1.0, "beliefs": 1, "confidence": 1.0, "right": 1.0},
    ]
