"""Messages as records, and replayed claims as beliefs of a graph."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from lumen_pipeline.beliefs.composition import CONFIRMATION_RATIO, PRIOR, Witnesses, likelihood_ratio
from lumen_pipeline.beliefs.evidence import Composition, Evidence
from lumen_pipeline.beliefs.model import LinkKind, Node, Record, Version
from lumen_pipeline.beliefs.replay import Replay
from lumen_pipeline.beliefs.rulings import Rulings
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.evidence import Message

MESSAGE_FRAME = "event"
CONFIRMATION = Evidence("confirmation", (CONFIRMATION_RATIO, CONFIRMATION_RATIO))


def record_of(message: Message) -> Record:
    key, conversation = message.message_key, message.conversation_key
    return Record(key, MESSAGE_FRAME, message.text, message.said_at, False, message.orphaned, conversation)


def nodes_of(
    found: Replay, claims_of: Mapping[str, Sequence[Claim]], certainty_of: Mapping[str, float], rulings: Rulings
) -> Iterator[Node]:
    rivals: dict[str, list[tuple[LinkKind, str]]] = defaultdict(list)
    for row in found.contradictions:
        if row.kind != "nuance" and row.resolution in ("open", "held"):
            rivals[row.later_belief_id].append(("contrasts", row.earlier_belief_id))
    confirmed = {ruling.claim_id for ruling in rulings.timed if ruling.verb == "confirm"}
    for name, group in groupby(found.history, key=lambda row: row.belief_id):
        rows, claims = list(group), claims_of[name]
        first_said = {claim.message_key: claim.said_at for claim in claims}
        sources, times = tuple(first_said), list(first_said.values())
        counted = [claim for claim in claims if rulings.muted.get(claim.claim_id) != "contracted"] or claims
        evidence = list(_evidence(counted, certainty_of))
        if any(claim.claim_id in confirmed for claim in claims):
            evidence.append(CONFIRMATION)
        versions = (
            Version(
                at=row.known_from,
                content=row.statement,
                confidence=row.fresh_confidence,
                asserted_at=row.last_confirmed_at,
                frame=row.frame,
                sources=sources[: bisect_right(times, row.known_from)] if row.known_to else sources,
                # An earlier version's evidence is the part of this that its sources gave.
                composition=None if row.known_to else Composition((PRIOR, PRIOR), tuple(evidence)),
                origin=row.origin,
                superseded_by=row.superseded_by,
            )
            for row in rows
        )
        yield Node(name, tuple(versions), rows[-1].subject, links=tuple(rivals.get(name, ())))


def _evidence(claims: Sequence[Claim], certainty_of: Mapping[str, float]) -> Iterator[Evidence]:
    witnesses = Witnesses()
    for claim in claims:
        certainty = certainty_of[claim.claim_id]
        ratio, witness = likelihood_ratio(claim, certainty), witnesses.hear(claim, certainty)
        yield Evidence(claim.claim_id, (ratio, ratio), source=claim.message_key, witness=witness)
