"""Later claims against beliefs in the user's own words."""

import pytest

from lumen_pipeline.beliefs.challenges import declared_statements
from lumen_pipeline.core.rows.claims import DeclaredConflict
from tests.beliefs.histories import History, day
from tests.beliefs.test_decisions import TODAY, Desk


@pytest.fixture
def desk():
    history = History()
    history.say("50 mg", 0)
    desk = Desk(history)
    desk.correct(desk.id("50 mg"), "100 mg")
    return desk


def challenge(desk, on, kind="update", **changes):
    claim = desk.history.say("Stopped", on, **changes)
    desk.declared_conflicts = [DeclaredConflict(desk.id("100 mg"), claim.claim_id, kind, 1.0)]


def outcome(desk):
    rows, name = desk.rows(), desk.id("100 mg")
    pair = {name, desk.id("Stopped")}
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
def test_only_a_later_change_ends_a_correction(desk, on, changes, expected):
    challenge(desk, on, **changes)
    assert outcome(desk) == expected


def test_disputing_the_change_brings_the_correction_back(desk):
    challenge(desk, TODAY + 1)
    desk.dispute(desk.id("Stopped"))
    assert outcome(desk) == ("active",)


@pytest.mark.parametrize(("verb", "state"), [("reconcile", "active"), ("supersede", "superseded")])
def test_the_user_settles_the_tension(desk, verb, state):
    challenge(desk, TODAY - 1)
    getattr(desk, verb)(desk.id("100 mg"), desk.id("Stopped"))
    assert outcome(desk) == (state, "by_user")


@pytest.mark.parametrize(("changed", "since"), [(False, 0), (True, TODAY)])
def test_a_correction_of_wording_meets_all_that_was_said_since_the_wrong_words(desk, changed, since):
    desk.undo()
    desk.correct(desk.id("50 mg"), "100 mg", changed)
    (declared,) = declared_statements(desk.graph, desk.claims_of)
    assert (declared.subject, declared.statement, declared.since) == ("Dana", "100 mg", day(since))
