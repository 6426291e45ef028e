"""Weighted links between topics."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from lumen_pipeline.core.rows.topics import TopicEdge, TopicMember
from lumen_pipeline.models.embedder import Vectors

LIGHTEST = 0.3
PER_TOPIC = 8


def find_edges(centroids: Mapping[str, Vectors], members: Sequence[TopicMember]) -> list[TopicEdge]:
    """Close centroids link two topics, and so do conversations that pass through both. Each keeps its heaviest."""
    ids = sorted(centroids)
    if len(ids) < 2:
        return []
    matrix = np.array([centroids[topic_id] for topic_id in ids])
    weights = np.clip(matrix @ matrix.T, 0, 1)
    row_of = {topic_id: row for row, topic_id in enumerate(ids)}
    visited = defaultdict(set)
    for member in members:
        visited[member.conversation_key].add(row_of[member.topic_id])
    sizes = Counter(row for rows in visited.values() for row in rows)
    for (a, b), both in Counter(pair for rows in visited.values() for pair in combinations(sorted(rows), 2)).items():
        overlap = both / (sizes[a] + sizes[b] - both)
        weights[a, b] = weights[b, a] = 1 - (1 - weights[a, b]) * (1 - overlap)
    np.fill_diagonal(weights, 0)
    heaviest = np.argsort(-weights, axis=1, kind="stable")[:, :PER_TOPIC].tolist()
    pairs = {(min(a, b), max(a, b)) for a, row in enumerate(heaviest) for b in row if weights[a, b] >= LIGHTEST}
    return [TopicEdge(ids[a], ids[b], round(float(weights[a, b]), 3)) for a, b in sorted(pairs)]
