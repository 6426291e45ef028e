"""Choose the claims to compare: each claim with the earlier ones that are nearest in meaning.

How a subject is spelled plays no part. Only two entities that are known to differ keep a pair apart.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.models.classifier import PairClassifier, Probabilities
from lumen_pipeline.models.embedder import Embedder, Vectors

MIN_SIMILARITY = 0.25  # few related claims lie below this, and most unrelated ones do
BLOCK_ROWS = 512
PLACEHOLDER_NAME = "Nova"
REPORTED = re.compile(r"^said(?: of [^:]+)?: “(.*)”\.$")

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
    return dict(nearest_earlier(claims, claims, embedder, count, MIN_SIMILARITY))


def nearest_earlier(
    asking: Sequence[Claim], among: Sequence[Claim], embedder: Embedder, count: int, least: float
) -> Iterator[tuple[str, list[Claim]]]:
    """Yield the id of each claim of `asking` with its nearest earlier wordings of `among`, down to cosine `least`."""
    firsts: dict[WordingKey, Claim] = {}
    for claim in sorted(among, key=lambda each: each.order):
        firsts.setdefault(wording_key(claim), claim)
    columns, known = {key: number for number, key in enumerate(firsts)}, list(firsts.values())
    if not known:
        yield from ((claim.claim_id, []) for claim in asking)
        return
    asking, orders = sorted(asking, key=lambda each: each.order), [claim.order for claim in known]
    vectors, owners = _embed(known, embedder), _owners([*known, *asking])
    asked = _embed(asking, embedder) if asking else vectors[:0]
    for start in range(0, len(asking), BLOCK_ROWS):
        block = asking[start : start + BLOCK_ROWS]
        seen = vectors[: bisect_left(orders, block[-1].order)]
        # Rounding lets the order of saying, rather than float noise, break ties.
        rows = (asked[start : start + BLOCK_ROWS] @ seen.T).round(3)
        for number, (claim, row) in enumerate(zip(block, rows, strict=True), len(known) + start):
            row = row[: bisect_left(orders, claim.order)]
            if (own := columns.get(wording_key(claim), len(row))) < len(row):
                row[own] = -1
            close = np.flatnonzero(row >= least)[::-1]  # in a tie, the latest comes first
            close = close[~_are_apart(owners[number], owners[close])]
            yield claim.claim_id, [known[column] for column in close[np.argsort(-row[close], kind="stable")[:count]]]


def compare(pairs: Sequence[tuple[Claim, Claim]], judge: PairClassifier) -> list[Probabilities]:
    """Return the pair model's probabilities for each pair of claims."""
    statements = [(anonymised(a.statement, a.speaker), anonymised(b.statement, b.speaker)) for a, b in pairs]
    return judge.classify(statements, [(first.message_key, second.message_key) for first, second in pairs])


def similarities(pairs: Sequence[tuple[Claim, Claim]], embedder: Embedder) -> list[float]:
    """Return the cosine similarity of each pair."""
    claims = list({claim.claim_id: claim for pair in pairs for claim in pair}.values())
    vectors = dict(zip((claim.claim_id for claim in claims), _embed(claims, embedder) if claims else (), strict=True))
    return [round(float(vectors[first.claim_id] @ vectors[second.claim_id]), 3) for first, second in pairs]


def anonymised(statement: str, speaker: str) -> str:
    """Replace the speaker's name with a placeholder, so that it cannot affect the pair model."""
    return _mentions(speaker).sub(PLACEHOLDER_NAME, statement).removeprefix(f"{PLACEHOLDER_NAME}: ")


def without_subject(claim: Statement) -> str:
    """Return the statement without its subject's name, which would make all statements look alike."""
    return _without(claim.subject, claim.statement)


def _without(name: str, statement: str) -> str:
    return _mentions(name, "(?:'s|:)? ?").sub("", statement) or statement


@lru_cache(maxsize=4096)
def _mentions(subject: str, trailing: str = "") -> re.Pattern[str]:
    # Case matters, because Will and May are also words.
    forms = "|".join(map(re.escape, {subject, subject[:1].upper() + subject[1:], subject.replace("The ", "the ")}))
    return re.compile(rf"(?<!\w)(?:{forms})(?!\w){trailing}")


def _embed(claims: Sequence[Claim], embedder: Embedder) -> Vectors:
    """Embed what each claim says, less its speaker and project. Another person's name tells what it is about."""
    texts = [
        REPORTED.sub(
            r"\1", _without(claim.speaker, without_subject(claim.as_written()) if _project(claim) else claim.statement)
        )
        for claim in claims
    ]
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
