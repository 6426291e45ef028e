"""Choose the claims to compare: each claim with the earlier ones that are nearest in meaning.

How a subject is spelled plays no part. Only two entities that are known to differ keep a pair apart.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from lumen_pipeline.core.memo import Memo
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.models.classifier import PairClassifier, Probabilities
from lumen_pipeline.models.embedder import Embedder, Vectors

MIN_SIMILARITY = 0.3  # few related claims lie below this, and most unrelated ones do
BLOCK_ROWS = 512
ROUNDING = 0.0015  # a cosine may round the other way in another batch
ORDER = attrgetter("order")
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


def earlier_neighbours(
    claims: Sequence[Claim], embedder: Embedder, count: int, memo: Memo | None = None
) -> dict[str, list[Claim]]:
    """Return, by claim id, the first claim of each of the nearest earlier wordings, nearest first."""
    return nearest_earlier(claims, claims, embedder, count, memo)


def nearest_earlier(
    asking: Sequence[Claim], among: Sequence[Claim], embedder: Embedder, count: int, memo: Memo | None = None
) -> dict[str, list[Claim]]:
    """Return, for each claim of `asking`, its nearest earlier wordings in `among`.

    Only earlier claims count, so a new claim never changes what an older one is compared with. A claim keeps its
    neighbours from the `memo` unless one of them has gone, or an earlier claim has come that is as near as the last.
    """
    firsts: dict[WordingKey, Claim] = {}
    for claim in sorted(among, key=ORDER):
        firsts.setdefault(wording_key(claim), claim)
    if not (firsts and asking):
        return {claim.claim_id: [] for claim in asking}
    memo = memo or Memo()
    asking, known = sorted(asking, key=ORDER), list(firsts.values())
    keys, known_keys = list(map(memo.key, asking)), list(map(memo.key, known))
    by_key, before, candidates = dict(zip(known_keys, known, strict=True)), memo.before("near"), memo.before("among")
    search = _Search(asking, known, embedder)
    kept = [row for row, key in enumerate(keys) if key in before and all(map(by_key.__contains__, before[key][1]))]
    added = [column for column, key in enumerate(known_keys) if key not in candidates]
    reached = search.reached(kept, added, [before[keys[row]][0] for row in kept])
    found = {keys[row]: before[keys[row]] for row in kept if row not in reached}
    for row, floor, columns in search.nearest([row for row, key in enumerate(keys) if key not in found], count):
        found[keys[row]] = [floor, [known_keys[column] for column in columns]]
    memo.keep("near", {key: found[key] for key in keys})
    memo.keep("among", dict.fromkeys(known_keys))
    return {claim.claim_id: [by_key[each] for each in found[key][1]] for claim, key in zip(asking, keys, strict=True)}


class _Search:
    """An exact search by cosine. Rows number the asking claims and columns the known ones, both in the order said."""

    def __init__(self, asking: Sequence[Claim], known: Sequence[Claim], embedder: Embedder) -> None:
        self._asking, self._known, self._embedder = asking, known, embedder
        self._orders = [claim.order for claim in known]

    def reached(self, rows: Sequence[int], columns: Sequence[int], floors: Sequence[float]) -> set[int]:
        """Return the rows to which one of these columns is earlier and at least as similar as the row's floor."""
        floor_of, reached = dict(zip(rows, floors, strict=True)), set[int]()
        if not columns:
            return reached
        later = [row for row in rows if self._asking[row].order > self._orders[columns[0]]]
        for row, cosines in self._cosines(later, columns):
            if cosines.max() >= floor_of[row] - ROUNDING:
                reached.add(row)
        return reached

    def nearest(self, rows: Sequence[int], count: int) -> Iterator[tuple[int, float, list[int]]]:
        """Yield each row, the similarity that another claim would need to join its neighbours, and their columns."""
        if not rows:
            return
        columns = {wording_key(claim): column for column, claim in enumerate(self._known)}
        owners = _owners([*self._known, *(self._asking[row] for row in rows)])
        for own, (row, cosines) in zip(owners[len(columns) :], self._cosines(rows, range(len(columns))), strict=True):
            close = np.flatnonzero(cosines >= MIN_SIMILARITY)
            close = close[close != columns.get(wording_key(self._asking[row]), -1)][::-1]  # in a tie, the latest first
            close = close[~_are_apart(own, owners[close])]
            if len(close) > count:  # so that only a few are sorted
                close = close[cosines[close] >= np.partition(cosines[close], -count)[-count]]
            best = close[np.argsort(-cosines[close], kind="stable")[:count]].tolist()
            yield row, round(float(cosines[best[-1]]), 3) if len(best) == count else MIN_SIMILARITY, best

    def _cosines(self, rows: Sequence[int], columns: Sequence[int]) -> Iterator[tuple[int, Vectors]]:
        """Yield each row with its similarity to those of the columns that are earlier."""
        if not rows:
            return
        asking, orders = [self._asking[row] for row in rows], [self._orders[column] for column in columns]
        vectors = claim_vectors([*(self._known[column] for column in columns), *asking], self._embedder)
        for start in range(0, len(rows), BLOCK_ROWS):
            ends = [bisect_left(orders, claim.order) for claim in asking[start : start + BLOCK_ROWS]]
            # Rounding lets the order of saying, rather than float noise, break ties.
            block = (vectors[len(columns) + start :][: len(ends)] @ vectors[: ends[-1]].T).round(3)
            for row, cosines, end in zip(rows[start : start + BLOCK_ROWS], block, ends, strict=True):
                yield row, cosines[:end]


