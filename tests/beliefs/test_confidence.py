import pytest

from lumen_pipeline.beliefs.composition import posterior, weight
from tests.beliefs.histories import History, day


@pytest.mark.parametrize(
    ("prior", "evidence", "expected"),
    [(0.1, [(10, 0.95)], 0.514825), (0.3, [(5, 0.85), (3, 0.7)], 0.819028), (0.3, [(2, 0.6)], 0.406780)],
)
def test_bayesian_composition(prior, evidence, expected):
    assert posterior(prior, sum(weight(*item) for item in evidence)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("sayings", "confidence", "band", "witnesses"),
    [
        ([{}], 0.71, "MED", 1),
        ([{"origin": "summary"}], 0.65, "MED", 1),
        ([{"origin": "inferred"}], 0.58, "MED", 1),
        ([{"hedged": True}], 0.48, "LOW", 1),
        ([{}, {}], 0.96, "HIGH", 2),
        ([{}] * 700, 0.99, "HIGH", 700),
        ([{"chat": "one"}] * 3, 0.71, "MED", 1),
        ([{"chat": "one", "origin": "summary"}, {"chat": "one"}], 0.71, "MED", 1),
        ([{}, {"verdict": "overstated"}], 0.71, "MED", 1),
    ],
)
def test_confidence_grows_with_independent_credible_conversations(sayings, confidence, band, witnesses):
    history = History()
    for saying in sayings:
        history.say("Tea", 0, **saying)
    (belief,) = history.replay(day(0)).beliefs
    assert (round(belief.confidence, 2), belief.band, belief.witnesses) == (confidence, band, witnesses)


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
