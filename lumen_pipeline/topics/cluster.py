"""Cluster texts into topics, with no state and no model.

UMAP and HDBSCAN find dense cores; in a history too short for that, correlation clustering does. Similar cores are then
joined, and each row is assigned to one.
"""

from collections.abc import Sequence

import numpy as np

from lumen_pipeline.core.progress import counting
from lumen_pipeline.core.settings.sections import TopicSettings
from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.topics.embeddings import centroid
from lumen_pipeline.topics.projection import project
from lumen_pipeline.topics.similarity import Indices, SimilaritySpace

NOISE = -1

MIN_FOR_UMAP = 48  # below this there is little density to find, and UMAP runs small subjects together
MAX_FOR_CONSENSUS = 1000  # a vote compares all pairs, and large projections vary less from seed to seed
VOTING_NEIGHBOURS = (5, 7, 10) * 3
LARGE_NEIGHBOURS = 15

CORRELATION_VOTES = 30
MAX_ROUNDS = 20
CENTRED_THRESHOLD = 0.025  # centred similarities average about 0, so this is just above chance
PLAIN_THRESHOLD = 0.35
MAX_WITH_SINGLES = 12  # in a history this short, one conversation is enough for a topic

# Both are shares of how alike a cluster's own members are, so they hold for terse and rambling texts, and any encoder.
JOIN_SHARE = (0.45, 0.75)
ASSIGN_SHARE = 0.25
MIN_COHESION = 1e-3
# JOIN_SHARE rises between these numbers of texts: a long history can tell apart subjects that a short one cannot.
JOIN_SIZES = (60, 1500)


def cluster(vectors: Vectors, texts: Sequence[str], themes: Vectors, settings: TopicSettings, seed: int = 0) -> Indices:
    """Return each row's cluster number, from 0, or `NOISE`.

    Rows of `vectors` have unit length, and `themes` are the `theme_vectors` of the same encoder.
    """
    if len(texts) < 2:
        return np.zeros(len(texts), np.int64)
    plain = SimilaritySpace.of(vectors, texts)
    space = plain.themed(themes)
    labels = _dense_cores(space, seed) if len(texts) >= MIN_FOR_UMAP else _correlated_cores(space, plain, seed)
    if len(texts) > MAX_WITH_SINGLES:
        cores = _at_least(labels, 2)
        if (cores == NOISE).all():  # no part is denser than another, so there is one subject at most
            cores[:] = 0
        labels = assign_rows(join_similar(cores, space), space)
    return merge_close(labels, vectors, settings.merge_similarity)


def correlation_clustering(gains: Vectors, random: np.random.Generator) -> Indices:
    """Move each row to the cluster with which its `gains` sum highest, until none moves.

    Every row starts alone. The result depends on the random order of the moves.
    """
    labels = np.arange(len(gains), dtype=np.int64)
    for _ in range(MAX_ROUNDS):
        before = labels.copy()
        for row in random.permutation(len(gains)):
            labels[row] = np.bincount(labels, gains[row], len(gains)).argmax()
        if (labels == before).all():
            break
    return labels


def join_similar(labels: Indices, space: SimilaritySpace) -> Indices:
    """Join clusters that are nearly as similar to each other as within themselves, the closest pair first."""
    members = groups(labels)
    least = np.interp(np.log(len(labels)), np.log(JOIN_SIZES), JOIN_SHARE)
    while len(members) > 1:
        across, within = _mean_similarities(space.totals(members), members, space)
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


def assign_rows(labels: Indices, space: SimilaritySpace) -> Indices:
    """Assign each row to the cluster whose other members are most similar to it. A row unlike all is noise."""
    members = groups(labels)
    if not members:
        return labels
    totals = space.totals(members)
    _, within = _mean_similarities(totals, members, space)
    own = labels[:, None] == np.array([labels[rows[0]] for rows in members])
    affinity = (totals - own * space.own_similarity()[:, None]) / (np.array([len(rows) for rows in members]) - own)
    best = affinity.argmax(axis=1)
    return np.where(affinity.max(axis=1) >= ASSIGN_SHARE * within[best] - MIN_COHESION, best, NOISE)


