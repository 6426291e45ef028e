"""Describe claims and clashes by model results that a run has already paid for."""

from collections.abc import Iterable, Sequence

from lumen_pipeline.claims.neighbours import without_subject
from lumen_pipeline.core.rows.claims import Claim, Conflict, Verification
from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.models.suite import Models
from lumen_pipeline.reflection.tuning.head import Case


def claim_cases(claims: Sequence[Claim], verdicts: Iterable[Verification], models: Models) -> dict[str, Case]:
    """By claim id. Sureness is the claim's certainty; one that only an LLM has read counts as sure."""
    certainty = {row.claim_id: row.certainty or 1 for row in verdicts}
    return {
        claim.claim_id: Case(vector[None], certainty.get(claim.claim_id, 1))
        for claim, vector in zip(claims, _vectors(claims, models), strict=True)
    }


def clash_cases(conflicts: Iterable[Conflict], claims: Sequence[Claim], models: Models) -> dict[Conflict, Case]:
    """Sureness runs from 0 at the pair model's threshold to 1 at certainty. A nuance is no clash."""
    clashes = [row for row in conflicts if row.kind != "nuance"]
    named = {claim_id for row in clashes for claim_id in (row.earlier_claim_id, row.later_claim_id)}
    sides = [claim for claim in claims if claim.claim_id in named]
    vectors, place = _vectors(sides, models), {claim.claim_id: number for number, claim in enumerate(sides)}
    least = models.pairs.threshold("clash")
    return {
        row: Case(
            vectors[[place[row.earlier_claim_id], place[row.later_claim_id]]],
            # Only an LLM finds a clash below the threshold, and then the small model's score says nothing.
            round((row.score - least) / (1 - least), 3) if row.score >= least else 1,
        )
        for row in clashes
    }


def _vectors(claims: Sequence[Claim], models: Models) -> Vectors:
    texts = [without_subject(claim) for claim in claims]
    return models.embedder.embed(texts, [[claim.message_key] for claim in claims])
