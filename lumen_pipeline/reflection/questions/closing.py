"""What became of a question without anyone's answering it."""

from dataclasses import replace
from datetime import datetime

from lumen_pipeline.core.rows.questions import Closer, Question
from lumen_pipeline.reflection.questions.material import Held, Material


def closed(question: Question, by: Closer, at: datetime | None, key: str | None, words: str | None) -> Question:
    return replace(question, status="closed", closed_by=by, closed_at=at, closing_id=key, answer=words)


def closed_by_belief(question: Question, by: Closer, belief: Held, at: datetime | None = None) -> Question:
    keys = {*question.message_keys, *(claim.message_key for claim in belief.claims)}
    resting = replace(question, message_keys=tuple(sorted(keys)))
    return closed(resting, by, at or belief.now.valid_from, belief.id, belief.now.statement)


def closed_by_confirmation(question: Question, held: Held, at: datetime) -> Question:
    """By the words said then. `lumen confirm` leaves none."""
    claim = next((claim for claim in held.claims if claim.said_at == at), None)
    return closed(question, "confirmed", at, claim.message_key if claim else held.id, claim.quote if claim else None)


def closed_if_ended(question: Question, held: Held, material: Material) -> Question | None:
    if successor := material.find(held.now.superseded_by or ""):
        return closed_by_belief(question, "superseded", successor, held.now.valid_to)
    return closed(question, "withdrawn", None, held.id, None) if held.now.withdrawn else None
