"""The question queue as a faculty, and what the other faculties bring to it."""

from collections.abc import Iterable
from datetime import datetime

from lumen_pipeline.core.rows.questions import Question, QueueClock, Raised
from lumen_pipeline.reflection.faculty import Faculty, Upcoming
from lumen_pipeline.reflection.questions.material import Material
from lumen_pipeline.reflection.questions.reading import queue_of, read_material, read_questions
from lumen_pipeline.reflection.questions.shelves import CLOCK, PROPOSALS, RAISED
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.store.connection import fetch
from lumen_pipeline.store.erasure import Erasure
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import PlainTable, track_belief_ids


def raise_questions(home: Home, origin: str, raised: Iterable[Raised]) -> None:
    """These take the place of all that the origin raised before."""
    before = RAISED.read(home)
    after = sorted([*(row for row in before if row.origin != origin), *raised], key=lambda row: row.origin)
    if after != before:
        RAISED.write(home, after)


def _work(tick: Tick) -> int:
    CLOCK.write(tick.home, [QueueClock(_store_clock(tick.home), tick.now)])
    return len(read_questions(tick.home, tick.now))


def _tables(home: Home, upcoming: Upcoming | None) -> list[PlainTable]:
    if upcoming:
        given, as_of = upcoming
        rows = (given.history, given.claims, given.supports, given.contradictions, given.conflicts, given.records)
        material = Material(given.user, home.zone(), *rows, track_belief_ids(home, given.supports))
    elif home.database.is_file():
        material, as_of = read_material(home), _store_clock(home)
    else:
        return [PlainTable("questions", Question, [])]
    clock = next((row.at for row in CLOCK.read(home) if row.store_as_of == as_of), as_of)
    return [PlainTable("questions", Question, queue_of(home, material, clock))]


def _store_clock(home: Home) -> datetime:
    as_of: datetime = fetch(home, "SELECT as_of FROM store_info")["as_of"][0].as_py()
    return as_of


def _forget(home: Home, erasure: Erasure) -> None:
    RAISED.discard(home, erasure.takes)
    PROPOSALS.discard(home, erasure.takes)


FACULTY = Faculty(
    name="questions",
    doing="Forming questions",
    description="A row is a question: on a tension, a fading belief, an overdue plan, or as raised.",
    row_type=Question,
    work=_work,
    tables=_tables,
    forget=_forget,
)
