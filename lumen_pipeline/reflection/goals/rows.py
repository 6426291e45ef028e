"""Goals and their events: the rows, their files, and how they are put in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Annotated, Literal

from lumen_pipeline.reflection.state import ParquetTable
from lumen_pipeline.synthesis.markup import day

GoalStatus = Literal["active", "achieved", "abandoned", "pending_user_approval"]
GoalOrigin = Literal["user", "self", "decomposed"]
Review = Literal["unclear", "overdue", "stale"]
Verb = Literal["add", "approve", "reject", "done", "drop", "keep", "priority", "deadline"]
Happening = Literal["said", "mused", "progress", "achieved", "abandoned", "unclear"]
GoalEventKind = Literal[Happening, Verb]

STATED_PRIORITY = 7

EVENT_LABELS = {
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


@dataclass(frozen=True, slots=True, kw_only=True)
class Goal:
    """One goal or subgoal."""

    goal_id: Annotated[str, "Made from where it was first stated."]
    parent_id: Annotated[str | None, "The goal that it is a part of."] = None
    subject: Annotated[str | None, "Who stated it. Null for one that was added."] = None
    statement: Annotated[str, "The goal, as a command to oneself."]
    origin: Annotated[GoalOrigin, "user, self (Lumen or an agent proposed it) or decomposed."] = "user"
    status: Annotated[GoalStatus, "active, achieved, abandoned or pending_user_approval."] = "active"
    review: Annotated[Review | None, "Why an active goal needs the user's word: unclear, overdue or stale."] = None
    priority: Annotated[int, "From 1 to 10."] = 5
    progress: Annotated[float, "1 once achieved, else the share of its subgoals that are."] = 0.0
    deadline: Annotated[datetime | None, "The last second of the day it is due, on the user's own clock."] = None
    created_at: Annotated[datetime, "When it was first stated, in UTC."]
    updated_at: Annotated[datetime, "When something last bore on it, in UTC."]
    quote: Annotated[str | None, "The exact words in which it was stated."] = None
    message_key: Annotated[str | None, "The message that holds the quote."] = None
    step: Annotated[int | None, "A subgoal's place among its parent's, from 1."] = None
    method: Annotated[str | None, "The pattern of the method that gave a subgoal."] = None
    needs: Annotated[tuple[str, ...], "Of a first step: what its method needs to know."] = ()
    belief_ids: Annotated[tuple[str, ...], "The beliefs that bear on it."] = ()
    message_keys: Annotated[tuple[str, ...], "The messages that it rests on. It is forgotten with any of them."] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class GoalEvent:
    """Something that was said or decided about a goal."""

    event_id: Annotated[str, "For a saying, also a former id of the goal. For a decision, its id in the journal."]
    goal_id: Annotated[str, "The goal."]
    kind: Annotated[
        GoalEventKind,
        "From people's words: said, mused, progress, achieved, abandoned or unclear. Else the verb of a command.",
    ]
    happened_at: Annotated[datetime, "When it was said or decided, in UTC."]
    quote: Annotated[str | None, "The exact words."] = None
    speaker: Annotated[str | None, "Who said them."] = None
    message_key: Annotated[str | None, "The message that holds them."] = None
    belief_id: Annotated[str | None, "The belief that they support."] = None
    deadline: Annotated[datetime | None, "The deadline that it set."] = None
    priority: Annotated[int | None, "The priority that it set."] = None


GOALS = ParquetTable("goals", Goal)

GOAL_EVENTS = ParquetTable("goal_events", GoalEvent)


def status_notes(goal: Goal, zone: tzinfo) -> list[str]:
    """Return short notes on where a goal stands. They give dates, so that they do not change from day to day."""
    if goal.status in ("achieved", "abandoned"):
        return [f"{goal.status} on {day(goal.updated_at, zone)}"]
    said = ["proposed"] if goal.status == "pending_user_approval" else []
    if goal.deadline:
        said.append(f"{'was due' if goal.review == 'overdue' else 'due'} {goal.deadline.date()}")
    if goal.progress:
        said.append(f"{goal.progress:.0%} of its steps done")
    doubts = {"unclear": "may be over", "stale": f"no news since {day(goal.updated_at, zone)}"}
    return [*said, doubts[goal.review]] if goal.review in doubts else said


def event_label(event: GoalEvent) -> str:
    """Return what happened, in a few words."""
    if event.kind == "priority":
        return f"priority set to {event.priority}"
    if event.kind == "deadline":
        return f"deadline set to {event.deadline.date()}" if event.deadline else "deadline removed"
    return EVENT_LABELS[event.kind]


def last_event(events: Sequence[GoalEvent], *kinds: str) -> GoalEvent | None:
    """Return the latest event of any of these kinds."""
    return next((event for event in reversed(events) if event.kind in kinds), None)
