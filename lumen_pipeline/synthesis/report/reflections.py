"""What the report shows of reflection, as plain values."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Any

from lumen_pipeline.core.rows.goals import Goal
from lumen_pipeline.core.rows.questions import Question
from lumen_pipeline.core.rows.reflection import Thought
from lumen_pipeline.core.text import one_line
from lumen_pipeline.synthesis.report.document import seconds

CLOSED_KEPT = 30
THOUGHTS_KEPT = 300


@dataclass(frozen=True, slots=True, kw_only=True)
class Reflections:
    questions: Sequence[Question]
    goals: Sequence[Goal]
    thoughts: Sequence[Thought]
    comparison: Mapping[str, Any]
    """The turns of two attention profiles, as `lumen mind compare` gives them."""


def arrange_reflections(found: Reflections, shown: Set[str], zone: tzinfo) -> dict[str, Any]:
    """`shown` holds the ids of the report's beliefs. What cites any other, such as a disputed one, is left out."""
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


def _worth_showing(thoughts: Sequence[Thought], shown: Set[str]) -> list[Thought]:
    """The newest, oldest first. A check that found nothing is shown only if it led somewhere."""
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
