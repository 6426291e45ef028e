"""Verify each claim against the stored message: first mechanically, then by a model."""

from collections import defaultdict
from collections.abc import Sequence

from lumen_pipeline.claims.context import turns_of
from lumen_pipeline.claims.grounding import check_grounding
from lumen_pipeline.claims.premise import premise_for
from lumen_pipeline.models.classifier import PairClassifier, Probabilities
from lumen_pipeline.rows.claims import Claim, Verdict, Verification
from lumen_pipeline.rows.evidence import Message

REASONS: dict[Verdict, str] = {
    "unsupported": "the model finds no support in the source",
    "overstated": "the model finds the source weaker than the claim",
    "misattributed": "the model finds that the source says it of someone else",
}


def verify_claims(
    claims: Sequence[Claim], messages: Sequence[Message], reader: PairClassifier, user: str
) -> list[Verification]:
    """One verdict for each claim, in the claims' order."""
    turns = turns_of(messages)
    people = defaultdict(set)
    for message in messages:
        if message.role == "user":
            people[message.conversation_key].add(message.voice(user))
    refusals = [
        check_grounding(claim, turns.get(claim.message_key), people[claim.conversation_key], user) for claim in claims
    ]
    grounded = [claim for claim, refusal in zip(claims, refusals, strict=True) if refusal is None]
    readings = iter(
        reader.classify(
            [(premise_for(claim, turns[claim.message_key], user), claim.statement) for claim in grounded],
            [turns[claim.message_key].keys for claim in grounded],
        )
    )
    return [
        Verification(claim.claim_id, refusal.verdict, refusal.reason, None)
        if refusal
        else _judge(claim, next(readings), reader.threshold("verified"))
        for claim, refusal in zip(claims, refusals, strict=True)
    ]


def _judge(claim: Claim, chances: Probabilities, threshold: float) -> Verification:
    if chances["verified"] >= threshold:
        return Verification(claim.claim_id, "verified", None, chances["verified"], chances["verified"])
    verdict = max(REASONS, key=lambda each: chances[each])
    return Verification(claim.claim_id, verdict, REASONS[verdict], chances["verified"])
