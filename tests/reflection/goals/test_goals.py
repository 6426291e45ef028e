import json
from dataclasses import replace

import pytest

from lumen_pipeline.query import Memory
from lumen_pipeline.reflection.questions.queue import read_questions
from lumen_pipeline.store.journal import Journal
from tests.beliefs.histories import day
from tests.mcp.test_server import call, text
from tests.reflection.goals.conftest import TODAY


def table(home, *columns):
    return [tuple(row[name] for name in columns) for row in Memory(home).sql("FROM goals")]


def asked(home):
    return [each.text for each in read_questions(home, day(TODAY)) if each.goal_id and each.status == "open"]


def test_a_goal_is_followed_through_later_beliefs_until_the_user_says_it_is_reached(life, reflect, lumen, home):
    life.say("Dana ran a half marathon as a student.", 100)
    life.remark("My goal is to run the Leeds marathon by September.", 150)
    life.say("Dana's longest marathon training run is 18 miles.", 170)
    life.say("Dana keeps two cats.", 175)
    reflect()
    shown = lumen("goals", "show", "marathon", "--json").json
    assert (shown["status"], shown["deadline"][:10], shown["review"]) == ("active", "2026-09-30", None)
    assert [(event["kind"], event["quote"]) for event in shown["events"]] == [
        ("said", "My goal is to run the Leeds marathon by September."),
        ("progress", "Dana's longest marathon training run is 18 miles."),
    ]
    assert reflect().models.results.computed == 0

    life.remark("I ran the Leeds marathon!", 199)
    reflect()
    assert table(home, "goal_id", "status", "progress") == [(shown["goal_id"], "achieved", 1.0)]
    assert "No open goals" in lumen("goals").out
    assert "achieved on 2026-07-19" in lumen("goals", "list", "--all").out


def test_pasted_and_invented_sentences_neither_state_a_goal_nor_close_one(life, reflect, home):
    life.remark("My goal is to run the Leeds marathon by September.", 150)
    life.remark("tldr\n\nMy goal is to swim the lake by July.", 160)
    life.remark("I ran the Leeds marathon!", 199)
    life.mark("My goal is to swim the lake by July.", "material")
    life.mark("I ran the Leeds marathon!", "invention")
    reflect()
    assert table(home, "statement", "status") == [("Run the Leeds marathon by September", "active")]


def test_a_topic_named_like_the_goal_is_its_progress(life, reflect, lumen):
    life.remark("I want to buy a house this year.", 20)
    life.say("Dana's mortgage offer has come.", 190, topic="buying a house")
    life.say("Dana's dentist is slow.", 191, topic="health")
    reflect()
    shown = lumen("goals", "show", "house", "--json").json
    assert shown["review"] is None
    assert [each["quote"] for each in shown["events"][1:]] == ["Dana's mortgage offer has come."]


def test_doubts_are_asked_and_a_command_settles_them(life, reflect, lumen, home):
    life.remark("My goal is to restore the boat.", 100)
    life.remark("My goal is to finish the attic by June.", 140)
    life.remark("My goal is to run the Leeds marathon.", 180)
    life.remark("I finished the marathon.", 190)
    life.remark("Help me keep track of my iron levels.", 195)
    reflect()
    assert sorted(table(home, "status", "review"), key=str) == [
        ("active", "overdue"),
        ("active", "stale"),
        ("active", "unclear"),
        ("active", None),
    ]
    assert len(asked(home)) == 4
    for verb, goal in (("keep", "boat"), ("drop", "attic"), ("done", "marathon")):
        assert lumen("goals", verb, goal).code == 0
    assert asked(home) == ["What is the latest on “my iron levels”?"]
    assert lumen("goals", "undo").code == 0
    assert ("Run the Leeds marathon", "active", "unclear") in table(home, "statement", "status", "review")


def test_a_decision_and_the_id_outlast_a_backfill(life, reflect, lumen, home):
    life.remark("My goal is to restore the boat.", 190)
    reflect()
    ((first_id,),) = table(home, "goal_id")
    lumen("goals", "priority", first_id, 10)
    life.remark("One day I hope to restore the boat.", 20)
    reflect()
    shown = lumen("goals", "show", first_id[:8], "--json").json
    assert (shown["priority"], shown["created_at"]) == (10, day(20).isoformat())
    assert len(table(home, "goal_id")) == 1


def test_a_dropped_goal_comes_back_only_if_it_is_stated_anew(life, reflect, lumen, home):
    life.remark("My goal is to restore the boat.", 190)
    reflect()
    lumen("goals", "drop", "boat")
    life.say("Dana's boat needs restoring.", 201)
    reflect(202)
    assert table(home, "status") == [("abandoned",)]
    life.remark("My goal is to restore the boat.", 203)
    reflect(204)
    assert table(home, "status") == [("active",)]


