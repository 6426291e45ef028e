"""What reflection has thought. None of it is evidence."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

Tier = Literal["arithmetic", "local", "frontier"]
ConcernKind = Literal["belief", "question", "goal"]
ThoughtOutcome = Literal["noted", "upheld", "doubted", "conflict", "linked", "asked", "answered", "proposed", "failed"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Thought:
    """One thought about a belief, a question or a goal."""

    thought_id: Annotated[str, "Made from its faculty, its concern and its words."]
    parent_id: Annotated[str | None, "The thought that led to it."] = None
    tick: Annotated[int, "The number of the tick in which it was thought."]
    thought_at: Annotated[datetime, "That tick's clock, in UTC."]
    profile: Annotated[str, "The attention profile of that tick."]
    faculty: Annotated[str, "Who thought it: attention, skeptic, resonator, and so on."]
    kind: Annotated[str, "What sort of thought it is, such as critique, connect or audit."]
    about_kind: Annotated[ConcernKind | None, "belief, question or goal."] = None
    about_id: Annotated[str | None, "The id of that belief, question or goal."] = None
    text: Annotated[str, "The thought."]
    score: Annotated[float | None, "The attention score that won it its turn, from 0 to 1."] = None
    tier: Annotated[Tier, "arithmetic (no LLM), local or frontier."] = "arithmetic"
    cost: Annotated[float, "In dollars."] = 0.0
    outcome: Annotated[
        ThoughtOutcome, "noted, upheld, doubted, conflict, linked, asked, answered, proposed or failed."
    ] = "noted"
    question: Annotated[str | None, "The question that it raises, for the queue."] = None
    belief_ids: Annotated[tuple[str, ...], "The beliefs that it cites."] = ()
    message_keys: Annotated[tuple[str, ...], "The messages that it rests on. It is forgotten with any of them."] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Focus:
    """One turn of attention, and why its concern won it."""

    tick: Annotated[int, "The number of its tick."]
    focused_at: Annotated[datetime, "That tick's clock, in UTC."]
    profile: Annotated[str, "The attention profile."]
    situation: Annotated[str, "A digest of the store, the journal, the date and the settings at the time."]
    about_kind: Annotated[ConcernKind, "belief, question or goal."]
    about_id: Annotated[str, "The id of that belief, question or goal."]
    covers: Annotated[tuple[str, ...], "The ids that rest after this turn: its own, or its beliefs'."]
    topic_id: Annotated[str | None, "Its topic."]
    thought_id: Annotated[str | None, "What came of it. Null when there was nothing new to say."] = None
    score: Annotated[float, "From 0 to 1: the sum of the seven parts that follow."]
    novelty: Annotated[float, "What being new added."]
    tension: Annotated[float, "What conflict or doubt added."]
    staleness: Annotated[float, "What being left alone added."]
    depth: Annotated[float, "What mattering added."]
    momentum: Annotated[float, "What staying on the topic added."]
    interruption: Annotated[float, "What a tension that breaks into another topic added."]
    monotony: Annotated[float, "What the topic's recent turns took away. Zero or less."]


@dataclass(frozen=True, slots=True)
class Scrutiny:
    """One look of the skeptic at one belief."""

    belief_id: Annotated[str, "The belief."]
    kind: Annotated[Literal["conflicts", "audit"], "conflicts (with other beliefs) or audit (against its sources)."]
    checked_at: Annotated[datetime, "When, in UTC."]
    version: Annotated[str, "A digest of the belief's words and of the models that read them."]


@dataclass(frozen=True, slots=True)
class Resonance:
    """A link between two beliefs of different topics that changed together."""

    resonance_id: Annotated[str, "Shared by the links of one group of beliefs."]
    earlier_belief_id: Annotated[str, "The belief that began first."]
    later_belief_id: Annotated[str, "The other."]
    basis: Annotated[Literal["meaning", "time"], "meaning, or time: both replaced a belief within days."]
    days_apart: Annotated[float, "The days between their beginnings."]
    similarity: Annotated[float, "The cosine of their statements."]
    shared: Annotated[str | None, "A rare word that both hold."]
    message_keys: Annotated[tuple[str, ...], "The messages that it rests on. It is forgotten with any of them."]
