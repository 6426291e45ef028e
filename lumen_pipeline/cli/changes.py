"""What a run learned and changed: the difference between two stores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import zip_longest

from lumen_pipeline.core.text import counted, one_line
from lumen_pipeline.core.times import local_day
from lumen_pipeline.errors import LumenError
from lumen_pipeline.query import Memory
from lumen_pipeline.sql import script
from lumen_pipeline.store.home import Home

BELIEFS_SHOWN = 24
PAIRS_SHOWN = 8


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
    try:
        rows = Memory(home).sql("SELECT belief_id, superseded_by FROM beliefs")
    except LumenError:
        return Snapshot()  # there is no store, or a damaged one that this run will replace
    ids = frozenset(row["belief_id"] for row in rows)
    return Snapshot(ids, frozenset(row["belief_id"] for row in rows if row["superseded_by"]))


def changes_since(before: Snapshot, home: Home) -> Changes:
    memory = Memory(home)
    renamed = {row["old_id"]: row["id"] for row in memory.sql("FROM aliases")}
    known = {renamed.get(old, old) for old in before.belief_ids}
    retired = {renamed.get(old, old) for old in before.superseded_ids}
    beliefs, successors = {}, {}
    for row in memory.sql(script("select_statements")):
        if successor := row.pop("superseded_by"):
            successors[row["belief_id"]] = successor
        beliefs[row["belief_id"]] = Statement(**row)
    tensions = memory.sql("FROM contradictions WHERE resolution = 'open'")
    (counts,) = memory.sql(script("select_counts"))
    return Changes(
        as_of=counts.pop("as_of"),
        counts=counts,
        learned=[belief for belief_id, belief in beliefs.items() if belief_id not in known],
        superseded=_latest_first([Pair(beliefs[a], beliefs[b]) for a, b in successors.items() if a not in retired]),
        tensions=_latest_first(
            [Pair(beliefs[r["earlier_belief_id"]], beliefs[r["later_belief_id"]]) for r in tensions]
        ),
        store=str(home.database),
        pages=str(home.resolve(home.settings().pages.folder)),
    )


def describe(changes: Changes, zone: tzinfo) -> Iterator[str]:
    if changes.learned:
        yield f"Learned {counted(len(changes.learned), 'new belief')}"
        yield from _by_topic(changes.learned, zone)
    else:
        yield "Learned nothing new"
    yield from _pairs("Changed", changes.superseded, "was:", "now:", zone)
    yield from _pairs("Open tensions", changes.tensions, "said:", "also:", zone)
    beliefs, topics, conversations = (
        counted(changes.counts[f"{noun}s"], noun) for noun in ("belief", "topic", "conversation")
    )
    yield ""
    yield f"{beliefs} in {topics}, from {conversations}"
    yield f"Store: {changes.store}"
    yield f"Pages: {changes.pages} (start at index.md)"


def _latest_first(pairs: Sequence[Pair]) -> list[Pair]:
    return sorted(pairs, key=lambda pair: (pair.later.since, pair.earlier.since), reverse=True)


def _by_topic(learned: Sequence[Statement], zone: tzinfo) -> Iterator[str]:
    """Topics take turns, so that one large topic does not fill the screen."""
    by_topic: dict[str | None, list[Statement]] = defaultdict(list)
    for belief in learned:
        if belief.state not in ("superseded", "disputed", "contracted"):
            by_topic[belief.topic].append(belief)
    largest = sorted(by_topic, key=lambda topic: (topic is None, -len(by_topic[topic])))[: BELIEFS_SHOWN // 3]
    turns = [belief for turn in zip_longest(*(by_topic[topic] for topic in largest)) for belief in turn if belief]
    shown = set(turns[:BELIEFS_SHOWN])
    for topic in largest:
        yield f"  {topic or 'Everything else'}"
        yield from (f"    - {belief.line(zone)}" for belief in by_topic[topic] if belief in shown)
    if len(learned) > len(shown):
        yield f"  and {len(learned) - len(shown):,} more"


def _pairs(heading: str, pairs: Sequence[Pair], first: str, second: str, zone: tzinfo) -> Iterator[str]:
    if pairs:
        yield ""
        yield heading
    for pair in pairs[:PAIRS_SHOWN]:
        yield f"  - {first} {pair.earlier.line(zone)}"
        yield f"    {second} {pair.later.line(zone)}"
    if len(pairs) > PAIRS_SHOWN:
        yield f"  and {len(pairs) - PAIRS_SHOWN:,} more"