def pair_keys(pairs: Sequence[tuple[Claim, Claim]], memo: Memo) -> list[str]:
    """Return the key under which a memo holds each pair's result."""
    return [memo.key(first) + memo.key(second) for first, second in pairs]


def compare(pairs: Sequence[tuple[Claim, Claim]], judge: PairClassifier) -> list[Probabilities]:
    """Return the pair model's probabilities for each pair of claims."""
    statements = [(as_read(first), as_read(second)) for first, second in pairs]
    return judge.classify(statements, [(first.message_key, second.message_key) for first, second in pairs])


def similarities(pairs: Sequence[tuple[Claim, Claim]], embedder: Embedder) -> list[float]:
    """Return the cosine similarity of each pair."""
    claims = list({claim.claim_id: claim for pair in pairs for claim in pair}.values())
    vectors = dict(zip((claim.claim_id for claim in claims), claim_vectors(claims, embedder), strict=True))
    return [round(float(vectors[first.claim_id] @ vectors[second.claim_id]), 3) for first, second in pairs]


def anonymised(statement: str, subject: str) -> str:
    """Replace the subject with a placeholder, so that the name cannot affect the pair model."""
    return _mentions(subject).sub(PLACEHOLDER_NAME, statement).removeprefix(f"{PLACEHOLDER_NAME}: ")


def without_subject(claim: Statement) -> str:
    """Return the statement without its subject's name, which would make all statements look alike."""
    return _without(claim.statement, claim.subject)


def embedded_text(claim: Claim) -> str:
    """Return the text whose vector stands for the claim, in every stage that needs one."""
    bare = _without(claim.statement, claim.written_subject or claim.subject)
    return quoted[1] if (quoted := REPORTED.match(bare)) else bare


def claim_vectors(claims: Sequence[Claim], embedder: Embedder) -> Vectors:
    """Return a row for each claim. Several stages of a run need those of all claims, so they are held in memory."""
    return embedder.embed_held([(embedded_text(claim), claim.message_key) for claim in claims])


def as_read(claim: Claim) -> str:
    """Return the statement as the pair model reads it."""
    return anonymised(claim.statement, claim.written_subject or claim.subject)


@lru_cache(maxsize=4096)
def _mentions(subject: str, trailing: str = "") -> re.Pattern[str]:
    # Case matters, because Will and May are also words.
    forms = "|".join(map(re.escape, {subject, subject[:1].upper() + subject[1:], subject.replace("The ", "the ")}))
    return re.compile(rf"(?<!\w)(?:{forms})(?!\w){trailing}")


def _without(statement: str, subject: str) -> str:
    return _mentions(subject, "(?:'s|:)? ?").sub("", statement) or statement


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
