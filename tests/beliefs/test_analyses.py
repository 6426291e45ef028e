import json
from datetime import datetime, timedelta
from itertools import pairwise

import pytest
from pytest import approx

from lumen_pipeline.beliefs.analysis.audit import freshness
from lumen_pipeline.beliefs.changes import Change
from lumen_pipeline.beliefs.confidence import Composition, Evidence, Mass, combine_masses, compose
from lumen_pipeline.beliefs.model import Document, Node, Record, Version
from lumen_pipeline.errors import LumenError
from tests.beliefs.stores import NOW, sketch, store_of


def composed(prior, *items, more=""):
    evidence = "".join(f"  evidence e{n}\n    lr: {lr}\n    confidence: {q}\n" for n, (lr, q) in enumerate(items))
    return store_of(f"believe b in reasoning\n  prior: {prior}\n{evidence}{more}")


def belief(name, confidence, content="", frame="reasoning", **attributes):
    lines = "".join(f"  {key.rstrip('_')}: {value}\n" for key, value in attributes.items())
    return f'believe {name} in {frame}\n  "{content or name}"\n  confidence: {confidence}\n{lines}'


def test_bayesian_composition_sensitivity_and_fragility():
    assert composed(0.1, (10, 0.95)).query("b").confidence == approx(0.514825, abs=1e-6)
    store = composed(0.3, (5, 0.85), (3, 0.7), more="  declared: 0.72")
    found = store.sensitivity("b")
    assert (found.composed.posterior.value, found.composed.discrepancy) == approx((0.819028, 0.099028), abs=1e-6)
    assert found.composed.flag is None
    assert [row.without for row in found.omissions] == approx([0.507042, 0.653465], abs=1e-6)
    (fragile,) = store.fragility()
    assert (fragile.without, fragile.drop, fragile.min_cut) == approx((0.445736, 0.274264, 2), abs=1e-6)


@pytest.mark.parametrize(("declared", "flags"), [(0.95, ["OVERCONFIDENT"]), (0.1, ["LOW", "UNDERCONFIDENT"])])
def test_calibration_flags(declared, flags):
    assert [row.flags for row in composed(0.3, (2, 0.6), more=f"  declared: {declared}").calibrate()] == [flags]


def test_the_credal_interval():
    found = composed("[0.35, 0.65]", ("[3, 6]", 0.85), ("[2.5, 5]", 0.8)).sensitivity("b").composed.posterior
    assert (found.low, found.high, found.value) == approx((0.761818, 0.976162, 0.868990), abs=1e-6)


def test_correlation_is_symmetric():
    pairs = "correlation e0 e1: 0.7\ncorrelation e2 e0: 0.6\ncorrelation e1 e2: 0.5"
    found = composed(0.5, (4.5, 0.65), (3.5, 0.7), (3, 0.6), more=pairs).sensitivity("b").composed
    assert list(found.weights.values()) == approx([1 / 2.3, 1 / 2.2, 1 / 2.1])
    assert found.naive == approx(0.951955, abs=1e-6)


@pytest.mark.parametrize("method", ["bayesian", "dempster-shafer"])
@pytest.mark.parametrize("count", [2, 3, 25])
def test_identical_items_count_as_one(method, count):
    chained = tuple(Evidence(f"e{n}", (4, 4), 0.9, correlations=((f"e{n - 1}", 1.0),)) for n in range(count))
    assert compose(Composition((0.3, 0.3), chained), method).value == approx(
        compose(Composition((0.3, 0.3), chained[:1]), method).value
    )


def test_dempsters_rule():
    found = combine_masses(Mass(0.6, 0.1), Mass(0.5, 0.2))
    assert (found.true, found.true + found.unknown) == approx((0.63 / 0.83, 0.72 / 0.83))
    with pytest.raises(LumenError, match="total conflict"):
        combine_masses(Mass(1, 0), Mass(0, 1))


def test_an_opaque_frame_ignores_evidence():
    store = store_of('frame box\n  source: "model"')
    outcome = store.declare(belief("b", 0.6, frame="box") + "  evidence e\n    lr: 50")
    assert "opaque" in outcome.warnings[0]
    assert (store.query("b").confidence, store.sensitivity("b").composed) == (0.6, None)


