"""Read one part of the belief graph from a store, so that a correction costs what it touches."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import TypeVar

from duckdb import DuckDBPyConnection

from lumen_pipeline.beliefs.decisions import Decision
from lumen_pipeline.beliefs.formation import BeliefInputs
from lumen_pipeline.beliefs.frames import read_frames
from lumen_pipeline.beliefs.parts import Links, Part, find_part, names_in
from lumen_pipeline.core.names import best_matches
from lumen_pipeline.core.rows.claims import Claim, Conflict, DeclaredConflict, Grouping, Verification
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.topics import Summary, TopicMember
from lumen_pipeline.sql import script
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import from_arrow
from lumen_pipeline.topics.topic_map import TopicMap

Row = TypeVar("Row")

# Ids are passed as JSON, which DuckDB reads several times faster than a list.
IDS = """(SELECT unnest(from_json(?, '["VARCHAR"]')))"""


def read_part(
    home: Home, db: DuckDBPyConnection, decisions: Sequence[Decision], starts: Collection[str]
) -> tuple[Part, BeliefInputs]:
    """Return the part that holds the starts, and the rows that its beliefs are formed from."""
    named = {*starts}.union(*map(names_in, decisions))
    links = Links(
        db.sql(script("select_claim_links")).fetchall(),
        db.sql(script("select_conflict_links")).fetchall(),
        db.sql(script("select_message_links"), params={"names": json.dumps(list(named))}).fetchall(),
    )
    part = find_part(links, decisions, starts)

    def rows(row_type: type[Row], query: str, ids: Iterable[str]) -> list[Row]:
        return from_arrow(row_type, db.sql(query.format(IDS), params=[json.dumps(list(ids))]).to_arrow_table())

    claims = db.sql(f"FROM claims WHERE claim_id IN {IDS}", params=[json.dumps(list(part.claim_ids))]).to_arrow_table()
    holding = "SELECT summary_id FROM (SELECT summary_id, unnest(message_keys) AS key FROM summaries) WHERE key IN {}"
    summaries = {
        row.summary_id: row
        for row in rows(Summary, f"FROM summaries WHERE summary_id IN ({holding})", part.message_keys)
    }
    members = rows(TopicMember, "FROM topic_members WHERE summary_id IN {}", summaries)
    return part, BeliefInputs(
        frames=read_frames(home),
        messages=rows(Message, "FROM messages WHERE message_key IN {} ORDER BY rowid", part.message_keys),
        claims=from_arrow(Claim, claims),
        groupings=[row for row in from_arrow(Grouping, claims) if row.group_id is not None],
        verifications=from_arrow(Verification, claims),
        conflicts=rows(Conflict, "FROM claim_conflicts WHERE later_claim_id IN {}", part.claim_ids),
        topic_of_message=TopicMap([], members, [], [], summaries).topic_of_message(),
        declared_conflicts=rows(DeclaredConflict, "FROM declared_conflicts WHERE later_claim_id IN {}", part.claim_ids),
    )


def ids_like(db: DuckDBPyConnection, decisions: Sequence[Decision], name: str) -> set[str]:
    """Return every id that a name could stand for: as its start, as a former id, or as the id in a source."""
    name = name.encode(errors="replace").decode()  # a terminal in another encoding gives lone surrogates
    found = {key for (key,) in db.sql(script("select_ids_like"), params={"name": name}).fetchall()} if name else set()
    return found | {key for each in decisions for key in names_in(each) if name and key.startswith(name)}


def ids_titled(db: DuckDBPyConnection, words: str) -> set[str]:
    """Return the beliefs, the records and the conversations that some words fit best."""
    titles: dict[str, dict[str, str]] = defaultdict(dict)
    for kind, key, title in db.sql(script("select_wordings")).fetchall():
        titles[kind][key] = title
    return {key for each in titles.values() for key in best_matches(words, each)}
