"""Where each goal stands: what was said of it and what was decided, taken in order of time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo

from lumen_pipeline.core.rows.goals import Goal, GoalEvent, GoalStatus
from lumen_pipeline.core.times import local_time
from lumen_pipeline.errors import LumenError

STALE_AFTER = timedelta(days=60)
PROPOSED_FOR = timedelta(days=90)
MOST_PROPOSALS = 3
PENDING: GoalStatus = "pending_user_approval"
ORDER: tuple[GoalStatus, ...] = ("active", PENDING, "achieved", "abandoned")
COMMANDS: dict[str, GoalStatus] = {"approve": "active", "keep": "active", "done": "achieved"}
COMMANDS |= {"drop": "abandoned", "reject": "abandoned"}


@dataclass(frozen=True)
class Standing:
    goals: list[Goal]
    """The most pressing first, each followed by its subgoals."""
    events: dict[str, list[GoalEvent]]
    """By goal, oldest first."""

    @property
    def open(self) -> list[Goal]:
        """The active and the proposed, with all their steps."""
        tops = {goal.goal_id for goal in self.goals if goal.status in ("active", PENDING)}
        return [goal for goal in self.goals if (goal.parent_id or goal.goal_id) in tops]

    def find(self, name: str) -> Goal:
        """By its id, a former id, the start of either, or some of its words."""
        name = name.strip()
        found = [
            goal
            for goal in self.goals
            if len(name) >= 4 and any(each.startswith(name) for each in _ids(goal, self.events[goal.goal_id]))
        ] or [goal for goal in self.goals if name and name.casefold() in goal.statement.casefold()]
        if len(tops := [goal for goal in found if not goal.parent_id]) == 1:
            found = tops if all(goal.parent_id in (None, tops[0].goal_id) for goal in found) else found
        if not found:
            raise LumenError("no goal has that id or those words: `lumen goals --all` lists them")
        if len(found) > 1:
            raise LumenError(f"that fits {len(found)} goals: {', '.join(goal.goal_id[:8] for goal in found)}")
        return found[0]


def settle(goals: Sequence[Goal], events: Sequence[GoalEvent], now: datetime, zone: tzinfo) -> Standing:
    """A decision may name a goal by any of its sayings, since a backfill can bring an earlier one."""
    current = {event.event_id: event.goal_id for event in events if event.kind in ("said", "mused")}
    stories: dict[str, list[GoalEvent]] = defaultdict(list)
    for event in sorted(events, key=lambda event: event.happened_at):
        goal_id = current.get(event.goal_id, event.goal_id)
        stories[goal_id].append(replace(event, goal_id=goal_id))
    children = defaultdict(list)
    known = {goal.goal_id for goal in goals}
    for goal in goals:
        parent = current.get(goal.parent_id or "", goal.parent_id)
        # What the user added outlives its parent. An LLM's step does not.
        parent = parent if parent in known or goal.origin == "decomposed" else None
        children[parent].append(_followed(replace(goal, parent_id=parent), stories[goal.goal_id]))

    waiting = [goal for goal in children[None] if goal.status == PENDING and goal.quote]
    fresh = sorted((goal for goal in waiting if now - goal.updated_at <= PROPOSED_FOR), key=_pressing)
    withheld = set(waiting) - set(fresh[:MOST_PROPOSALS])
    families = [
        _family(goal, children[goal.goal_id], stories[goal.goal_id], now, zone)
        for goal in children[None]
        if goal not in withheld
    ]
    listed = [goal for family in sorted(families, key=lambda family: _pressing(family[0])) for goal in family]
    return Standing(listed, {goal.goal_id: stories[goal.goal_id] for goal in listed})


def _followed(goal: Goal, story: Sequence[GoalEvent]) -> Goal:
    """Words close only an active goal. Stating it anew opens it again, without its old deadline."""
    status = PENDING if goal.origin == "self" else "active"
    priority, deadline, updated = goal.priority, None, goal.created_at
    for event in story:
        if event.kind == "said" and status != "active":
            status, deadline = "active", None
        elif event.kind in ("achieved", "abandoned") and status in ("active", PENDING):
            status = "achieved" if event.kind == "achieved" else "abandoned"
        elif event.kind not in COMMANDS and status in ("achieved", "abandoned"):
            if event.quote:
                continue
        else:
            status = COMMANDS.get(event.kind, status)
        deadline = event.deadline if event.kind == "deadline" else event.deadline or deadline
        priority, updated = event.priority or priority, event.happened_at
    return replace(
        goal,
        status=status,
        priority=priority,
        deadline=deadline,
        updated_at=updated,
        belief_ids=tuple(dict.fromkeys(event.belief_id for event in story if event.belief_id)),
        message_keys=tuple(sorted({*goal.message_keys, *(event.message_key for event in story if event.message_key)})),
    )


def _family(goal: Goal, steps: Sequence[Goal], story: Sequence[GoalEvent], now: datetime, zone: tzinfo) -> list[Goal]:
    """The steps that were open when a goal closed are moot, and left out."""
    counted = [step for step in steps if step.status in ("active", "achieved")]
    share = sum(step.status == "achieved" for step in counted) / max(len(counted), 1)
    updated = max([goal.updated_at, *(step.updated_at for step in steps)])
    goal = replace(goal, progress=1.0 if goal.status == "achieved" else round(share, 3), updated_at=updated)
    if goal.status == "active":
        answers = [event for event in story if event.kind in ("said", "unclear", "deadline", *COMMANDS)]
        heard = answers[-1].happened_at if answers else goal.created_at
        if answers and answers[-1].kind == "unclear":
            goal = replace(goal, review="unclear")
        elif goal.deadline and local_time(heard, zone) <= goal.deadline < local_time(now, zone):
            goal = replace(goal, review="overdue")
        elif now - updated > STALE_AFTER:
            goal = replace(goal, review="stale")
    shown = [step for step in steps if goal.status == "active" or step.status != "active"]
    shown.sort(key=lambda step: (step.step is None, step.step, step.created_at))
    return [goal, *(replace(step, progress=float(step.status == "achieved")) for step in shown)]


def _pressing(goal: Goal) -> tuple[object, ...]:
    due = goal.deadline or datetime.max
    return ORDER.index(goal.status), -goal.priority, due, datetime.max - goal.updated_at, goal.goal_id


def _ids(goal: Goal, story: Sequence[GoalEvent]) -> list[str]:
    return [goal.goal_id, *(event.event_id for event in story if event.kind in ("said", "mused"))]
