"""How the journal names an extracted belief: by where its quotes stand, which a change of extractor moves little."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from lumen_pipeline.beliefs.words import terms
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Claim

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
        return cls(
            claim.message_key,
            claim.quote_start,
            claim.quote_end,
            content_hash(claim.quote),
            content_hash(claim.statement),
        )


class Finder:
    def __init__(self, claims: Iterable[Claim], texts: Mapping[str, str]) -> None:
        self._texts = texts
        self._claims: dict[str, list[Claim]] = defaultdict(list)
        for claim in claims:
            self._claims[claim.message_key].append(claim)

    def find(self, anchors: Iterable[Anchor]) -> list[Claim]:
        """Today's claims for the anchors. The last is the one that stands for the belief: its latest in own words."""
        found = {claim for anchor in anchors for claim in self._matches(anchor)}
        return sorted(found, key=lambda claim: (claim.origin != "summary", claim.order))

    def _matches(self, anchor: Anchor) -> list[Claim]:
        """The claim with its statement or its quote; else all that say its words, which may have been split."""
        claims = self._claims.get(anchor.message_key, ())

        def likeness(claim: Claim) -> tuple[bool, bool, int, str]:
            same = (
                content_hash(claim.statement) == anchor.statement_hash,
                content_hash(claim.quote) == anchor.quote_hash,
            )
            return *same, _overlap(claim, anchor), claim.claim_id

        if same := [claim for claim in claims if any(likeness(claim)[:2])]:
            return [max(same, key=likeness)]
        quote = self._texts.get(anchor.message_key, "")[anchor.quote_start : anchor.quote_end]
        unedited = content_hash(quote) == anchor.quote_hash
        return [claim for claim in claims if unedited and _says_the_same(claim, quote, _overlap(claim, anchor))]


def same_fact(old: Claim, new: Claim, others: Iterable[Claim] = ()) -> bool:
    """Whether a claim by another extractor, from the same message, states all or a part of the old one's fact.

    `others` are the old extractor's claims from that message. Words that one of them explains better count for it.
    """
    if (overlap := _overlap(old, new)) <= 0:
        return old.statement == new.statement
    ours, theirs = _told(old), _told(new)
    shared = ours & theirs
    if any(shared < _told(other) & theirs for other in others if _overlap(other, new) > 0):
        return False
    # One word of two is too little for "play the violin" and "play chess", unless the quotes are much the same.
    half, alike = min(len(ours), len(theirs)) / 2, overlap * 2 >= max(len(old.quote), len(new.quote))
    return len(shared) > min(half, 1) or (alike and len(shared) == half)


def _says_the_same(claim: Claim, quote: str, shared: int) -> bool:
    """Another extractor cuts other quotes. A wider one may be there for another fact of the same sentence."""
    if shared * 2 < min(len(quote), len(claim.quote)):
        return False
    told, quoted = _told(claim), _stems(quote)
    common = len(told & quoted)
    return shared * 4 >= len(claim.quote) * 3 or common * 2 >= len(told) or common * 2 > len(quoted)


def _told(claim: Claim) -> set[str]:
    """The words of the quote that the statement uses. All of them, if it is a paraphrase."""
    quoted = _stems(claim.quote)
    return quoted & _stems(claim.statement) or quoted


def _stems(text: str) -> set[str]:
    return {word[:STEM] for word in terms(text)}


def _overlap(one: Claim, other: Claim | Anchor) -> int:
    return min(one.quote_end, other.quote_end) - max(one.quote_start, other.quote_start)
