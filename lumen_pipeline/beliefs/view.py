"""The analyses as methods. Wherever one takes an id, its start will do."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from typing import Literal

from lumen_pipeline.beliefs import agm, exports
from lumen_pipeline.beliefs.analysis import (
    audit,
    composed,
    conflicts,
    events,
    health,
    items,
    search,
    stories,
    support,
    temporal,
)
from lumen_pipeline.beliefs.analysis import provenance as origins
from lumen_pipeline.beliefs.analysis.entities import Entity, Mentions, entities, entity
from lumen_pipeline.beliefs.analysis.items import Item
from lumen_pipeline.beliefs.changes import members
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.lm.writing import document_of, write_document
from lumen_pipeline.beliefs.model import NamedQuery, Selection
from lumen_pipeline.beliefs.naming import resolve
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.errors import LumenError

Format = Literal["md", "json", "lm"]


class BeliefView:
    def __init__(self, graph: Graph, clock: Callable[[], datetime]) -> None:
        self.graph = graph
        self.clock = clock
        self.zone: tzinfo = UTC
        """The zone whose days are shown in words."""
        self.other_names: Mapping[str, Sequence[str]] = {}
        """Former ids, and the sources' own ids for messages and conversations."""
        self.claims_of: Mapping[str, Sequence[Claim]] = {}

    def resolve(self, name: str) -> str:
        return resolve(self.graph, name, self.other_names, self.zone)

    def belief_id(self, name: str) -> str:
        return self.graph.belief(resolve(self.graph, name, self.other_names, self.zone, beliefs_only=True)).id

    def beliefs(self) -> list[Item]:
        """Those that are held, suspect ones too, surest first."""
        return items.listing(self.graph, self.clock())

    def query(self, name: str) -> Item:
        return items.query(self.graph, self._node_id(name), self.clock())

    def find(self, condition: str) -> list[Item]:
        return items.find(self.graph, condition, self.clock())

    def search(self, text: str, limit: int = 10) -> list[search.Match]:
        return search.search(self.graph, text, self.clock(), limit)

    def entities(self) -> list[Mentions]:
        return entities(self.graph)

    def entity(self, name: str) -> Entity:
        return entity(self.graph, name, self.clock())

    def explain(self, name: str) -> stories.Explanation:
        name = self.belief_id(name)
        quotes: dict[str, list[str]] = {}
        for claim in self.claims_of.get(name, ()):
            if claim.message_key in self.graph:
                quotes.setdefault(claim.message_key, []).append(claim.quote)
        return stories.explain(self.graph, name, self.clock(), quotes)

    def biography(self, name: str, threshold: float = 0.05) -> stories.Biography:
        return stories.biography(self.graph, self.belief_id(name), self.clock(), threshold)

    def provenance(self, name: str) -> origins.Provenance:
        return origins.provenance(self.graph, self.belief_id(name), self.clock())

    def route(self, from_frame: str, to_frame: str) -> origins.Route:
        return origins.route(self.graph, from_frame, to_frame)

    def health(self, name: str | None = None) -> health.Health:
        """Of one belief, or of the store."""
        if name is None:
            return health.store_health(self.graph, self.clock())
        return health.belief_health(self.graph, self.belief_id(name), self.clock())

    def sensitivity(self, name: str) -> composed.Sensitivity:
        return composed.sensitivity(self.graph, self.belief_id(name), self.clock())

    def fragility(self, limit: int = 10) -> list[support.Fragility]:
        return support.fragility(self.graph, self.clock(), limit)

    def impact(self, name: str) -> support.Impact:
        """What breaks if a record, a message, a conversation or a belief is wrong."""
        name = self.resolve(name)
        return support.Impact(name, support.impact(self.graph, members(self.graph, name), self.clock()), [], [])

    def contraction(self, name: str) -> list[Item]:
        """The beliefs that `contract` would remove. All others are preserved."""
        removed = agm.minimal_contraction(self.graph, members(self.graph, self.resolve(name)))
        return [items.item(self.graph, each, self.clock()) for each in sorted(removed)]

    def counterfactual(self, name: str, source: str) -> support.Counterfactual:
        return support.counterfactual(self.graph, self.belief_id(name), self._node_id(source), self.clock())

    def conflicts(self) -> list[conflicts.Clash]:
        return conflicts.conflicts(self.graph, self.clock())

    def validate(self) -> list[audit.Problem]:
        return list(audit.validate(self.graph))

    def calibrate(self) -> list[audit.Flagged]:
        return list(audit.calibrate(self.graph, self.clock()))

    def summary(self) -> audit.Summary:
        return audit.summary(self.graph, self.clock())

    def timeline(self) -> list[Item]:
        return temporal.timeline(self.graph, self.clock())

    def snapshot(self, moment: datetime) -> "BeliefView":
        """The store as it stood, decayed to that moment."""
        then = BeliefView(temporal.snapshot(self.graph, moment), lambda: moment)
        then.other_names, then.claims_of, then.zone = self.other_names, self.claims_of, self.zone
        return then

    def run(
        self, name: str, select: Selection | None = None, since: datetime | None = None, where: str | None = None
    ) -> list[events.Happening]:
        """A named query; or with `select`, a query about the belief."""
        if select:
            return events.run(self.graph, NamedQuery("", self.belief_id(name), select, since, where))
        if name not in self.graph.queries:
            raise LumenError(f"no query is called {name}; the queries are {', '.join(self.graph.queries) or 'none'}")
        return events.run(self.graph, self.graph.queries[name])

    def export(self, form: Format = "md") -> str:
        if form == "lm":
            return write_document(document_of(self.graph))
        if form == "md":
            return exports.to_markdown(self.graph, self.clock(), self.zone)
        return exports.to_json(self.graph, self.clock())

    def dot(self, everything: bool = False) -> str:
        return exports.to_dot(self.graph, self.clock(), everything)

    def _node_id(self, name: str) -> str:
        found = self.resolve(name)
        if found not in self.graph:
            raise LumenError(f"{name} is a conversation: name one of its messages")
        return found
