"""The list of reflection's tasks, and what is done for all of them: scheduling, publishing and forgetting."""

from dataclasses import replace
from datetime import timedelta

from lumen_pipeline.core.times import utc_now
from lumen_pipeline.reflection.attention.scoring import ATTENTION_TASK, TURNS
from lumen_pipeline.reflection.audit.skeptic import AUDIT_TASK
from lumen_pipeline.reflection.goals.status import GOALS_TASK
from lumen_pipeline.reflection.questions.queue import QUESTIONS_TASK
from lumen_pipeline.reflection.research.repository import RESEARCH_TASK
from lumen_pipeline.reflection.resonator import RESONATOR_TASK
from lumen_pipeline.reflection.state import THOUGHTS, LastTick, Thought, last_tick, record_tick
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.reflection.tuning.service import TUNING_TASK
from lumen_pipeline.steps.publishing import Upcoming
from lumen_pipeline.store.erasure import Erasure
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import PlainTable, publish_plain

TASKS = (AUDIT_TASK, RESONATOR_TASK, GOALS_TASK, QUESTIONS_TASK, ATTENTION_TASK, RESEARCH_TASK, TUNING_TASK)

MAX_KEPT = 5000


def reflection_tables(home: Home, upcoming: Upcoming | None = None) -> list[PlainTable]:
    """Return all of reflection's tables, for the upcoming store or else for the published one."""
    tables = (table for task in TASKS if task.tables for table in task.tables(home, upcoming))
    return [PlainTable("thoughts", Thought, THOUGHTS.read(home)), *tables]


def publish_reflections(home: Home) -> None:
    """Replace reflection's tables in the store, and leave the others as they are."""
    with home.create().lock("publish"):
        publish_plain(home, reflection_tables(home))


def forget_reflections(home: Home, erasure: Erasure) -> None:
    """Delete every row of reflection that rests on forgotten text or repeats it."""
    THOUGHTS.discard(home, erasure.takes)
    for task in TASKS:
        if task.forget:
            task.forget(home, erasure)


def is_idle(tick: Tick) -> bool:
    """Return True if reflection has nothing to do. Loads no model."""
    if tick.situation != last_tick(tick.home).situation:
        return False
    return not any(task.is_due(tick) for task in TASKS if task.is_due)


def finish_tick(tick: Tick) -> int:
    """Expire old thoughts and turns, publish, and record the tick. Return the number of thoughts kept.

    The tick is recorded last, so after a crash the next one repeats its work.
    """
    # A clock that is set ahead, to see what would fade, must not expire what is kept.
    since = min(tick.now, utc_now()) - timedelta(days=tick.settings.reflection.keep_days)
    recent = {each.thought_id for each in tick.thoughts[-MAX_KEPT:] if each.thought_at >= since}
    kept = {
        each.thought_id: each for each in tick.thoughts if each.thought_id in recent or _is_open_finding(tick, each)
    }
    THOUGHTS.write(
        tick.home, [replace(t, parent_id=t.parent_id if t.parent_id in kept else None) for t in kept.values()]
    )
    TURNS.write(tick.home, [turn for turn in TURNS.read(tick.home)[-MAX_KEPT:] if turn.focused_at >= since])
    publish_reflections(tick.home)
    record_tick(tick.home, LastTick(number=tick.number, at=tick.now, situation=tick.situation))
    return len(kept)


def _is_open_finding(tick: Tick, thought: Thought) -> bool:
    """Return True for a skeptic's finding on beliefs that are still held. It is kept, as no check is repeated."""
    held = (key in tick.beliefs and tick.beliefs[key].state in ("active", "suspect") for key in thought.belief_ids)
    return thought.faculty == "skeptic" and thought.outcome in ("conflict", "doubted") and all(held)
