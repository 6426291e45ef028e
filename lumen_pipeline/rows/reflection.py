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
