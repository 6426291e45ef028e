"""Asking whether a goal still stands, and reading the user's answer as a decision about it."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from lumen_pipeline.reflection.questions.decisions import verdicts
from lumen_pipeline.rows.goals import Goal, GoalEvent, Review, Verb
from lumen_pipeline.store.journal import Entry
from lumen_pipeline.synthesis.markup import day

OCCASIONS: dict[Review, str] = {
    "unclear": "What you said on {} may mean that it is over.",
    "overdue": "It was due on {}.",
    "stale": "It last came up on {}.",
}
VERBS: dict[str, Verb] = {"yes": "keep", "no": "drop", "done": "done"}


def still_on_it(goal: Goal, review: Review, moment: datetime) -> str:
    """The date makes a later doubt about the same goal a new question."""
    return f"Are you still working on “{goal.statement}”? {OCCASIONS[review].format(day(moment))}"


def answered(entries: Iterable[Entry]) -> Iterator[GoalEvent]:
    for verdict in verdicts(entries):
        if verdict.goal_id and (verb := VERBS.get(verdict.stance or "")):
            yield GoalEvent(event_id=verdict.entry_id, goal_id=verdict.goal_id, kind=verb, happened_at=verdict.at)
