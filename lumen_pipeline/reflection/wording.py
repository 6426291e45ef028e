"""Beliefs within the sentences of a thought. Dates are absolute, so a thought reads the same on any day."""

from collections.abc import Sequence
from datetime import tzinfo

from lumen_pipeline.core.rows.beliefs import Belief
from lumen_pipeline.core.text import one_line
from lumen_pipeline.synthesis.markup import day


def quoted(words: str) -> str:
    return f"“{one_line(words).removesuffix('.')}”"


def dated(belief: Belief, zone: tzinfo) -> str:
    return f"{quoted(belief.statement)} ({day(belief.valid_from, zone)})"


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
