"""Whether a tick has anything to do, and how it ends."""

from dataclasses import replace
from datetime import timedelta

from lumen_pipeline.core.rows.reflection import Thought
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.reflection.shelf import THOUGHTS, TURNS
from lumen_pipeline.reflection.state import LastTick, last_tick, record_tick
from lumen_pipeline.reflection.tasks.faculties import FACULTIES
from lumen_pipeline.reflection.tasks.publishing import publish_reflections
from lumen_pipeline.reflection.tick import Tick

MOST_KEPT = 5000


def is_idle(tick: Tick) -> bool:
    """It loads no model."""
    if tick.situation != last_tick(tick.home).situation:
        return False
    return not any(faculty.is_due(tick) for faculty in FACULTIES if faculty.is_due)


def finish_tick(tick: Tick) -> int:
    """The tick counts only once it is published: after a crash, the next one goes over the same ground."""
    # A clock that is set ahead, to see what would fade, must not expire what is kept.
    since = min(tick.now, utc_now()) - timedelta(days=tick.settings.reflection.keep_days)
    recent = {each.thought_id for each in tick.thoughts[-MOST_KEPT:] if each.thought_at >= since}
    kept = {each.thought_id: each for each in tick.thoughts if each.thought_id in recent or _stands(tick, each)}
    THOUGHTS.write(
        tick.home, [replace(t, parent_id=t.parent_id if t.parent_id in kept else None) for t in kept.values()]
    )
    TURNS.write(tick.home, [turn for turn in TURNS.read(tick.home)[-MOST_KEPT:] if turn.focused_at >= since])
    publish_reflections(tick.home)
    record_tick(tick.home, LastTick(number=tick.number, at=tick.now, situation=tick.situation))
    return len(kept)


def _stands(tick: Tick, thought: Thought) -> bool:
    """The skeptic looks once, so what it found is kept while the beliefs are held."""
    held = (key in tick.beliefs and tick.beliefs[key].state in ("active", "suspect") for key in thought.belief_ids)
    return thought.faculty == "skeptic" and thought.outcome in ("conflict", "doubted") and all(held)
