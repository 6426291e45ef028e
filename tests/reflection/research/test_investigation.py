import json
from datetime import timedelta

import huggingface_hub.constants
import pytest

from lumen_pipeline.models.light import reranker
from lumen_pipeline.reflection.questions.queue import raise_questions, read_questions
from lumen_pipeline.reflection.questions.rows import Question, RaisedQuestion
from lumen_pipeline.reflection.research import findings as findings_module
from lumen_pipeline.reflection.research import service
from lumen_pipeline.reflection.research.repository import MAX_SEARCHES_PER_TICK, RESEARCH_TASK, InvestigationRepository
from lumen_pipeline.reflection.research.service import recall_answer, research_questions
from lumen_pipeline.reflection.tasks import publish_reflections
from lumen_pipeline.reflection.tick import open_tick
from tests.maintenance.forget.histories import HISTORY, WORDS, forget, read
from tests.maintenance.forget.traces import traces
from tests.pipeline.running import knowledge, lumen
from tests.query.recall.homes import TODAY, Life, publish_life
from tests.reflection.research.services import HEIGHT, QUESTION, TOWER, Reply, enable, sent


def investigate(memory, *arguments):
    return json.loads(lumen("investigate", *arguments, "--json", "--home", memory.home.root).out)


def need(home, *texts):
    raise_questions(home, "goal", [RaisedQuestion("goal", TODAY, text=text) for text in texts])


def tick(home, **later):
    """Whether the faculty then has work left."""
    opened = open_tick(home, TODAY + timedelta(**later))
    research_questions(opened)
    publish_reflections(home)
    return RESEARCH_TASK.is_due(opened)


def test_the_memory_answers_first_with_its_citation_and_no_key(own, services):
    enable(own.home, services, "searxng")
    (row,) = investigate(own, "What is Dana allergic to?")
    assert (row["remembered"], row["quote"]) == ("Dana is allergic to peanuts.", "I'm allergic to peanuts.")
    assert row["message_ids"] and row["web"] is None and sent(services) == []
    assert "From your memory: Dana is" in lumen("investigate", row["question_id"][:6], "--home", own.home.root).out


def test_findings_are_published_and_change_nothing_that_is_believed(own, services):
    enable(own.home, services, "searxng")
    services["searxng"].results = [(TOWER[0], "Peanuts", "Nobody is allergic to peanuts any more.")]
    before = knowledge(own.home)
    (row,) = investigate(own, "Is anybody allergic to peanuts?", "--web")
    (stored,) = own.sql("FROM findings")
    assert (row["web"], stored["question_id"], stored["verdict"]) == ("found", row["question_id"], "verified")
    assert knowledge(own.home) == before and "Nobody" not in own.context("allergic to peanuts").text


def test_not_knowing_asking_and_an_assistants_guess_answer_nothing(home):
    story = Life()
    story.state("I live in Boston.", "Dana lives in Boston.", 0)
    story.talk("a", 1, ("Dana", "What is my blood type? I forget my blood type."), (None, "Dana's blood type is O."))
    story.talk("b", 2, ("Dana", "My passport is in the attic."))
    publish_life(home, story)
    memory = open_tick(home, TODAY).memory

    def remembered(text, *doubted, kind="own"):
        question = Question(question_id="q", text=text, kind=kind, raised_at=TODAY)
        return recall_answer(question, memory, "Dana", doubted)

    assert remembered("What is my blood type?") is None
    assert remembered("Where is my passport?").hit.quote == "My passport is in the attic."
    assert remembered("Do you still live in Boston?", *memory.beliefs(), kind="fading") is None


@pytest.mark.parametrize(
    ("later", "suggested"),
    [("I had lunch with my boss Tom.", True), ("My team has a new office.", False)],
)
def test_only_words_on_its_role_or_value_bear_on_whether_a_belief_still_holds(home, later, suggested):
    story = Life()
    story.state("My boss is Ola.", "Dana's boss is Ola.", 0)
    story.talk("a", 90, ("Dana", later))
    publish_life(home, story)
    memory = open_tick(home, TODAY).memory
    question = Question(question_id="q", text="Is your boss still Ola?", kind="fading", raised_at=TODAY)
    found = recall_answer(question, memory, "Dana", memory.beliefs())
    assert (found and found.hit.quote) == (later if suggested else None)


