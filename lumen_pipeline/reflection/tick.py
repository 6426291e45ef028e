"""One tick of reflection: the context that its tasks share, and the hooks that a task provides."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import cached_property

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.beliefs import Contradiction, with_written_subject
from lumen_pipeline.core.settings import Settings
from lumen_pipeline.core.settings.llm import BackendName
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.llm.usage import UsageLog
from lumen_pipeline.models.suite import Models
from lumen_pipeline.query.memory import GroundedBelief, Memory
from lumen_pipeline.reflection.state import THOUGHTS, ConcernKind, Thought, ThoughtOutcome, Tier, last_tick
from lumen_pipeline.reflection.tiers import Tiers, backends_of
from lumen_pipeline.steps.llm import open_llm
from lumen_pipeline.steps.publishing import Upcoming
from lumen_pipeline.store.erasure import Erasure
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.store.publish import PlainTable

RUN_PREFIX = "tick-"
CONTENTS_HASH = """SELECT (SELECT bit_xor(hash(h)) FROM belief_history h),
(SELECT bit_xor(hash(c)) FROM contradictions c), (SELECT bit_xor(hash(message_key, length(text))) FROM messages)"""


@dataclass
class Tick:
    """The context of one tick. Creating it loads no model and reads nothing."""

    home: Home
    now: datetime
    """The only clock that a task may read."""
    settings: Settings
    models: Models
    tiers: Tiers
    profile: str = "default"
    number: int = 1
    warnings: list[str] = field(default_factory=list, init=False)
    """These reach Dagster, so they hold counts and causes, never the user's text."""

    @property
    def run_id(self) -> str:
        """The id of the tick's LLM calls in `llm_usage`."""
        return f"{RUN_PREFIX}{self.number}"

    @cached_property
    def situation(self) -> str:
        """A hash of the store, the journal, the date and the settings. While it is unchanged, nothing is new."""
        setup = (self.profile, self.tiers.backends, self.settings.reflection, self.settings.search, self.models_version)
        contents = [list(row.values()) for row in self.memory.sql(CONTENTS_HASH)]
        return content_hash(contents, Journal(self.home).mark(), self.now.date(), setup)

    @cached_property
    def models_version(self) -> str:
        return content_hash(self.models.version, self.models.embedder.name)

    @cached_property
    def zone(self) -> tzinfo:
        return self.home.zone()

    @cached_property
    def topics(self) -> dict[str, str]:
        """The topics' labels by id."""
        return {topic.topic_id: topic.label for topic in self.memory.topics()}

    @cached_property
    def memory(self) -> Memory:
        return Memory(self.home, clock=lambda: self.now)

    @cached_property
    def beliefs(self) -> dict[str, GroundedBelief]:
        """The published beliefs in every state by id, decayed to `now`, the most confident first."""
        return {belief.belief_id: with_written_subject(belief) for belief in self.memory.beliefs(state=None)}

    @cached_property
    def contradictions(self) -> list[Contradiction]:
        return [Contradiction(**row) for row in self.memory.sql("FROM contradictions ORDER BY ALL")]

    @cached_property
    def thoughts(self) -> list[Thought]:
        """The stored thoughts, oldest first, followed by this tick's."""
        return THOUGHTS.read(self.home)

    def messages_of(self, belief_ids: Iterable[str]) -> tuple[str, ...]:
        """Return the keys of the messages behind these beliefs. A row that holds them is forgotten with them."""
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
        """Store a thought and return it. If the same thought is already stored, return that one.

        It is about its first belief unless `about` says otherwise, and rests on its beliefs' messages and on
        `messages`.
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
        # Written at once, so that after a crash no other row names a thought that is missing.
        THOUGHTS.write(self.home, self.thoughts)
        return thought


@dataclass(frozen=True, kw_only=True)
class ReflectionTask:
    """The hooks through which a task takes part in scheduling, publishing and forgetting. None loads a model.

    The task's own work is a function `(tick) -> rows`, which its asset calls. With nothing new, that calls no model.
    """

    is_due: Callable[[Tick], bool] | None = None
    """Return True if work is left, although the store, the journal and the date are unchanged."""
    tables: Callable[[Home, Upcoming | None], Sequence[PlainTable]] | None = None
    """Return the task's tables, for the upcoming store or else for the published one."""
    forget: Callable[[Home, Erasure], None] | None = None
    """Delete the task's forgotten rows. Runs under every lock, with no store, before the journal is rewritten, and
    must be safe to repeat."""


def open_tick(
    home: Home,
    now: datetime,
    profile: str | None = None,
    backend: BackendName | None = None,
    max_cost: float | None = None,
) -> Tick:
    """Set up the next tick. `max_cost` replaces the daily cap. No model is loaded until a task needs it."""
    settings = home.settings()
    profile = profile or settings.reflection.profile
    settings.reflection.named(profile)
    if max_cost is None:
        max_cost = min(settings.llm.max_cost, max(0.0, settings.reflection.max_cost_per_day - spent_today(home)))
    llm = open_llm(home, backend, max_cost)
    llm.accounts.budget.raised_by = "--max-cost or reflection.max_cost_per_day"
    tiers = Tiers(llm, backends_of(settings.reflection, llm.settings, named=backend is not None))
    models = Models(settings.models, ResultCache(home.cache))
    tick = Tick(home, now, settings, models, tiers, profile, last_tick(home).number + 1)
    llm.accounts.run_id = tick.run_id
    return tick


def spent_today(home: Home) -> float:
    """Return the dollars that ticks have spent today, by the wall clock and not by any tick's."""
    today = utc_now().date()
    calls = (call for call in UsageLog(home.history).calls() if (call.run_id or "").startswith(RUN_PREFIX))
    return round(sum(call.cost for call in calls if call.called_at.date() == today), 6)
