"""Decisions about extracted beliefs, replayed against histories that change under them."""

import json
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lumen_pipeline.beliefs.decisions import Anchor, Decision, named_by, read_body, write_body
from lumen_pipeline.beliefs.editing import BeliefStore, Outcome
from lumen_pipeline.beliefs.formation import BeliefInputs, apply_decisions, form_beliefs, rows_of
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.lm.writing import document_of
from lumen_pipeline.beliefs.model import belief_at
from lumen_pipeline.errors import LumenError
from tests.beliefs.histories import History, day
from tests.beliefs.stores import seeded, store_of
from tests.beliefs.strategies import histories

TODAY = 300


class HistoryStore(BeliefStore):
    """A home without its files: decisions pass through JSON, and everything is formed anew each time."""

    def __init__(self, history):
        super().__init__(Graph({}), lambda: day(TODAY))
        self.history, self.declared_conflicts = history, []
        self.rows()

    def rows(self):
        h = self.history
        inputs = BeliefInputs(h.frames, h.messages, h.claims, h.groupings, h.verifications, h.conflicts, h.topics)
        inputs = self.inputs = replace(inputs, declared_conflicts=self.declared_conflicts)
        self.applied = apply_decisions(inputs, self.decisions)
        self.graph, self.claims_of = self.applied.graph, self.applied.claims_of
        return form_beliefs(inputs, self.decisions, day(TODAY))

    def decide(self, verb, changes):
        named = {name for change in changes for name in named_by(change)} & self.claims_of.keys()
        anchors = {name: list(map(Anchor.of, self.claims_of[name])) for name in named}
        body = json.dumps(write_body(Decision("", verb, day(TODAY), changes, anchors)))
        self.decisions = [*self.decisions, read_body(f"d{len(self.decisions)}", verb, day(TODAY), json.loads(body))]
        self.rows()
        return Outcome(verb, self.decisions[-1].entry_id, [])

    def withdraw(self, decision):
        self.decisions = [each for each in self.decisions if each is not decision]
        self.rows()

    def id(self, words):
        return [row.belief_id for row in self.rows().beliefs if row.statement == words][-1]

    def states(self):
        return sorted(f"{row.statement} {row.state}" for row in self.rows().beliefs)

    def resolutions(self):
        return sorted(row.resolution for row in self.rows().contradictions)


@pytest.fixture
def moved():
    history = History()
    history.say("Denver", 100, topic="home", against={"update": history.say("Boston", 0, topic="home")})
    return HistoryStore(history)


@pytest.fixture
def torn():
    history = History()
    history.say("Spaces", 1, frame="event", against={"direct": history.say("Tabs", 0, frame="event")})
    return HistoryStore(history)


@pytest.mark.parametrize(
    ("verb", "target", "state"),
    [
        ("retract", "m1", "suspect"),
        ("retract", "c1", "suspect"),
        ("contract", "m1", "contracted"),
        ("dispute", "", "disputed"),
    ],
)
def test_what_was_superseded_comes_back(moved, verb, target, state):
    before = moved.rows()
    getattr(moved, verb)(target or moved.id("Denver"))
    assert (moved.states(), moved.resolutions()) == (["Boston active", f"Denver {state}"], ["by_user"])
    moved.undo()
    assert moved.rows() == before


def test_a_contracted_belief_supersedes_again_only_when_recovered(moved):
    before = moved.rows().beliefs
    moved.contract("m1")
    moved.reinstate("m1")
    assert moved.states() == ["Boston active", "Denver contracted"]
    moved.recover(moved.id("Denver"))
    assert moved.rows().beliefs == before


def test_a_summary_of_a_retracted_message_supersedes_nothing(moved):
    moved.history.say("Denver", 101, chat="c1", origin="summary", against={"update": moved.history.claims[0]})
    moved.retract("m1")
    assert moved.states() == ["Boston active", "Denver suspect"]


def test_a_survivor_of_contraction_keeps_its_id_and_loses_the_witness():
    history = History()
    history.say("Tea", 0, frame="event", certainty=0.9, quote="I like tea")
    history.say("Tea", 9, frame="event")
    store = HistoryStore(history)
    name = store.id("Tea")
    assert store.impact("m0").effects[0].estimate == pytest.approx(0.75)
    store.contract("m0")
    (row,) = store.rows().beliefs
    assert (row.belief_id, row.state, row.witnesses, row.valid_from) == (name, "active", 1, day(9))
    assert row.confidence == pytest.approx(0.75)


