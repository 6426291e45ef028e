"""The goals of a home: what the last tick found, under the journal as it is now. No model is loaded."""

from datetime import datetime

from lumen_pipeline.reflection.goals.decisions import read_decided
from lumen_pipeline.reflection.goals.settling import Standing, settle
from lumen_pipeline.reflection.shelf import Shelf
from lumen_pipeline.rows.goals import Goal, GoalEvent
from lumen_pipeline.store.home import Home

FOUND = Shelf("goals", Goal)
HEARD = Shelf("goal_events", GoalEvent)


def read_goals(home: Home, now: datetime) -> Standing:
    decided = read_decided(home)
    return settle([*FOUND.read(home), *decided.goals], [*HEARD.read(home), *decided.events], now)
