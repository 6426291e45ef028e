"""The graph of records, beliefs and derivations, and the walks over it.

No walk recurses, and each visits a node once, however many paths lead to it.
"""

import gc
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar

from lumen_pipeline.beliefs.confidence import Decay
from lumen_pipeline.beliefs.model import (
    RETIRED,
    Bridge,
    FrameDefinition,
    NamedQuery,
    Node,
    Record,
    Status,
    Version,
    belief_status,
    doubt_of,
    record_status,
)
from lumen_pipeline.core.rows.beliefs import Doubt
from lumen_pipeline.errors import LumenError

Index = TypeVar("Index")

Neighbours = Callable[[str], Iterable[str]]


class Graph:
    """Records and beliefs by id. `put` keeps each one's status up to date."""

    def __init__(self, frames: Mapping[str, FrameDefinition]) -> None:
        self.frames = dict(frames)
        self.bridges: dict[str, Bridge] = {}
        self.entities: dict[str, tuple[str, ...]] = {}
        self.correlations: dict[str, dict[str, float]] = {}
        self.queries: dict[str, NamedQuery] = {}
        self.records: dict[str, Record] = {}
        self.beliefs: dict[str, Node] = {}
        self.doubts: dict[str, Doubt] = {}
        self._statuses: dict[str, Status] = {}
        self._dependants: dict[str, list[str]] = {}
        self._indexes: dict[Callable[[Graph], Any], Any] = {}

    def copy(self) -> "Graph":
        """Return a copy that can be changed independently. The values are immutable, so they are shared."""
        copy = Graph(self.frames)
        copy.bridges, copy.entities, copy.queries = dict(self.bridges), dict(self.entities), dict(self.queries)
        copy.correlations = {name: dict(others) for name, others in self.correlations.items()}
        copy.records, copy.beliefs = dict(self.records), dict(self.beliefs)
        copy.doubts, copy._statuses = dict(self.doubts), dict(self._statuses)
        copy._dependants = {name: list(others) for name, others in self._dependants.items()}
        return copy

    def __contains__(self, name: str) -> bool:
        return name in self._statuses

    def record(self, name: str) -> Record:
        if name not in self.records:
            raise LumenError(f"{name} is a belief, not a record" if name in self else f"no record is called {name}")
        return self.records[name]

    def belief(self, name: str) -> Node:
        if name not in self.beliefs:
            raise LumenError(f"{name} is a record, not a belief" if name in self else f"no belief is called {name}")
        return self.beliefs[name]

    def content(self, name: str) -> str:
        return self.records[name].content if name in self.records else self.beliefs[name].latest.content

    def frame_of(self, name: str) -> str:
        return self.records[name].frame if name in self.records else self.beliefs[name].latest.frame

    def sources(self, name: str) -> tuple[str, ...]:
        node = self.beliefs.get(name)
        return node.versions[-1].sources if node else ()

    def dependants(self, name: str) -> list[str]:
        return self._dependants.get(name, [])

    def ancestors(self, name: str) -> dict[str, int]:
        """Return all that a belief rests on, each with its distance."""
        return reachable([name], self.sources)

    def descendants(self, names: Iterable[str]) -> list[str]:
        """Return the beliefs that rest on any of the names, sources first."""
        return topological_order(reachable(names, self.dependants), self.sources)

    def status(self, name: str) -> Status:
        return self._statuses.get(name, "missing")

    def held(self) -> Iterator[Node]:
        """Yield the beliefs that are not superseded, contracted or disputed."""
        return (node for name, node in self.beliefs.items() if self._statuses[name] not in RETIRED)

    def notable_records(self) -> Iterator[Record]:
        """Yield the records, without the many messages that no belief cites and no decision names."""
        return (r for r in self.records.values() if not r.conversation or r.events or self.dependants(r.id))

    def decay(self, node: Node, version: Version) -> Decay:
        return node.decay or self.frames[version.frame].decay

    def decayed(self, node: Node, version: Version, clock: datetime) -> float:
        """Return a version's confidence at the clock."""
        return self.decay(node, version).apply(version.capped, clock - version.asserted_at)

    def confidence(self, name: str, clock: datetime) -> float:
        """Return a belief's confidence after decay. A record has 1, or 0 once it is retracted or missing."""
        if node := self.beliefs.get(name):
            return self.decayed(node, node.versions[-1], clock)
        return 1.0 if self.status(name) in ("sound", "orphaned") else 0.0

    def index(self, build: Callable[["Graph"], Index]) -> Index:
        """Return `build(self)`, cached until the graph changes."""
        if build not in self._indexes:
            self._indexes[build] = build(self)
        index: Index = self._indexes[build]
        return index

    def put(self, items: Iterable[Record | Node]) -> None:
        """Add or replace the items, and update the status of all that rests on them. Nothing is validated."""
        self._indexes.clear()
        changed = []
        for item in items:
            changed.append(item.id)
            if isinstance(item, Record):
                self.records[item.id] = item
                self._statuses[item.id] = record_status(item)
                continue
            if (before := self.sources(item.id)) != item.latest.sources:
                for source in before:
                    self._dependants[source].remove(item.id)
                for source in item.latest.sources:
                    self._dependants.setdefault(source, []).append(item.id)
            self.beliefs[item.id] = item
        for name in topological_order([*changed, *reachable(changed, self.dependants)], self.sources):
            if node := self.beliefs.get(name):
                self._update_status(node)

    def _update_status(self, node: Node) -> None:
        version = node.versions[-1]
        doubt = doubt_of(node, [self._statuses.get(source, "missing") for source in version.sources])
        self._statuses[node.id] = belief_status(node, version, doubt)
        if doubt:
            self.doubts[node.id] = doubt
        else:
            self.doubts.pop(node.id, None)


class CycleError(LumenError):
    def __init__(self, member: str) -> None:
        super().__init__(f"{member} would derive from itself")
        self.member = member


def reachable(starts: Iterable[str], neighbours: Neighbours) -> dict[str, int]:
    """Return each node that the starts lead to, with its distance, nearest first. The starts are left out."""
    hops = dict.fromkeys(starts, 0)
    queue = deque(hops)
    while queue:
        here = queue.popleft()
        for there in neighbours(here):
            if there not in hops:
                hops[there] = hops[here] + 1
                queue.append(there)
    return {name: distance for name, distance in hops.items() if distance}


def topological_order(names: Iterable[str], parents: Neighbours) -> list[str]:
    """Return the names, each after its parents and otherwise in the order given. Raises `CycleError`."""
    waiting = dict.fromkeys(names, False)  # True while it is on the stack
    ordered = []
    for start in list(waiting):
        if start not in waiting:
            continue
        waiting[start] = True
        stack = [(start, iter(parents(start)))]
        while stack:
            for parent in stack[-1][1]:
                if parent in waiting:
                    if waiting[parent]:
                        raise CycleError(parent)
                    waiting[parent] = True
                    stack.append((parent, iter(parents(parent))))
                    break
            else:
                ordered.append(stack.pop()[0])
                del waiting[ordered[-1]]
    return ordered


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause the cycle collector. A graph's objects form no cycles, and each pass would visit them all."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
