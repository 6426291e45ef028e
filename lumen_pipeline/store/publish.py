"""Publish the store: build a new DuckDB file, check it, and swap it in. Readers of the old one are not disturbed."""

import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, get_args, get_type_hints

import duckdb
import pyarrow as pa

from lumen_pipeline.core.rows.beliefs import (
    Alias,
    Belief,
    BeliefVersion,
    Contradiction,
    Derivation,
    Support,
    UserRecord,
)
from lumen_pipeline.core.rows.claims import Claim, Conflict, DeclaredConflict, Grouping, Verification, VoiceSpan
from lumen_pipeline.core.rows.columns import columns_of
from lumen_pipeline.core.rows.entities import Entity, EntityName
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.pages import BeliefSection, Filing, PageBelief, Placement, Synthesis
from lumen_pipeline.core.rows.runs import Run
from lumen_pipeline.core.rows.topics import Summary, Topic, TopicEdge, TopicMember
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sql import script
from lumen_pipeline.store.atomic import commit
from lumen_pipeline.store.home import FORMAT_VERSION, Home
from lumen_pipeline.store.parquet import read_rows, to_arrow, write_rows

OLDEST_CLIENT = "v1.0.0"  # of DuckDB, that can open the store

# The row classes whose annotations describe a table's columns. The first that has a column describes it.
DESCRIBED_BY: dict[str, tuple[type, ...]] = {
    "messages": (Message,),
    "voices": (VoiceSpan,),
    "summaries": (Summary,),
    "topics": (Topic,),
    "topic_members": (TopicMember,),
    "topic_edges": (TopicEdge,),
    "entities": (Entity,),
    "entity_names": (EntityName,),
    "claims": (Claim, Verification, Grouping, Message),
    "claim_conflicts": (Conflict,),
    "declared_conflicts": (DeclaredConflict,),
    "beliefs": (Belief,),
    "derivations": (Derivation,),
    "records": (UserRecord,),
    "belief_history": (BeliefVersion,),
    "contradictions": (Contradiction,),
    "syntheses": (Synthesis,),
    "filings": (Filing,),
    "belief_sections": (BeliefSection,),
    "page_beliefs": (PageBelief,),
    "aliases": (Alias,),
    "runs": (Run,),
    "internal.placements": (Placement,),
}


BELIEF_IDS = "belief_ids.parquet"


@dataclass(frozen=True, slots=True)
class Formation:
    """What a store's beliefs and pages were formed under. It tells a correction how much must be formed again."""

    settings: Annotated[str, "A hash of Lumen's version and of the settings that they depend on."]
    decision_ids: Annotated[tuple[str, ...], "The decisions that they show."]


@dataclass(frozen=True, slots=True, kw_only=True)
class StoreContents:
    """The rows to publish.

    `user` names the speaker of user messages that have none. `aliases` are the former ids of topics; publishing adds
    those of beliefs. `derivations` are those of declared beliefs; publishing adds the rest from the supports.
    """

    user: str
    messages: Sequence[Message] = ()
    voices: Sequence[VoiceSpan] = ()
    summaries: Sequence[Summary] = ()
    topics: Sequence[Topic] = ()
    members: Sequence[TopicMember] = ()
    edges: Sequence[TopicEdge] = ()
    entities: Sequence[Entity] = ()
    entity_names: Sequence[EntityName] = ()
    claims: Sequence[Claim] = ()
    groupings: Sequence[Grouping] = ()
    verifications: Sequence[Verification] = ()
    conflicts: Sequence[Conflict] = ()
    declared_conflicts: Sequence[DeclaredConflict] = ()
    beliefs: Sequence[Belief] = ()
    derivations: Sequence[Derivation] = ()
    records: Sequence[UserRecord] = ()
    supports: Sequence[Support] = ()
    contradictions: Sequence[Contradiction] = ()
    history: Sequence[BeliefVersion] = ()
    syntheses: Sequence[Synthesis] = ()
    filings: Sequence[Filing] = ()
    placements: Sequence[Placement] = ()
    sections: Sequence[BeliefSection] = ()
    page_beliefs: Sequence[PageBelief] = ()
    aliases: Sequence[Alias] = ()
    runs: Sequence[Run] = ()
    formation: Sequence[Formation] = ()


ROW_TYPES: dict[str, type] = {
    name: row for name, hint in get_type_hints(StoreContents).items() for row in get_args(hint)
}


@dataclass(frozen=True, slots=True)
class PlainTable:
    """Rows that are published as they are. Their class describes the table and its columns."""

    name: str
    row_type: type
    rows: Sequence[object]


def publish(
    home: Home,
    contents: StoreContents,
    as_of: datetime,
    plain: Callable[[StoreContents], Sequence[PlainTable]] = lambda _: (),
    search: Mapping[str, bytes] | None = None,
) -> None:
    """Replace the home's store and its search index. If anything fails, the last good store stays.

    `plain` is given the contents with all their aliases.
    """
    with next_store(home.create()) as db:
        contents = replace(contents, aliases=[*contents.aliases, *track_belief_ids(home, contents.supports)])
        give(db, contents, ROW_TYPES)
        for name, value in {"user": contents.user, "as_of": as_of, "format_version": FORMAT_VERSION}.items():
            db.execute(f'SET VARIABLE "{name}" = ?', [value])
        db.execute(script("given_views"))
        db.execute(script("tables"))
        db.execute(script("macros"))
        create_plain(db, plain(contents))
        _describe_columns(db, DESCRIBED_BY)
        check_store(db, "checks", "belief_checks")
        db.execute(script("search"))
        db.register("given_parts", pa.table({"name": list(search or {}), "data": list((search or {}).values())}))
        db.execute("INSERT INTO search.parts FROM given_parts")


