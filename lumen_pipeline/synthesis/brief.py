"""The few lines that a reader, or an agent, should see first."""

import math
import re

from lumen_pipeline.synthesis.markup import day, text
from lumen_pipeline.synthesis.outline import Entry, Outline, Pair

MAX_TOKENS = 400
MAX_STATEMENTS = 7
MAX_TENSIONS = 2
NOTHING_CURRENT = "Nothing on this topic is both current and certain."

PIECE = re.compile(r"[A-Z]?[a-z]{1,4}|[^ ]")


def estimate_tokens(words: str) -> int:
    """Err on the high side, because the reader's tokeniser is unknown and rare words and scripts split finely."""
    return sum(1 if piece.isascii() else math.ceil(len(piece.encode()) * 2 / 3) for piece in PIECE.findall(words))


def write_brief(outline: Outline) -> str:
    """What is current and plainly said, then the newest tensions. Doubts and inferences stay out."""
    declared = [entry for entry in outline.sections["declared"] if entry.belief.band in ("HIGH", "MED")]
    firm = [*declared, *outline.sections["established"], *outline.sections["stated"]]
    tensions = [_tension(pair) for pair in outline.tensions if _stated(pair)][:MAX_TENSIONS]
    # Tensions are paid for first: a brief that drops one claims more agreement than there is.
    tensions = _within(tensions, MAX_TOKENS // 2)
    budget = MAX_TOKENS - sum(estimate_tokens(line) + 1 for line in tensions)
    statements = _within([f"- {_dated(entry)}" for entry in firm[:MAX_STATEMENTS]], budget)
    if not statements:
        fading = [entry for entry in outline.sections["fading"] if entry.current]
        statements = _within([f"- May be out of date: {_dated(entry)}" for entry in fading[:MAX_STATEMENTS]], budget)
    return "\n".join(statements + tensions) or NOTHING_CURRENT


def _within(lines: list[str], budget: int) -> list[str]:
    kept = []
    for line in lines:
        cost = estimate_tokens(line) + 1
        if cost <= budget:
            kept.append(line)
            budget -= cost
    return kept


def _stated(pair: Pair) -> bool:
    return "inferred" not in (pair.earlier.belief.origin, pair.later.belief.origin)


def _tension(pair: Pair) -> str:
    return f"- Unresolved: {_dated(pair.earlier)} Against that: {_dated(pair.later)}"


def _dated(entry: Entry) -> str:
    return f"{text(entry.belief.statement).removesuffix('.')} ({day(entry.belief.last_confirmed_at)})."
