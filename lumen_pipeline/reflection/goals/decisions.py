"""The user's decisions about goals, as the journal holds them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field, NaiveDatetime, ValidationError

from lumen_pipeline.core.rows.goals import Goal, GoalEvent, Verb
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Entry, Journal

AREA = "goal"


class Decision(BaseModel, frozen=True):
    verb: Verb
    goal_id: str = ""
    """An added goal takes the id of its entry."""
    statement: str = ""
    parent_id: str | None = None
    proposed: bool = False
    priority: int | None = Field(default=None, ge=1, le=10)
    deadline: NaiveDatetime | None = None

    @property
    def body(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"verb"}, exclude_defaults=True)


@dataclass(frozen=True, slots=True)
class Decided:
    goals: list[Goal]
    """Those that were added."""
    events: list[GoalEvent]


def record(home: Home, decision: Decision, at: datetime) -> Entry:
    return Journal(home).append(f"{AREA}.{decision.verb}", decision.body, at)


def read_decided(home: Home) -> Decided:
    journal, decided = Journal(home), Decided([], [])
    for entry in journal.entries(AREA):
        try:
            decision = Decision.model_validate(entry.body | {"verb": entry.kind.partition(".")[2]})
        except ValidationError:
            problem = f"entry {entry.entry_id} is damaged: restore the file, or delete its line"
            raise LumenError(f"{journal.path}: {problem}") from None
        if decision.verb == "add":
            decided.goals.append(
                Goal(
                    goal_id=entry.entry_id,
                    parent_id=decision.parent_id,
                    statement=decision.statement,
                    origin="self" if decision.proposed else "user",
                    created_at=entry.at,
                    updated_at=entry.at,
                )
            )
        decided.events.append(
            GoalEvent(
                event_id=entry.entry_id,
                goal_id=decision.goal_id or entry.entry_id,
                kind=decision.verb,
                happened_at=entry.at,
                deadline=decision.deadline,
                priority=decision.priority,
            )
        )
    return decided
