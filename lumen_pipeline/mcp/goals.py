"""The tools for goals. Their docstrings are what an agent is told about them."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from lumen_pipeline.core.times import utc_now
from lumen_pipeline.mcp.reading import as_data
from lumen_pipeline.query import Memory
from lumen_pipeline.reflection.goals.service import GoalService
from lumen_pipeline.reflection.goals.status import read_goals
from lumen_pipeline.reflection.questions.queue import publish_goals

MOST_GOALS, MOST_EVENTS = 60, 3
SHOWN = ("goal_id", "parent_id", "subject", "statement", "origin", "status", "review", "priority", "deadline", "quote")


@dataclass(frozen=True)
class Pursuing:
    memory: Memory

    def goals(self, closed: Annotated[bool, Field(description="Also those achieved or abandoned.")] = False) -> str:
        """List what the user is working towards, the most pressing first: each goal with its quote, deadline, steps
        and latest news. One that is pending_user_approval is only a proposal."""
        standing = read_goals(self.memory.home, utc_now())
        rows = [
            {name: value for name in SHOWN if (value := getattr(goal, name)) is not None}
            | {
                "latest": [
                    {"at": event.happened_at, "kind": event.kind, "quote": event.quote}
                    for event in standing.events[goal.goal_id][-MOST_EVENTS:]
                ]
            }
            for goal in (standing.goals if closed else standing.open)[:MOST_GOALS]
        ]
        return as_data(json.loads(json.dumps(rows, default=datetime.isoformat)))

    def add_goal(
        self,
        goal: Annotated[str, Field(description="A lasting aim, as a command: 'Run a marathon'.")],
        deadline: Annotated[str, Field(description="An ISO date, if it has one.")] = "",
        priority: Annotated[int | None, Field(ge=1, le=10, description="10 is the highest.")] = None,
        said_by: Annotated[
            Literal["user", "agent"],
            Field(description="`user` only if the user asked for this goal. `agent` makes it a proposal."),
        ] = "agent",
    ) -> str:
        """Add a goal for the user. By default it waits for their approval, and your own idea always does."""
        desk = GoalService(self.memory.home, utc_now())
        proposed = said_by == "agent" or desk.home.settings().mcp.require_approval
        goal_id = desk.add(goal, priority, deadline, proposed=proposed)
        publish_goals(desk.home, desk.now)
        waits = f" It waits for `lumen review`, or `lumen goals approve {goal_id[:8]}`." if proposed else ""
        return f"Added as goal {goal_id}.{waits}"
