"""The topics as later stages see them, with the edges between them and a check for mixed topics."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from lumen_pipeline.core.rows.beliefs import Alias
from lumen_pipeline.core.rows.topics import Embedding, Summary, Topic, TopicEdge, TopicMember
from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.topics.embeddings import bisect_rows

MIN_EDGE_WEIGHT = 0.3
EDGES_PER_TOPIC = 8

MIN_HALF_SIZE = 3
ACROSS_TO_WITHIN = 0.45  # the halves are less than this alike, as a share of how alike each half is in itself


@dataclass(frozen=True, slots=True)
class TopicMap:
    topics: list[Topic]
    members: list[TopicMember]
    edges: list[TopicEdge]
    aliases: list[Alias]
    summaries: Mapping[str, Summary]

    def topic_of_message(self) -> dict[str, str]:
        """Return topic ids by message key. A message in two summaries gets the topic of the closer one."""
        ranked = sorted(self.members, key=lambda member: (member.similarity, member.summary_id))
        return {key: member.topic_id for member in ranked for key in self.summaries[member.summary_id].message_keys}


def find_edges(centroids: Mapping[str, Vectors], members: Sequence[TopicMember]) -> list[TopicEdge]:
    """Link topics that have close centroids or share conversations. Each topic keeps its heaviest edges."""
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
    heaviest = np.argsort(-weights, axis=1, kind="stable")[:, :EDGES_PER_TOPIC].tolist()
    pairs = {(min(a, b), max(a, b)) for a, row in enumerate(heaviest) for b in row if weights[a, b] >= MIN_EDGE_WEIGHT}
    return [TopicEdge(ids[a], ids[b], round(float(weights[a, b]), 3)) for a, b in sorted(pairs)]


def find_mixed_topics(topic_map: TopicMap, embeddings: Sequence[Embedding]) -> list[str]:
    """Return the ids of the topics that fall into two halves with little in common."""
    by_id = {row.summary_id: row for row in embeddings}
    found = defaultdict(list)
    for member in topic_map.members:
        if row := by_id.get(member.summary_id):
            found[member.topic_id, row.model].append(row.vector)
    return sorted({topic_id for (topic_id, _), rows in found.items() if _is_mixed(np.array(rows, np.float32))})


def _is_mixed(vectors: Vectors) -> bool:
    if len(vectors) < 2 * MIN_HALF_SIZE:
        return False
    side = bisect_rows(vectors)
    first, second = vectors[side], vectors[~side]
    if min(len(first), len(second)) < max(MIN_HALF_SIZE, len(vectors) // 5):
        return False
    return float(first.mean(axis=0) @ second.mean(axis=0)) < ACROSS_TO_WITHIN * min(_cohesion(first), _cohesion(second))


def _cohesion(vectors: Vectors) -> float:
    """Return the mean cosine of two different rows."""
    total, size = vectors.sum(axis=0), len(vectors)
    return float(total @ total - size) / (size * (size - 1))
