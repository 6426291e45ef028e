import pytest

from tests.beliefs.histories import History, day, moves


def outcome(history):
    result = history.replay(day(400))
    words = {belief.belief_id: belief.statement for belief in result.beliefs}
    return (
        [belief.statement for belief in result.beliefs if belief.state == "active"],
        [(words[c.earlier_belief_id], words[c.later_belief_id], c.kind, c.resolution) for c in result.contradictions],
    )


def test_boston_denver_boston_is_three_beliefs():
    first, second, third = (belief for belief in moves().replay(day(200)).beliefs if belief.topic_id == "home")
    assert [(b.statement, b.valid_from, b.valid_to, b.superseded_by) for b in (first, second, third)] == [
        ("Boston", day(0), day(100), second.belief_id),
        ("Denver", day(100), day(200), third.belief_id),
        ("Boston", day(200), None, None),
    ]
    assert third.witnesses == 1


@pytest.mark.parametrize(
    ("times", "old", "kind", "new", "resolution"),
    [
        (1, {}, "update", {}, "superseded"),
        (20, {}, "update", {"origin": "summary", "hedged": True}, "superseded"),
        (1, {}, "update", {"time_estimated": True}, "open"),
        (1, {}, "direct", {}, "open"),
        (1, {"origin": "summary"}, "direct", {"origin": "summary"}, "open"),
        (1, {"hedged": True}, "direct", {"hedged": True}, "open"),
        (3, {}, "direct", {}, "held"),
        (1, {"certainty": 0.95}, "direct", {"certainty": 0.55}, "held"),
        (1, {"certainty": 0.55}, "direct", {"certainty": 0.95}, "open"),
        (1, {}, "direct", {"hedged": True}, "held"),
        (1, {"hedged": True}, "direct", {}, "superseded"),
        (1, {"origin": "summary"}, "direct", {}, "superseded"),
        (1, {"hedged": True}, "direct", {"time_estimated": True}, "open"),
        (1, {"hedged": True}, "nuance", {}, "held"),
    ],
)
def test_what_a_conflict_does(times, old, kind, new, resolution):
    history = History()
    earlier = [history.say("Tabs", on, **old) for on in range(times)]
    history.say("Spaces", 390, against={kind: earlier[-1]}, **new)
    active = ["Spaces"] if resolution == "superseded" else ["Tabs", "Spaces"]
    assert outcome(history) == (active, [("Tabs", "Spaces", kind, resolution)])


def test_age_alone_does_not_lose_a_direct_conflict():
    history = History()
    history.say("Spaces", 400, against={"direct": history.say("Tabs", -3000)})
    assert outcome(history)[1] == [("Tabs", "Spaces", "direct", "open")]


@pytest.mark.parametrize(("repeated", "other"), [("Tabs", "Spaces"), ("Spaces", "Tabs")])
def test_repeating_one_side_never_retires_the_other(repeated, other):
    history = History()
    said = {"Tabs": history.say("Tabs", 0, frame="permanent")}
    said["Spaces"] = history.say("Spaces", 1, frame="permanent", against={"direct": said["Tabs"]})
    assert [round(belief.confidence, 2) for belief in history.replay(day(1)).beliefs] == [0.65, 0.65]
    for on in range(2, 12):
        history.say(repeated, on, against={"direct": said[other]})
    assert outcome(history) == (["Tabs", "Spaces"], [(other, repeated, "direct", "open")])


def test_a_belief_that_held_still_holds_when_it_is_said_again():
    history = History()
    spaces = history.say("Spaces", 5, against={"direct": [history.say("Tabs", on) for on in range(3)][-1]})
    history.say("Tabs", 6, against={"direct": spaces})
    assert outcome(history) == (["Tabs", "Spaces"], [("Tabs", "Spaces", "direct", "held")])


@pytest.mark.parametrize(("replaced", "resolution"), [("Tabs", "superseded"), ("Spaces", "held")])
def test_a_tension_ends_when_either_side_is_replaced(replaced, resolution):
    history = History()
    said = {"Tabs": history.say("Tabs", 0)}
    said["Spaces"] = history.say("Spaces", 1, against={"direct": said["Tabs"]})
    history.say("Formatter", 2, against={"update": said[replaced]})
    assert outcome(history)[1][0] == ("Tabs", "Spaces", "direct", resolution)


def test_a_possible_change_retires_nothing_and_weakens_only_the_old_belief():
    history = History()
    history.say("Denver", 1, frame="permanent", against={"possible": history.say("Boston", 0, frame="permanent")})
    assert outcome(history) == (["Boston", "Denver"], [("Boston", "Denver", "possible", "open")])
    assert [round(belief.confidence, 2) for belief in history.replay(day(1)).beliefs] == [0.65, 0.75]


def test_a_belief_is_superseded_once():
    history = History()
    boston = history.say("Boston", 0)
    history.say("Denver", 1, against={"update": boston})
    history.say("Denver", 2, against={"direct": boston})
    history.say("Austin", 3, against={"update": boston})
    first, second, _ = history.replay(day(3)).beliefs
    assert (first.valid_to, first.superseded_by) == (day(1), second.belief_id)
    assert outcome(history)[1][0] == ("Boston", "Denver", "update", "superseded")


def test_a_summary_does_not_revive_what_its_conversation_took_back():
    history = History()
    denver = history.say("Denver", 1, chat="one", against={"update": history.say("Boston", 0, chat="one")})
    history.say("Boston", 2, chat="one", origin="summary", against={"update": denver})
    assert outcome(history) == (["Denver"], [("Boston", "Denver", "update", "superseded")])


def test_a_refused_claim_retires_nothing():
    history = History()
    history.say("Denver", 1, verdict="misattributed", against={"update": history.say("Boston", 0)})
    assert outcome(history) == (["Boston"], [])