def merge_close(labels: Indices, vectors: Vectors, similarity: float) -> Indices:
    """Merge the clusters whose centroids have at least this cosine similarity."""
    members = groups(labels)
    if len(members) > 1:
        centroids = np.array([centroid(vectors[rows]) for rows in members])
        merged = groups(average_linkage(1 - centroids @ centroids.T, 1 - similarity))
        members = [np.concatenate([members[number] for number in numbers]) for numbers in merged]
    return _numbered(members, len(labels))


def groups(labels: Indices) -> list[Indices]:
    """Return the rows of each cluster."""
    return [np.flatnonzero(labels == label) for label in np.unique(labels) if label != NOISE]


def average_linkage(distances: Vectors, limit: float) -> Indices:
    """Cluster by average linkage, which keeps a chain of near misses from collapsing into one cluster."""
    from sklearn.cluster import AgglomerativeClustering

    linkage = AgglomerativeClustering(None, metric="precomputed", linkage="average", distance_threshold=limit)
    return np.asarray(linkage.fit_predict(np.maximum(distances, 0)), np.int64)


def _correlated_cores(space: SimilaritySpace, plain: SimilaritySpace, seed: int) -> Indices:
    """Group the rows that are more alike than the rest, or alike outright. Centring alone would split one subject."""
    rows, random = slice(None), np.random.default_rng(seed)
    gains = np.maximum(space.similarities(rows) - CENTRED_THRESHOLD, plain.similarities(rows) - PLAIN_THRESHOLD)
    np.fill_diagonal(gains, 0)
    return _consensus([correlation_clustering(gains, random) for _ in range(CORRELATION_VOTES)], 0.4)


def _dense_cores(space: SimilaritySpace, seed: int) -> Indices:
    """Return the smallest dense groups. They are too fine on purpose: joining two is easier than splitting one."""
    total = len(space.vectors)
    smallest = max(3, round(total**0.25))
    neighbours, distances = space.nearest(LARGE_NEIGHBOURS)
    if total > MAX_FOR_CONSENSUS:
        return _hdbscan(project(space.vectors, neighbours, distances, seed), smallest, smallest)
    votes = []
    with counting("Discovering topics", len(VOTING_NEIGHBOURS)) as advance:
        for turn, count in enumerate(VOTING_NEIGHBOURS):
            vote_seed = seed * len(VOTING_NEIGHBOURS) + turn
            points = project(space.vectors, neighbours[:, :count], distances[:, :count], vote_seed)
            votes += [_hdbscan(points, smallest, samples) for samples in (smallest - 1, smallest)]
            advance(1)
    return _at_least(_consensus(votes, 0.5), smallest)


def _consensus(votes: Sequence[Indices], share: float) -> Indices:
    """Return the groups whose rows are together in this share of the votes."""
    together = np.mean([(vote[:, None] == vote) & (vote != NOISE) for vote in votes], axis=0, dtype=np.float32)
    return average_linkage(np.asarray(1 - together), 1 - share)


def _at_least(labels: Indices, size: int) -> Indices:
    """Turn the clusters that are smaller than `size` into noise."""
    _, numbers, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return np.where(sizes[numbers] >= size, labels, NOISE)


def _hdbscan(points: Vectors, smallest: int, samples: int) -> Indices:
    from hdbscan import HDBSCAN

    finder = HDBSCAN(smallest, samples, cluster_selection_method="leaf", core_dist_n_jobs=1)
    return np.asarray(finder.fit_predict(points), np.int64)


def _mean_similarities(totals: Vectors, members: list[Indices], space: SimilaritySpace) -> tuple[Vectors, Vectors]:
    """Return the mean similarity between each two clusters, and between two different members of each."""
    sums = np.array([totals[rows].sum(axis=0) for rows in members])
    sizes = np.array([len(rows) for rows in members], np.float32)
    own = space.own_similarity()
    within = (sums.diagonal() - np.array([own[rows].sum() for rows in members])) / (sizes * (sizes - 1))
    return sums / np.outer(sizes, sizes), np.maximum(within, MIN_COHESION)


def _numbered(members: list[Indices], total: int) -> Indices:
    labels = np.full(total, NOISE, np.int64)
    for number, rows in enumerate(members):
        labels[rows] = number
    return labels
