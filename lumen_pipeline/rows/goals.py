"""What the user is working towards."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

GoalStatus = Literal["active", "blocked", "achieved", "abandoned", "pending_user_approval"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Goal:
    """One goal or subgoal."""

    goal_id: Annotated[str, "Made from where it was first stated."]
    parent_id: Annotated[str | None, "The goal that it is a part of."] = None
    statement: Annotated[str, "The goal."]
    origin: Annotated[Literal["user", "self", "decomposed"], "user, self (Lumen proposed it) or decomposed."] = "user"
    status: Annotated[GoalStatus, "active, blocked, achieved, abandoned or pending_user_approval."] = "active"
    priority: Annotated[int, "From 1 to 10."] = 5
    progress: Annotated[float, "From 0 to 1."] = 0.0
    deadline: Annotated[datetime | None, "When it is due, in UTC."] = None
    created_at: Annotated[datetime, "When it was first stated, in UTC."]
    updated_at: Annotated[datetime, "When something last bore on it, in UTC."]
    belief_ids: Annotated[tuple[str, ...], "The beliefs that bear on it."] = ()
    message_keys: Annotated[tuple[str, ...], "The messages that it rests on. It is forgotten with any of them."] = ()
