"""What was brought over from an `epistemic.db`. Its times are those of that system's runs, so they date no belief."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

# From the best to the worst. A claim has the best status of its sources.
Status = Literal[
    "verified",
    "pending",
    "overstated",
    "misattributed",
    "unsupported",
    "other_language",
    "excerpt_not_found",
    "summary_missing",
    "no_source",
]


@dataclass(frozen=True, slots=True)
class ImportedTopic:
    """A topic of an imported database."""

    topic_id: Annotated[str, "Its id in topics or aliases."]
    original_id: Annotated[int, "Its id in the database."]
    label: Annotated[str | None, "Its label in the database."]
    updated_at: Annotated[datetime | None, "When the database last changed it."]


@dataclass(frozen=True, slots=True)
class ImportedMember:
    """A summary that an imported database had in a topic."""

    topic_id: Annotated[str, "The imported topic."]
    message_id: Annotated[str, "The summary's own id, as in messages."]
    similarity: Annotated[float | None, "The cosine that the database recorded, by its own model."]


@dataclass(frozen=True, slots=True)
class ImportedClaim:
    """A claim of an imported database."""

    imported_id: Annotated[str, "Unique, and independent of path and import order."]
    original_id: Annotated[int, "Its id in the database."]
    topic_id: Annotated[str | None, "Its imported topic."]
    text: Annotated[str, "The claim, without secrets."]
    original_type: Annotated[str | None, "Its type in the database."]
    original_confidence: Annotated[str | None, "Its confidence in the database. Lumen does not use it."]
    original_status: Annotated[str | None, "Its status in the database. Lumen does not use it."]
    first_seen: Annotated[datetime | None, "When the database first had it."]
    last_reinforced: Annotated[datetime | None, "When the database last found it again."]
    updated_at: Annotated[datetime | None, "When the database last changed it."]


@dataclass(frozen=True, slots=True)
class ImportedSource:
    """A summary that an imported claim cites."""

    imported_id: Annotated[str, "The imported claim."]
    message_id: Annotated[str, "The summary's own id, as in messages."]
    excerpt: Annotated[str, "What the database gave as the summary's words, without secrets."]


@dataclass(frozen=True, slots=True)
class ImportedContradiction:
    """A pair of imported claims that their database compared. It retires no belief."""

    imported_a: Annotated[str, "One imported claim."]
    imported_b: Annotated[str, "The other."]
    original_type: Annotated[str, "direct_contradiction, temporal_evolution, nuance_difference, compatible or unknown."]
    explanation: Annotated[str | None, "The database's explanation, without secrets."]
    resolution: Annotated[str | None, "The database's resolution, without secrets."]
    winner: Annotated[str | None, "The imported claim that the database held to supersede the other."]
    updated_at: Annotated[datetime | None, "When the database resolved it, or else found it."]


@dataclass(frozen=True, slots=True)
class CheckedClaim(ImportedClaim):
    """A claim of an imported database, with what Lumen made of it."""

    status: Annotated[Status, "The best status of its sources, or no_source. Only a verified claim is believed."]


@dataclass(frozen=True, slots=True)
class CheckedSource(ImportedSource):
    """A summary that an imported claim cites, with what Lumen found in it."""

    status: Annotated[Status, "Lumen's verdict, or else why there is none."]
    claim_id: Annotated[str | None, "The row of claims that it became."]
