"""From dense cores to topics: join what belongs together, and place what was left over."""

import numpy as np

from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.topics.embeddings import centroid
from lumen_pipeline.topics.neighbours import Indices, Space

NOISE = -1

# Both are shares of how alike a cluster's own members are, so they hold for terse and rambling texts, and any encoder.
JOIN_SHARE = (0.45, 0.75)
ATTACH_SHARE = 0.25
LEAST_COHESION = 1e-3
# JOIN_SHARE rises between these numbers of texts: a long history can tell apart subjects that a short one cannot.
JOIN_SIZES = (60, 1500)


def groups(labels: Indices) -> list[Indices]:
    """The rows of each cluster."""
    return [np.flatnonzero(labels == label) for label in np.unique(labels) if label != NOISE]


def link(distances: Vectors, limit: float) -> Indices:
    """Average linkage, which keeps a chain of near misses from collapsing into one cluster."""
    from sklearn.cluster import AgglomerativeClustering

    linkage = AgglomerativeClustering(None, metric="precomputed", linkage="average", distance_threshold=limit)
    return np.asarray(linkage.fit_predict(np.maximum(distances, 0)), np.int64)


def join_alike(labels: Indices, space: Space) -> Indices:
    """Join clusters whose members are nearly as like each other's as like their own, the closest pair first."""
    members = groups(labels)
    least = np.interp(np.log(len(labels)), np.log(JOIN_SIZES), JOIN_SHARE)
    while len(members) > 1:
        across, within = _likeness(space.totals(members), members, space)
        shares = across / ((within[:, None] + within) / 2)
        np.fill_diagonal(shares, -np.inf)
        best = shares.argmax(axis=1).tolist()
        pairs = {a: b for a, b in enumerate(best) if a < b and best[b] == a and shares[a, b] >= least}
        if not pairs:
            break
        absorbed = set(pairs.values())
        members = [
            np.concatenate([rows, members[pairs[number]]]) if number in pairs else rows
            for number, rows in enumerate(members)
            if number not in absorbed
        ]
    return _numbered(members, len(labels))


def attach(labels: Indices, space: Space) -> Indices:
    """Give each row to the cluster whose other members it is most like. A row unlike all of them is noise."""
    members = groups(labels)
    if not members:
        return labels
    totals = space.totals(members)
    _, within = _likeness(totals, members, space)
    own = labels[:, None] == np.array([labels[rows[0]] for rows in members])
    affinity = (totals - own * space.own_similarity()[:, None]) / (np.array([len(rows) for rows in members]) - own)
    best = affinity.argmax(axis=1)
    return np.where(affinity.max(axis=1) >= ATTACH_SHARE * within[best] - LEAST_COHESION, best, NOISE)


def merge_close(labels: Indices, vectors: Vectors, similarity: float) -> Indices:
    """Merge clusters whose centroids are close: they are two views of one subject."""
    members = groups(labels)
    if len(members) > 1:
        centroids = np.array([centroid(vectors[rows]) for rows in members])
        merged = groups(link(1 - centroids @ centroids.T, 1 - similarity))
        members = [np.concatenate([members[number] for number in numbers]) for numbers in merged]
    return _numbered(members, len(labels))


def _likeness(totals: Vectors, members: list[Indices], space: Space) -> tuple[Vectors, Vectors]:
    """The mean similarity between each two clusters, and between two different members of each."""
    sums = np.array([totals[rows].sum(axis=0) for rows in members])
    sizes = np.array([len(rows) for rows in members], np.float32)
    own = space.own_similarity()
    within = (sums.diagonal() - np.array([own[rows].sum() for rows in members])) / (sizes * (sizes - 1))
    return sums / np.outer(sizes, sizes), np.maximum(within, LEAST_COHESION)


def _numbered(members: list[Indices], total: int) -> Indices:
    labels = np.full(total, NOISE, np.int64)
    for number, rows in enumerate(members):
        labels[rows] = number
    return labels
