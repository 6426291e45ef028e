"""The goals of a home: what the last tick found, under the journal as it is now. No model is loaded."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from lumen_pipeline.core.rows.goals import Goal, GoalEvent
from lumen_pipeline.reflection.goals.decisions import read_decided
from lumen_pipeline.reflection.goals.settling import Standing, settle
from lumen_pipeline.reflection.questions.decisions import verdicts
from lumen_pipeline.reflection.shelf import Shelf
from lumen_pipeline.store.evidence.copies import ReplacedKeys
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal

FOUND = Shelf("goals", Goal)
HEARD = Shelf("goal_events", GoalEvent)


def read_goals(home: Home, now: datetime) -> Standing:
    return under_journal(home, FOUND.read(home), HEARD.read(home), now)


def under_journal(home: Home, found: Sequence[Goal], heard: Sequence[GoalEvent], now: datetime) -> Standing:
    decided = read_decided(home)
    answers = [
        GoalEvent(event_id=each.entry_id, goal_id=each.goal_id, kind=each.goal_verb, happened_at=each.at)
        for each in verdicts(Journal(home).entries("belief"))
        if each.goal_id and each.goal_verb
    ]
    # A goal's id comes from its message, which a better copy may have replaced since the decision.
    events = [*decided.events, *answers]
    named = {event.goal_id for event in events} | {goal.parent_id for goal in decided.goals if goal.parent_id}
    moved = ReplacedKeys(home).successors(named - {event.event_id for event in heard})
    added = [
        replace(goal, parent_id=goal.parent_id and moved.get(goal.parent_id, goal.parent_id)) for goal in decided.goals
    ]
    events = [replace(event, goal_id=moved.get(event.goal_id, event.goal_id)) for event in events]
    return settle([*found, *added], [*heard, *events], now, home.zone())
