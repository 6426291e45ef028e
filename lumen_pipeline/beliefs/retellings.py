"""An agent's note repeats what it heard, so it is never a second witness."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from lumen_pipeline.core.rows.claims import Claim, Grouping, Verification
from lumen_pipeline.core.rows.evidence import RETELLING, is_retelling


def attribute_retellings(
    claims: Sequence[Claim], groupings: Iterable[Grouping], verifications: Iterable[Verification]
) -> list[Claim]:
    """Place each claim of an agent's note in the conversation that says the same, and no later than that said it."""
    group_of = {row.claim_id: row.group_id for row in groupings}
    verified = {row.claim_id for row in verifications if row.verdict == "verified"}
    originals = defaultdict(list)
    for claim in sorted(claims, key=lambda claim: claim.order):
        if claim.claim_id in verified and not is_retelling(claim.message_key):
            originals[group_of.get(claim.claim_id, claim.claim_id)].append(claim)
    return [
        _attributed(claim, originals[group_of.get(claim.claim_id, claim.claim_id)])
        if is_retelling(claim.message_key)
        else claim
        for claim in claims
    ]


def _attributed(note: Claim, originals: Sequence[Claim]) -> Claim:
    if not is_retelling(note.conversation_key):  # the note names its conversation
        originals = [claim for claim in originals if claim.conversation_key == note.conversation_key]
        if not originals:
            return note
    if earlier := [claim for claim in originals if claim.said_at <= note.said_at]:
        heard = earlier[-1]
        return replace(
            note, conversation_key=heard.conversation_key, said_at=heard.said_at, position=heard.position + 1
        )
    # Notes copy one another too, so those with no original are one witness together.
    return replace(note, conversation_key=originals[0].conversation_key if originals else RETELLING)
