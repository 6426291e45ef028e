"""Notices: warnings that stay true from run to run. A run gives each once, and `lumen status` lists those that stand.

The tables' manifests hold them as ids and as text that is not the user's. Names are looked up only for display.
"""

from collections.abc import Collection
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from lumen_pipeline.core.names import in_quotes
from lumen_pipeline.core.text import counted
from lumen_pipeline.core.times import local_day
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sql import script
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import MANIFEST

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

NAMES_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Wording:
    """How to tell of the rows that a check flags."""

    noun: str
    text: str
    heading: str
    names: str
    """The script that selects a name, and perhaps a time, for the flagged ids."""


# By the name of the check.
WORDINGS = {
    "one_theme": Wording(
        "topic",
        "two themes seem to be mixed in {}, which `lumen topics split` can divide",
        "Topics that look like two",
        "select_topic_names",
    ),
    "language": Wording(
        "message",
        "claims are missed in {} not in English, which only an LLM reads",
        "Conversations not in English",
        "select_conversation_names",
    ),
}


class Standing(BaseModel):
    """The notices of a table or of a whole home. It reads a manifest without loading Arrow."""

    warnings: list[str] = []
    flagged: dict[str, list[str]] = {}


@dataclass(frozen=True, slots=True)
class Notice:
    text: str
    """Fit for a log."""
    heading: str
    names: list[str]
    """The topics or conversations that it is about, in the user's own words."""

    def with_names(self, limit: int = NAMES_SHOWN) -> str:
        return f"{self.text}: {self._listed(limit)}" if self.names else self.text

    def without_names(self) -> str:
        return f"{self.text}; see `lumen status`" if self.names else self.text

    def names_only(self) -> str:
        return f"{self.heading}: {self._listed(NAMES_SHOWN)}"

    def _listed(self, limit: int) -> str:
        more = f" and {len(self.names) - limit:,} more" if len(self.names) > limit else ""
        return ", ".join(self.names[:limit]) + more


def read_standing(home: Home) -> Standing:
    """Return the notices that the last build of each table left."""
    found = Standing()
    for path in sorted(home.parquet.glob(f"*/all/{MANIFEST}")):
        with suppress(OSError, ValidationError):  # a run may be replacing it, and repairs it if it is damaged
            table = Standing.model_validate_json(path.read_bytes())
            found.warnings += table.warnings
            found.flagged |= table.flagged
    return found


def flagged_notices(
    home: Home, now: Standing, before: Standing | None = None, db: "DuckDBPyConnection | None" = None
) -> list[Notice]:
    """Return a notice for each check that flags rows, leaving out the rows that it had flagged before.

    Give `db` if the store is open already, since opening it takes longer than finding the names.
    """
    notices = []
    for check, wording in WORDINGS.items():
        if ids := set(now.flagged.get(check, ())).difference(before.flagged.get(check, ()) if before else ()):
            text = wording.text.format(counted(len(ids), wording.noun))
            notices.append(Notice(text, wording.heading, _names(home, wording, ids, db)))
    return notices


def _names(home: Home, wording: Wording, ids: Collection[str], db: "DuckDBPyConnection | None") -> list[str]:
    """Return the names that the published store has for the ids. A run that failed may have left no store."""
    import duckdb

    from lumen_pipeline.store.connection import opened

    try:
        with nullcontext(db) if db else opened(home) as store:
            rows = store.execute(script(wording.names), {"ids": sorted(ids)}).fetchall()
    except (LumenError, duckdb.Error):
        return []
    zone = home.zone()
    return [in_quotes(name) + (f" ({local_day(at, zone)})" if at else "") for name, at in rows]
