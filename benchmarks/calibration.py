"""Compare the confidence that beliefs start with to how often they are right."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks.scoring import Figures, read_gold, share, states
from benchmarks.spans import read_spans
from lumen_pipeline.query import Memory

EDGES = (0.0, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 1.0)

# A belief's first version holds its confidence on the day of its first claim, before decay and later witnesses.
FIRST_CLAIMS = """
SELECT message_id, statement, quote, confidence
FROM claims JOIN (
    SELECT belief_id, arg_min(fresh_confidence, known_from) AS confidence FROM belief_history GROUP BY belief_id
) USING (belief_id)
QUALIFY row_number() OVER (
    PARTITION BY belief_id ORDER BY said_at, conversation_key, position, quote_start, claim_id
) = 1
ORDER BY said_at, claim_id
"""


class Outcome(NamedTuple):
    confidence: float
    right: bool


def outcomes(home: Path, gold_file: Path) -> list[Outcome]:
    """Return, for the first claim of each belief, the confidence when it was said and whether the labels back it."""
    gold = read_gold(gold_file)
    spans = read_spans(gold_file) if "spans" in gold else []
    return [
        Outcome(
            row["confidence"],
            any(states((row["message_id"], row["statement"]), fact) for fact in gold.get("facts", ()))
            or any(span.backs(row) for span in spans),
        )
        for row in Memory(home).sql(FIRST_CLAIMS)
    ]


def curve(found: Iterable[Outcome]) -> list[Figures]:
    """Bin outcomes by confidence. A bin includes its lower edge, the last also 1; empty bins are left out."""
    bins = defaultdict(list)
    for outcome in found:
        bins[bisect_right(EDGES[:-1], outcome.confidence) - 1].append(outcome)
    return [
        {
            "from": EDGES[number],
            "to": EDGES[number + 1],
            "beliefs": len(members),
            "confidence": round(fmean(each.confidence for each in members), 3),
            "right": share(each.right for each in members),
        }
        for number, members in sorted(bins.items())
    ]
