"""The decisions that the user and their agents can make about goals."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from lumen_pipeline.core.text import one_line
from lumen_pipeline.errors import LumenError
from lumen_pipeline.language.periods import deadline_in
from lumen_pipeline.reflection.goals.patterns import amounts, terms, verb_and_object
from lumen_pipeline.reflection.goals.rows import STATED_PRIORITY, Verb
from lumen_pipeline.reflection.goals.status import (
    AREA,
    PENDING,
    STATUS_AFTER,
    GoalDecision,
    GoalList,
    read_goals,
    record_decision,
)
from lumen_pipeline.sources.messages import sanitise
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Entry, Journal

MAX_GOAL_LENGTH = 300


@dataclass(frozen=True)
class GoalService:
    """Checks one decision and writes it to the journal. Each method but `undo` returns the goal's id.

    `questions.queue.publish_goals` then shows the decision in the store.
    """

    home: Home
    now: datetime

    @cached_property
    def standing(self) -> GoalList:
        return read_goals(self.home, self.now)

    def add(
        self, words: str, priority: int | None = None, by: str = "", under: str = "", *, proposed: bool = False
    ) -> str:
        """Add a goal, or a step `under` one. Without `by`, a deadline in the words counts."""
        statement = one_line(sanitise(words.encode(errors="replace").decode(), "user")).rstrip(".")
        if not terms(statement) or len(statement) > MAX_GOAL_LENGTH:
            raise LumenError(f"say what the goal is, in at most {MAX_GOAL_LENGTH} characters")
        parent = self.standing.find(under) if under else None
        if parent and (parent.parent_id or parent.status != "active"):
            raise LumenError("a step goes under an active goal that is not itself a step")
        parent_id = parent.goal_id if parent else None
        for goal in self.standing.goals:
            # An agent may not ask again for what the user has turned down.
            counts = goal.status in ("active", PENDING) or (proposed and goal.status == "abandoned")
            if counts and goal.parent_id == parent_id and _meaning(goal.statement) == _meaning(statement):
                raise LumenError(f"that is already goal {goal.goal_id[:8]}, which is {goal.status.replace('_', ' ')}")
        decision = GoalDecision(
            verb="add",
            statement=statement,
            parent_id=parent_id,
            proposed=proposed,
            priority=priority or (None if proposed else STATED_PRIORITY),
            deadline=self._deadline(by) if by else deadline_in(statement, self.home.today(self.now)),
        )
        return record_decision(self.home, decision, self.now).entry_id

    def decide(self, verb: Verb, name: str) -> str:
        goal = self.standing.find(name)
        if verb in ("approve", "reject") and goal.status != PENDING:
            raise LumenError(f"goal {goal.goal_id[:8]} is {goal.status}, and does not wait for approval")
        if verb != "keep" and goal.status == STATUS_AFTER[verb]:
            raise LumenError(f"goal {goal.goal_id[:8]} is already {goal.status}")
        record_decision(self.home, GoalDecision(verb=verb, goal_id=goal.goal_id), self.now)
        return goal.goal_id

    def prioritise(self, name: str, priority: int) -> str:
        goal_id = self.standing.find(name).goal_id
        record_decision(self.home, GoalDecision(verb="priority", goal_id=goal_id, priority=priority), self.now)
        return goal_id

    def set_deadline(self, name: str, when: str) -> str:
        goal_id, deadline = self.standing.find(name).goal_id, None if when == "none" else self._deadline(when)
        record_decision(self.home, GoalDecision(verb="deadline", goal_id=goal_id, deadline=deadline), self.now)
        return goal_id

    def undo(self, decision_id: str = "") -> Entry:
        """Undo the last decision, or the one whose id starts with `decision_id`."""
        journal = Journal(self.home)
        found = [entry for entry in journal.entries(AREA) if entry.entry_id.startswith(decision_id)]
        if not found or (decision_id and len(found) > 1):
            problem = "that is the id of no single decision" if decision_id else "there is no decision about goals"
            raise LumenError(f"nothing was undone: {problem}")
        journal.undo(found[-1], self.now)
        return found[-1]

    def _deadline(self, when: str) -> datetime:
        for words in (when, f"by {when}", f"in {when}"):
            if deadline := deadline_in(words, self.home.today(self.now)):
                return deadline
        raise LumenError(f"{when!r} is no day to come: write it as 2031-06-30, 'end of June' or 'in 3 months'")


def _meaning(statement: str) -> object:
    return verb_and_object(statement), amounts(statement)
