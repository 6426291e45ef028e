"""What the faculties share during one tick."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import cached_property

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.beliefs import Contradiction
from lumen_pipeline.core.rows.reflection import ConcernKind, Thought, ThoughtOutcome, Tier
from lumen_pipeline.core.settings import Settings
from lumen_pipeline.models.suite import Models
from lumen_pipeline.query.memory import GroundedBelief, Memory
from lumen_pipeline.reflection.shelf import THOUGHTS
from lumen_pipeline.reflection.tiers import Tiers
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal

RUN_PREFIX = "tick-"
CONTENTS = """SELECT (SELECT bit_xor(hash(h)) FROM belief_history h), (SELECT bit_xor(hash(c)) FROM contradictions c),
(SELECT bit_xor(hash(message_key, length(text))) FROM messages)"""


@dataclass
class Tick:
    """Making one loads no model and reads nothing."""

    home: Home
    now: datetime
    """The only clock that a faculty may read."""
    settings: Settings
    models: Models
    tiers: Tiers
    profile: str = "default"
    number: int = 1
    warnings: list[str] = field(default_factory=list, init=False)
    """They reach Dagster, so they hold counts and causes, never text."""

    @property
    def run_id(self) -> str:
        """Its calls go by this in `llm_usage`."""
        return f"{RUN_PREFIX}{self.number}"

    @cached_property
    def situation(self) -> str:
        """While it stays the same, nothing is new."""
        setup = (self.profile, self.tiers.backends, self.settings.reflection, self.settings.search, self.models_version)
        contents = [list(row.values()) for row in self.memory.sql(CONTENTS)]
        return content_hash(contents, Journal(self.home).mark(), self.now.date(), setup)

    @cached_property
    def models_version(self) -> str:
        return content_hash(self.models.version, self.models.embedder.name)

    @cached_property
    def zone(self) -> tzinfo:
        return self.home.zone()

    @cached_property
    def topics(self) -> dict[str, str]:
        """Labels by id."""
        return {topic.topic_id: topic.label for topic in self.memory.topics()}

    @cached_property
    def memory(self) -> Memory:
        return Memory(self.home, clock=lambda: self.now)

    @cached_property
    def beliefs(self) -> dict[str, GroundedBelief]:
        """The published beliefs in every state, decayed to the clock, surest first."""
        return {belief.belief_id: belief for belief in self.memory.beliefs(state=None)}

    @cached_property
    def contradictions(self) -> list[Contradiction]:
        return [Contradiction(**row) for row in self.memory.sql("FROM contradictions")]

    @cached_property
    def thoughts(self) -> list[Thought]:
        """All that are kept, oldest first, and then this tick's."""
        return THOUGHTS.read(self.home)

    def messages_of(self, belief_ids: Iterable[str]) -> tuple[str, ...]:
        """What a row about these beliefs rests on."""
        known = (self.beliefs[key] for key in belief_ids if key in self.beliefs)
        return tuple(sorted({quote.message_key for belief in known for quote in belief.evidence}))

    def think(
        self,
        faculty: str,
        kind: str,
        text: str,
        *,
        about: tuple[ConcernKind, str] | None = None,
        beliefs: Sequence[str] = (),
        messages: Sequence[str] = (),
        parent: str | None = None,
        outcome: ThoughtOutcome = "noted",
        question: str | None = None,
        tier: Tier = "arithmetic",
        cost: float = 0.0,
        score: float | None = None,
    ) -> Thought:
        """Log a thought. One that is still kept from before is returned, and not logged again.

        It is about its first belief unless `about` says otherwise, and rests on its beliefs' messages and `messages`.
        """
        about_kind, about_id = about or (("belief", beliefs[0]) if beliefs else (None, None))
        thought_id = content_hash(faculty, kind, about_id, text)
        if earlier := next((each for each in self.thoughts if each.thought_id == thought_id), None):
            return earlier
        thought = Thought(
            thought_id=thought_id,
            parent_id=parent,
            tick=self.number,
            thought_at=self.now,
            profile=self.profile,
            faculty=faculty,
            kind=kind,
            about_kind=about_kind,
            about_id=about_id,
            text=text,
            score=score,
            tier=tier,
            cost=cost,
            outcome=outcome,
            question=question,
            belief_ids=tuple(beliefs),
            message_keys=tuple(sorted({*self.messages_of(beliefs), *messages})),
        )
        self.thoughts.append(thought)
        # At once, so that no faculty's rows can outlive the thought that they name.
        THOUGHTS.write(self.home, self.thoughts)
        return thought
