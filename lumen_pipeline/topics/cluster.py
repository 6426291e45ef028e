"""Vectors and texts to cluster numbers."""

from collections.abc import Sequence

import numpy as np

from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.settings import TopicSettings
from lumen_pipeline.topics.embeddings import centroid
from lumen_pipeline.topics.layout import lay_out
from lumen_pipeline.topics.neighbours import Indices, Space

NOISE = -1
FEWEST_FOR_UMAP = 16
SMALL_LINK = 0.35


def cluster(vectors: Vectors, texts: Sequence[str], settings: TopicSettings, seed: int = 0) -> Indices:
    """Number each row's cluster from 0, or give it `NOISE`. Rows of `vectors` have unit length."""
    if len(texts) < 2:
        return np.zeros(len(texts), np.int64)
    if len(texts) < FEWEST_FOR_UMAP:
        labels = _link(1 - vectors @ vectors.T, 1 - SMALL_LINK)
    else:
        from hdbscan import HDBSCAN

        layout = lay_out(vectors, *Space.of(vectors, texts).nearest(6), seed)
        labels = HDBSCAN(min_cluster_size=max(3, round(len(texts) ** 0.27))).fit_predict(layout)
    return _merge(labels, vectors, settings.merge_similarity)


def groups(labels: Indices) -> list[Indices]:
    return [np.flatnonzero(labels == label) for label in np.unique(labels) if label != NOISE]


def _link(distances: Vectors, limit: float) -> Indices:
    from sklearn.cluster import AgglomerativeClustering

    linkage = AgglomerativeClustering(None, metric="precomputed", linkage="average", distance_threshold=limit)
    return np.asarray(linkage.fit_predict(np.maximum(distances, 0)), np.int64)


def _merge(labels: Indices, vectors: Vectors, similarity: float) -> Indices:
    """Join clusters whose centroids are close. Average linkage keeps a chain of near misses from collapsing."""
    members = groups(labels)
    centroids = np.array([centroid(vectors[rows]) for rows in members])
    joined = _link(1 - centroids @ centroids.T, 1 - similarity) if len(members) > 1 else [0] * len(members)
    merged = np.full(len(labels), NOISE, np.int64)
    for rows, label in zip(members, joined, strict=True):
        merged[rows] = label
    return merged
