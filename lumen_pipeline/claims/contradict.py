"""Find the claims that cannot both hold, across all topics."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from lumen_pipeline.claims.neighbours import compare, earlier_neighbours, similarities
from lumen_pipeline.core.rows.claims import Claim, Conflict, ConflictKind, Grouping
from lumen_pipeline.core.settings import ClaimSettings
from lumen_pipeline.models.classifier import PairClassifier, Probabilities
from lumen_pipeline.models.embedder import Embedder

# The pair model's false clashes are mostly between claims that have little in common, so their cosine is weighed in.
NEUTRAL_SIMILARITY, AMPLE_SIMILARITY, SIMILARITY_WEIGHT = 0.5, 0.6, 10


@dataclass(frozen=True, slots=True)
class Comparison:
    earlier: Claim
    later: Claim
    chance: float
    """The small model's probability that both cannot hold."""
    clash: tuple[ConflictKind, float] | None


def find_conflicts(
    claims: Sequence[Claim],
    groupings: Sequence[Grouping],
    embedder: Embedder,
    judge: PairClassifier,
    settings: ClaimSettings,
    second_opinion: Callable[[list[Comparison]], list[Comparison]] | None = None,
) -> list[Conflict]:
    """Pair each verified claim with its nearest earlier claims and keep those that pull against it."""
    ordered = sorted(claims, key=lambda claim: claim.order)
    group_of = {grouping.claim_id: grouping.group_id for grouping in groupings}
    neighbours = earlier_neighbours(ordered, embedder, settings.neighbours)
    latest: dict[str, Claim] = {}
    pairs, standing = [], []
    for claim in ordered:
        for earlier in neighbours[claim.claim_id]:
            last = latest[group_of[earlier.claim_id]]
            # What one message says in one breath is meant to hold together.
            if group_of[last.claim_id] != group_of[claim.claim_id] and last.message_key != claim.message_key:
                pairs.append((earlier, claim))
                standing.append(last)
        latest[group_of[claim.claim_id]] = claim
    comparisons = [
        replace(each, earlier=last) for each, last in zip(weigh(pairs, embedder, judge), standing, strict=True)
    ]
    conflicts: dict[tuple[str, str], Conflict] = {}
    for each in second_opinion(comparisons) if second_opinion else comparisons:
        if each.clash:
            ids = each.earlier.claim_id, each.later.claim_id
            conflicts.setdefault(ids, Conflict(*ids, *each.clash))
    return list(conflicts.values())


def weigh(pairs: Sequence[tuple[Claim, Claim]], embedder: Embedder, judge: PairClassifier) -> list[Comparison]:
    found = []
    for pair, chances, alike in zip(pairs, compare(pairs, judge), similarities(pairs, embedder), strict=True):
        clash = min(chances["update"] + chances["direct"], 0.999)
        odds = clash / (1 - clash) * math.exp(SIMILARITY_WEIGHT * (min(alike, AMPLE_SIMILARITY) - NEUTRAL_SIMILARITY))
        chance = round(odds / (1 + odds), 3)
        found.append(Comparison(*pair, chance, _classify(chance, chances, pair[1], judge)))
    return found


def _classify(
    clash: float, chances: Probabilities, later: Claim, judge: PairClassifier
) -> tuple[ConflictKind, float] | None:
    """Only a clash that the model is sure of, and that the speaker is sure of, may retire a belief."""
    if clash < judge.threshold("clash"):
        return ("nuance", chances["nuance"]) if chances["nuance"] >= judge.threshold("clash") else None
    changed = later.marks_change or chances["update"] > chances["direct"]
    sure = clash >= judge.threshold("retire") and not later.hedged
    return ("update" if changed and sure else "direct"), clash