@pytest.mark.parametrize(
    ("source", "receiver", "asserted", "later", "expected"),
    [
        ((0.95, "1h"), (0.88, "exponential halflife: 30d"), 0, 1, 0.879153),
        ((0.8, "1h"), (0.9, "none"), 1, 9999, 0.4),
    ],
)
def test_a_snapshot_is_a_ceiling_on_the_receivers_clock(source, receiver, asserted, later, expected):
    text = f"frame a\n  decay: exponential halflife: {source[1]}\nframe b\n  decay: {receiver[1]}\n"
    text += belief("s", source[0], frame="a", at=NOW.isoformat())
    text += belief("r", receiver[0], frame="b", at=(NOW + timedelta(hours=asserted)).isoformat(), from_="s")
    assert store_of(text, NOW + timedelta(hours=later)).query("r").confidence == approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("action", "state", "fails"),
    [("mark_suspect", "suspect", False), ("fail", "active", True), ("retry", "suspect", True)],
)
def test_stale_sources(action, state, fails):
    store = store_of(
        f"frame f\n  on_stale_derivation: {action}\n"
        + belief("s", 0.29, frame="f")
        + belief("b", 0.9, frame="f", from_="s")
    )
    assert (store.beliefs()[0].state, store.calibrate()[-1].flags[-1]) == (state, "STALE")
    if fails:
        with pytest.raises(LumenError, match="stale sources: s"):
            store.query("b")
    store.revise("s", confidence=0.3)
    assert store.query("b").state == "active"


def test_loss_accumulates_over_bridges():
    bridges = 'bridge one: philosophical reasoning\n  loss: "tone"\nbridge two: reasoning empirical\n  loss: "scope"\n'
    chain = [("a", "philosophical"), ("b", "reasoning"), ("c", "empirical"), ("d", "contemporary")]
    beliefs = (
        belief(name, 0.8, frame=frame, from_=chain[n - 1][0] if n else "r") for n, (name, frame) in enumerate(chain)
    )
    store = store_of(bridges + "record r in reasoning\n" + "".join(beliefs))
    found = store.explain("d")
    assert found.loss == store.route("philosophical", "empirical").loss == "tone; scope"
    assert [each.bridges for each in found.crossings] == [["one"], ["two"], []]
    with pytest.raises(LumenError, match="no bridges"):
        store.route("empirical", "reasoning")


@pytest.mark.parametrize(
    ("sources", "without", "cut"), [("r", 0, 1), ("r s", 0.8 * 0.9 / 0.99, 2), ("x y", 0.390244, 2)]
)
def test_fragility_of_a_plain_belief(sources, without, cut):
    (found,) = sketch("r s", {"b": sources}, belief("x", 0.7) + belief("y", 0.4)).fragility()
    assert (found.weakest, found.without, found.min_cut) == (sources[0], approx(without, abs=1e-6), cut)


def test_impact_and_counterfactual():
    store = sketch("r s", {"left": "r", "right": "r", "top": "left right", "both": "r s"})
    effects = [(row.belief.id, round(row.estimate, 3), row.hops) for row in store.impact("r").effects]
    assert effects == [("left", 0, 1), ("right", 0, 1), ("top", 0, 2), ("both", 0.727, 1)]
    gone, half = store.counterfactual("top", "r"), store.counterfactual("top", "left")
    assert (gone.survives, gone.interval_without) == (False, (0, 0))
    assert (half.survives, half.interval_without) == (True, approx((16 / 17, 16 / 17), abs=1e-5))


def test_impact_follows_the_evidence():
    store = composed(
        0.3, (5, 0.85), more="    source: r\n  evidence f\n    lr: 3\n    confidence: 0.7\nrecord r in reasoning"
    )
    assert store.impact("r").effects[0].estimate == approx(0.507042, abs=1e-6)


def test_health():
    store = sketch("r s", {"b": "r s"}, confidence=0.78)
    assert (store.health("b").score, store.health("b").grade, store.health().score) == (93.4, "A", 93.4)
    store.retract("r")
    assert (store.health("b").score, store.health("b").grade) == (61.7, "D")
    assert store_of().health().score == 100
    assert freshness(1826) == approx(freshness(1825), abs=0.1)


def test_conflicts():
    store = store_of(
        'entity "Acme Inc": Acme\nentity Bolt\n'
        + belief("sure", 0.95, "Acme's sales grow")
        + belief("unsure", 0.2, "ACME INC will merge")
        + belief("yes", 0.6, "Bolt is profitable")
        + belief("no", 0.6, "Bolt is not profitable")
        + belief("piano", 0.6, "Bolt has a piano profitable or so", contrasts="sure")
        + belief("apart", 0.1, "Boltzmann is not profitable")
    )
    assert [(c.kind, round(c.strength, 2), c.one.id, c.other.id) for c in store.conflicts()] == [
        ("declared", 1, "piano", "sure"),
        ("negation", 0.8, "no", "yes"),
        ("negation", 0.8, "no", "piano"),
        ("divergence", 0.45, "sure", "unsure"),
    ]
    assert store.health("sure").components["consistency"] == approx(42)


