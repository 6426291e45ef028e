"""Beliefs as they are published."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from lumen_pipeline.core.rows.claims import ConflictKind
from lumen_pipeline.core.rows.columns import replaced

if TYPE_CHECKING:
    pass


State = Literal["active", "suspect", "superseded", "decayed", "disputed", "contracted"]
Withdrawal = Literal["disputed", "contracted"]
Band = Literal["HIGH", "MED", "LOW", "decayed"]
Resolution = Literal["superseded", "held", "open", "by_user"]
DecayPolicy = Literal["none", "exponential", "linear", "step"]
Doubt = Literal["retracted", "revised", "orphaned", "missing", "disputed", "superseded", "inherited", "stale"]


@dataclass(frozen=True, slots=True)
class Belief:
    """One statement over one period of validity."""

    belief_id: Annotated[str, "Made from its earliest claim."]
    subject: Annotated[str, "The name of the person, project or thing that it is about."]
    statement: Annotated[str, "What is believed."]
    kind: Annotated[str, "The kind of its claims."]
    origin: Annotated[str, "Its most direct claim's: stated, summary or inferred. By hand: declared."]
    state: Annotated[State, "active, suspect, superseded, decayed, disputed or contracted."]
    frame: Annotated[str, "The frame whose decay applies."]
    confidence: Annotated[float, "From 0 to 1, after decay."]
    band: Annotated[Band, "HIGH, MED, LOW or decayed: a band of confidence."]
    entrenchment: Annotated[int, "From 1 to 10: how hard it is to overturn."]
    witnesses: Annotated[int, "The number of conversations that support it; if declared, of its sources."]
    valid_from: Annotated[datetime, "When it was first said."]
    valid_to: Annotated[datetime | None, "When it was superseded, exclusive."]
    last_confirmed_at: Annotated[datetime, "When it was last said. Decay starts here."]
    superseded_by: Annotated[str | None, "The belief that replaced it."]
    topic_id: Annotated[str | None, "Its topic. Null outside every topic."]
    doubt: Annotated[Doubt | None, "Why it is suspect. Null in every other state."] = None
    sure: Annotated[bool, "True when it may stand in a brief or in context.md. Age and tensions play no part."] = True
    entity_id: Annotated[str | None, "The entity that it is about. `subject` is then that entity's name."] = None
    written_subject: Annotated[str | None, "The speaker or project that the extractor wrote the statement about."] = (
        None
    )


@dataclass(frozen=True, slots=True)
class Support:
    """A verified claim's place in a belief."""

    claim_id: Annotated[str, "The claim."]
    belief_id: Annotated[str, "The belief that it supports."]


@dataclass(frozen=True, slots=True)
class Contradiction:
    """Two beliefs that pull against each other, and what came of it."""

    earlier_belief_id: Annotated[str, "The belief that was challenged."]
    later_belief_id: Annotated[str, "The belief that challenged it."]
    kind: Annotated[ConflictKind, "update, possible, direct or nuance."]
    resolution: Annotated[Resolution, "superseded, held, open or by_user."]


@dataclass(frozen=True, slots=True)
class Alias:
    """A former id of a belief or topic."""

    old_id: Annotated[str, "The id that is no longer current."]
    id: Annotated[str, "The current id."]


@dataclass(frozen=True, slots=True)
class BeliefVersion:
    """A belief between two changes in its evidence. With a clock, it gives a `Belief`."""

    belief_id: Annotated[str, "The belief."]
    known_from: Annotated[datetime, "When the evidence for this version was said."]
    known_to: Annotated[datetime | None, "When the next version begins. Null for the latest."]
    subject: Annotated[str, "The name of the person, project or thing that it is about."]
    statement: Annotated[str, "What is believed."]
    kind: Annotated[str, "The kind of its claims."]
    origin: Annotated[str, "Its most direct claim's: stated, summary or inferred. By hand: declared."]
    frame: Annotated[str, "The frame whose decay applies."]
    fresh_confidence: Annotated[float, "From 0 to 1, before decay."]
    decay_policy: Annotated[DecayPolicy, "none, exponential, linear or step."]
    decay_days: Annotated[float, "The half-life, or the age at which the step falls."]
    decay_amount: Annotated[float, "The linear loss per day, or the confidence after the step."]
    entrenchment: Annotated[int, "From 1 to 10: how hard it is to overturn."]
    witnesses: Annotated[int, "The number of conversations that support it; if declared, of its sources."]
    valid_from: Annotated[datetime, "When it was first said."]
    valid_to: Annotated[datetime | None, "When it was superseded, exclusive."]
    last_confirmed_at: Annotated[datetime, "When it was last said. Decay starts here."]
    superseded_by: Annotated[str | None, "The belief that replaced it."]
    topic_id: Annotated[str | None, "Its topic. Null outside every topic."]
    doubt: Annotated[Doubt | None, "What is wrong with its sources, if anything."] = None
    withdrawn: Annotated[Withdrawal | None, "disputed or contracted, if the user's decisions say so today."] = None
    stale_from: Annotated[datetime | None, "When a fading source makes it suspect, if its frame asks for that."] = None
    sure: Annotated[bool, "True when it may stand in a brief or in context.md. Age and tensions play no part."] = True
    entity_id: Annotated[str | None, "The entity that it is about. `subject` is then that entity's name."] = None
    written_subject: Annotated[str | None, "The speaker or project that the extractor wrote the statement about."] = (
        None
    )


@dataclass(frozen=True, slots=True)
class Derivation:
    """An edge of provenance."""

    belief_id: Annotated[str, "The belief that rests on the source."]
    source_id: Annotated[str, "A message_key or record_id for a record, a belief_id for a belief."]
    source_kind: Annotated[Literal["record", "belief"], "record or belief."]


@dataclass(frozen=True, slots=True)
class UserRecord:
    """A record that the user declared, or a message that the user ruled on."""

    record_id: Annotated[str, "Its id. For a message, the message_key."]
    frame: Annotated[str, "Its frame."]
    content: Annotated[str | None, "The user's words. Null for a message that was not revised."]
    recorded_at: Annotated[datetime, "When it was observed or said."]
    foundational: Annotated[bool, "True when it is taken as given."]
    state: Annotated[Literal["standing", "retracted", "contracted"], "standing, retracted or contracted."]
    reason: Annotated[str | None, "Why it was retracted or contracted."]


@dataclass(frozen=True, slots=True)
class Quote:
    """The exact words that a belief rests on, and where they stand in a stored message."""

    quote: str
    speaker: str
    said_at: datetime
    message_key: str
    conversation_id: str
    message_id: str
    quote_start: int
    quote_end: int


Worded = TypeVar("Worded", bound=Belief | BeliefVersion)


def with_written_subject(belief: Worded) -> Worded:
    """Return the belief with the subject that its statement was written about, for code that parses or rewords it.

    "Dana's cat is ill" is about the cat, but the name to take out of it, or to turn into "your", is Dana's.
    """
    written = belief.written_subject
    return replaced(belief, subject=written) if written and written != belief.subject else belief
