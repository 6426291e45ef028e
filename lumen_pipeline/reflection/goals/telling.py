"""Goals in words, for the terminal, the digest and the questions."""

from collections.abc import Sequence
from datetime import tzinfo

from lumen_pipeline.core.rows.goals import Goal, GoalEvent
from lumen_pipeline.synthesis.markup import day

HAPPENINGS = {
    "said": "stated",
    "mused": "came up",
    "progress": "progress",
    "achieved": "achieved",
    "abandoned": "given up",
    "unclear": "may be over",
    "add": "added",
    "approve": "approved",
    "reject": "rejected",
    "done": "marked done",
    "drop": "dropped",
    "keep": "kept",
}


def remarks(goal: Goal, zone: tzinfo) -> list[str]:
    """Where it stands, in dates, so that the words do not change from day to day."""
    if goal.status in ("achieved", "abandoned"):
        return [f"{goal.status} on {day(goal.updated_at, zone)}"]
    said = ["proposed"] if goal.status == "pending_user_approval" else []
    if goal.deadline:
        said.append(f"{'was due' if goal.review == 'overdue' else 'due'} {goal.deadline.date()}")
    if goal.progress:
        said.append(f"{goal.progress:.0%} of its steps done")
    doubts = {"unclear": "may be over", "stale": f"no news since {day(goal.updated_at, zone)}"}
    return [*said, doubts[goal.review]] if goal.review in doubts else said


def happening(event: GoalEvent) -> str:
    if event.kind == "priority":
        return f"priority set to {event.priority}"
    if event.kind == "deadline":
        return f"deadline set to {event.deadline.date()}" if event.deadline else "deadline removed"
    return HAPPENINGS[event.kind]


def last_word(story: Sequence[GoalEvent], *kinds: str) -> GoalEvent | None:
    return next((event for event in reversed(story) if event.kind in kinds), None)
