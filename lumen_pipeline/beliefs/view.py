"""The analyses of a graph as methods. Wherever one takes an id, the start of the id will do."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from itertools import islice, takewhile
from typing import Literal

from lumen_pipeline.beliefs.analysis.audit import (
    BeliefConflict,
    Flagged,
    Health,
    Problem,
    Summary,
    belief_health,
    calibrate,
    conflicts,
    store_health,
    summary,
    validate,
)
from lumen_pipeline.beliefs.analysis.explanation import (
    Biography,
    Explanation,
    Provenance,
    Route,
    biography,
    explain,
    provenance,
    route,
)
from lumen_pipeline.beliefs.analysis.items import Item, checked_item, find_items, held_items, item
from lumen_pipeline.beliefs.analysis.search import Entity, Match, Mentions, entities, entity, search
from lumen_pipeline.beliefs.analysis.sensitivity import (
    Counterfactual,
    Fragility,
    Impact,
    Sensitivity,
    counterfactual,
    fragility,
    impact,
    sensitivity,
)
from lumen_pipeline.beliefs.analysis.temporal import HistoryEvent, run_query, snapshot, timeline
from lumen_pipeline.beliefs.changes import conversations, members, minimal_contraction
from lumen_pipeline.beliefs.exports import to_dot, to_json, to_markdown
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.lm.writing import document_of, write_document
from lumen_pipeline.beliefs.model import NamedQuery, Selection
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.times import local_day
from lumen_pipeline.errors import LumenError

Format = Literal["md", "json", "lm"]

CANDIDATES_SHOWN = 6


class BeliefView:
    """A graph and a clock, for reading."""

    def __init__(self, graph: Graph, clock: Callable[[], datetime]) -> None:
        self.graph = graph
        self.clock = clock
        self.zone: tzinfo = UTC
        """The zone whose days are shown in words."""
        self.other_names: Mapping[str, Sequence[str]] = {}
        """Former ids, and the sources' own ids for messages and conversations."""
        self.claims_of: Mapping[str, Sequence[Claim]] = {}

    def resolve(self, name: str) -> str:
        return resolve_name(self.graph, name, self.other_names, self.zone)

    def belief_id(self, name: str) -> str:
        return self.graph.belief(resolve_name(self.graph, name, self.other_names, self.zone, beliefs_only=True)).id

    def include_titled(self, words: str) -> None:
        """Make sure that the graph holds what some words could stand for. A whole graph does."""

    def beliefs(self) -> list[Item]:
        """Return the beliefs that are held, suspect ones too, surest first."""
        return held_items(self.graph, self.clock())

    def query(self, name: str) -> Item:
        return checked_item(self.graph, self._node_id(name), self.clock())

    def find(self, condition: str) -> list[Item]:
        return find_items(self.graph, condition, self.clock())

    def search(self, text: str, limit: int = 10) -> list[Match]:
        return search(self.graph, text, self.clock(), limit)

    def entities(self) -> list[Mentions]:
        return entities(self.graph)

    def entity(self, name: str) -> Entity:
        return entity(self.graph, name, self.clock())

    def explain(self, name: str) -> Explanation:
        name = self.belief_id(name)
        quotes: dict[str, list[str]] = {}
        for claim in self.claims_of.get(name, ()):
            if claim.message_key in self.graph:
                quotes.setdefault(claim.message_key, []).append(claim.quote)
        return explain(self.graph, name, self.clock(), quotes)

    def biography(self, name: str, threshold: float = 0.05) -> Biography:
        return biography(self.graph, self.belief_id(name), self.clock(), threshold)

    def provenance(self, name: str) -> Provenance:
        return provenance(self.graph, self.belief_id(name), self.clock())

    def route(self, from_frame: str, to_frame: str) -> Route:
        return route(self.graph, from_frame, to_frame)

    def health(self, name: str | None = None) -> Health:
        """Score one belief, or the whole store."""
        if name is None:
            return store_health(self.graph, self.clock())
        return belief_health(self.graph, self.belief_id(name), self.clock())

    def sensitivity(self, name: str) -> Sensitivity:
        return sensitivity(self.graph, self.belief_id(name), self.clock())

    def fragility(self, limit: int = 10) -> list[Fragility]:
        return fragility(self.graph, self.clock(), limit)

    def impact(self, name: str) -> Impact:
        """Return what is weakened if a record, a message, a conversation or a belief is wrong."""
        name = self.resolve(name)
        return Impact(name, impact(self.graph, members(self.graph, name), self.clock()), [], [])

    def contraction(self, name: str) -> list[Item]:
        """Return the beliefs that `contract` would remove. All others are preserved."""
        removed = minimal_contraction(self.graph, members(self.graph, self.resolve(name)))
        return [item(self.graph, each, self.clock()) for each in sorted(removed)]

    def counterfactual(self, name: str, source: str) -> Counterfactual:
        return counterfactual(self.graph, self.belief_id(name), self._node_id(source), self.clock())

    def conflicts(self) -> list[BeliefConflict]:
        return conflicts(self.graph, self.clock())

    def validate(self) -> list[Problem]:
        return list(validate(self.graph))

    def calibrate(self) -> list[Flagged]:
        return list(calibrate(self.graph, self.clock()))

    def summary(self) -> Summary:
        return summary(self.graph, self.clock())

    def timeline(self) -> list[Item]:
        return timeline(self.graph, self.clock())

    def snapshot(self, moment: datetime) -> "BeliefView":
        """Return the store as it was at a moment, decayed to that moment."""
        then = BeliefView(snapshot(self.graph, moment), lambda: moment)
        then.other_names, then.claims_of, then.zone = self.other_names, self.claims_of, self.zone
        return then

    def run(
        self, name: str, select: Selection | None = None, since: datetime | None = None, where: str | None = None
    ) -> list[HistoryEvent]:
        """Run a named query or, with `select`, a query about the belief of that name."""
        if select:
            return run_query(self.graph, NamedQuery("", self.belief_id(name), select, since, where))
        if name not in self.graph.queries:
            raise LumenError(f"no query is called {name}; the queries are {', '.join(self.graph.queries) or 'none'}")
        return run_query(self.graph, self.graph.queries[name])

    def export(self, form: Format = "md") -> str:
        if form == "lm":
            return write_document(document_of(self.graph))
        if form == "md":
            return to_markdown(self.graph, self.clock(), self.zone)
        return to_json(self.graph, self.clock())

    def dot(self, everything: bool = False) -> str:
        return to_dot(self.graph, self.clock(), everything)

    def _node_id(self, name: str) -> str:
        found = self.resolve(name)
        if found not in self.graph:
            raise LumenError(f"{name} is a conversation: name one of its messages")
        return found


