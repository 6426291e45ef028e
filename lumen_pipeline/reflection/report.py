"""Assemble the HTML report from the published store, with reflection's questions, goals and thoughts."""

from collections.abc import Mapping, Sequence, Set
from contextlib import nullcontext
from dataclasses import dataclass, fields
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any

from lumen_pipeline.core.rows.beliefs import Belief, Contradiction, Support
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.topics import Topic, TopicEdge
from lumen_pipeline.core.text import one_line
from lumen_pipeline.errors import LumenError
from lumen_pipeline.query import Memory
from lumen_pipeline.reflection.attention.service import compare_profiles
from lumen_pipeline.reflection.goals.rows import Goal
from lumen_pipeline.reflection.questions.rows import Question
from lumen_pipeline.reflection.state import Thought
from lumen_pipeline.sql import script
from lumen_pipeline.store.atomic import replacing
from lumen_pipeline.store.connection import fetch
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import from_arrow
from lumen_pipeline.synthesis.report import Passage, ReportRows, render_report, report_contents, seconds

COMPARED = ("focused", "butterfly")
MARGIN = 240  # characters of a message on each side of a quote

CLOSED_KEPT = 30
THOUGHTS_KEPT = 300


@dataclass(frozen=True, slots=True, kw_only=True)
class Reflections:
    questions: Sequence[Question]
    goals: Sequence[Goal]
    thoughts: Sequence[Thought]
    comparison: Mapping[str, Any]
    """The turns of two attention profiles, as `lumen mind compare` gives them."""


def write_report(home: Home, path: Path) -> dict[str, int]:
    """Write the report, readable only by its owner, and return the counts that it shows."""
    # Without the lock, a report could be read before a forget and written after it.
    with home.lock("copying") if home.database.exists() else nullcontext():
        material = _gather(home)
        contents = report_contents(material)
        shown = {belief["id"] for belief in contents["beliefs"]}
        contents |= _arrange_reflections(_reflections(home, material.as_of), shown, material.zone)
        try:
            with replacing(path) as scratch:
                scratch.touch(0o600)
                scratch.write_text(render_report(contents), encoding="utf-8", newline="\n")
        except OSError as error:
            raise LumenError(f"{path}: the report cannot be written: {error.strerror}") from None
    return dict(contents["counts"])


def _arrange_reflections(found: Reflections, shown: Set[str], zone: tzinfo) -> dict[str, Any]:
    """Return reflection's part of the report as plain values.

    `shown` holds the ids of the report's beliefs. Whatever cites another, such as a disputed one, is left out.
    """
    questions = [question for question in found.questions if shown >= set(question.belief_ids)]
    asked = sorted((question for question in questions if question.rank), key=lambda question: question.rank or 0)
    closed = [question for question in questions if question.status in ("answered", "closed") and question.closed_at]
    closed.sort(key=lambda question: (question.closed_at, question.question_id), reverse=True)
    goals = sorted(found.goals, key=lambda goal: (goal.step or 0, -goal.priority, goal.created_at, goal.goal_id))
    return {
        "questions": [_question(question, zone) for question in asked],
        "closedQuestions": [_question(question, zone) for question in closed[:CLOSED_KEPT]],
        "goals": [_goal(goal, shown, zone) for goal in goals],
        "thoughts": [_thought(thought, zone) for thought in _worth_showing(found.thoughts, shown)],
        "attention": {
            "shared": found.comparison["shared"],
            "divergeAt": found.comparison["diverge_at"],
            "profiles": [
                {**profile, "turns": [_turn(turn) for turn in profile["turns"]]}
                for profile in found.comparison["profiles"]
            ],
        },
    }