def test_a_dispute_survives_a_backfill_but_not_the_user_saying_it_again(moved):
    moved.dispute(moved.id("Denver"))
    moved.history.say("Denver", 50, against={"update": moved.history.claims[0]})
    moved.history.say("Denver", TODAY + 1, origin="summary", against={"update": moved.history.claims[0]})
    assert moved.states() == ["Boston active", "Denver disputed"]
    moved.history.say("Denver", TODAY + 2, against={"update": moved.history.claims[0]})
    assert moved.states() == ["Boston superseded", "Denver active", "Denver disputed"]


@pytest.mark.parametrize(
    ("start", "end", "statement", "state"),
    [
        (0, 34, "Dana is living in Denver.", "disputed"),
        (12, 18, "Dana's city is Denver.", "disputed"),
        (0, 34, "Dana keeps two goats.", "active"),
        (23, 33, "Dana keeps goats.", "active"),
    ],
)
def test_a_decision_follows_its_quote_to_another_extractor(start, end, statement, state):
    history = History()
    claim = history.say("I live in Denver and keep goats.", 0, statement="Dana lives in Denver.")
    text = history.messages[0].text
    history.claims[0] = replace(claim, quote=text[2:18], quote_end=18)
    store = HistoryStore(history)
    store.dispute(store.id("Dana lives in Denver."))
    history.claims[0] = replace(
        claim, claim_id="new", statement=statement, quote=text[start:end], quote_start=start, quote_end=end
    )
    history.verifications[0] = replace(history.verifications[0], claim_id="new")
    assert store.states() == [f"{statement} {state}"]
    assert bool(store.applied.dormant) == (state == "active")


@pytest.mark.parametrize(
    ("certainty", "verb", "arguments", "sure"),
    [
        (0.5, "confirm", (), True),
        (0.5, "revise", (None, 0.9), True),
        (0.5, "revise", ("Green tea",), True),
        (0.9, "revise", (None, 0.5), False),
    ],
)
def test_the_user_decides_what_is_sure(certainty, verb, arguments, sure):
    history = History()
    history.say("Tea", 0, certainty=certainty)
    store = HistoryStore(history)
    assert store.rows().beliefs[0].sure != sure
    getattr(store, verb)(store.id("Tea"), *arguments)
    assert store.rows().beliefs[0].sure == sure


def test_confirming_raises_refreshes_and_outlasts_a_backfill():
    history = History()
    plan = history.say("Marathon", -400, frame="plan", hedged=True, origin="summary", orphaned=True)
    store = HistoryStore(history)
    store.confirm(store.id("Marathon"))
    (row,) = store.rows().beliefs
    assert (row.state, row.band, row.last_confirmed_at, row.witnesses) == ("active", "HIGH", day(TODAY), 1)
    history.say("Resting", 5, against={"update": plan})
    assert (store.states(), store.resolutions()) == (["Marathon active", "Resting active"], ["open"])
    history.say("Injured", TODAY + 1, against={"update": plan})
    assert "Marathon superseded" in store.states()


@pytest.mark.parametrize(("changed", "state"), [(False, "disputed"), (True, "superseded")])
def test_a_correction_takes_the_place_and_is_overtaken_in_its_turn(moved, changed, state):
    moved.correct(moved.id("Denver"), "Dover", changed)
    assert moved.states() == ["Boston superseded", f"Denver {state}", "Dover active"]
    assert moved.resolutions() == ["by_user", "superseded"]
    dover = moved.rows().beliefs[-1]
    assert (dover.origin, dover.subject, dover.topic_id, dover.band) == ("declared", "Dana", "home", "HIGH")
    moved.history.say("Austin", TODAY + 9, against={"update": moved.history.claims[1]})
    assert moved.states() == ["Austin active", "Boston superseded", f"Denver {state}", "Dover superseded"]


@pytest.mark.parametrize(
    ("verb", "states", "confidence"),
    [
        ("prefer", ["Spaces disputed", "Tabs active"], 0.99),
        ("supersede", ["Spaces active", "Tabs superseded"], 0.75),
        ("reconcile", ["Spaces active", "Tabs active"], 0.75),
    ],
)
def test_resolving_a_tension(torn, verb, states, confidence):
    assert [clash.kind for clash in torn.conflicts()] == ["tension"]
    getattr(torn, verb)(torn.id("Tabs"), torn.id("Spaces"))
    assert (torn.states(), torn.resolutions(), torn.conflicts()) == (states, ["by_user"], [])
    assert {round(row.confidence, 2) for row in torn.beliefs()} == {confidence}


