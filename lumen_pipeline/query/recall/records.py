"""What the store holds on the candidates of one search."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lumen_pipeline.query.connection import fetch_all
from lumen_pipeline.query.memory import Quote
from lumen_pipeline.query.recall.ranking import Candidate
from lumen_pipeline.rows.beliefs import Belief
from lumen_pipeline.sql import script
from lumen_pipeline.store.home import Home

RETIRED = ("superseded", "disputed", "contracted")


@dataclass(frozen=True, slots=True)
class Said:
    message_key: str
    message_id: str
    conversation_id: str
    role: str
    speaker: str | None
    said_at: datetime
    text: str


@dataclass(frozen=True, slots=True)
class Ground(Quote):
    """A claim that a belief rests on."""

    claim_id: str


class Records:
    def __init__(self, home: Home, candidates: Sequence[Candidate], known: datetime, clock: datetime) -> None:
        """Rows are asked for by key, so a store that was published since the ranking can only lack some."""
        keys = [candidate.message_key for candidate in candidates]
        previous = [candidate.previous_key for candidate in candidates if candidate.previous_key]
        messages, beliefs = fetch_all(
            home,
            [
                (script("recall_messages"), {"keys": json.dumps(keys + previous)}),
                (script("recall_beliefs"), {"keys": json.dumps(keys), "known": str(known), "clock": str(clock)}),
            ],
        )
        self.messages = {row["message_key"]: Said(**row) for row in messages.to_pylist()}
        self.beliefs: dict[str, Belief] = {}
        self.grounds: dict[str, list[Ground]] = {}
        self.made_in: dict[str, list[tuple[Ground, Belief]]] = defaultdict(list)
        self._rivals: dict[str, list[str]] = {}
        for row in beliefs.to_pylist():
            self._add(**row)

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

    def _add(self, grounds: list[dict[str, Any]], rivals: list[str], **columns: Any) -> None:
        belief = self.beliefs[columns["belief_id"]] = Belief(**columns)
        self._rivals[belief.belief_id] = rivals
        self.grounds[belief.belief_id] = [Ground(**ground) for ground in grounds]
        for ground in self.grounds[belief.belief_id]:
            self.made_in[ground.message_key].append((ground, belief))
