"""Spot a topic that holds two subjects."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lumen_pipeline.core.rows.topics import Embedding
from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.topics.topic_map import TopicMap

SMALLEST_HALF = 3
ACROSS_TO_WITHIN = 0.45  # the halves are less than this alike, as a share of how alike each half is in itself


def looks_like_two(topic_map: TopicMap, embeddings: Sequence[Embedding]) -> list[str]:
    """The ids of the topics that fall into two halves with little in common."""
    by_id = {row.summary_id: row for row in embeddings}
    found = defaultdict(list)
    for member in topic_map.members:
        if row := by_id.get(member.summary_id):
            found[member.topic_id, row.model].append(row.vector)
    return sorted({topic_id for (topic_id, _), rows in found.items() if _splits(np.array(rows, np.float32))})


def halves(vectors: Vectors) -> NDArray[np.bool_]:
    """The side of each row, along the direction in which the rows differ most."""
    centred = vectors - vectors.mean(axis=0)
    return np.asarray(centred @ np.linalg.svd(centred, full_matrices=False)[2][0] > 0)


def _splits(vectors: Vectors) -> bool:
    if len(vectors) < 2 * SMALLEST_HALF:
        return False
    side = halves(vectors)
    first, second = vectors[side], vectors[~side]
    if min(len(first), len(second)) < max(SMALLEST_HALF, len(vectors) // 5):
        return False
    return float(first.mean(axis=0) @ second.mean(axis=0)) < ACROSS_TO_WITHIN * min(_cohesion(first), _cohesion(second))


def _cohesion(vectors: Vectors) -> float:
    """The mean cosine of two different rows."""
    total, size = vectors.sum(axis=0), len(vectors)
    return float(total @ total - size) / (size * (size - 1))
