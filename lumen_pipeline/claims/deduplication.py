"""Group the claims that say the same thing."""

from collections.abc import Sequence
from itertools import compress

from lumen_pipeline.claims.neighbours import (
    WordingKey,
    compare,
    earlier_neighbours,
    pair_keys,
    similarities,
    wording_key,
)
from lumen_pipeline.core.memo import Memo
from lumen_pipeline.core.rows.claims import Claim, Grouping
from lumen_pipeline.core.settings.sections import ClaimSettings
from lumen_pipeline.language.markers import numbers
from lumen_pipeline.models.classifier import PairClassifier, calibrated
from lumen_pipeline.models.embedder import Embedder


def deduplicate(
    claims: Sequence[Claim],
    embedder: Embedder,
    judge: PairClassifier,
    settings: ClaimSettings,
    memo: Memo | None = None,
) -> list[Grouping]:
    """Put each claim, oldest first, in the group of the nearest earlier claim that it repeats.

    Sameness is not transitive, so it must also repeat that group's first claim: a chain of paraphrases cannot drift.
    """
    ordered, kept = sorted(claims, key=lambda claim: claim.order), memo or Memo()

    def same(pairs: Sequence[tuple[Claim, Claim]]) -> list[bool]:
        return kept.fetch("same", pair_keys(pairs, kept), pairs, lambda new: are_same(new, embedder, judge))

    neighbours = earlier_neighbours(ordered, embedder, settings.neighbours, kept)
    firsts = {wording_key(claim): claim for claim in reversed(ordered)}
    pairs = [(earlier, claim) for claim in firsts.values() for earlier in neighbours[claim.claim_id]]
    repeats = {(earlier.claim_id, claim.claim_id) for earlier, claim in compress(pairs, same(pairs))}
    leaders: dict[WordingKey, Claim] = {}

    def leader_for(claim: Claim) -> Claim:
        for earlier in neighbours[claim.claim_id]:
            if (earlier.claim_id, claim.claim_id) in repeats:
                leader = leaders[wording_key(earlier)]
                if same([(leader, claim)])[0]:
                    return leader
        return claim

    for claim in ordered:
        if wording_key(claim) not in leaders:
            leaders[wording_key(claim)] = leader_for(claim)
    return [Grouping(claim.claim_id, leaders[wording_key(claim)].claim_id) for claim in ordered]


def are_same(pairs: Sequence[tuple[Claim, Claim]], embedder: Embedder, judge: PairClassifier) -> list[bool]:
    """Return True for each pair that the model finds the same in both orders, and whose numbers do not differ."""
    cosines = similarities(pairs, embedder)

    def passing(indices: Sequence[int], backwards: bool) -> list[int]:
        scores = compare([pairs[i][::-1] if backwards else pairs[i] for i in indices], judge)
        coefficients = judge.weights.card["calibration"]["same"]
        chances = (calibrated(coefficients, (row["same"], cosines[i])) for i, row in zip(indices, scores, strict=True))
        return [i for i, chance in zip(indices, chances, strict=True) if chance >= judge.threshold("same")]

    forward = passing([i for i, pair in enumerate(pairs) if not _numbers_differ(*pair)], backwards=False)
    same = set(passing(forward, backwards=True))
    return [i in same for i in range(len(pairs))]


def _numbers_differ(first: Claim, second: Claim) -> bool:
    ours, theirs = numbers(first.statement), numbers(second.statement)
    return bool(ours - theirs) and bool(theirs - ours)
