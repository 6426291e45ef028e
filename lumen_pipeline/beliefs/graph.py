"""Records, beliefs and the derivations between them: the one structure that every command reads or changes."""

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


class Graph:
    def __init__(self, frames: Mapping[str, FrameDefinition]) -> None:
        self.frames = dict(frames)
        self.bridges: dict[str, Bridge] = {}
        self.entities: dict[str, tuple[str, ...]] = {}
        self.correlations: dict[str, dict[str, float]] = {}
        self.queries: dict[str, NamedQuery] = {}
        self.records: dict[str, Record] = {}
        self.beliefs: dict[str, Node] = {}
        self.doubts: dict[str, Doubt] = {}
        self._signals: dict[str, Status] = {}
        self._dependants: dict[str, list[str]] = {}
        self._indexes: dict[Callable[[Graph], Any], Any] = {}

    def copy(self) -> "Graph":
        """One that can be changed apart from this. The values are immutable, so they are shared."""
        twin = Graph(self.frames)
        twin.bridges, twin.entities, twin.queries = dict(self.bridges), dict(self.entities), dict(self.queries)
        twin.correlations = {name: dict(others) for name, others in self.correlations.items()}
        twin.records, twin.beliefs = dict(self.records), dict(self.beliefs)
        twin.doubts, twin._signals = dict(self.doubts), dict(self._signals)
        twin._dependants = {name: list(others) for name, others in self._dependants.items()}
        return twin

    def __contains__(self, name: str) -> bool:
        return name in self._signals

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
        return reachable([name], self.sources)

    def descendants(self, names: Iterable[str]) -> list[str]:
        """Parents first."""
        return topological_order(reachable(names, self.dependants), self.sources)

    def signal(self, name: str) -> Status:
        return self._signals.get(name, "missing")

    def held(self) -> Iterator[Node]:
        """The beliefs that are not superseded, contracted or disputed."""
        return (node for name, node in self.beliefs.items() if self._signals[name] not in RETIRED)

    def notable_records(self) -> Iterator[Record]:
        """All but the messages that nothing rests on and nobody has ruled on, which are most of a history."""
        return (r for r in self.records.values() if not r.conversation or r.events or self.dependants(r.id))

    def decay(self, node: Node, version: Version) -> Decay:
        return node.decay or self.frames[version.frame].decay

    def fade(self, node: Node, version: Version, clock: datetime) -> float:
        return self.decay(node, version).apply(version.capped, clock - version.asserted_at)

    def confidence(self, name: str, clock: datetime) -> float:
        """A belief's, after decay. A record counts as 1, or as 0 once it is retracted or missing."""
        if node := self.beliefs.get(name):
            return self.fade(node, node.versions[-1], clock)
        return 1.0 if self.signal(name) in ("sound", "orphaned") else 0.0

    def index(self, build: Callable[["Graph"], Index]) -> Index:
        """What `build` makes of the graph, kept until the graph changes."""
        if build not in self._indexes:
            self._indexes[build] = build(self)
        index: Index = self._indexes[build]
        return index

    def put(self, items: Iterable[Record | Node]) -> None:
        """Add or replace the items, and bring the standing of all that rests on them up to date. Nothing is checked."""
        self._indexes.clear()
        changed = []
        for item in items:
            changed.append(item.id)
            if isinstance(item, Record):
                self.records[item.id] = item
                self._signals[item.id] = record_status(item)
                continue
            if (before := self.sources(item.id)) != item.latest.sources:
                for source in before:
                    self._dependants[source].remove(item.id)
                for source in item.latest.sources:
                    self._dependants.setdefault(source, []).append(item.id)
            self.beliefs[item.id] = item
        for name in topological_order([*changed, *reachable(changed, self.dependants)], self.sources):
            if node := self.beliefs.get(name):
                self._weigh(node)

    def _weigh(self, node: Node) -> None:
        version = node.versions[-1]
        doubt = doubt_of(node, [self._signals.get(source, "missing") for source in version.sources])
        self._signals[node.id] = belief_status(node, version, doubt)
        if doubt:
            self.doubts[node.id] = doubt
        else:
            self.doubts.pop(node.id, None)


Neighbours = Callable[[str], Iterable[str]]


class CycleError(LumenError):
    def __init__(self, member: str) -> None:
        super().__init__(f"{member} would derive from itself")
        self.member = member


def reachable(starts: Iterable[str], neighbours: Neighbours) -> dict[str, int]:
    """Each node that the starts lead to, with its fewest hops, nearest first. The starts are left out."""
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
    """Each name after those of its parents that are among the names, and otherwise in the order given."""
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
    """Pause the cycle collector. These objects form no cycles, and each of its passes would visit the whole graph."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
