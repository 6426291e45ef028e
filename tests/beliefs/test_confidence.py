import pytest

from lumen_pipeline.beliefs.confidence import posterior, weight
from tests.beliefs.histories import History, day


@pytest.mark.parametrize(
    ("prior", "evidence", "expected"),
    [(0.1, [(10, 0.95)], 0.514825), (0.3, [(5, 0.85), (3, 0.7)], 0.819028), (0.3, [(2, 0.6)], 0.406780)],
)
def test_bayesian_composition(prior, evidence, expected):
    assert posterior(prior, sum(weight(*item) for item in evidence)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("sayings", "confidence", "band", "witnesses", "sure"),
    [
        ([{}], 0.95, "HIGH", 1, True),
        ([{"certainty": 0.8}], 0.8, "HIGH", 1, True),
        ([{"certainty": 0.75}], 0.75, "MED", 1, True),
        ([{"certainty": 0.5}], 0.5, "MED", 1, False),
        ([{"certainty": 1.0}], 0.99, "HIGH", 1, True),
        ([{"certainty": 0.0}], 0.2, "LOW", 1, False),
        ([{"certainty": None}], 0.85, "HIGH", 1, True),
        ([{"certainty": None, "origin": "summary"}], 0.785, "MED", 1, True),
        ([{"origin": "summary"}], 0.875, "HIGH", 1, True),
        ([{"origin": "inferred"}], 0.65, "MED", 1, False),
        ([{"hedged": True}], 0.425, "LOW", 1, False),
        ([{"hedged": True}] * 20, 0.56, "MED", 20, False),
        ([{}, {}], 0.982, "HIGH", 2, True),
        ([{}] * 700, 0.99, "HIGH", 700, True),
        ([{"certainty": 0.7}] * 2, 0.803, "HIGH", 2, True),
        ([{"certainty": 0.5}] * 700, 0.667, "MED", 700, False),
        (
            [{"certainty": 0.7, "quote": "Be brief."}, {"certainty": 0.7, "quote": "be brief"}] * 5,
            0.7,
            "MED",
            10,
            False,
        ),
        ([{"certainty": 0.5, "quote": "Tea"}, {"quote": "Tea"}], 0.95, "HIGH", 2, True),
        ([{"chat": "one"}] * 3, 0.95, "HIGH", 1, True),
        ([{"chat": "one", "origin": "summary"}, {"chat": "one"}], 0.95, "HIGH", 1, True),
        (
            [{"quote": "Tea"}, {"chat": "two", "quote": "Tea"}, {"chat": "two", "origin": "summary"}],
            0.95,
            "HIGH",
            2,
            True,
        ),
        ([{}, {"verdict": "overstated"}], 0.95, "HIGH", 1, True),
    ],
)
def test_confidence_starts_at_the_certainty_and_grows_with_new_words(sayings, confidence, band, witnesses, sure):
    history = History()
    for number, saying in enumerate(sayings):
        history.say("Tea", 0, **{"certainty": 0.95, "quote": f"Tea {number}", **saying})
    (belief,) = history.replay(day(0)).beliefs
    assert belief.confidence == pytest.approx(confidence, abs=1e-3)
    assert (belief.band, belief.witnesses, belief.sure) == (band, witnesses, sure)


def test_neither_age_nor_a_tension_makes_a_belief_unsure():
    history = History()
    history.say("Spaces", 1, against={"direct": history.say("Tabs", 0)})
    assert [(belief.band, belief.sure) for belief in history.replay(day(1000)).beliefs] == [("LOW", True)] * 2


@pytest.mark.parametrize(("days", "entrenchment"), [([0, 0, 0], 1), ([0, 1, 9], 3), (range(30), 10)])
def test_entrenchment_counts_occasions(days, entrenchment):
    history = History()
    for on in days:
        history.say("Tea", on)
    assert history.replay(day(30)).beliefs[0].entrenchment == entrenchment


@pytest.mark.parametrize(("frame", "state"), [("permanent", "active"), ("event", "active"), ("plan", "decayed")])
def test_the_frame_decides_what_fades(frame, state):
    history = History()
    history.say("Tea", 0, frame=frame)
    assert history.replay(day(3650)).beliefs[0].state == state


def test_saying_it_again_revives_a_faded_belief():
    history = History()
    history.say("Marathon", 0, frame="plan", chat="one")
    (faded,) = history.replay(day(500)).beliefs
    history.say("Marathon", 500, frame="plan", chat="one")
    (fresh,) = history.replay(day(500)).beliefs
    assert (faded.band, fresh.band, fresh.belief_id, fresh.valid_from) == ("decayed", "MED", faded.belief_id, day(0))


def test_the_clock_does_not_hide_later_claims():
    history = History()
    history.say("Tea", 100)
    assert history.replay(day(0)).beliefs == history.replay(day(100)).beliefs != []


def test_a_belief_takes_its_most_credible_claim_and_its_commonest_topic():
    history = History()
    history.say("Tea", 0, origin="summary", frame="plan", topic="travel")
    history.say("Tea", 1, frame="preference", topic="food")
    history.say("Tea", 2, hedged=True, topic="food")
    (belief,) = history.replay(day(2)).beliefs
    assert (belief.origin, belief.frame, belief.topic_id) == ("stated", "preference", "food")
