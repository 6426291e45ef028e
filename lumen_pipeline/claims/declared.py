"""Compare the statements in the user's own words with the claims that were said later."""

from collections import defaultdict
from collections.abc import Sequence

from lumen_pipeline.beliefs.challenges import Declared
from lumen_pipeline.claims.contradict import weigh
from lumen_pipeline.claims.neighbours import earlier_neighbours, wording
from lumen_pipeline.claims.person import to_third_person
from lumen_pipeline.core.rows.claims import Claim, DeclaredConflict
from lumen_pipeline.core.settings import Settings
from lumen_pipeline.models.classifier import PairClassifier
from lumen_pipeline.models.embedder import Embedder


def find_declared_conflicts(
    declared: Sequence[Declared], claims: Sequence[Claim], embedder: Embedder, judge: PairClassifier, settings: Settings
) -> list[DeclaredConflict]:
    """Pair each verified claim with the declared statements that are among its nearest earlier ones."""
    statements = [_as_claim(each, settings.user) for each in declared]
    subjects = {each.subject.casefold() for each in statements}
    claims = sorted((claim for claim in claims if claim.subject.casefold() in subjects), key=lambda claim: claim.order)
    # A neighbour stands for all that share its wording.
    by_wording = defaultdict(list)
    for statement in statements:
        by_wording[wording(statement)].append(statement)
    neighbours = earlier_neighbours([*claims, *statements], embedder, settings.claims.neighbours)
    pairs = [
        (statement, claim)
        for claim in claims
        for neighbour in neighbours[claim.claim_id]
        for statement in by_wording.get(wording(neighbour), ())
        if statement.said_at < claim.said_at
    ]
    return [
        DeclaredConflict(each.earlier.claim_id, each.later.claim_id, *each.clash)
        for each in weigh(pairs, embedder, judge)
        if each.clash
    ]


def _as_claim(declared: Declared, user: str) -> Claim:
    """The statement as the models read claims: in the third person. It comes from no message."""
    return Claim(
        claim_id=declared.belief_id,
        subject=declared.subject,
        statement=to_third_person(declared.statement, user),
        kind="factual",
        origin="stated",
        frame="situation",
        speaker=user,
        message_key="",
        message_hash="",
        conversation_key="",
        position=0,
        quote=declared.statement,
        quote_start=0,
        quote_end=len(declared.statement),
        said_at=declared.since,
        time_estimated=False,
    )
