"""Reflection's tables in the store."""

from lumen_pipeline.core.rows.reflection import Thought
from lumen_pipeline.reflection.faculty import Upcoming
from lumen_pipeline.reflection.shelf import THOUGHTS
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import PlainTable, publish_plain


def reflection_tables(home: Home, upcoming: Upcoming | None = None) -> list[PlainTable]:
    from lumen_pipeline.reflection.tasks.faculties import FACULTIES  # a faculty may publish, and so import this

    theirs = (table for faculty in FACULTIES if faculty.tables for table in faculty.tables(home, upcoming))
    return [PlainTable("thoughts", Thought, THOUGHTS.read(home)), *theirs]


def publish_reflections(home: Home) -> None:
    """Replace these tables alone: after a tick, or after a command has written to the journal."""
    with home.create().lock("publish"):
        publish_plain(home, reflection_tables(home))
