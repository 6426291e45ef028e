"""Find the claims that contradict an earlier claim, or a belief that the user declared."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, replace
from functools import partial

from lumen_pipeline.claims.neighbours import compare, earlier_neighbours, pair_keys, similarities, wording_key
from lumen_pipeline.claims.third_person import to_third_person
from lumen_pipeline.core.memo import Memo
from lumen_pipeline.core.rows.claims import Claim, Conflict, DeclaredConflict, DeclaredStatement, Grouping
from lumen_pipeline.core.settings import Settings
from lumen_pipeline.core.settings.sections import ClaimSettings
from lumen_pipeline.models.classifier import PairClassifier, Probabilities, calibrated
from lumen_pipeline.models.embedder import Embedder

SIMILARITY_CAP = 0.6  # beyond this cosine, more likeness says no more about a conflict
CHANGE_ODDS = 2  # by which a clash is likelier if the tagger, which read the source, says that it tells of a change


def find_conflicts(
    claims: Sequence[Claim],
    groupings: Sequence[Grouping],
    embedder: Embedder,
    judge: PairClassifier,
    settings: ClaimSettings,
    memo: Memo | None = None,
) -> list[Conflict]:
    """Compare each verified claim with its nearest earlier claims, and return the conflicts."""
    ordered = sorted(claims, key=lambda claim: claim.order)
    group_of = {grouping.claim_id: grouping.group_id for grouping in groupings}
    neighbours = earlier_neighbours(ordered, embedder, settings.neighbours, memo)
    latest: dict[str, Claim] = {}
    pairs, latest_repeats = [], []
    for claim in ordered:
        for earlier in neighbours[claim.claim_id]:
            last = latest[group_of[earlier.claim_id]]
            # The claims of one message are meant to hold together.
            if group_of[last.claim_id] != group_of[claim.claim_id] and last.message_key != claim.message_key:
                pairs.append((earlier, claim))
                latest_repeats.append(last)
        latest[group_of[claim.claim_id]] = claim
    conflicts: dict[tuple[str, str], Conflict] = {}
    for conflict, last in zip(score_pairs(pairs, embedder, judge, memo), latest_repeats, strict=True):
        if conflict:
            ids = last.claim_id, conflict.later_claim_id
            conflicts.setdefault(ids, replace(conflict, earlier_claim_id=last.claim_id))
    return list(conflicts.values())


def score_pairs(
    pairs: Sequence[tuple[Claim, Claim]], embedder: Embedder, judge: PairClassifier, memo: Memo | None = None
) -> list[Conflict | None]:
    """Return the conflict of each (earlier, later) pair, or None if both can hold."""

    def compute(new: Sequence[tuple[Claim, Claim]]) -> list[tuple[object, ...] | None]:
        scored = zip(new, compare(new, judge), similarities(new, embedder), strict=True)
        found = (_conflict(*pair, scores, cosine, judge) for pair, scores, cosine in scored)
        return [astuple(conflict) if conflict else None for conflict in found]

    memo = memo or Memo()
    return [Conflict(*row) if row else None for row in memo.fetch("conflict", pair_keys(pairs, memo), pairs, compute)]


def clash_features(scores: Probabilities, cosine: float) -> tuple[float, float]:
    """Return what the probability of a clash is calibrated on. False ones are mostly between unlike claims."""
    return scores["update"] + scores["direct"], min(cosine, SIMILARITY_CAP)


def may_retire(earlier: Claim, later: Claim) -> bool:
    """Return False if the later claim's doubt forbids it. Only a view can end in doubt, which is then the view."""
    return not later.hedged or earlier.frame == "preference" or earlier.kind == "evaluative"


def find_declared_conflicts(
    declared: Sequence[DeclaredStatement],
    claims: Sequence[Claim],
    embedder: Embedder,
    judge: PairClassifier,
    settings: Settings,
    memo: Memo | None = None,
) -> list[DeclaredConflict]:
    """Return the conflicts of verified claims with the declared statements among their nearest earlier ones."""
    claims = sorted(claims, key=lambda claim: claim.order)
    # A statement is about whatever the claims of its subject are about. One on an unknown subject meets no claim.
    # The journal may hold the subject as it was written, from before the claim had an entity.
    scoped_last = sorted(claims, key=lambda claim: bool(claim.scope))
    like = {(claim.written_subject or claim.subject).casefold(): claim for claim in scoped_last}
    like |= {claim.subject.casefold(): claim for claim in scoped_last}
    last_said = {claim.speaker.casefold(): claim for claim in claims}
    like |= {speaker: replace(claim, scope=None, written_subject=None) for speaker, claim in last_said.items()}
    statements = [
        declared_as_claim(each, like[key], settings.user)
        for each in declared
        if (key := each.subject.casefold()) in like
    ]
    # A neighbour stands for all that share its wording.
    by_wording = defaultdict(list)
    for statement in statements:
        by_wording[wording_key(statement)].append(statement)
    neighbours = earlier_neighbours([*claims, *statements], embedder, settings.claims.neighbours, memo)
    pairs = [
        (statement, claim)
        for claim in claims
        for neighbour in neighbours[claim.claim_id]
        for statement in by_wording.get(wording_key(neighbour), ())
        if statement.said_at < claim.said_at
    ]
    return [DeclaredConflict(*astuple(each)) for each in score_pairs(pairs, embedder, judge, memo) if each]


def _conflict(
    earlier: Claim, later: Claim, scores: Probabilities, cosine: float, judge: PairClassifier
) -> Conflict | None:
    """Return the conflict, if there is one. An update retires a belief, so model and speaker must be sure."""
    conflict = partial(Conflict, earlier.claim_id, later.claim_id)
    probability = calibrated(judge.weights.card["calibration"]["clash"], clash_features(scores, cosine))
    if later.marks_change:
        probability = round(CHANGE_ODDS * probability / (1 + (CHANGE_ODDS - 1) * probability), 3)
    if probability < judge.threshold("clash"):
        return conflict("nuance", scores["nuance"]) if scores["nuance"] >= judge.threshold("nuance") else None
    if not later.marks_change and scores["direct"] >= scores["update"]:
        return conflict("direct", probability)
    is_sure = probability >= judge.threshold("retire") and may_retire(earlier, later)
    return conflict("update" if is_sure else "possible", probability)


def declared_as_claim(declared: DeclaredStatement, like: Claim | None, user: str) -> Claim:
    """Return the statement as a third-person claim with no message, which is the form that the models read."""
    return Claim(
        claim_id=declared.belief_id,
        subject=declared.subject,
        statement=to_third_person(declared.statement, user),
        kind="factual",
        origin="stated",
        frame="situation",
        speaker=like.speaker if like else user,
        message_key="",
        message_hash="",
        conversation_key="",
        position=0,
        quote=declared.statement,
        quote_start=0,
        quote_end=len(declared.statement),
        said_at=declared.since,
        time_estimated=False,
        scope=like.scope if like else None,
        written_subject=like.written_subject if like else None,
    )
