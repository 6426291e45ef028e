from dataclasses import replace
from datetime import timedelta
from itertools import groupby, islice

import pytest

from lumen_pipeline.core.settings.reflection import PRESETS
from lumen_pipeline.errors import LumenError
from lumen_pipeline.reflection.attention.scoring import Attention, Concern, _gather_concerns, read_concerns
from lumen_pipeline.reflection.attention.service import attention_state, compare_profiles
from lumen_pipeline.reflection.attention.thinking import THOUGHT_KINDS, ConcernContext
from lumen_pipeline.reflection.goals.rows import Goal
from lumen_pipeline.reflection.tick import open_tick
from tests.beliefs.histories import History
from tests.reflection.histories import configure
from tests.synthesis.report.lives import AS_OF, published

DAY = timedelta(days=1)


def concern(name, topic=None, changed_at=AS_OF, rivals=(), **features):
    given = {"novelty": 0.5, "tension": 0.0, "depth": 0.5} | features
    ids = (name, *rivals)
    return Concern(
        kind="belief", id=name, text=name, topic_id=topic, changed_at=changed_at, reasons=(), belief_ids=ids, **given
    )


def follow(concerns, preset="default", count=100, turns=(), now=AS_OF):
    return [turn for _, turn in islice(Attention(concerns, preset, PRESETS[preset], now).follow(turns), count)]


@pytest.mark.parametrize(
    "stronger", [{"novelty": 0.9}, {"tension": 0.5}, {"depth": 0.9}, {"changed_at": AS_OF - 99 * DAY}]
)
def test_each_feature_draws_attention(stronger):
    assert follow([concern("a"), concern("z", **stronger)])[0].about_id == "z"


def test_presets_weigh_news_against_depth():
    concerns = [concern("new", novelty=1.0, depth=0.2), concern("deep", novelty=0.1, depth=1.0)]
    assert [follow(concerns, preset)[0].about_id for preset in ("butterfly", "focused")] == ["new", "deep"]


@pytest.mark.parametrize("preset", PRESETS)
def test_no_preset_fixates_on_a_topic_that_outweighs_the_rest(preset):
    loud = [concern(f"loud{n}", "loud", novelty=0.8, depth=0.8) for n in range(30)]
    turns = follow([*loud, *(concern(f"quiet{n}", f"t{n}") for n in range(10))], preset, 16)
    assert len({turn.about_id for turn in turns}) == 16
    assert max(len(list(run)) for _, run in groupby(turn.topic_id for turn in turns)) <= 5
    assert len({turn.topic_id for turn in turns}) >= 4


def test_a_matter_rests_until_something_happens_or_a_month_passes():
    sides = [concern("a", rivals=["b"], tension=1.0), concern("b", rivals=["a"], tension=1.0)]
    turns = follow(sides)
    assert len(turns) == 1
    assert not follow(sides, turns=turns, now=AS_OF + 29 * DAY)
    assert follow(sides, turns=turns, now=AS_OF + 31 * DAY)
    assert follow([concern("a", changed_at=AS_OF + DAY)], turns=turns, now=AS_OF + 2 * DAY)


def test_a_goal_gains_tension_as_its_deadline_nears(pondered):
    times = {"created_at": AS_OF, "updated_at": AS_OF}
    goals = [Goal(goal_id=f"g{days}", statement="Finish", deadline=AS_OF + days * DAY, **times) for days in (90, 9, -1)]
    far, near, overdue = [each for each in _gather_concerns(pondered, [], goals) if each.kind == "goal"]
    assert far.tension < near.tension < overdue.tension == 1.0 and "overdue" in overdue.reasons


@pytest.mark.parametrize(
    ("way", "statement", "expected"),
    [
        ("elaborate", "Dana moved to Denver.", "replaced “Dana lives in Boston”, which had held for 180 days"),
        ("elaborate", "Dana is allergic to peanuts.", "in 2 conversations, last on 2026-01-21"),
        ("critique", "Dana cannot stand tea.", "one may be a slip or a misreading"),
        ("critique", "Dana has never owned a dog.", "Time hardly explains it"),
        ("critique", "Dana will run a marathon.", "has faded to LOW"),
        ("critique", "Dana is allergic to peanuts.", None),
        ("abstract", "Dana's flat has a balcony.", "1 change among 4 beliefs since January 2026"),
        ("question", "Dana will run a marathon.", "fades away by November 2026"),
        ("question", "Dana is allergic to peanuts.", None),
    ],
)
def test_an_arithmetic_thought_says_what_the_store_shows_or_nothing(pondered, way, statement, expected):
    (about,) = [each for each in _gather_concerns(pondered, [], []) if each.text == statement]
    idea = THOUGHT_KINDS[way](ConcernContext(pondered, about, [], []))
    assert expected in idea.text if expected else idea is None


def test_a_far_fetched_conflict_takes_no_turn_and_a_plan_to_come_is_not_said_to_fade(tmp_path):
    history = History()
    history.say("Dana dislikes opera.", 9, against={"direct": history.say("Dana adores bees.", 8)})
    history.conflicts[-1] = replace(history.conflicts[-1], score=0.9)
    history.say("Dana will sit the exam in May 2027.", 10, frame="plan")
    tick = open_tick(published(tmp_path, history), AS_OF)
    concerns = read_concerns(tick)
    assert not any("in conflict" in each.reasons or "Which is right" in each.text for each in concerns)
    (plan,) = (ConcernContext(tick, each, [], []) for each in concerns if "exam" in each.text)
    assert THOUGHT_KINDS["critique"](plan) is None and "From 2027-06-01" in THOUGHT_KINDS["question"](plan).text


def test_a_thought_on_the_skeptics_find_is_its_child(pondered):
    (found,) = [thought for thought in pondered.thoughts if thought.outcome == "conflict"]
    children = [thought for thought in pondered.thoughts if thought.parent_id == found.thought_id]
    assert children[0].faculty == "attention" and set(children[0].belief_ids) == set(found.belief_ids)


def test_profiles_diverge_on_one_history_and_nothing_is_saved(home):
    configure(home, profiles={"twin": {}})
    assert compare_profiles(home, AS_OF, "focused", "butterfly")["diverge_at"]
    assert compare_profiles(home, AS_OF, "default", "twin")["diverge_at"] is None
    assert not (home.history / "reflection").exists()


def test_the_parts_of_a_score_add_up(home):
    focus = attention_state(home, AS_OF)["focus"]
    assert len(focus) == 5 and all(each["score"] == pytest.approx(sum(each["parts"].values())) for each in focus)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"profile": "nobody"}, "no profile is called 'nobody'"), ({"profiles": {"x": {"depth": 2}}}, "profiles.x.depth")],
)
def test_a_bad_profile_is_named(home, settings, cause):
    with pytest.raises(LumenError, match=cause):
        configure(home, **settings)
