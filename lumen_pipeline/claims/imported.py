"""Ground imported claims in stored summaries. Those that are grounded are then verified like any other."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast, get_args

from lumen_pipeline.claims.passages import locate_quote, quote_fields
from lumen_pipeline.claims.third_person import name_the_user
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Claim, Frame, Kind
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.imported import ImportedClaim, ImportedSource, Status
from lumen_pipeline.language.detection import is_english
from lumen_pipeline.language.markers import is_hedged

OTHER_KINDS: dict[str, Kind] = {"interpretive": "evaluative", "abductive": "causal"}
FRAMES: dict[Kind, Frame] = {"causal": "event", "evaluative": "preference", "analogical": "preference"}


@dataclass(frozen=True, slots=True)
class Citation:
    """An imported claim whose excerpt was found in a stored summary."""

    claim: ImportedClaim
    message: Message
    start: int
    end: int

    @property
    def quote(self) -> str:
        return self.message.text[self.start : self.end]

    @property
    def claim_id(self) -> str:
        return content_hash(self.message.message_key, self.start, self.end, self.quote, self.claim.text)


def find_citations(
    claims: Sequence[ImportedClaim], sources: Sequence[ImportedSource], messages: Sequence[Message]
) -> Iterator[tuple[ImportedSource, Citation | Status]]:
    """Yield each source with every stored summary that holds its excerpt, or with the reason why none does."""
    by_id = {claim.imported_id: claim for claim in claims}
    summaries = defaultdict(list)
    for message in messages:
        if message.role == "summary":
            summaries[message.message_id].append(message)
    for source in sources:
        claim, named = by_id[source.imported_id], summaries.get(source.message_id, [])
        found = [Citation(claim, each, *span) for each in named if (span := locate_quote(source.excerpt, each.text))]
        if not found:
            yield source, "excerpt_not_found" if named else "summary_missing"
        for citation in found:
            yield source, citation if is_english(claim.text) and is_english(citation.quote) else "other_language"


def to_claims(citations: Sequence[Citation], extracted: Sequence[Claim], user: str) -> list[Claim]:
    """Return a claim for each citation. Lumen's own `extracted` claims supply the subject and frame, which it lacks."""
    in_message = defaultdict(list)
    for claim in sorted(extracted, key=lambda claim: claim.order):
        in_message[claim.message_key].append(claim)
    claims = {each.claim_id: _claim(each, in_message[each.message.message_key], user) for each in citations}
    return sorted(claims.values(), key=lambda claim: claim.order)


def _claim(citation: Citation, neighbours: Sequence[Claim], user: str) -> Claim:
    message, original = citation.message, (citation.claim.original_type or "").lower()
    statement = name_the_user(" ".join(citation.claim.text.split()), user)
    kind = cast(Kind, original) if original in get_args(Kind) else OTHER_KINDS.get(original, "factual")

    def overlap(claim: Claim) -> int:
        return min(claim.quote_end, citation.end) - max(claim.quote_start, citation.start)

    nearest = sorted(neighbours, key=overlap, reverse=True)
    match = nearest[0] if nearest and overlap(nearest[0]) > 0 else None
    subjects = [claim.subject for claim in nearest]
    named = [name for name in (*subjects, user) if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", statement, re.I)]
    return Claim(
        claim_id=citation.claim_id,
        subject=match.subject if match else (*named, *subjects, user)[0],
        statement=statement,
        kind=kind,
        frame=match.frame if match else FRAMES.get(kind, "situation"),
        speaker=user,
        **quote_fields(message, citation.start, citation.end),
        hedged=is_hedged(citation.quote),
        marks_change=bool(match and match.marks_change),
    )
