from hypothesis import given, settings
from hypothesis import strategies as st

from tests.beliefs.histories import day
from tests.beliefs.strategies import histories

seeded = settings(max_examples=40, deadline=None, derandomize=True, database=None)


@seeded
@given(histories(), st.randoms(use_true_random=True))
def test_the_order_of_the_inputs_does_not_matter(history, random):
    expected = history.replay(day(40))
    for rows in (history.claims, history.verifications, history.conflicts):
        random.shuffle(rows)
    assert history.replay(day(40)) == expected


@seeded
@given(histories())
def test_every_belief_leads_to_one_that_stands(history):
    result = history.replay(day(40))
    beliefs = {belief.belief_id: belief for belief in result.beliefs}
    assert {support.belief_id for support in result.supports} == set(beliefs)
    for belief in result.beliefs:
        assert 0 <= belief.confidence < 1
        for _ in beliefs:
            if belief.superseded_by:
                assert belief.valid_from <= belief.last_confirmed_at <= belief.valid_to
                belief = beliefs[belief.superseded_by]
        assert belief.valid_to is None
    for pair in result.contradictions:
        if pair.resolution == "open":
            assert beliefs[pair.earlier_belief_id].valid_to is beliefs[pair.later_belief_id].valid_to is None
