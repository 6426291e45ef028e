import pytest

from lumen_pipeline.query import Memory
from lumen_pipeline.reflection.questions.queue import read_questions
from tests.beliefs.histories import day
from tests.models.llm.asking import OVER_HTTP, configure

METHOD = {
    "steps": ["Find a {language} tutor.", "Read a short book in {language}."],
    "pattern": "Learn {language}",
    "needs": ["Which exams are there in {language}?"],
}


def steps(home):
    return [row["statement"] for row in Memory(home).sql("FROM goals WHERE origin = 'decomposed'")]


def split(provider):
    return [question["goal"] for each in provider.requests if each.field == "steps" for question in each.questions]


@pytest.mark.parametrize("backend", OVER_HTTP)
def test_a_method_is_paid_for_once_and_serves_like_goals(life, reflect, lumen, home, provider, scripts, backend):
    configure(home, provider, backend=backend)
    scripts["steps"] = lambda question: METHOD
    life.remark("My goal is to learn Spanish.", 190)
    life.remark("My goal is to learn Italian.", 191)
    life.remark("My goal is to learn welding.", 192)
    life.remark("My goal is to restore the boat.", 5)
    reflect()
    assert split(provider) == ["Learn Spanish", "Learn welding"]
    assert {"Find a Spanish tutor", "Read a short book in Italian"} < set(steps(home))
    assert "Which exams are there in Italian?" in [each.text for each in read_questions(home, day(200))]

    lumen("goals", "done", "Italian tutor")
    reflect()
    assert len(split(provider)) == 2
    assert lumen("goals", "show", "Learn Italian", "--json").json["progress"] == 0.5


@pytest.mark.parametrize("fault", [{"steps": []}, {"steps": ["Visit {city}"]}, {"steps": ["x" * 500]}])
def test_an_unusable_reply_is_a_failure_and_is_asked_for_again(life, reflect, home, provider, scripts, fault):
    configure(home, provider, backend="anthropic")
    scripts["steps"] = lambda question: METHOD | fault
    life.remark("My goal is to learn Spanish.", 190)
    assert [thought.outcome for thought in reflect().thoughts] == ["failed"]
    assert steps(home) == []
    scripts["steps"] = lambda question: METHOD
    reflect()
    assert len(steps(home)) == 2


def test_nothing_is_split_past_the_cap(life, reflect, home, provider):
    configure(home, provider, backend="anthropic")
    life.remark("My goal is to learn Spanish.", 190)
    reflect(max_cost=0.000001)
    assert (provider.requests, steps(home)) == ([], [])