@pytest.mark.parametrize(
    ("condition", "found"),
    [
        ("confidence >= 0.5", "a b"),
        ("confidence = 0.50001", "b"),
        ("id = a OR id = b AND id = b", "b"),
        ("id = a or (id = b and id = b)", "a b"),
        ("NOT Content contains 'TEA time'", "b c"),
        ("state = ACTIVE and frame startswith rea and id != a", "b"),
    ],
)
def test_find(condition, found):
    store = store_of(belief("a", 0.9, "Tea time") + belief("b", 0.5) + belief("c", 0.1))
    assert [row.id for row in store.find(condition)] == found.split()


@pytest.mark.parametrize(
    "condition", ["colour = red", "confidence contains 1", "confidence > high", "id =", "not " * 500 + "id = a"]
)
def test_a_wrong_condition_is_an_error(condition):
    with pytest.raises(LumenError):
        store_of().find(condition)


def test_search_finds_a_word_that_is_everywhere_and_scripts_without_spaces():
    store = store_of(belief("a", 0.9, "green tea") + belief("b", 0.5, "tea") + belief("c", 0.5, "tea 我住在北京"))
    assert [row.item.id for row in store.search("Tea")] == ["b", "a", "c"]
    assert [row.item.id for row in store.search("北京")] == ["c"]


def test_snapshots_queries_and_the_biography():
    text = 'record r in empirical\n  "first"\n  at: 2020-01-01\nrecord late in empirical\n  at: 2025-01-01\n'
    text += belief("b", 0.8, frame="empirical", at="2021-01-01", from_="r") + belief(
        "early", 0.5, at="2021-01-01", from_="late"
    )
    store = store_of(text)
    store.revise("r", "second")
    store.revise("b", "reworded", 0.6, ["r", "late"])
    store.retract("r", "forged")
    then = store.snapshot(datetime(2022, 1, 1))
    assert [(row.id, row.content, row.state) for row in then.timeline()] == [
        ("r", "first", "standing"),
        ("b", "b", "active"),
    ]
    assert then.query("b").confidence == approx(0.8 * 0.5**0.2)
    assert [row.change for row in store.run("b", "confidence-changes", NOW, "change < -0.1")] == [approx(-0.2)]
    assert store.run("b", "confidence-changes", where="change > 0") == []
    assert [(row.action, row.source) for row in store.run("b", "source-changes")] == [("added", "late")]
    assert [row.record for row in store.run("b", "retraction-events", where="reason contains FORG")] == ["r"]
    life = store.snapshot(NOW + timedelta(days=400)).biography("b")
    assert [point.cause for point in life.arc] == ["asserted", "reasserted", "decay"]
    assert ([each.size for each in life.mind_changes], len(life.decay)) == (["large"], 11)


def test_validation_and_exports_of_awkward_text():
    store = store_of(
        'missing ghost\nbridge x: here reasoning\nrecord "a\\"b" in reasoning\n  provenance: foundational\n'
        + belief("b", 0.7, "<b>*loud*</b>\\n# no", from_='"a\\"b" ghost')
    )
    assert [(row.severity, row.id) for row in store.validate()] == [
        ("error", "b"),
        ("warning", 'a"b'),
        ("warning", "x"),
    ]
    assert '"a\\"b" [label="a\\"b", shape=box, style="filled,bold"' in store.dot()
    assert 'style="filled,dashed", fillcolor="#f5f5a0"' in store.dot()
    assert r"\<b\>\*loud\*\</b\> \# no" in store.export()
    assert json.loads(store.export("json"))["beliefs"][0]["derivation"] == ['a"b', "ghost"]


@pytest.mark.parametrize(("width", "depth"), [(1, 10_000), (2, 300)], ids=["chain", "diamonds"])
def test_deep_graphs_neither_overflow_nor_explode(width, depth):
    layers = [("root",), *(tuple(f"n{level}-{n}" for n in range(width)) for level in range(depth))]
    nodes = [
        Node(name, (Version(NOW, name, 0.9, NOW, "reasoning", below),))
        for below, layer in pairwise(layers)
        for name in layer
    ]
    store, top = store_of(), layers[-1][0]
    store.decide(
        "load",
        [Change("declare", document=Document(records=[Record("root", "reasoning", "", NOW)], beliefs=nodes[::-1]))],
    )
    assert store.biography(top).provenance.ancestors[-1].depth == depth
    assert not store.counterfactual(top, "root").survives
    assert len(store.contract("root").shifts) == len(nodes) + 1