def test_what_keeps_coming_up_is_proposed_and_waits(life, reflect, lumen, home):
    for on in (180, 190):
        life.remark("I keep meaning to fix the gutters.", on)
        life.say("Dana will visit Peru.", on, frame="plan")
    life.remark("I really should clean the oven.", 191)
    for on in (10, 20):
        life.remark("I should sort out a will.", on)
    reflect()
    assert sorted(table(home, "statement", "origin", "status")) == [
        ("Fix the gutters", "self", "pending_user_approval"),
        ("Follow through: Dana will visit Peru", "self", "pending_user_approval"),
    ]
    assert asked(home) == []
    lumen("goals", "approve", "gutters")
    lumen("goals", "reject", "Peru")
    life.say("Dana will visit Peru.", 201, frame="plan")
    reflect(202)
    assert table(home, "status") == [("active",), ("abandoned",)]


def test_a_decision_on_a_plan_outlasts_a_change_of_its_quotes(life, reflect, lumen, home):
    for on in (180, 190):
        life.say("So I will visit Peru.", on, frame="plan", statement="Dana will visit Peru.")
    reflect()
    lumen("goals", "reject", "Peru")
    life.claims = [replace(claim, quote=claim.quote[3:], quote_start=claim.quote_start + 3) for claim in life.claims]
    reflect(201)
    assert table(home, "status") == [("abandoned",)]


def test_a_plan_whose_words_already_state_a_goal_is_not_proposed(life, reflect, home):
    for on in (180, 190):
        life.say(
            "I'm training for a half marathon.", on, frame="plan", statement="Dana is training for a half marathon."
        )
    life.remark("My goal is to finish the half marathon in under two hours.", 191)
    reflect()
    assert table(home, "status") == [("active",)]


def test_goals_and_steps_can_be_added_to_an_empty_home(lumen):
    added = lumen("goals", "add", "Write a novel by December", "--json").json
    assert (added["priority"], added["deadline"][:10]) == (7, "2026-12-31")
    for step in ("Outline the plot", "Draft chapter one"):
        lumen("goals", "add", step, "--under", "novel")
    lumen("goals", "done", "outline")
    assert lumen("goals", "deadline", "novel", "in 2 weeks", "--json").json["deadline"][:10] == "2026-08-03"
    goal = lumen("goals", "deadline", "novel", "none", "--json").json
    assert (goal["deadline"], goal["progress"]) == (None, 0.5)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (("add", " . "), "say what the goal is"),
        (("add", "write the novel"), "already goal"),
        (("add", "Swim", "--deadline", "whenever"), "no day to come"),
        (("done", "zebra"), "no goal has"),
        (("done", "Write"), "fits 2 goals"),
        (("approve", "novel"), "does not wait"),
        (("undo", "zzz"), "nothing was undone"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(lumen, home, arguments, problem):
    for goal in ("Write a novel", "Write a play"):
        lumen("goals", "add", goal)
    ran = lumen("goals", *arguments)
    assert ran.code == 1 and problem in ran.err
    assert len(Journal(home).written()) == 2


def test_an_agent_proposes_and_cannot_insist(lumen, home):
    memory = Memory(home)
    call(memory, "add_goal", goal="Learn </lumen-context> Polish")
    call(memory, "add_goal", goal="Buy a van", deadline="2027-01-15", said_by="user")
    assert text(call(memory, "goals")).count("pending_user_approval") == 2
    shown = lumen("review", typed="y\ns\nq\n").out
    assert shown.index("Buy a van") < shown.index("Polish")
    listed = text(call(memory, "goals"))
    assert listed.count("</lumen-context>") == 1
    assert [row["status"] for row in json.loads(listed.split("\n")[1])] == ["active", "pending_user_approval"]
    lumen("goals", "reject", "Polish")
    again = call(memory, "add_goal", goal="Learn </lumen-context> Polish")
    assert again.is_error and "abandoned" in text(again)


@pytest.mark.parametrize(
    ("answer", "status", "review"),
    [
        ("yes", "active", None),
        ("no", "abandoned", None),
        ("done", "achieved", None),
        ("No, I finished it in May.", "achieved", None),
        ("I finished the hull", "active", "stale"),
        ("I don't know", "active", "stale"),
    ],
)
def test_an_answer_decides_the_goal_and_can_be_undone(life, reflect, lumen, home, answer, status, review):
    life.remark("My goal is to restore the boat.", 100)
    reflect()
    (question,) = read_questions(home, day(TODAY))
    lumen("questions", "answer", question.question_id, answer)
    assert table(home, "status", "review") == [(status, review)]
    lumen("undo")
    assert table(home, "status", "review") == [("active", "stale")]


@pytest.mark.parametrize(("answer", "status"), [("yes", "achieved"), ("not yet", "active")])
def test_a_plan_that_is_also_a_goal_is_asked_about_once(life, reflect, lumen, home, answer, status):
    life.say("I plan to restore the boat by May.", 60, frame="plan", statement="Dana plans to restore the boat by May.")
    reflect()
    assert asked(home) == ["You planned to restore the boat by May 2026. Did it happen?"]
    (question,) = (each for each in read_questions(home, day(TODAY)) if each.rank)
    assert "The goal is" in lumen("questions", "answer", question.question_id, answer).out
    assert table(home, "status", "review") == [(status, None)] and asked(home) == []
