"""Later claims against beliefs in the user's own words."""

import pytest

from lumen_pipeline.beliefs.challenges import declared_statements
from lumen_pipeline.core.rows.claims import DeclaredConflict
from tests.beliefs.histories import History, day
from tests.beliefs.test_decisions import TODAY, HistoryStore


@pytest.fixture
def store():
    history = History()
    history.say("50 mg", 0)
    store = HistoryStore(history)
    store.correct(store.id("50 mg"), "100 mg")
    return store


def challenge(store, on, kind="update", **changes):
    claim = store.history.say("Stopped", on, **changes)
    store.declared_conflicts = [DeclaredConflict(store.id("100 mg"), claim.claim_id, kind, 1.0)]


def outcome(store):
    rows, name = store.rows(), store.id("100 mg")
    pair = {name, store.id("Stopped")}
    clashes = [row.resolution for row in rows.contradictions if {row.earlier_belief_id, row.later_belief_id} == pair]
    return next(row.state for row in rows.beliefs if row.belief_id == name), *clashes


@pytest.mark.parametrize(
    ("on", "changes", "expected"),
    [
        (TODAY + 1, {}, ("superseded", "superseded")),
        (TODAY + 1, {"origin": "summary", "marks_change": True}, ("superseded", "superseded")),
        (TODAY + 1, {"origin": "summary"}, ("active", "open")),
        (TODAY + 1, {"time_estimated": True}, ("active", "open")),
        (TODAY + 1, {"kind": "direct"}, ("active", "open")),
        (TODAY + 1, {"kind": "nuance"}, ("active",)),
        (TODAY - 1, {}, ("active", "open")),
        (TODAY - 1, {"kind": "direct"}, ("active",)),
    ],
)
def test_only_a_later_change_ends_a_correction(store, on, changes, expected):
    challenge(store, on, **changes)
    assert outcome(store) == expected


def test_disputing_the_change_brings_the_correction_back(store):
    challenge(store, TODAY + 1)
    store.dispute(store.id("Stopped"))
    assert outcome(store) == ("active",)


@pytest.mark.parametrize(("verb", "state"), [("reconcile", "active"), ("supersede", "superseded")])
def test_the_user_resolves_the_tension(store, verb, state):
    challenge(store, TODAY - 1)
    getattr(store, verb)(store.id("100 mg"), store.id("Stopped"))
    assert outcome(store) == (state, "by_user")


@pytest.mark.parametrize(("changed", "since"), [(False, 0), (True, TODAY)])
def test_a_correction_of_wording_meets_all_that_was_said_since_the_wrong_words(store, changed, since):
    store.undo()
    store.correct(store.id("50 mg"), "100 mg", changed)
    (declared,) = declared_statements(store.graph, store.claims_of)
    assert (declared.subject, declared.statement, declared.since) == ("Dana", "100 mg", day(since))
