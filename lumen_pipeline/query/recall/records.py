"""What the store holds on the candidates of one search."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from lumen_pipeline.beliefs.period import belief_at
from lumen_pipeline.core.rows.beliefs import Belief
from lumen_pipeline.query.recall.catalogue import Catalogue, Ground
from lumen_pipeline.query.recall.ranking import Candidate

RETIRED = ("superseded", "disputed", "contracted")


class Records:
    """The candidates' beliefs, the declared ones, whatever replaced any of these, and the rivals of them all."""

    def __init__(self, catalogue: Catalogue, candidates: Sequence[Candidate], known: datetime, clock: datetime) -> None:
        keys = [candidate.message_key for candidate in candidates]
        self.messages = catalogue.messages(keys + [each.previous_key for each in candidates if each.previous_key])
        self.not_own = catalogue.not_own
        self._rivals = catalogue.rivals
        found: dict[str, Belief] = {}

        def add(belief_id: str) -> None:
            for version in catalogue.versions[belief_id]:
                if version.known_from <= known and (version.known_to is None or known < version.known_to):
                    found[belief_id] = belief_at(version, clock)

        waiting = [*catalogue.declared, *(belief_id for key in keys for belief_id in catalogue.believed_in[key])]
        while waiting:
            if (belief_id := waiting.pop()) not in found:
                add(belief_id)
                if belief_id in found and (successor := found[belief_id].superseded_by):
                    waiting.append(successor)
        for rival in {rival for belief_id in found for rival in self._rivals[belief_id]} - found.keys():
            add(rival)
        self.beliefs = dict(sorted(found.items(), key=lambda item: (item[1].valid_from, item[0])))
        self.grounds = {each: [g for g in catalogue.grounds[each] if g.said_at <= known] for each in self.beliefs}
        self.made_in: dict[str, list[tuple[Ground, Belief]]] = defaultdict(list)
        for belief in self.beliefs.values():
            for ground in self.grounds[belief.belief_id]:
                self.made_in[ground.message_key].append((ground, belief))

    def current(self, belief: Belief) -> Belief | None:
        """What stands in the place of a superseded belief, after however many changes."""
        latest = belief
        for _ in self.beliefs:
            if latest.superseded_by not in self.beliefs:
                break
            latest = self.beliefs[latest.superseded_by]
        return None if latest.state in RETIRED or latest is belief else latest

    def rivals(self, belief: Belief) -> tuple[Belief, ...]:
        others = (self.beliefs.get(other) for other in self._rivals[belief.belief_id])
        return tuple(other for other in others if other and other.state not in RETIRED and belief.state not in RETIRED)

    def origins(self, *beliefs: Belief | None) -> list[str]:
        return [ground.message_key for belief in beliefs if belief for ground in self.grounds[belief.belief_id]]
