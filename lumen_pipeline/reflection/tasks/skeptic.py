"""The skeptic's rounds: a bounded number of beliefs in each tick, until all have had their look."""

from datetime import timedelta
from typing import Literal

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.reflection import Scrutiny
from lumen_pipeline.query.memory import GroundedBelief
from lumen_pipeline.reflection.faculty import Faculty
from lumen_pipeline.reflection.shelf import Shelf
from lumen_pipeline.reflection.tick import Tick

Look = Literal["conflicts", "audit"]

SCRUTINIES = Shelf("scrutinies", Scrutiny)
PER_TICK = 40
CONFIDENT = 0.5
OLD = timedelta(days=90)


def _work(tick: Tick) -> int:
    from lumen_pipeline.reflection.skeptic.audit import audit
    from lumen_pipeline.reflection.skeptic.conflicts import look_for_conflicts

    looks = {(row.belief_id, row.kind): row for row in SCRUTINIES.read(tick.home) if row.belief_id in tick.beliefs}
    for kind, waiting in _waiting(tick).items():
        if chosen := waiting[:PER_TICK]:
            (audit if kind == "audit" else look_for_conflicts)(tick, chosen)
            looks |= {(b.belief_id, kind): Scrutiny(b.belief_id, kind, tick.now, _version(tick, b)) for b in chosen}
    SCRUTINIES.write(tick.home, looks.values())
    return len(looks)


def _waiting(tick: Tick) -> dict[Look, list[GroundedBelief]]:
    """One look is enough: a belief that arrives later is compared with this one in its own turn."""
    from lumen_pipeline.reflection.meaning import oldest_first, standing

    done = {(row.belief_id, row.kind): row.version for row in SCRUTINIES.read(tick.home)}
    confident = [belief for belief in standing(tick) if belief.confidence >= CONFIDENT]
    # What was said in two conversations is hardly a misreading.
    old = [b for b in confident if b.evidence and b.witnesses == 1 and tick.now - b.last_confirmed_at >= OLD]
    wanted: dict[Look, list[GroundedBelief]] = {"conflicts": confident, "audit": oldest_first(old)}
    return {
        kind: [belief for belief in beliefs if done.get((belief.belief_id, kind)) != _version(tick, belief)]
        for kind, beliefs in wanted.items()
    }


def _version(tick: Tick, belief: GroundedBelief) -> str:
    return content_hash(belief.statement, tick.models_version)


FACULTY = Faculty(
    name="scrutinies",
    doing="Looking for missed conflicts",
    description="A row is one look of the skeptic at a confident belief: for conflicts, or against its source.",
    row_type=Scrutiny,
    work=_work,
    is_due=lambda tick: any(_waiting(tick).values()),
    # A finding may go for a mere word that it shares with what is forgotten, so every belief gets a new look.
    forget=lambda home, _: SCRUTINIES.clear(home),
)