def resolve_name(
    graph: Graph, name: str, other_names: Mapping[str, Sequence[str]], zone: tzinfo, beliefs_only: bool = False
) -> str:
    """Return the id that a name stands for: itself, else by `other_names`, else the one id that it starts."""
    if name in graph or name in graph.index(conversations):
        return name
    found = [each for each in other_names.get(name, ()) if each in graph or each in graph.index(conversations)]
    if not found and name:
        ids = graph.index(_sorted_ids)
        found = list(takewhile(lambda each: each.startswith(name), islice(ids, bisect_left(ids, name), None)))
        found = found or sorted({each for old, new in other_names.items() if _is_former(old, name) for each in new})
        found = [each for each in found if each in graph.beliefs or not beliefs_only]
    if len(found) == 1:
        return found[0]
    if not found:
        raise LumenError(f"{'no belief' if beliefs_only else 'nothing'} is called {name}")
    listed = ", ".join(f"{each} ({_described(graph, each, zone)})" for each in found[:CANDIDATES_SHOWN])
    raise LumenError(f"{name} fits {len(found):,} ids: {listed}{', ...' if len(found) > CANDIDATES_SHOWN else ''}")


def _sorted_ids(graph: Graph) -> list[str]:
    return sorted({*graph.records, *graph.beliefs, *graph.index(conversations)})


def _is_former(old: str, start: str) -> bool:
    """Return True if `start` begins a former id. Listings show eight characters; fewer could fit any source's ids."""
    return len(start) >= 8 and old.startswith(start)


def _described(graph: Graph, name: str, zone: tzinfo) -> str:
    if name in graph.beliefs:
        return "belief"
    record = graph.records[name if name in graph else graph.index(conversations)[name][0]]
    kind = "conversation" if name not in graph else "message" if record.conversation else "record"
    return f"{kind} of {local_day(record.at, zone)}"
