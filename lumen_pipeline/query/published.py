"""Read back what beliefs are formed from: the published claims, the frames and the journal."""

from datetime import datetime
from typing import Any, get_args, get_type_hints

from lumen_pipeline.beliefs.decisions import AREA, Decision, following, keys_in, read_body
from lumen_pipeline.beliefs.frames import load_frames
from lumen_pipeline.beliefs.model import FrameDefinition
from lumen_pipeline.beliefs.settling import Grounds
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.query.connection import opened, select
from lumen_pipeline.query.voices import voices_table
from lumen_pipeline.store.evidence.copies import ReplacedKeys
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.store.parquet import from_arrow
from lumen_pipeline.store.publish import StoreContents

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


def read_published(home: Home) -> tuple[StoreContents, datetime]:
    """The store without its beliefs and pages, and its clock. A home that has had no source is empty."""
    user = home.settings().user
    if not home.database.exists() and not home.evidence.exists():
        return StoreContents(user=user), utc_now()
    with opened(home) as db:
        queries = QUERIES | {"voices": f"FROM {voices_table(db)}"}
        # A store of format 1 gains this table at its next run.
        if db.sql("FROM duckdb_tables() WHERE table_name = 'declared_conflicts'").fetchall():
            queries["declared_conflicts"] = "FROM declared_conflicts"
        *tables, info = (select(db, query).to_arrow_table() for query in (*queries.values(), "FROM store_info"))
    hints = get_type_hints(StoreContents)
    rows: dict[str, Any] = {
        name: from_arrow(get_args(hints[name])[0], table) for name, table in zip(queries, tables, strict=True)
    }
    return StoreContents(user=user, **rows), info["as_of"][0].as_py()


def grounds_of(home: Home, contents: StoreContents, topic_of_message: dict[str, str]) -> Grounds:
    claims = (contents.claims, contents.groupings, contents.verifications, contents.conflicts)
    return Grounds(read_frames(home), contents.messages, *claims, topic_of_message, contents.declared_conflicts)


def read_frames(home: Home) -> dict[str, FrameDefinition]:
    return load_frames(home.root / "frames.lm")


def read_decisions(home: Home) -> list[Decision]:
    journal, decisions = Journal(home), []
    for entry in journal.entries(AREA):
        try:
            decisions.append(read_body(entry.entry_id, entry.kind.partition(".")[2], entry.at, entry.body))
        except (LumenError, KeyError, TypeError, ValueError, AttributeError):
            problem = f"entry {entry.entry_id} is damaged: restore the file, or delete its line"
            raise LumenError(f"{journal.path}: {problem}") from None
    successors = ReplacedKeys(home).successors({key for decision in decisions for key in keys_in(decision)})
    return [following(decision, successors) for decision in decisions]
