"""Whether the memory has anything on a question at all."""

from collections.abc import Sequence

from lumen_pipeline.query.recall.hits import Hit

RELEVANT = 0.39
SCORE_MARGIN = 7.0


def relevant(hits: Sequence[Hit]) -> list[Hit]:
    """Search always finds something. Unless one of its first hits fits in itself, none counts."""
    if not any(hit.relevance >= RELEVANT for hit in hits[:5]):
        return []
    return [hit for hit in hits if hit.score >= hits[0].score - SCORE_MARGIN]
