"""Which claims are worth comparing: each with the nearest earlier ones about the same subject."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np

from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.models.classifier import PairClassifier, Probabilities
from lumen_pipeline.models.embedder import Embedder, Vectors

LEAST_SIMILARITY = 0.3  # below this, half of the clashes that the pair model reports are false
BLOCK = 512
STAND_IN = "Nova"


def wording(claim: Claim) -> tuple[str, str]:
    """Equal for claims that say the same about the same subject, letter for letter."""
    return claim.subject.casefold(), claim.statement.casefold()


def earlier_neighbours(claims: Sequence[Claim], embedder: Embedder, count: int) -> dict[str, list[Claim]]:
    """For each claim's id, the first claims of the nearest other wordings said before it, nearest first.

    Looking only backwards means that a new claim never changes what an older one is compared with.
    """
    by_subject = defaultdict(list)
    for claim in sorted(claims, key=lambda each: each.order):
        by_subject[claim.subject.casefold()].append(claim)
    return {key: found for group in by_subject.values() for key, found in _within_subject(group, embedder, count)}


def compare(pairs: Sequence[tuple[Claim, Claim]], judge: PairClassifier) -> list[Probabilities]:
    statements = [(anonymised(a.statement, a.subject), anonymised(b.statement, b.subject)) for a, b in pairs]
    return judge.classify(statements, [(first.message_key, second.message_key) for first, second in pairs])


def similarities(pairs: Sequence[tuple[Claim, Claim]], embedder: Embedder) -> list[float]:
    """The cosine that made each pair neighbours."""
    claims = list({claim.claim_id: claim for pair in pairs for claim in pair}.values())
    vectors = dict(zip((claim.claim_id for claim in claims), _embed(claims, embedder) if claims else (), strict=True))
    return [round(float(vectors[first.claim_id] @ vectors[second.claim_id]), 3) for first, second in pairs]


def anonymised(statement: str, subject: str) -> str:
    """The pair model knows every subject by one name, so that what someone is called cannot sway it."""
    return _mentions(subject).sub(STAND_IN, statement).removeprefix(f"{STAND_IN}: ")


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
        if columns.setdefault(wording(claim), len(firsts)) == len(firsts):
            firsts.append(index)
    vectors = _embed(claims, embedder)
    distinct = vectors[firsts]
    for start in range(0, len(claims), BLOCK):
        seen = distinct[: known[start : start + BLOCK][-1] + 1]
        # Rounding lets the order of saying, rather than float noise, break ties.
        for index, row in enumerate((vectors[start : start + BLOCK] @ seen.T).round(3), start):
            row[columns[wording(claims[index])]] = -1
            yield claims[index].claim_id, [claims[firsts[column]] for column in _nearest(row[: known[index]], count)]


def _nearest(row: Vectors, count: int) -> list[int]:
    """Of equals, the latest comes first."""
    close = np.flatnonzero(row >= LEAST_SIMILARITY)[::-1]
    if len(close) > count:
        close = close[row[close] >= np.partition(row[close], -count)[-count]]
    return list(close[np.argsort(-row[close], kind="stable")[:count]])


def _embed(claims: Sequence[Claim], embedder: Embedder) -> Vectors:
    return embedder.embed([without_subject(claim) for claim in claims], [[claim.message_key] for claim in claims])


class Statement(Protocol):
    @property
    def subject(self) -> str: ...

    @property
    def statement(self) -> str: ...


def without_subject(claim: Statement) -> str:
    """The subject's name is in every statement, and would make them all look alike."""
    return _mentions(claim.subject, "(?:'s|:)? ?").sub("", claim.statement) or claim.statement
