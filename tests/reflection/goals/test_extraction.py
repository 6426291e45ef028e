from dataclasses import replace
from datetime import date, datetime

import pytest

from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.language.periods import deadline_in
from lumen_pipeline.reflection.goals.extraction import find_aims, find_closings
from lumen_pipeline.reflection.goals.tracking import form_goals
from tests.beliefs.histories import day


def said(text, on=0, role="user", chat=None, speaker=None):
    key = f"m{on}"
    return Message(key, chat or key, key, key, "s", on, role, speaker, day(on), False, text)


def goals_in(*texts):
    return form_goals(find_aims([said(text, on) for on, text in enumerate(texts)]), [], "Dana")[0]


@pytest.mark.parametrize(
    ("text", "statement"),
    [
        ("Morning! My goal is to swim the lake by July, any drills?", "Swim the lake by July"),
        ("Can you help me keep track of my sourdough bakes?", "Keep track of my sourdough bakes"),
        ("🙂 I’m saving up for a kiln.", "Save for a kiln"),
        ("training for a triathlon so I eat a lot", "Train for a triathlon"),
        ("I want to finish the extension this year.", "Finish the extension in 2026"),
        ("I've been trying to quit smoking.", "Quit smoking"),
        ("Someday I'd love to restore a narrowboat.", "Restore a narrowboat"),
        ("Paying off the tractor is our main goal.", "Pay off the tractor"),
        ("I teach piano and want to open a studio by June.", "Open a studio by June"),
        ("My reading goal for 2027 is finishing all of Proust.", "Finish all of Proust"),
        ("i want to meditate every morning", "Meditate every morning"),
    ],
)
def test_a_stated_aim_is_a_goal_with_its_exact_words(text, statement):
    (aim,) = find_aims([said(text)])
    assert (aim.statement, aim.firm) == (statement, True)
    assert aim.sentence.quote in text and len(aim.sentence.quote) > 15


@pytest.mark.parametrize(
    "text",
    [
        "Her goal is to swim the lake by July.",
        "Is it true that Sam wants to swim the lake by July?",
        "If I want to swim the lake by July, when do I start?",
        "Do I need to swim the lake by July?",
        "Imagine a swimmer. My goal is to swim the lake by July.",
        "Write a poem about this. My goal is to swim the lake by July.",
        'Fix the grammar in "My goal is to swim the lake by July."',
        "My coach sent this:\nMy goal is to swim the lake by July.",
        "```\nMy goal is to swim the lake by July.\n```",
        "Sam said my goal is to swim the lake by July.",
        "My goal was to swim the lake by July.",
        "I don't want to swim the lake by July.",
        "I want to swim the lake tomorrow.",
        "I want to swim the lake in July.",
        "My goal is to make this loop faster.",
        "I'd like to rename the column by Friday.",
        "I have friends who sail and want to cross the lake by July.",
        "The sprint goal is to ship the importer by July.",
        "Perhaps I want to retire someday.",
    ],
)
def test_other_words_are_no_goal(text):
    assert goals_in(text) == []


def test_only_people_state_goals_and_not_in_play():
    text = "My goal is to swim the lake."
    play = [said("Let's pretend we are otters.", 2, chat="play"), said(text, 3, chat="play")]
    assert find_aims([said(text, 0, "assistant"), said(text, 1, "summary"), *play]) == []


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("by June", "2026-06-30"),
        ("before June", "2026-05-31"),
        ("by February", "2027-02-28"),
        ("by the 3rd of May", "2026-05-03"),
        ("by Sept 9, 2028", "2028-09-09"),
        ("by mid-July", "2026-07-15"),
        ("by the end of the year", "2026-12-31"),
        ("by the end of next month", "2026-04-30"),
        ("this quarter", "2026-03-31"),
        ("in three weeks", "2026-03-31"),
        ("within 2 years", "2028-03-10"),
        ("by Christmas", "2026-12-25"),
        ("by 2026-08-01", "2026-08-01"),
        ("by tomorrow", "2026-03-11"),
        ("by this Monday", "2026-03-16"),
        ("before March", "2027-02-28"),
        ("by June next year", "2027-06-30"),
        ("in the last 3 months", None),
        ("by summer", None),
        ("by 31 June", None),
        ("by 2020", None),
        ("for three weeks", None),
        ("by marching", None),
    ],
)
def test_a_deadline_counts_from_the_day_of_saying(words, expected):
    found = deadline_in(words, date(2026, 3, 10))
    assert found == (expected and datetime.fromisoformat(f"{expected}T23:59:59"))


def test_a_message_without_a_time_sets_no_deadline():
    (aim,) = find_aims([replace(said("My goal is to swim the lake by July."), time_estimated=True)])
    assert aim.deadline is None


def test_repeats_are_one_goal_and_the_latest_target_stands():
    goals = goals_in(
        "I'm training for the Leeds marathon.",
        "My goal is to lose 5 kilos.",
        "My goal is to buy a van.",
        "My goal is to run the Leeds marathon.",
        "My goal is to lose 7 kilos.",
        "My goal is to sell the van.",
    )
    assert [(goal.statement, goal.created_at) for goal in goals] == [
        ("Run the Leeds marathon", day(0)),
        ("Lose 7 kilos", day(1)),
        ("Buy a van", day(2)),
        ("Sell the van", day(5)),
    ]


def test_two_people_do_not_share_a_goal():
    messages = [said("My goal is to buy a van.", on, speaker=name) for on, name in enumerate(["Ann", "Bo"])]
    goals, _ = form_goals(find_aims(messages), [], "Dana")
    assert [goal.subject for goal in goals] == ["Ann", "Bo"]
    closings = find_closings(goals, [said("I bought a van!", 5, speaker="Bo")], "Dana")
    assert [event.goal_id for event in closings] == [goals[1].goal_id]


@pytest.mark.parametrize(
    ("goal", "later", "kind"),
    [
        ("run the Leeds marathon by May", "I finally ran the Leeds marathon on Sunday!", "achieved"),
        ("pay off the tractor", "We've paid off the tractor.", "achieved"),
        ("quit smoking", "I gave up smoking in March.", "achieved"),
        ("lose 5 kilos", "I managed to lose 5 kilos.", "achieved"),
        ("run the Leeds marathon", "I pulled out of the Leeds marathon.", "abandoned"),
        ("learn Polish", "I've given up on learning Polish.", "abandoned"),
        ("buy a van", "We decided not to buy a van.", "abandoned"),
        ("run the Leeds marathon", "I finished the marathon.", "unclear"),
        ("learn Polish", "I learned Polish at school.", "unclear"),
        ("quit smoking", "I don't smoke anymore.", "unclear"),
        ("buy a van", "I guess I've given up on the van.", "unclear"),
        ("lose 5 kilos", "I lost 2 kilos.", None),
        ("run the Leeds marathon", "I ran 10k for marathon training.", None),
        ("run the Leeds marathon", "Sam ran the Leeds marathon.", None),
        ("run the Leeds marathon", "What if I ran the Leeds marathon?", None),
        ("run the Leeds marathon", "I haven't run the Leeds marathon yet.", None),
        ("buy a van", "I hired a van.", None),
        ("buy a van", "I haven't given up on the van.", None),
        ("read a book every week", "I read a book.", None),
    ],
)
def test_words_close_a_goal_only_when_they_leave_no_doubt(goal, later, kind):
    events = find_closings(goals_in(f"My goal is to {goal}."), [said(later, 9)], "Dana")
    assert [event.kind for event in events] == ([kind] if kind else [])
