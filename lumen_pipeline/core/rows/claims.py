"""Claims, and what each later stage finds out about them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from lumen_pipeline.core.rows.columns import replaced

Kind = Literal["factual", "causal", "evaluative", "analogical", "procedural"]
Origin = Literal["stated", "summary", "inferred"]
Frame = Literal["permanent", "event", "preference", "situation", "project", "plan"]
Verdict = Literal["verified", "overstated", "unsupported", "misattributed"]
Voice = Literal["own", "material", "task", "invention", "question"]
ConflictKind = Literal["update", "possible", "direct", "nuance"]


@dataclass(frozen=True, slots=True)
class Claim:
    """One occurrence of a claim, with the words that it rests on."""

    claim_id: Annotated[str, "Made from the message key and the quote's offsets and text."]
    subject: Annotated[str, "The name of the person, project or thing that it is about."]
    statement: Annotated[str, "One fact, in the third person."]
    kind: Annotated[Kind, "factual, causal, evaluative, analogical or procedural."]
    origin: Annotated[Origin, "stated by a person, from a summary, or inferred from an answer that the user confirmed."]
    frame: Annotated[Frame, "Decides how fast a belief in it fades."]
    speaker: Annotated[str, "The person that it is credited to."]
    message_key: Annotated[str, "The message that holds the quote."]
    message_hash: Annotated[str, "The digest of that message's text when the claim was extracted."]
    conversation_key: Annotated[str, "The message's conversation. One conversation is one witness."]
    position: Annotated[int, "The message's position in its conversation."]
    quote: Annotated[str, "The exact words."]
    quote_start: Annotated[int, "Where the quote starts in the message's text, in code points."]
    quote_end: Annotated[int, "Where the quote ends, exclusive."]
    said_at: Annotated[datetime, "When it was said, in UTC."]
    time_estimated: Annotated[bool, "True when said_at is a guess. Such a claim supersedes nothing."]
    hedged: Annotated[bool, "True when the speaker voiced doubt."] = False
    marks_change: Annotated[bool, "True when the words say that something has changed."] = False
    extractor: Annotated[str | None, "The LLM that extracted it. Null for the built-in tagger."] = None
    score: Annotated[float | None, "How sure the built-in extractor is of the fact and its wording."] = None
    entity_id: Annotated[str | None, "The entity that it is about. `subject` is then that entity's name."] = None
    scope: Annotated[str | None, "project:ID or person:ID, if it is surely about that one and not the user."] = None
    written_subject: Annotated[str | None, "The speaker or project that the extractor wrote the statement about."] = (
        None
    )

    def as_written(self) -> "Claim":
        """Return the claim as it was extracted from its own conversation, without its entity."""
        subject = self.written_subject or self.subject
        return replaced(self, subject=subject, entity_id=None, scope=None, written_subject=None)

    @property
    def order(self) -> tuple[datetime, str, int, int, str]:
        """Event time with fixed tie-breaks: the one order in which every stage takes claims."""
        return (self.said_at, self.conversation_key, self.position, self.quote_start, self.claim_id)


@dataclass(frozen=True, slots=True)
class VoiceSpan:
    """A stretch of a user's message in one voice. The spans of a message do not overlap."""

    message_key: Annotated[str, "The message."]
    said_at: Annotated[datetime, "When it was said, in UTC."]
    start: Annotated[int, "Where the stretch starts in the message's text, in code points."]
    end: Annotated[int, "Where the stretch ends, exclusive."]
    voice: Annotated[Voice, "own, material (pasted or quoted), task, invention (fiction, role play) or question."]


@dataclass(frozen=True, slots=True)
class Grouping:
    """A claim's place in a group of claims that say the same thing."""

    claim_id: Annotated[str, "The claim."]
    group_id: Annotated[str, "The id of the group's earliest claim."]


@dataclass(frozen=True, slots=True)
class Verification:
    """The verdict on one claim."""

    claim_id: Annotated[str, "The claim."]
    verdict: Annotated[Verdict, "verified, overstated, unsupported or misattributed."]
    reason: Annotated[str | None, "Which test refused it."]
    support: Annotated[float | None, "The small model's probability that the source backs it, if it was asked."]
    certainty: Annotated[
        float | None, "The calibrated probability that a verified claim is true. Null where an LLM or the user did."
    ] = None


@dataclass(frozen=True, slots=True)
class Conflict:
    """Two verified claims that pull against each other."""

    earlier_claim_id: Annotated[str, "The last claim of its group that was said before the later claim."]
    later_claim_id: Annotated[str, "The claim said later."]
    kind: Annotated[ConflictKind, "update (it changed), possible (it may have), direct or nuance (both hold)."]
    score: Annotated[float, "The model's probability for the clash."]


@dataclass(frozen=True, slots=True)
class DeclaredConflict:
    """A verified claim that pulls against a belief in the user's own words, such as a correction."""

    belief_id: Annotated[str, "The belief in the user's own words."]
    later_claim_id: Annotated[str, "The claim."]
    kind: Annotated[ConflictKind, "update (it changed), possible (it may have), direct or nuance (both hold)."]
    score: Annotated[float, "The model's probability for the clash."]


@dataclass(frozen=True, slots=True)
class DeclaredStatement:
    """A statement in the user's own words, to be compared with the claims said after `since`."""

    belief_id: str
    subject: str
    statement: str
    since: datetime
