"""The postulates that docs/reference/beliefs.md lists, against a definition of support that shares no code."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lumen_pipeline.errors import LumenError
from tests.beliefs.stores import seeded, shapes, sketch, states


def closure(base, beliefs):
    """All that the records in `base` support. A belief that cites nothing supports itself."""
    held = set(base)
    for name, sources in beliefs.items():
        if not sources or held & set(sources.split()):
            held.add(name)
    return held


def held(store):
    graph = store.graph
    return {name for name, record in graph.records.items() if not record.retraction} | {n.id for n in graph.held()}


def contracted(shape, *records):
    store = sketch(*shape)
    for record in records:
        store.contract(record)
    return store


@seeded
@given(shapes())
def test_contraction_closure_success_inclusion_and_relevance(shape):
    records, beliefs = shape
    before, after = held(sketch(*shape)), held(contracted(shape, "r0"))
    assert "r0" not in after
    assert after <= before
    assert after == closure(set(records.split()) - {"r0"}, beliefs)
    assert {row.id for row in sketch(*shape).contraction("r0")} == before - after - {"r0"}


@seeded
@given(shapes())
def test_contraction_vacuity(shape):
    assert states(contracted(shape, "r0", "r0")) == states(contracted(shape, "r0"))


@seeded
@given(shapes())
def test_contraction_extensionality(shape):
    """A twin of r0, cited wherever r0 is, can stand in for it."""
    records, beliefs = shape
    twinned = (f"{records} twin", {name: cited.replace("r0", "r0 twin") for name, cited in beliefs.items()})
    assert states(contracted(twinned, "r0", "r1")) == states(contracted(twinned, "twin", "r1"))


@seeded
@given(shapes())
def test_contraction_of_several_is_order_free_and_within_each(shape):
    both = held(contracted(shape, "r0", "r1"))
    assert both == held(contracted(shape, "r1", "r0")) == closure(set(shape[0].split()) - {"r0", "r1"}, shape[1])
    assert both <= held(contracted(shape, "r0")) & held(contracted(shape, "r1"))


@seeded
@given(shapes(), st.booleans())
def test_recovery_restores_every_belief_figure_and_edge(shape, another_is_gone):
    others = ["r1"] * another_is_gone
    store, original = contracted(shape, "r0"), sketch(*shape)
    store.reinstate("r0")
    store.recover("r0")
    assert store.beliefs() == original.beliefs()
    for each in (store, original):
        for other in others:
            each.contract(other)
    assert store.dot() == original.dot()


@seeded
@given(shapes())
def test_retraction_makes_just_the_descendants_suspect_until_reinstated(shape):
    store, tainted = sketch(*shape), {"r0"}
    for name, sources in shape[1].items():
        tainted |= {name} if tainted & set(sources.split()) else set()
    before = store.beliefs()
    store.retract("r0")
    assert {name for name, state in states(store).items() if state == "suspect"} == tainted - {"r0"}
    assert [row.confidence for row in store.beliefs()] == [row.confidence for row in before]
    store.reinstate("r0")
    assert store.beliefs() == before


@seeded
@given(shapes())
def test_revision_success_inclusion_vacuity_and_consistency(shape):
    store = sketch(*shape)
    before = held(store)
    assert store.revise("r0", "r0").shifts == []
    store.revise("r0", "new words")
    assert store.query("r0").content == "new words"
    assert held(store) == before
    under = store.graph.descendants(["r0"])
    assert {name for name, state in states(store).items() if state == "suspect"} == set(under)
    for name in under:
        store.revise(name)
    assert set(states(store).values()) == {"active"}


def test_the_worked_contraction_and_its_recovery_parents_first():
    store = sketch("r1 r2", {"b1": "r1", "b2": "r1 r2", "b3": "b1"})
    store.contract("r1")
    assert states(store) == {"b1": "contracted", "b2": "active", "b3": "contracted"}
    assert [row.id for row in store.find("state = contracted")] == ["b1", "b3"]
    assert [row.id for row in store.find("confidence > 0")] == ["b2"]
    with pytest.raises(LumenError, match="reinstate r1 first"):
        store.recover("b1")
    store.reinstate("r1")
    with pytest.raises(LumenError, match="recover b1 first"):
        store.recover("b3")
    store.recover("b1")
    store.recover("b3")
    assert set(states(store).values()) == {"active"}


def test_asserting_again_does_not_hide_a_retraction():
    store = sketch("r s", {"b": "r s"})
    store.retract("r")
    store.believe("late", "late", 0.9, sources=["b"])
    store.revise("b", confidence=0.4)
    assert (store.query("b").confidence, states(store)) == (0.4, {"b": "suspect", "late": "suspect"})
    store.revise("b", sources=["s"])
    assert states(store) == {"b": "active", "late": "active"}


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (lambda s: s.believe("b", "x", 0.5), "already taken"),
        (lambda s: s.believe("r", "x", 0.5), "already taken"),
        (lambda s: s.believe("", "x", 0.5), "cannot be empty"),
        (lambda s: s.believe("n", "x", 1.5), "from 0 to 1"),
        (lambda s: s.believe("n", "x", float("nan")), "from 0 to 1"),
        (lambda s: s.believe("n", "x", 0.5, "nowhere"), "no frame"),
        (lambda s: s.believe("n", "x", 0.5, sources=["zz"]), "nothing is called"),
        (lambda s: s.believe("n", "x", 0.5, sources=["fallen"]), "is contracted"),
        (lambda s: s.revise("b", sources=["c"]), "derive from itself"),
        (lambda s: s.revise("fallen", "x"), "cannot be revised"),
        (lambda s: s.retract("b"), "is a belief"),
        (lambda s: s.reinstate("r"), "neither retracted"),
        (lambda s: s.undo(s.decisions[0].entry_id), "a later decision needs"),
    ],
)
def test_a_refused_change_changes_nothing(change, error):
    store = sketch("r gone", {"b": "r", "c": "b", "fallen": "gone"})
    store.contract("gone")
    before = store.export("lm")
    with pytest.raises(LumenError, match=error):
        change(store)
    assert store.export("lm") == before
