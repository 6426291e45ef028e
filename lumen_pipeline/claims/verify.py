"""Verify each claim against the stored message: first mechanically, then by a model."""

from collections import defaultdict
from collections.abc import Sequence

from lumen_pipeline.claims.context import turns_of
from lumen_pipeline.claims.grounding import check_grounding
from lumen_pipeline.claims.premise import premise_for
from lumen_pipeline.core.rows.claims import Claim, Verdict, Verification
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.models.classifier import PairClassifier, Probabilities, calibrated

REASONS: dict[Verdict, str] = {
    "unsupported": "the model finds no support in the source",
    "overstated": "the model finds the source weaker than the claim",
    "misattributed": "the model finds that the source says it of someone else",
}
UNSURE = "the models are not sure enough that it is a lasting fact about the speaker"
UNSCORED = 0.9  # for a claim that an LLM or another memory extracted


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
        else _judge(claim, next(readings), reader)
        for claim, refusal in zip(claims, refusals, strict=True)
    ]


def _judge(claim: Claim, chances: Probabilities, reader: PairClassifier) -> Verification:
    support = chances["verified"]
    if support < reader.threshold("verified"):
        verdict = max(REASONS, key=lambda each: chances[each])
        return Verification(claim.claim_id, verdict, REASONS[verdict], support)
    certainty = calibrated(
        reader.weights.card["calibration"], (UNSCORED if claim.score is None else claim.score, support)
    )
    if certainty < reader.threshold("certain"):
        return Verification(claim.claim_id, "unsupported", UNSURE, support)
    return Verification(claim.claim_id, "verified", None, support, certainty)
