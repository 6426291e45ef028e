"""Read a published store back: as the rows that it was built from, or as a belief graph."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from duckdb import DuckDBPyConnection

from lumen_pipeline.beliefs.analysis.items import ranked_items
from lumen_pipeline.beliefs.analysis.sensitivity import Impact
from lumen_pipeline.beliefs.changes import Change
from lumen_pipeline.beliefs.decisions import (
    Anchor,
    Decision,
    named_by,
    read_decisions,
)
from lumen_pipeline.beliefs.formation import BeliefInputs, apply_decisions
from lumen_pipeline.beliefs.graph import Graph, gc_paused
from lumen_pipeline.beliefs.model import RETIRED
from lumen_pipeline.beliefs.view import BeliefView
from lumen_pipeline.core.rows.beliefs import Alias
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.query.projects import has_table
from lumen_pipeline.query.voices import voices_table
from lumen_pipeline.sql import script
from lumen_pipeline.store.connection import fetch, opened
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.store.parquet import from_arrow
from lumen_pipeline.store.publish import ROW_TYPES, Formation, StoreContents

# The fields of `StoreContents` that no decision about beliefs changes, and where the store holds each.
QUERIES = {
    "messages": "FROM messages",
    "summaries": "FROM summaries",
    "topics": "FROM topics",
    "members": "FROM topic_members",
    "edges": "FROM topic_edges",
    "claims": "FROM claims",
    "groupings": "SELECT claim_id, group_id FROM claims WHERE group_id IS NOT NULL",
    # By pattern, since a store of format 1 has no certainty.
    "verifications": (
        "SELECT COLUMNS('^(claim_id|verdict|reason|support|certainty)$') FROM claims WHERE verdict IS NOT NULL"
    ),
    "conflicts": "FROM claim_conflicts",
    "aliases": "FROM aliases WHERE id IN (SELECT topic_id FROM topics)",
}
# An older store gains these at its next run.
NEWER_TABLES = ("declared_conflicts", "entities", "entity_names", "filings")


class HomeView(BeliefView):
    """A home's belief graph, as it was when this was made or last refreshed."""

    def __init__(self, home: Home, clock: Callable[[], datetime] = utc_now) -> None:
        super().__init__(Graph({}), clock)
        self.home = home
        self.zone = home.zone()
        self._seen: object = None
        self.refresh()

    def refresh(self) -> None:
        """Read the home again if a run, or a decision made elsewhere, has changed it."""
        if (seen := self._state()) == self._seen:
            return
        with gc_paused():
            self._read()
        self._seen = seen

    def _read(self) -> None:
        contents, _ = read_published(self.home)
        self.decisions: Sequence[Decision] = read_decisions(self.home)
        aliases = from_arrow(Alias, fetch(self.home, "FROM aliases")) if contents.messages else []
        self._form(BeliefInputs.from_store(self.home, contents), self.decisions, aliases)

    def _form(self, inputs: BeliefInputs, decisions: Sequence[Decision], aliases: Iterable[Alias]) -> None:
        self.inputs, self._applied = inputs, decisions
        applied = apply_decisions(inputs, decisions)
        self.graph, self.claims_of, self.dormant = applied.graph, applied.claims_of, applied.dormant
        names: dict[str, dict[str, None]] = defaultdict(dict)
        for message in inputs.messages:
            names[message.message_id][message.message_key] = None
            # A summary that stands alone has one id for itself and its conversation.
            if message.conversation_id != message.message_id or message.role != "summary":
                names[message.conversation_id][message.conversation_key] = None
        for alias in aliases:
            names[alias.old_id][alias.id] = None
        self.other_names = {name: list(found) for name, found in names.items()}

    def impact(self, name: str) -> Impact:
        """Also report which beliefs return and which pages change, by trying the retraction on a copy."""
        found, graph = super().impact(name), self.graph
        change = Change("dispute" if found.target in graph.beliefs else "retract", found.target)
        trial = apply_decisions(self.inputs, [*self.decisions, self.draft(change.verb, [change])]).graph
        back = [node.id for node in trial.held() if node.id in graph and graph.status(node.id) in RETIRED]
        moved = [
            n for n, node in graph.beliefs.items() if trial.beliefs.get(n) != node or trial.status(n) != graph.status(n)
        ]
        pages = self._pages([*moved, *(effect.belief.id for effect in found.effects)])
        return replace(found, returning=ranked_items(trial, back, self.clock()), pages=pages)

    def draft(self, verb: str, changes: Sequence[Change]) -> Decision:
        """Return the changes as a decision that is not saved, with anchors for the extracted beliefs."""
        named = dict.fromkeys(name for change in changes for name in named_by(change) if name in self.claims_of)
        anchors = {name: [Anchor.of(claim) for claim in self.claims_of[name]] for name in named}
        return Decision("", verb, utc_now(), changes, anchors)

    def _pages(self, beliefs: Iterable[str]) -> list[str]:
        if not self.home.database.exists():
            return []
        return list(fetch(self.home, script("select_pages_of"), {"beliefs": list(beliefs)})["path"].to_pylist())

    def _state(self) -> object:
        files = (self.home.database, self.home.root / "frames.lm")
        return Journal(self.home).mark(), [file.stat().st_mtime_ns if file.exists() else None for file in files]


def read_published(home: Home) -> tuple[StoreContents, datetime]:
    """Return the store without its beliefs and pages, and its clock. A home that has had no source is empty."""
    user = home.settings().user
    if not home.database.exists() and not home.evidence.exists():
        return StoreContents(user=user), utc_now()
    with opened(home) as db:
        queries = QUERIES | {"voices": f"FROM {voices_table(db)}"}
        present = {name for (name,) in db.sql("SELECT table_name FROM duckdb_tables()").fetchall()}
        queries |= {name: f"FROM {name}" for name in NEWER_TABLES if name in present}
        ((as_of,),) = db.sql("SELECT as_of FROM store_info").fetchall()
        return read_contents(db, StoreContents(user=user), queries), as_of


def read_contents(db: DuckDBPyConnection, contents: StoreContents, queries: Mapping[str, str]) -> StoreContents:
    """Return the contents with the rows of each query in the field of its name."""
    rows: dict[str, Any] = {
        name: from_arrow(ROW_TYPES[name], db.sql(query).to_arrow_table()) for name, query in queries.items()
    }
    return replace(contents, **rows)


def read_formation(db: DuckDBPyConnection) -> Formation | None:
    """Return what the store was formed under, or None if it lacks what a correction would read."""
    rows = db.sql("FROM internal.formation").fetchall() if has_table(db, "placements") else []
    return next((Formation(settings, tuple(ids)) for settings, ids in rows), None)
