"""How the journal names an extracted belief: by where its quotes stand, which no change of extractor moves."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from lumen_pipeline.beliefs.words import terms
from lumen_pipeline.ids import digest
from lumen_pipeline.rows.claims import Claim

STEM = 4  # letters: enough for "lives" to meet "live"


@dataclass(frozen=True, slots=True)
class Anchor:
    message_key: str
    quote_start: int
    quote_end: int
    quote_hash: str
    statement_hash: str
    """Tells apart the claims that share a quote."""

    @classmethod
    def of(cls, claim: Claim) -> Self:
        return cls(claim.message_key, claim.quote_start, claim.quote_end, digest(claim.quote), digest(claim.statement))


class Finder:
    def __init__(self, claims: Iterable[Claim], texts: Mapping[str, str]) -> None:
        self._texts = texts
        self._claims: dict[str, list[Claim]] = defaultdict(list)
        for claim in claims:
            self._claims[claim.message_key].append(claim)

    def find(self, anchors: Iterable[Anchor]) -> list[Claim]:
        """Today's claims for the anchors. The last is the one that stands for the belief: its latest in own words."""
        found = {claim for anchor in anchors if (claim := self._best(anchor))}
        return sorted(found, key=lambda claim: (claim.origin != "summary", claim.order))

    def _best(self, anchor: Anchor) -> Claim | None:
        quote = self._texts.get(anchor.message_key, "")[anchor.quote_start : anchor.quote_end]
        unedited = digest(quote) == anchor.quote_hash
        ranked = []
        for claim in self._claims.get(anchor.message_key, ()):
            shared = min(claim.quote_end, anchor.quote_end) - max(claim.quote_start, anchor.quote_start)
            same = (digest(claim.statement) == anchor.statement_hash, digest(claim.quote) == anchor.quote_hash)
            if any(same) or (unedited and _says_the_same(claim, quote, shared)):
                ranked.append(((*same, shared, claim.claim_id), claim))
        return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _says_the_same(claim: Claim, quote: str, shared: int) -> bool:
    """Another extractor cuts other quotes. A wider one may be there for another fact of the same sentence."""
    if shared * 2 < min(len(quote), len(claim.quote)):
        return False
    said = {word[:STEM] for word in terms(claim.statement)} - {word[:STEM] for word in terms(claim.subject)}
    return shared * 4 >= len(claim.quote) * 3 or len(said & {word[:STEM] for word in terms(quote)}) * 2 >= len(said)