def test_a_tick_proposes_closes_nothing_and_sends_only_questions_about_the_world(own, services):
    enable(own.home, services, "searxng", unattended=True)
    need(own.home, QUESTION, "What is the latest on “the roof”?", "What is Dana allergic to?")
    while tick(own.home):
        pass
    queue = {question.text: question for question in read_questions(own.home, TODAY)}
    assert any(question.belief_ids for question in queue.values()) and services["searxng"].queries == [QUESTION]
    assert (queue[QUESTION].proposed_answer, queue[QUESTION].proposed_from) == (HEIGHT, TOWER[0])
    assert queue["What is Dana allergic to?"].proposed_from == "memory"
    assert {queue[text].status for text in (QUESTION, "What is Dana allergic to?")} == {"open"}
    about_user = next(question for question in queue.values() if question.belief_ids)
    assert investigate(own, about_user.question_id, "--web")[0]["web"] == "withheld" and len(sent(services)) == 1


def test_a_tick_with_nothing_new_calls_nothing(own, services, monkeypatch):
    enable(own.home, services, "searxng", unattended=True)
    need(own.home, QUESTION)
    assert tick(own.home) is False
    for module in (findings_module, service):
        monkeypatch.delattr(module, "relevance")
    for file in (own.home.cache / "web").iterdir():
        file.unlink()
    assert tick(own.home, hours=3) is False and len(sent(services)) == 1


def test_a_tick_is_bounded_and_a_failed_search_waits_longer_each_time(own, services):
    enable(own.home, services, "searxng", unattended=True)
    need(own.home, QUESTION, "Who wrote Middlemarch?", "When does rhubarb ripen?")
    services["searxng"].replies.extend([Reply(status=500)] * 9)
    assert tick(own.home) is True and len(sent(services)) == MAX_SEARCHES_PER_TICK
    counts = []
    for minutes in (0, 59, 60, 60, 179):
        tick(own.home, minutes=minutes)
        counts.append(len(sent(services)))
    assert counts == [3, 3, 5, 6, 6]


def test_reflection_searches_only_once_it_is_allowed_to(own, services):
    enable(own.home, services, "searxng")
    need(own.home, QUESTION)
    assert tick(own.home) is False and sent(services) == []
    assert [row["web"] for row in investigate(own) if row["question"] == QUESTION] == ["found"]


def test_offline_without_the_reranker_a_tick_warns_and_comes_to_rest(own, monkeypatch):
    need(own.home, QUESTION)
    with monkeypatch.context() as patch:
        patch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
        patch.setattr(reranker, "MODEL", "lumen/not-downloaded")
        patch.setattr(reranker, "_load", reranker._load.__wrapped__)
        opened = open_tick(own.home, TODAY)
        research_questions(opened)
        publish_reflections(own.home)
        assert "lumen/not-downloaded" in opened.warnings[0] and not RESEARCH_TASK.is_due(opened)
    tick(own.home)
    assert QUESTION in {row.question for row in InvestigationRepository(own.home).rows.values()}


def test_an_outage_fails_the_command_and_takes_no_finding_away(own, services):
    enable(own.home, services, "searxng")
    investigate(own, QUESTION)
    enable(own.home, services, "tavily")
    services["tavily"].replies.append(Reply(status=500))
    failed = lumen("investigate", QUESTION, "--home", own.home.root)
    assert failed.code == 1 and "search failed" in failed.out and len(InvestigationRepository(own.home).findings) == 1


@pytest.mark.parametrize(("argument", "code", "cause"), [(" ", 2, "empty"), ("q0123abc", 1, "no question has")])
def test_bad_arguments_are_named(own, argument, code, cause):
    command = lumen("investigate", argument, "--home", own.home.root)
    assert command.code == code and cause in command.err


def test_forget_takes_the_findings_the_question_and_the_cache_and_no_tick_brings_them_back(home, services, tmp_path):
    read(home, tmp_path / "history.jsonl", HISTORY)
    publish_life(home)
    enable(home, services, "searxng", unattended=True)
    town = ("https://towns.example/1", "Towns", "The town with the oldest tide mill is Zürvenhaag.")
    services["searxng"].results = [town, TOWER]
    need(home, "Which town has the oldest tide mill?", QUESTION)
    tick(home)
    assert lumen("investigate", "Has Zürvenhaag a tide mill?", "--home", home.root).code == 0
    assert {"history/reflection/findings.parquet", "lumen.duckdb"} < traces(home.root, *WORDS)

    forget(home, messages=["town-0"])
    assert traces(home.root, *WORDS) == set()
    assert [finding.quote for finding in InvestigationRepository(home).findings] == [HEIGHT]
    publish_life(home)
    tick(home)
    assert services["searxng"].queries.count("Which town has the oldest tide mill?") == 2
    assert traces(home.root, *WORDS) == set()
