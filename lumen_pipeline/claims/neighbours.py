"""Choose the claims to compare: each claim with the earlier ones that are nearest in meaning.

How a subject is spelled plays no part. Only two entities that are known to differ keep a pair apart.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.models.classifier import PairClassifier, Probabilities
from lumen_pipeline.models.embedder import Embedder, Vectors

MIN_SIMILARITY = 0.3  # below this, half of the conflicts that the pair model reports are false
BLOCK_ROWS = 512
PLACEHOLDER_NAME = "Nova"

WordingKey = tuple[str, str, str]


class Statement(Protocol):
    @property
    def subject(self) -> str: ...

    @property
    def statement(self) -> str: ...


def wording_key(claim: Claim) -> WordingKey:
    """Return a key that is equal for claims with the same scope, subject and statement, ignoring case."""
    return claim.scope or "", claim.subject.casefold(), claim.statement.casefold()


def earlier_neighbours(claims: Sequence[Claim], embedder: Embedder, count: int) -> dict[str, list[Claim]]:
    """Return, by claim id, the first claim of each of the nearest earlier wordings, nearest first.

    Only earlier claims count, so a new claim never changes what an older one is compared with.
    """
    if not claims:
        return {}
    claims = sorted(claims, key=lambda each: each.order)
    columns: dict[WordingKey, int] = {}
    firsts: list[int] = []
    known = []  # for each claim, how many wordings came before it
    for index, claim in enumerate(claims):
        known.append(len(firsts))
        if columns.setdefault(wording_key(claim), len(firsts)) == len(firsts):
            firsts.append(index)
    vectors, owners, found = _embed(claims, embedder), _owners(claims), {}
    distinct, their_owners = vectors[firsts], owners[firsts]
    for start in range(0, len(claims), BLOCK_ROWS):
        seen = distinct[: known[start : start + BLOCK_ROWS][-1] + 1]
        # Rounding lets the order of saying, rather than float noise, break ties.
        for index, row in enumerate((vectors[start : start + BLOCK_ROWS] @ seen.T).round(3), start):
            row[columns[wording_key(claims[index])]] = -1
            close = np.flatnonzero(row[: known[index]] >= MIN_SIMILARITY)[::-1]  # in a tie, the latest comes first
            close = close[~_are_apart(owners[index], their_owners[close])]
            if len(close) > count:  # so that only a few are sorted
                close = close[row[close] >= np.partition(row[close], -count)[-count]]
            nearest = close[np.argsort(-row[close], kind="stable")[:count]]
            found[claims[index].claim_id] = [claims[firsts[column]] for column in nearest]
    return found


def compare(pairs: Sequence[tuple[Claim, Claim]], judge: PairClassifier) -> list[Probabilities]:
    """Return the pair model's probabilities for each pair of claims."""
    statements = [(_as_read(first), _as_read(second)) for first, second in pairs]
    return judge.classify(statements, [(first.message_key, second.message_key) for first, second in pairs])


def similarities(pairs: Sequence[tuple[Claim, Claim]], embedder: Embedder) -> list[float]:
    """Return the cosine similarity of each pair."""
    claims = list({claim.claim_id: claim for pair in pairs for claim in pair}.values())
    vectors = dict(zip((claim.claim_id for claim in claims), _embed(claims, embedder) if claims else (), strict=True))
    return [round(float(vectors[first.claim_id] @ vectors[second.claim_id]), 3) for first, second in pairs]


def anonymised(statement: str, subject: str) -> str:
    """Replace the subject with a placeholder, so that the name cannot affect the pair model."""
    return _mentions(subject).sub(PLACEHOLDER_NAME, statement).removeprefix(f"{PLACEHOLDER_NAME}: ")


def without_subject(claim: Statement) -> str:
    """Return the statement without its subject's name, which would make all statements look alike."""
    return _mentions(claim.subject, "(?:'s|:)? ?").sub("", claim.statement) or claim.statement


def _as_read(claim: Claim) -> str:
    return anonymised(claim.statement, claim.written_subject or claim.subject)


@lru_cache(maxsize=4096)
def _mentions(subject: str, trailing: str = "") -> re.Pattern[str]:
    # Case matters, because Will and May are also words.
    forms = "|".join(map(re.escape, {subject, subject[:1].upper() + subject[1:], subject.replace("The ", "the ")}))
    return re.compile(rf"(?<!\w)(?:{forms})(?!\w){trailing}")


def _embed(claims: Sequence[Claim], embedder: Embedder) -> Vectors:
    texts = [without_subject(claim.as_written()) for claim in claims]
    return embedder.embed(texts, [[claim.message_key] for claim in claims])


def _project(claim: Claim) -> str | None:
    return claim.scope if claim.scope and claim.scope.startswith("project:") else None


def _owners(claims: Sequence[Claim]) -> NDArray[np.int64]:
    """Return a row for each claim that numbers its project, its other person and its speaker. 0 stands for unknown."""
    numbers: dict[str | None, int] = {None: 0}
    rows = []
    for claim in claims:
        project = _project(claim)
        # Two speakers can tell of one project or person, but what each says of themselves is their own.
        names = (project, None if project else claim.scope, None if claim.scope else claim.speaker.casefold())
        rows.append([numbers.setdefault(name, len(numbers)) for name in names])
    return np.array(rows, np.int64)


def _are_apart(one: NDArray[np.int64], others: NDArray[np.int64]) -> NDArray[np.bool_]:
    apart: NDArray[np.bool_] = ((one != 0) & (others != 0) & (others != one)).any(axis=1)
    return apart
