"""Describe claims and clashes by model results that a run has already paid for."""

from collections.abc import Iterable, Sequence

from lumen_pipeline.claims.context import Turn, turns_of
from lumen_pipeline.claims.neighbours import without_subject
from lumen_pipeline.claims.passages import passages_of
from lumen_pipeline.ids import digest
from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.models.suite import Models
from lumen_pipeline.models.tagger import Passage
from lumen_pipeline.reflection.tuning.head import Case
from lumen_pipeline.rows.claims import Claim, Conflict, Verification
from lumen_pipeline.rows.evidence import Message


def claim_cases(
    claims: Sequence[Claim], verdicts: Iterable[Verification], messages: Sequence[Message], models: Models
) -> dict[str, Case]:
    """By claim id. Sureness is the tagger's score times the verifier's; a model that was not asked counts as sure."""
    support = {row.claim_id: row.support for row in verdicts if row.support is not None}
    scores = _span_scores(claims, turns_of(messages), models)
    return {
        claim.claim_id: Case(vector[None], round(scores.get(claim.claim_id, 1) * support.get(claim.claim_id, 1), 3))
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


def _span_scores(claims: Sequence[Claim], turns: dict[str, Turn], models: Models) -> dict[str, float]:
    """The tagger is asked only about passages in which it found a claim, so every answer is a kept one."""
    found: list[tuple[Claim, int, Passage]] = []
    for claim in filter(_is_tagged, claims):
        if turn := turns.get(claim.message_key):
            found += [
                (claim, offset, passage)
                for offset, passage in passages_of(turn.message, turn.previous)
                if offset <= claim.quote_start < offset + len(passage.text)
            ]
    tagged = models.tagger.tag([passage for *_, passage in found], [turns[c.message_key].keys for c, *_ in found])
    return {
        claim.claim_id: span.score
        for (claim, offset, _), tags in zip(found, tagged, strict=True)
        for span in tags.spans
        if offset + span.words[0].start == claim.quote_start
    }


def _is_tagged(claim: Claim) -> bool:
    """An imported claim names no extractor either, but its id also covers its statement."""
    tagged_id = digest(claim.message_key, claim.quote_start, claim.quote_end, claim.quote)
    return claim.extractor is None and claim.claim_id == tagged_id
