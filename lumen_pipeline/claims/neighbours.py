"""Choose the claims to compare: each claim with the nearest earlier ones about the same subject."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np

from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.models.classifier import PairClassifier, Probabilities
from lumen_pipeline.models.embedder import Embedder, Vectors

MIN_SIMILARITY = 0.3  # below this, half of the conflicts that the pair model reports are false
BLOCK_ROWS = 512
PLACEHOLDER_NAME = "Nova"


class Statement(Protocol):
    @property
    def subject(self) -> str: ...

    @property
    def statement(self) -> str: ...


def wording_key(claim: Claim) -> tuple[str, str]:
    """Return a key that is equal for claims with the same subject and statement, ignoring case."""
    return claim.subject.casefold(), claim.statement.casefold()


def earlier_neighbours(claims: Sequence[Claim], embedder: Embedder, count: int) -> dict[str, list[Claim]]:
    """Return, by claim id, the first claim of each of the nearest earlier wordings, nearest first.

    Only earlier claims count, so a new claim never changes what an older one is compared with.
    """
    by_subject = defaultdict(list)
    for claim in sorted(claims, key=lambda each: each.order):
        by_subject[claim.subject.casefold()].append(claim)
    return {key: found for group in by_subject.values() for key, found in _within_subject(group, embedder, count)}


def compare(pairs: Sequence[tuple[Claim, Claim]], judge: PairClassifier) -> list[Probabilities]:
    """Return the pair model's probabilities for each pair of claims."""
    statements = [(anonymised(a.statement, a.subject), anonymised(b.statement, b.subject)) for a, b in pairs]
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


@lru_cache(maxsize=4096)
def _mentions(subject: str, trailing: str = "") -> re.Pattern[str]:
    # Case matters, because Will and May are also words.
    forms = "|".join(map(re.escape, {subject, subject[:1].upper() + subject[1:], subject.replace("The ", "the ")}))
    return re.compile(rf"(?<!\w)(?:{forms})(?!\w){trailing}")


def _within_subject(claims: Sequence[Claim], embedder: Embedder, count: int) -> Iterator[tuple[str, list[Claim]]]:
    columns: dict[tuple[str, str], int] = {}
    firsts: list[int] = []
    known = []
    for index, claim in enumerate(claims):
        known.append(len(firsts))
        if columns.setdefault(wording_key(claim), len(firsts)) == len(firsts):
            firsts.append(index)
    vectors = _embed(claims, embedder)
    distinct = vectors[firsts]
    for start in range(0, len(claims), BLOCK_ROWS):
        seen = distinct[: known[start : start + BLOCK_ROWS][-1] + 1]
        # Rounding lets the order of saying, rather than float noise, break ties.
        for index, row in enumerate((vectors[start : start + BLOCK_ROWS] @ seen.T).round(3), start):
            row[columns[wording_key(claims[index])]] = -1
            yield claims[index].claim_id, [claims[firsts[column]] for column in _nearest(row[: known[index]], count)]


def _nearest(row: Vectors, count: int) -> list[int]:
    """Return the columns of the highest similarities. In a tie, the latest comes first."""
    close = np.flatnonzero(row >= MIN_SIMILARITY)[::-1]
    if len(close) > count:
        close = close[row[close] >= np.partition(row[close], -count)[-count]]
    return list(close[np.argsort(-row[close], kind="stable")[:count]])


def _embed(claims: Sequence[Claim], embedder: Embedder) -> Vectors:
    return embedder.embed([without_subject(claim) for claim in claims], [[claim.message_key] for claim in claims])