def _gather(home: Home) -> ReportRows:
    (found,) = Memory(home).sql(script("select_report"), {"margin": MARGIN})
    return ReportRows(
        user=home.settings().user,
        as_of=found["as_of"],
        zone=home.zone(),
        conversations=found["conversations"],
        topics=_rows(Topic, found["topics"]),
        edges=_rows(TopicEdge, found["edges"]),
        beliefs=_rows(Belief, found["beliefs"]),
        claims=_rows(Claim, found["claims"]),
        supports=_rows(Support, found["claims"]),
        contradictions=_rows(Contradiction, found["contradictions"]),
        passages={row.claim_id: row for row in _rows(Passage, found["passages"])},
        curves={row["belief_id"]: row["points"] for row in found["curves"]},
        bands=[[row["second"], *row["counts"]] for row in found["bands"]],
    )


def _reflections(home: Home, as_of: datetime) -> Reflections:
    """Read reflection's tables. A store from before reflection existed lacks them."""
    present = fetch(home, "SELECT table_name FROM duckdb_tables()")["table_name"].to_pylist()

    def table(name: str, row_type: type[Any]) -> list[Any]:
        return from_arrow(row_type, fetch(home, f"FROM {name}")) if name in present else []

    return Reflections(
        questions=table("questions", Question),
        goals=table("goals", Goal),
        thoughts=table("thoughts", Thought),
        comparison=compare_profiles(home, as_of, *COMPARED),
    )


def _rows(row_type: Any, found: Sequence[Mapping[str, Any]]) -> list[Any]:
    names = [field.name for field in fields(row_type)]
    return [row_type(**{name: row[name] for name in names if name in row}) for row in found]


def _worth_showing(thoughts: Sequence[Thought], shown: Set[str]) -> list[Thought]:
    """Return the newest thoughts, oldest first. A check that found nothing is kept only if it led to another."""
    parents = {thought.parent_id for thought in thoughts}
    kept = [
        thought
        for thought in thoughts
        if shown >= set(thought.belief_ids) and (thought.outcome != "upheld" or thought.thought_id in parents)
    ]
    return sorted(kept, key=lambda thought: thought.tick)[-THOUGHTS_KEPT:]


def _question(question: Question, zone: tzinfo) -> dict[str, object]:
    return {
        "id": question.question_id,
        "kind": question.kind,
        "text": one_line(question.text),
        "why": one_line(question.why),
        "topic": question.topic_id,
        "beliefs": question.belief_ids,
        "proposal": question.proposed_answer and one_line(question.proposed_answer),
        "proposedFrom": question.proposed_from and one_line(question.proposed_from),
        "closedAt": question.closed_at and seconds(question.closed_at, zone),
        "closedBy": question.closed_by,
        "answer": question.answer and one_line(question.answer),
    }


def _goal(goal: Goal, shown: Set[str], zone: tzinfo) -> dict[str, object]:
    return {
        "id": goal.goal_id,
        "parent": goal.parent_id,
        "text": one_line(goal.statement),
        "status": goal.status,
        "review": goal.review,
        "progress": round(goal.progress, 2),
        "since": seconds(goal.created_at, zone),
        "deadline": goal.deadline and seconds(goal.deadline, UTC),  # already on the user's calendar
        "quote": goal.quote and one_line(goal.quote),
        "beliefs": [key for key in goal.belief_ids if key in shown],
    }


def _thought(thought: Thought, zone: tzinfo) -> dict[str, object]:
    return {
        "id": thought.thought_id,
        "parent": thought.parent_id,
        "text": one_line(thought.text),
        "question": thought.question and one_line(thought.question),
        "at": seconds(thought.thought_at, zone),
        "faculty": thought.faculty,
        "kind": thought.kind,
        "tier": thought.tier,
        "cost": thought.cost,
        "outcome": thought.outcome,
        "beliefs": thought.belief_ids,
    }


def _turn(turn: Mapping[str, Any]) -> dict[str, object]:
    plain = {name: turn[name] for name in ("kind", "id", "score", "topic", "reasons")}
    return plain | {"text": one_line(turn["text"]), "topic": turn["topic"] and one_line(turn["topic"])}
