"""Decisions follow their messages when a better copy of the chat gives those other keys."""

from uuid import UUID

import pytest

from lumen_pipeline.beliefs.changes import Change
from lumen_pipeline.beliefs.decisions import Anchor, Decision, read_decisions, write_body
from lumen_pipeline.beliefs.formation import BeliefInputs, apply_decisions
from lumen_pipeline.beliefs.frames import load_frames
from lumen_pipeline.beliefs.ruled_claims import with_ruled_claims
from lumen_pipeline.claims.passages import quote_fields
from lumen_pipeline.core.rows.claims import Claim, Verification
from lumen_pipeline.reflection.goals.extraction import find_aims
from lumen_pipeline.reflection.goals.status import GoalDecision, record_decision, with_decisions
from lumen_pipeline.reflection.goals.tracking import _record_former_ids, form_goals
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.evidence.copies import ReplacedKeys
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.topics import decisions as topics
from tests.maintenance.forget.histories import forget

SAID = {"2026-09-04T12:10:00Z": "I am a vegetarian.", "2026-09-04T12:13:00Z": "My goal is to run a marathon."}


@pytest.fixture
def copies(home, write, now):
    """The messages as a table gave them, and as the export that replaced it does."""
    table = "conversation_id,timestamp,role,content\n" + "".join(f"c1,{t},user,{s}\n" for t, s in SAID.items())
    turns = [{"uuid": time, "sender": "human", "text": text, "created_at": time} for time, text in SAID.items()]
    found = []
    for path in (write(table.encode()), write({"uuid": str(UUID(int=1)), "chat_messages": turns})):
        add_source(home, path)
        scan(home, now)
        found.append(Evidence(home).read_all())
    assert {m.message_key for m in found[0]}.isdisjoint(m.message_key for m in found[1])
    return found


def claim_of(message, statement="Dana is a vegetarian."):
    source = quote_fields(message, 0, len(message.text))
    return Claim(f"k{message.message_key}", "Dana", statement, "factual", frame="situation", speaker="Dana", **source)


def decide(home, now, verb, target, claim=None):
    decision = Decision("", verb, now, [Change(verb, target)], {target: [Anchor.of(claim)]} if claim else {})
    Journal(home).append(f"belief.{verb}", write_body(decision), now)


def settled(home, messages):
    claim = claim_of(messages[0])
    verdicts = [Verification(claim.claim_id, "verified", None, 1.0, 0.9)]
    found = apply_decisions(BeliefInputs(load_frames(), messages, [claim], (), verdicts), read_decisions(home))
    assert not found.dormant
    return found.graph


def test_a_dispute_holds_in_the_old_store_and_the_new(copies, home, now):
    decide(home, now, "dispute", "b1", claim_of(copies[0][0]))
    for messages in copies:
        (belief,) = settled(home, messages).beliefs.values()
        assert belief.dispute


@pytest.mark.parametrize("key", ["message_key", "conversation_key"])
def test_a_retraction_holds(key, copies, home, now):
    decide(home, now, "retract", getattr(copies[0][0], key))
    for messages in copies:
        assert settled(home, messages).records[messages[0].message_key].retraction


def test_the_ruled_statement_is_kept_when_the_extractor_changes_too(copies, home, now):
    decide(home, now, "confirm", "b1", ruled := claim_of(copies[0][0]))
    reworded = claim_of(copies[1][0], "Dana is vegetarian.")
    (claim,) = with_ruled_claims([reworded], [ruled], read_decisions(home), copies[1], "Dana", list)
    assert (claim.statement, claim.message_key) == (ruled.statement, reworded.message_key)


def test_a_decision_is_forgotten_with_the_better_copy(copies, home, now):
    decide(home, now, "dispute", "b1", claim_of(copies[0][0]))
    forget(home, messages=[copies[1][0].message_key])
    assert read_decisions(home) == []


def test_a_dropped_goal_stays_dropped(copies, home, now):
    before, after = (find_aims(messages, []) for messages in copies)
    record_decision(home, GoalDecision(verb="drop", goal_id=before[0].aim_id), now)
    _record_former_ids(after, ReplacedKeys(home))
    for aims in (before, after):
        (goal,) = with_decisions(home, *form_goals(aims, [], "Dana"), now).goals
        assert goal.status == "abandoned"


def test_a_retagged_message_stays_in_its_topic(copies, home, now):
    decision = topics.Decision(verb="retag", topic_id="t", moves=[copies[0][0].message_key])
    Journal(home).append(decision.kind, decision.body, now)
    assert copies[1][0].message_key in topics.read_decisions(home)[0].moves