def test_a_reconciled_pair_stays_so_when_said_again(torn):
    torn.reconcile(torn.id("Tabs"), torn.id("Spaces"))
    torn.history.say("Tabs", TODAY + 1, against={"direct": torn.history.claims[1]})
    assert torn.resolutions() == ["by_user"]


def test_a_declared_belief_follows_the_extracted_one_that_it_rests_on(moved):
    history = moved.history
    moved.believe("skis", "Skis", 0.9, "situation", [moved.id("Denver")])
    history.say("Denver", 50, topic="home", against={"update": history.claims[0]})
    found = moved.rows()
    assert [(row.source_id, row.source_kind) for row in found.derivations] == [(moved.id("Denver"), "belief")]
    assert (found.beliefs[-1].state, found.beliefs[-1].topic_id) == ("active", "home")
    history.say("Austin", TODAY + 9, against={"update": history.claims[1]})
    assert [row.doubt for row in moved.rows().history if row.belief_id == "skis"] == [None, "superseded"]
    history.claims[1:] = []
    assert moved.rows().beliefs[-1].doubt == "missing"


def test_a_fading_source_makes_a_belief_suspect_from_a_known_day(moved):
    moved.declare("frame wary\n  on_stale_derivation: mark_suspect")
    moved.believe("b", "B", 1.0, "wary", [moved.id("Denver")])
    row = moved.rows().history[-1]
    for days, state in ((1546, "active"), (1549, "suspect")):
        assert belief_at(row, day(days)).state == moved.snapshot(day(days)).query("b").state == state


def test_entities_come_from_extracted_beliefs():
    history = History()
    for on, words in enumerate(["Dana works at Acme Labs in May.", "Acme Labs uses C++.", "Dana bakes sourdough."]):
        history.say(words, on)
    store = HistoryStore(history)
    assert [(each.name, each.count) for each in store.entities()] == [("dana", 3), ("acme labs", 2), ("c++", 1)]
    assert [len(store.entity(name).beliefs) for name in ("ACME  Labs's", "sourdough", "dough")] == [2, 1, 0]


@seeded
@given(histories(), st.data())
def test_any_decisions_leave_rows_that_agree_with_the_graph_and_round_trip(history, data):
    store = HistoryStore(history)
    original = store.rows()
    assert original.beliefs == history.replay(day(TODAY)).beliefs
    for _ in range(5 if original.beliefs else 0):
        one, other = (data.draw(st.sampled_from(list(store.graph.beliefs))) for _ in range(2))
        message = data.draw(st.sampled_from(list(store.graph.records)))
        calls = [(verb, message) for verb in ("retract", "contract", "reinstate", "recover")]
        calls += [
            ("confirm", one),
            ("dispute", one),
            ("reinstate", one),
            ("correct", one, "X"),
            ("revise", one, "Y", 0.5),
        ]
        calls += [(verb, one, other) for verb in ("prefer", "supersede", "reconcile")]
        verb, *arguments = data.draw(st.sampled_from([*calls, ("believe", f"n{one}", "Z", 0.9, "plan", [one])]))
        try:
            getattr(store, verb)(*arguments)
        except LumenError:
            continue
    found = store.rows()
    whole = rows_of(store.inputs, store.decisions, day(TODAY))
    for table in ("beliefs", "supports", "contradictions", "history", "derivations", "records"):
        assert Counter(getattr(found, table)) == Counter(getattr(whole, table))
    assert [(row.state, row.confidence) for row in found.beliefs] == [
        (each.state, each.confidence) for each in (store.query(row.belief_id) for row in found.beliefs)
    ]
    assert len({(row.belief_id, row.known_from) for row in found.history}) == len(found.history)
    assert {name for row in found.contradictions for name in (row.earlier_belief_id, row.later_belief_id)} <= {
        *store.graph.beliefs
    }
    assert {row.belief_id for row in found.supports} >= {
        row.belief_id for row in found.beliefs if row.origin != "declared"
    }
    assert document_of(store_of(store.export("lm")).graph) == document_of(store.graph)
