"""Find what a run learned and changed, by comparing the store before and after it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import compress

from lumen_pipeline.core.text import one_line
from lumen_pipeline.core.times import local_day
from lumen_pipeline.errors import LumenError
from lumen_pipeline.query import Memory
from lumen_pipeline.sql import script
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import among, from_arrow


@dataclass(frozen=True, slots=True)
class Statement:
    belief_id: str
    statement: str
    state: str
    topic: str | None
    since: datetime

    def line(self, zone: tzinfo) -> str:
        return f"{one_line(self.statement)} ({local_day(self.since, zone)})"


@dataclass(frozen=True, slots=True)
class Pair:
    earlier: Statement
    later: Statement


@dataclass(frozen=True, slots=True)
class Snapshot:
    belief_ids: frozenset[str] = frozenset()
    superseded_ids: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Changes:
    as_of: datetime
    counts: dict[str, int]
    learned: list[Statement]
    """The beliefs that are new, the best supported first."""
    superseded: list[Pair]
    """The beliefs that this run retired, each with its successor."""
    tensions: list[Pair]
    """All that are open, new or not."""
    store: str
    pages: str


def snapshot(home: Home) -> Snapshot:
    """Return the ids of the published beliefs, to be given to `changes_since` after a run."""
    try:
        table = Memory(home).sql("SELECT belief_id, superseded_by FROM beliefs").to_arrow()
    except LumenError:
        return Snapshot()  # there is no store, or a damaged one that this run will replace
    ids, successors = (column.to_pylist() for column in table.columns)
    return Snapshot(frozenset(ids), frozenset(compress(ids, successors)))


def changes_since(before: Snapshot, home: Home) -> Changes:
    memory = Memory(home)
    renamed = {row["old_id"]: row["id"] for row in memory.sql("FROM aliases")}
    known = {renamed.get(old, old) for old in before.belief_ids}
    retired = {renamed.get(old, old) for old in before.superseded_ids}
    table = memory.sql(script("select_statements")).to_arrow()
    ids, later_ids = table["belief_id"].to_pylist(), table["superseded_by"].to_pylist()
    superseded = [(a, b) for a, b in zip(ids, later_ids, strict=True) if b and a not in retired]
    open_ones = memory.sql("FROM contradictions WHERE resolution = 'open'")
    tensions = [(row["earlier_belief_id"], row["later_belief_id"]) for row in open_ones]
    reported = table.filter(among("belief_id", set(ids).difference(known).union(*superseded, *tensions)))
    beliefs = {belief.belief_id: belief for belief in from_arrow(Statement, reported)}
    (counts,) = memory.sql(script("select_counts"))
    return Changes(
        as_of=counts.pop("as_of"),
        counts=counts,
        learned=[belief for belief_id, belief in beliefs.items() if belief_id not in known],
        superseded=_latest_first([Pair(beliefs[a], beliefs[b]) for a, b in superseded]),
        tensions=_latest_first([Pair(beliefs[a], beliefs[b]) for a, b in tensions]),
        store=str(home.database),
        pages=str(home.resolve(home.settings().pages.folder)),
    )


def _latest_first(pairs: Sequence[Pair]) -> list[Pair]:
    return sorted(pairs, key=lambda pair: (pair.later.since, pair.earlier.since), reverse=True)
