"""The questions that goals raise: whether one still stands, and what it needs to know."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta, tzinfo

from lumen_pipeline.core.rows.goals import Goal, GoalEvent
from lumen_pipeline.core.rows.questions import Raised
from lumen_pipeline.reflection.goals.settling import Standing
from lumen_pipeline.reflection.goals.telling import last_word
from lumen_pipeline.reflection.goals.wording import TRACKING
from lumen_pipeline.reflection.questions.decisions import REVIEW
from lumen_pipeline.reflection.wording import quoted
from lumen_pipeline.synthesis.markup import day

MOST_QUESTIONS = 8
WEIGHTS = {"unclear": 0.85, "overdue": 0.8, "stale": 0.65}
NEED_WEIGHT = 0.5
# A goal that nobody has mentioned for years is hardly worth a question.
HALF_LIFE = timedelta(days=365)
HOW = "Answer yes, done, or no to drop it."


def goal_questions(standing: Standing, now: datetime, zone: tzinfo) -> list[Raised]:
    raised = []
    for goal in standing.goals:
        if goal.status != "active" or goal.parent_id:
            continue
        story = standing.events[goal.goal_id]
        steps = [step for step in standing.goals if step.parent_id == goal.goal_id]
        worth = min(goal.priority / 7, 1.15) * 0.5 ** max((now.date() - goal.updated_at.date()) / HALF_LIFE, 0)
        keys = tuple(sorted({key for each in (goal, *steps) for key in each.message_keys}))
        utc_text = next(_doubt(goal, story, UTC))[0] if goal.review else None
        raised += [
            Raised("goal", goal.updated_at, (), text, why, goal.goal_id, round(weight * worth, 2), None, keys, utc_text)
            for text, why, weight in (_doubt(goal, story, zone) if goal.review else _needs(goal, story, steps))
        ]
    return sorted(raised, key=lambda each: -each.weight)[:MOST_QUESTIONS]


def _doubt(goal: Goal, story: Sequence[GoalEvent], zone: tzinfo) -> Iterator[tuple[str, str, float]]:
    """The date makes a later doubt about the same goal a new question."""
    if goal.review == "unclear" and (event := last_word(story, "unclear")):
        occasion = f"On {day(event.happened_at, zone)} you said {quoted(event.quote or '')}."
        why = "That may have ended it."
    elif goal.review == "overdue" and goal.deadline:
        occasion, why = f"It was due on {goal.deadline.date()}.", "Its deadline has passed."
    else:
        occasion, why = f"It last came up on {day(goal.updated_at, zone)}.", "It has gone quiet."
    yield f"{REVIEW}“{goal.statement}”? {occasion}", f"{why} {HOW}", WEIGHTS[goal.review or "stale"]


def _needs(goal: Goal, story: Sequence[GoalEvent], steps: Sequence[Goal]) -> Iterator[tuple[str, str, float]]:
    if goal.statement.startswith(TRACKING) and not last_word(story, "progress"):
        why = "You asked to keep track of it, and there is nothing on record since."
        yield f"What is the latest on “{goal.statement.removeprefix(TRACKING)}”?", why, NEED_WEIGHT
    for step in steps:
        yield from ((need, f"The steps of “{goal.statement}” depend on it.", NEED_WEIGHT) for need in step.needs)
