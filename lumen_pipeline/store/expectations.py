"""A check, and what it found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lumen_pipeline.core.rows.beliefs import (
    Alias,
    Belief,
    BeliefVersion,
    Contradiction,
    Derivation,
    Support,
    UserRecord,
)
from lumen_pipeline.core.rows.claims import Claim, Conflict, DeclaredConflict, Grouping, Verification, VoiceSpan
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.core.rows.topics import Embedding, Summary, Topic, TopicEdge, TopicMember

ROWS_NAMED = 20


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    description: str
    blocking: bool = True


@dataclass(frozen=True, slots=True)
class Problem:
    """One broken expectation. It names rows by id, since their text must stay out of logs."""

    rule: str
    count: int
    row_ids: tuple[str, ...]

    def __str__(self) -> str:
        more = self.count - len(self.row_ids)
        named = ", ".join(self.row_ids) + (f" and {more:,} more" if more > 0 else "")
        return f"{self.rule}: {named}" if self.row_ids else self.rule


@dataclass(frozen=True, slots=True)
class Finding:
    check: Check
    problems: tuple[Problem, ...] = ()

    @classmethod
    def naming(cls, check: Check, rule: str, row_ids: Sequence[str]) -> "Finding":
        """A pass when there are no rows to name."""
        return cls(check, (Problem(rule, len(row_ids), tuple(row_ids[:ROWS_NAMED])),) if row_ids else ())

    @property
    def passed(self) -> bool:
        return not self.problems

    @property
    def blocks(self) -> bool:
        return self.check.blocking and not self.passed

    def __str__(self) -> str:
        return "; ".join(map(str, self.problems))


SCHEMA = Check("schema", "Required values are set, and enumerations hold known values.")
UNIQUE = Check("unique_ids", "No id occurs twice.")
RANGES = Check("ranges", "Numbers lie within their bounds.")
REFERENCES = Check("references", "No row points at a row that does not exist.")
QUOTES = Check("quotes", "Every quote is found in its message, at its offsets.")

SHARE = (0.0, 1.0)
COSINE = (-1.001, 1.001)  # single precision rounds a perfect match to just over 1


@dataclass(frozen=True)
class Suite:
    key: tuple[str, ...]
    """The columns that identify a row, and that name it in a failure."""
    unique: tuple[str, ...] = ()
    ranges: Mapping[str, tuple[float, float | None]] = field(default_factory=dict)
    references: Mapping[str, tuple[type, str]] = field(default_factory=dict)
    """For a column, the rows and the column that it points at."""
    quotes: bool = False

    @property
    def checks(self) -> tuple[Check, ...]:
        optional = ((RANGES, self.ranges), (REFERENCES, self.references), (QUOTES, self.quotes))
        return (SCHEMA, UNIQUE, *(check for check, rules in optional if rules))


MESSAGE = (Message, "message_key")
SUMMARY = (Summary, "summary_id")
TOPIC = (Topic, "topic_id")
CLAIM = (Claim, "claim_id")
BELIEF = (Belief, "belief_id")

SUITES: dict[type, Suite] = {
    Message: Suite(("message_key",), ranges={"position": (0, None)}),
    Summary: Suite(("summary_id",), references={"conversation_key": (Message, "conversation_key")}),
    Embedding: Suite(("summary_id",), ranges={"vector": (0.999, 1.001)}, references={"summary_id": SUMMARY}),
    Topic: Suite(("topic_id",), unique=("slug",)),
    TopicMember: Suite(
        ("topic_id", "summary_id"), ranges={"similarity": COSINE}, references={"topic_id": TOPIC, "summary_id": SUMMARY}
    ),
    TopicEdge: Suite(("topic_a", "topic_b"), ranges={"weight": SHARE}, references={"topic_a": TOPIC, "topic_b": TOPIC}),
    Alias: Suite(("old_id",), references={"id": TOPIC}),
    Claim: Suite(("claim_id",), ranges={"quote_start": (0, None)}, references={"message_key": MESSAGE}, quotes=True),
    VoiceSpan: Suite(("message_key", "start"), ranges={"start": (0, None)}, references={"message_key": MESSAGE}),
    Grouping: Suite(("claim_id",), references={"claim_id": CLAIM, "group_id": CLAIM}),
    Verification: Suite(("claim_id",), ranges={"support": SHARE, "certainty": SHARE}, references={"claim_id": CLAIM}),
    Conflict: Suite(
        ("earlier_claim_id", "later_claim_id"),
        ranges={"score": SHARE},
        references={"earlier_claim_id": CLAIM, "later_claim_id": CLAIM},
    ),
    DeclaredConflict: Suite(
        ("belief_id", "later_claim_id"), ranges={"score": SHARE}, references={"later_claim_id": CLAIM}
    ),
    Belief: Suite(
        ("belief_id",),
        ranges={"confidence": SHARE, "entrenchment": (1, 10), "witnesses": (0, None)},
        references={"superseded_by": BELIEF, "topic_id": TOPIC},
    ),
    Support: Suite(("claim_id",), references={"claim_id": CLAIM, "belief_id": BELIEF}),
    Contradiction: Suite(
        ("earlier_belief_id", "later_belief_id"), references={"earlier_belief_id": BELIEF, "later_belief_id": BELIEF}
    ),
    BeliefVersion: Suite(
        ("belief_id", "known_from"), ranges={"fresh_confidence": SHARE}, references={"belief_id": BELIEF}
    ),
    Derivation: Suite(("belief_id", "source_id"), references={"belief_id": BELIEF}),
    UserRecord: Suite(("record_id",)),
    Synthesis: Suite(("topic_id", "version"), ranges={"version": (1, None)}),
}


def checks_for(*row_types: type) -> tuple[Check, ...]:
    return tuple(dict.fromkeys(check for row_type in row_types for check in SUITES[row_type].checks))
