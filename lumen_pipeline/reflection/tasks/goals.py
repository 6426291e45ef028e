"""The faculty that keeps the user's goals."""

from datetime import datetime

from lumen_pipeline.core.rows.goals import Goal, GoalEvent
from lumen_pipeline.reflection.faculty import Faculty, Upcoming
from lumen_pipeline.reflection.goals.book import FOUND, HEARD, read_goals
from lumen_pipeline.reflection.goals.review import goal_questions
from lumen_pipeline.reflection.goals.settling import Standing
from lumen_pipeline.reflection.questions.shelves import CLOCK
from lumen_pipeline.reflection.tasks.publishing import publish_reflections
from lumen_pipeline.reflection.tasks.questions import raise_questions
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.store.erasure import Erasure
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import PlainTable


def publish_goals(home: Home, now: datetime) -> Standing:
    """Show a decision in the store and the queue at once, without waiting for a run."""
    with home.create().lock("publish"):
        standing = _review(home, now)
        publish_reflections(home)
    return standing


def _work(tick: Tick) -> int:
    from lumen_pipeline.reflection.goals.gathering import gather_goals

    gather_goals(tick)
    return len(_review(tick.home, tick.now).goals)


def _review(home: Home, now: datetime) -> Standing:
    standing = read_goals(home, now)
    raise_questions(home, "goal", goal_questions(standing, now, home.zone()))
    return standing


def _tables(home: Home, upcoming: Upcoming | None) -> list[PlainTable]:
    """By the last tick's clock, or the store's if that is later."""
    standing = read_goals(home, max([*(row.at for row in CLOCK.read(home)), upcoming[1] if upcoming else datetime.min]))
    events = [event for story in standing.events.values() for event in story]
    return [PlainTable("goals", Goal, standing.goals), PlainTable("goal_events", GoalEvent, events)]


def _forget(home: Home, erasure: Erasure) -> None:
    """A step may paraphrase what is forgotten, so all go. The next tick has the others back from kept methods."""
    HEARD.discard(home, erasure.takes)
    FOUND.discard(home, lambda goal: goal.origin == "decomposed" or erasure.takes(goal))


FACULTY = Faculty(
    name="goals",
    doing="Following goals",
    description="A row is a goal or a step of one: found in the user's words, added by them, or proposed.",
    row_type=Goal,
    work=_work,
    tables=_tables,
    forget=_forget,
)
