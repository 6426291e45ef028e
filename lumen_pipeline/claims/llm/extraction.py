"""Make claims of what an LLM proposed. Speaker, time and offsets come from the stored message, never from it."""

from collections.abc import Sequence
from dataclasses import dataclass

from lumen_pipeline.claims.context import Turn
from lumen_pipeline.claims.imported import locate
from lumen_pipeline.claims.language import is_served
from lumen_pipeline.claims.llm.reading import Piece, Proposal
from lumen_pipeline.claims.markers import is_hedged
from lumen_pipeline.claims.passages import prose_ranges
from lumen_pipeline.claims.quoting import frame_of, quoting
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.language.relative_dates import resolve_dates

LONGEST_STATEMENT = 500
LONGEST_PROJECT = 60


@dataclass(frozen=True, slots=True)
class Extracted:
    claims: list[Claim]
    refused: int
    """Proposals that cannot even be stored as claims, as they have no quote in the speaker's own prose."""
    unread: set[str]
    """The keys of the messages with a piece that has no answer yet. They have no claims here."""


def ground_proposals(pieces: Sequence[Piece], extractor: str, user: str) -> Extracted:
    unread = {piece.turn.message.message_key for piece in pieces if piece.answer is None}
    made = [
        _claim(piece, proposal, extractor, user)
        for piece in pieces
        if piece.answer and piece.turn.message.message_key not in unread
        for proposal in piece.answer.claims
    ]
    claims = {claim.claim_id: claim for claim in made if claim}
    return Extracted(sorted(claims.values(), key=lambda claim: claim.order), made.count(None), unread)


def _claim(piece: Piece, proposal: Proposal, extractor: str, user: str) -> Claim | None:
    message, span = piece.turn.message, piece.find(proposal.quote)
    statement = " ".join(proposal.statement.split())
    if span is None or not 0 < len(statement) <= LONGEST_STATEMENT:
        return None
    start, end = span
    quote = message.text[start:end]
    # `prose_ranges` takes a long run without spaces for a blob, which in Chinese it is not.
    if is_served(quote) and not any(first <= start < last for first, last in prose_ranges(message.text)):
        return None
    if message.role == "assistant" and proposal.kind not in ("causal", "procedural"):
        return None
    today = message.said_on
    return Claim(
        # One quote may back several facts.
        claim_id=content_hash(message.message_key, start, end, quote, statement),
        subject=_project(proposal.project.strip(), piece.turn) or message.voice(user),
        statement=resolve_dates(statement, today, ahead=proposal.frame == "plan") if today else statement,
        kind=proposal.kind,
        frame=frame_of(proposal.frame, proposal.kind),
        speaker=message.voice(user),
        **quoting(message, start, end),
        hedged=is_hedged(quote) or is_hedged(statement),
        marks_change=proposal.changed,
        extractor=extractor,
    )


def _project(name: str, turn: Turn) -> str | None:
    """Only a project that the conversation has named, and that is not one of those who speak in it."""
    if not 0 < len(name) <= LONGEST_PROJECT or any(name == message.speaker for message in turn.history()):
        return None
    texts = (turn.message.title or "", *(message.text for message in turn.history()))
    return name if any(locate(name, text) or (not text.isascii() and name in text) for text in texts) else None
