"""Read the profile from the store: what is current and firm, the most important first. It loads no model."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from duckdb import DuckDBPyConnection

from lumen_pipeline.core.rows.beliefs import Belief
from lumen_pipeline.core.rows.pages import ProfileSection
from lumen_pipeline.query.projects import has_table
from lumen_pipeline.sql import script
from lumen_pipeline.store.connection import opened, select
from lumen_pipeline.store.home import Home

MAX_LINES = 300
GLOBAL = ""


@dataclass(frozen=True, slots=True)
class ProfileLine:
    """A belief with its place in the profile. The fields are those of the table `belief_sections`."""

    belief: Belief
    section: ProfileSection
    rank: int
    essential: bool
    on_profile: bool
    rival: str | None
    """The statement that is in open tension with it."""


def read_profile(home: Home, project_id: str | None = None) -> list[ProfileLine]:
    """Return the global beliefs, or those of one project, by rank. An older store has none until its next run."""
    with opened(home) as db:
        return read_profiles(db, [project_id or GLOBAL])[project_id or GLOBAL]


def read_profiles(db: DuckDBPyConnection, scopes: Sequence[str]) -> dict[str, list[ProfileLine]]:
    """Return the lines of each scope, which is a project's id or `GLOBAL`."""
    found: dict[str, list[ProfileLine]] = {scope: [] for scope in scopes}
    if has_table(db, "belief_sections"):
        names = [each.name for each in fields(Belief)]
        for scope, belief, *rest in select(
            db, script("select_profile"), {"scopes": scopes, "limit": MAX_LINES}
        ).fetchall():
            found[scope].append(ProfileLine(Belief(*map(belief.get, names)), *rest))
    return found
