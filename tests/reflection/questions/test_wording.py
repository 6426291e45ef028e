"""Questions are in good English, and answers are read in their light."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lumen_pipeline.language.periods import window_of
from lumen_pipeline.reflection.questions.answers import read_reply
from lumen_pipeline.reflection.questions.wording import ask_outcome, ask_still, ask_which, state_ended, state_outcome
from tests.beliefs.histories import History
from tests.reflection.questions.histories import held, queue


@pytest.mark.parametrize(
    ("statement", "question"),
    [
        ("Dana lives in Boston now.", "Do you still live in Boston?"),
        ("Dana is a nurse, night shifts.", "Are you still a nurse?"),
        ("Dana's landlord is Mr Oyelaran.", "Is your landlord still Mr Oyelaran?"),
        ("Dana's ski boots are Salomon.", "Are your ski boots still Salomon?"),
        ("Dana's aunt works at the post office.", "Does your aunt still work at the post office?"),
        ("Dana keeps their notes in Obsidian.", "Do you still keep your notes in Obsidian?"),
        ("Dana has got a van.", "Do you still have a van?"),
        ("Dana studies law and has a tutor.", "Do you still study law and have a tutor?"),
        ("Dana doesn't drink milk.", "Is it still true that you don't drink milk?"),
        ("Dana and Sam share a flat.", "Do you and Sam still share a flat?"),
        ("Mark is Dana's dentist.", "Is Mark still your dentist?"),
        ("The cleaners come on Fridays.", "Do the cleaners still come on Fridays?"),
    ],
)
def test_still(statement, question):
    assert ask_still(held(statement, quote="as I said"), "Dana") == question


def test_only_the_user_is_you():
    assert ask_still(held("Sam rents a boat.", subject="Sam"), "Dana") == "Does Sam still rent a boat?"
    assert ask_still(held("The user rents a boat.", subject="The user"), "The user") == "Do you still rent a boat?"
    project = held("Kiln: the queue is Redis.", subject="Kiln")
    assert ask_still(project, "Dana") == "For Kiln, is the queue still Redis?"
    assert state_ended(project) == "Kiln: the queue is no longer Redis"
    theirs = held("Dana tutors the twins at their house.", quote="I tutor the twins at their house")
    assert ask_still(theirs, "Dana") == "Do you still tutor the twins at their house?"


@pytest.mark.parametrize(
    ("statement", "question", "done"),
    [
        ("Dana plans to sell the van by March.", "You planned to sell the van by March 2026.", "Dana sold the van"),
        ("Dana will fly to Oslo on 3 May.", "You planned to fly to Oslo on 3 May 2026.", "Dana flew to Oslo"),
        ("Dana is going to Oslo in June.", "You planned to go to Oslo in June 2026.", "Dana went to Oslo"),
        ("Dana wants to learn Welsh in 2026.", "You wanted to learn Welsh in 2026.", "Dana learned Welsh"),
        ("Dana's son is moving out in July.", "Your son was due to move out in July 2026.", "Dana's son moved out"),
        ("The audit is due in Q2.", "The audit was due in Q2 2026.", "This went ahead: The audit"),
    ],
)
def test_plans(statement, question, done):
    plan = held(statement, frame="plan")
    assert ask_outcome(plan, "Dana") == f"{question} Did it happen?"
    assert state_outcome(plan, True).startswith(done)


def test_a_tension_quotes_words_that_stand_alone_and_reports_the_others():
    one, other = held("Dana prefers tabs.", quote="I prefer tabs"), held("Dana hates tabs.", quote="them? hate")
    assert ask_which(one, other, "Dana") == (
        "In January 2026 you said “I prefer tabs”, but later you said that you hate tabs. "
        "Which is right, or did it change?"
    )


@pytest.mark.parametrize(
    ("text", "end"),
    [
        ("by March", "2027-04-01"),
        ("in May", "2026-06-01"),
        ("on June 3rd", "2026-06-04"),
        ("in the week of 18 May 2026", "2026-05-25"),
        ("booked it for August on 10 May 2026", "2026-09-01"),
        ("on 2026-07-04", "2026-07-05"),
        ("within two weeks", "2026-05-25"),
        ("by Friday", "2026-05-16"),
        ("may visit Aunt June", None),
        ("has meant to since March 2024", None),
        ("on 31 June", None),
    ],
)
def test_deadlines(text, end):
    window = window_of(text, date(2026, 5, 10))
    assert (window and window.end.date().isoformat()) == end


@pytest.mark.parametrize(
    ("kind", "stances"),
    [
        (
            "fading",
            {
                "yes": ["Yes!", "y", "yes I do", "still do", "I still live there", "I live in Boston"],
                "no": [
                    "no",
                    "Not anymore.",
                    "no I moved",
                    "I moved to Austin",
                    "I live in Austin now",
                    "I left Boston",
                ],
                "wrong": ["never", "No, I never did"],
                "unknown": ["I don’t know", "no idea", "not sure, sorry", "maybe", "?", "yes, probably", "done", "2"],
                "words": ["Austin", "I never left", "I moved to a bigger flat in Boston", "I also live in Maine"],
            },
        ),
        (
            "plan",
            {
                "yes": ["yes", "done", "It did, in the rain", "we climbed it in April"],
                "no": ["no", "didn't happen", "the trip fell through"],
                "later": ["not yet", "no, postponed to June", "it got pushed to May"],
                "words": ["the weather was not kind", "Rainier is steep"],
            },
        ),
        (
            "tension",
            {
                "first": ["1", "the first one", "tabs"],
                "second": ["2.", "I prefer spaces"],
                "changed": ["it changed", "spaces now"],
                "both": ["both, it depends"],
                "neither": ["both are wrong"],
                "unknown": ["yes"],
                "words": ["not tabs", "2 years ago I cared", "I used to like tabs"],
            },
        ),
    ],
)
def test_replies(kind, stances):
    statements = {
        "fading": ["Dana lives in Boston."],
        "plan": ["Dana plans to climb Rainier by March."],
        "tension": ["Dana prefers tabs.", "Dana prefers spaces."],
    }
    about = list(map(held, statements[kind]))
    expected = {words: stance for stance, replies in stances.items() for words in replies}
    assert {words: read_reply(words, kind, about).stance for words in expected} == expected


PIECES = "Dana Dana's Dana: is has been got will going to now still the a , : ' \\ ( March 31 2026 lives Ünal 你好 ."


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES.split()), min_size=1, max_size=7).map(" ".join))
def test_any_statement_can_be_asked_about(statement):
    history = History()
    plan = history.say(statement, 0, frame="plan")
    history.say(f"Dana {statement}", 1, against={"direct": plan})
    questions = queue(history, 900)
    assert questions and all(question.text.endswith("?") for question in questions)