def publish_runs(home: Home, runs: Sequence[Run]) -> None:
    """Replace only the `runs` table. This is needed because a run ends after it has published, or fails before."""
    if home.database.exists():
        with next_store(home, from_current=True) as db:
            db.register("given_runs", to_arrow(Run, runs))
            db.execute(script("runs"))


def publish_plain(home: Home, tables: Sequence[PlainTable]) -> None:
    """Replace these tables, and leave the rest of the store as it is."""
    if home.database.exists():
        with next_store(home, from_current=True) as db:
            create_plain(db, tables)


def publish_copy(home: Home) -> None:
    """Replace the store with a copy of itself. A client that has locked it is left with the old file."""
    with next_store(home, from_current=True):
        pass


def track_belief_ids(home: Home, supports: Sequence[Support]) -> list[Alias]:
    """Record which claims each belief id stands for, and return an alias for each former id.

    An id comes from a belief's earliest claim, so a backfill can change it. A former id leads to the belief that now
    holds the earliest of its remaining claims. So aliases never chain, an id that comes back is no alias, and one whose
    claims are all gone leads nowhere.
    """
    path = home.history / BELIEF_IDS
    holder = {support.claim_id: support.belief_id for support in supports}
    current = set(holder.values())
    former = [support for support in read_rows(path, Support) if support.belief_id not in current]
    write_rows(path, Support, [*former, *supports])
    aliases: dict[str, str] = {}
    for support in former:
        if support.claim_id in holder:
            aliases.setdefault(support.belief_id, holder[support.claim_id])
    return [Alias(old_id, belief_id) for old_id, belief_id in aliases.items()]


def carry_belief_ids(home: Home, successors: Mapping[str, str]) -> None:
    """Make each belief id also stand for the successors of its claims: the same facts under other quotes."""
    rows = []
    for support in read_rows(home.history / BELIEF_IDS, Support):
        rows += [support, Support(successors.get(support.claim_id, support.claim_id), support.belief_id)]
    write_rows(home.history / BELIEF_IDS, Support, dict.fromkeys(rows))


@contextmanager
def next_store(home: Home, from_current: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a connection to a draft store, empty or a copy, which replaces the store if the block succeeds."""
    # A folder with a fixed name, so that the next build removes whatever a killed one left, its log included.
    folder = home.root / ".publishing"
    draft = folder / home.database.name
    with home.lock("publish"):
        shutil.rmtree(folder, ignore_errors=True)
        try:
            folder.mkdir()
            if from_current:
                shutil.copyfile(home.database, draft)
            with duckdb.connect(draft, config={"storage_compatibility_version": OLDEST_CLIENT}) as db:
                yield db
                # Closing would checkpoint too, but would not report a full disk.
                db.execute("CHECKPOINT")
            # A client's log belongs to the old file, and DuckDB would refuse to open the new one beside it.
            home.database_log.unlink(missing_ok=True)
            commit(draft, home.database)
        except OSError as error:
            raise LumenError(f"{home.database}: cannot be replaced: {error.strerror}") from None
        except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
            # Only these are shown, as they are about the disk. DuckDB's other errors may quote a row.
            raise LumenError(f"{home.database}: cannot be replaced: {str(error).splitlines()[0]}") from None
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def give(db: duckdb.DuckDBPyConnection, contents: StoreContents, names: Iterable[str]) -> None:
    """Let the scripts read these fields of the contents, each as given_NAME."""
    for name in names:
        db.register(f"given_{name}", to_arrow(ROW_TYPES[name], getattr(contents, name)))


def give_ids(db: duckdb.DuckDBPyConnection, name: str, ids: Collection[str]) -> None:
    db.register(f"given_{name}", pa.table({"id": pa.array(list(ids), pa.string())}))


def create_plain(db: duckdb.DuckDBPyConnection, tables: Sequence[PlainTable]) -> None:
    db.execute("CREATE SCHEMA IF NOT EXISTS internal")
    for table in tables:
        db.register("given_rows", to_arrow(table.row_type, table.rows))
        db.execute(f"CREATE OR REPLACE TABLE {table.name} AS FROM given_rows")
        meaning = str(table.row_type.__doc__).replace("'", "''")
        db.execute(f"COMMENT ON TABLE {table.name} IS 'A row is {meaning[0].lower()}{meaning[1:]}'")
    _describe_columns(db, {table.name: (table.row_type,) for table in tables})


def _describe_columns(db: duckdb.DuckDBPyConnection, described_by: dict[str, tuple[type, ...]]) -> None:
    descriptions = {
        (table, column.name): column.description.replace("'", "''")
        for table, row_types in described_by.items()
        for row_type in reversed(row_types)
        for column in columns_of(row_type)
    }
    bare = db.sql(
        "SELECT if(schema_name = 'main', '', schema_name || '.') || table_name, column_name FROM duckdb_columns() "
        "WHERE database_name = current_database() AND NOT internal AND comment IS NULL"
    ).fetchall()
    bare = [(table, name) for table, name in bare if table in described_by]
    comments = [f"""COMMENT ON COLUMN {table}."{name}" IS '{descriptions[table, name]}';""" for table, name in bare]
    db.execute("\n".join(["BEGIN;", *comments, "COMMIT;"]))


def check_store(db: duckdb.DuckDBPyConnection, *checks: str) -> None:
    """Raise if a rule of these scripts is broken."""
    found = sorted(row for name in checks for row in db.sql(script(name)).fetchall())
    broken = [f"'{rule}' fails for {count:,} ({', '.join(ids)})" for rule, count, ids in found]
    if broken:
        raise LumenError(f"the new store was not published: {'; '.join(broken)}")
