from lumen_pipeline.core.rows.beliefs import Alias, Support
from lumen_pipeline.query import Memory
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import publish, track_belief_ids
from tests.beliefs.histories import History, day


def test_ids_survive_backfills_and_the_loss_of_the_store(tmp_path):
    home, history, ids = Home(tmp_path), History(), []
    for on in (20, 10, 0):
        home.database.unlink(missing_ok=True)
        history.say("Tea", on)
        publish(home, history.contents(day(20)), day(20))
        ids.append(Memory(home).beliefs(state=None)[0].belief_id)
    assert len(set(ids)) == 3
    assert {Memory(home).belief(old).belief_id for old in ids} == {ids[-1]}


def test_an_id_follows_its_earliest_remaining_claim(tmp_path):
    def track(**holders):
        return track_belief_ids(Home(tmp_path), [Support(*pair) for pair in holders.items()])

    assert track(k1="b1", k2="b1", k3="b1") == []
    assert track(k2="b2", k3="b3") == [Alias("b1", "b2")]
    assert track(k1="b1", k3="b1") == [Alias("b3", "b1")]
    assert track() == []
