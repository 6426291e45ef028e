"""Vectors and texts to cluster numbers: the whole of discovery, with no state and no model."""

from collections.abc import Sequence

import numpy as np

from lumen_pipeline.core.progress import counting
from lumen_pipeline.core.settings import TopicSettings
from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.topics.embeddings import centroid
from lumen_pipeline.topics.projection import lay_out
from lumen_pipeline.topics.similarity import Indices, SimilaritySpace

FEWEST_FOR_CIRCLES = 28
FEWEST_FOR_UMAP = 48  # below this there is little density to find, and UMAP runs small subjects together
CIRCLE_VOTES = 30
MOST_WITH_SINGLES = 12  # in a history this short, one conversation is enough for a topic
CENTRED_LINK, PLAIN_LINK = 0.08, 0.35
MOST_FOR_CONSENSUS = 1000  # a vote compares all pairs, and large layouts vary less from seed to seed
VOTING_NEIGHBOURS = (5, 7, 10) * 3
LARGE_NEIGHBOURS = 15


def cluster(vectors: Vectors, texts: Sequence[str], themes: Vectors, settings: TopicSettings, seed: int = 0) -> Indices:
    """Number each row's cluster from 0, or give it `NOISE`.

    Rows of `vectors` have unit length, and `themes` are the `theme_vectors` of the same encoder.
    """
    if len(texts) < 2:
        return np.zeros(len(texts), np.int64)
    plain = SimilaritySpace.of(vectors, texts)
    if len(texts) < FEWEST_FOR_CIRCLES:
        labels = _link_few(plain)
    else:
        space = plain.themed(themes)
        cores = _circle_cores(space, seed) if len(texts) < FEWEST_FOR_UMAP else _dense_cores(space, seed)
        if (cores == NOISE).all():  # no part is denser than another, so there is one subject at most
            cores[:] = 0
        labels = assign_rows(join_similar(cores, space), space)
    return merge_close(labels, vectors, settings.merge_similarity)


def _link_few(space: SimilaritySpace) -> Indices:
    """Link what is more alike than the rest, or alike outright: centring alone would break up a single subject."""
    centred = space.centred().similarities(slice(None))
    plain = space.similarities(slice(None))
    labels = average_linkage(1 - np.maximum(centred - CENTRED_LINK, plain - PLAIN_LINK), 1)
    return labels if len(labels) <= MOST_WITH_SINGLES else _at_least(labels, 2)


def _circle_cores(space: SimilaritySpace, seed: int) -> Indices:
    similarities, random = space.similarities(slice(None)), np.random.default_rng(seed)
    return _agreed([correlation_clustering(similarities, random) for _ in range(CIRCLE_VOTES)], 0.4, 2)


def _dense_cores(space: SimilaritySpace, seed: int) -> Indices:
    """The smallest dense groups. They are too fine on purpose: joining two is easier than parting a mixture."""
    total = len(space.vectors)
    smallest = max(3, round(total**0.25))
    neighbours, distances = space.nearest(LARGE_NEIGHBOURS)
    if total > MOST_FOR_CONSENSUS:
        return _leaves(lay_out(neighbours, distances, seed), smallest, smallest)
    votes = []
    with counting("Discovering topics", len(VOTING_NEIGHBOURS)) as advance:
        for turn, count in enumerate(VOTING_NEIGHBOURS):
            layout_seed = seed * len(VOTING_NEIGHBOURS) + turn
            layout = lay_out(neighbours[:, :count], distances[:, :count], layout_seed)
            votes += [_leaves(layout, smallest, samples) for samples in (smallest - 1, smallest)]
            advance(1)
    return _agreed(votes, 0.5, smallest)


def _agreed(votes: Sequence[Indices], share: float, smallest: int) -> Indices:
    """The groups whose rows are together in this share of the votes."""
    together = np.mean([(vote[:, None] == vote) & (vote != NOISE) for vote in votes], axis=0, dtype=np.float32)
    return _at_least(average_linkage(np.asarray(1 - together), 1 - share), smallest)


def _at_least(labels: Indices, size: int) -> Indices:
    return np.where(np.bincount(labels)[labels] >= size, labels, NOISE)


def _leaves(layout: Vectors, smallest: int, samples: int) -> Indices:
    from hdbscan import HDBSCAN

    finder = HDBSCAN(smallest, samples, cluster_selection_method="leaf", core_dist_n_jobs=1)
    return np.asarray(finder.fit_predict(layout), np.int64)


NOISE = -1

# Both are shares of how alike a cluster's own members are, so they hold for terse and rambling texts, and any encoder.
JOIN_SHARE = (0.45, 0.75)
ASSIGN_SHARE = 0.25
MIN_COHESION = 1e-3
# JOIN_SHARE rises between these numbers of texts: a long history can tell apart subjects that a short one cannot.
JOIN_SIZES = (60, 1500)


def groups(labels: Indices) -> list[Indices]:
    """The rows of each cluster."""
    return [np.flatnonzero(labels == label) for label in np.unique(labels) if label != NOISE]


def average_linkage(distances: Vectors, limit: float) -> Indices:
    """Average linkage, which keeps a chain of near misses from collapsing into one cluster."""
    from sklearn.cluster import AgglomerativeClustering

    linkage = AgglomerativeClustering(None, metric="precomputed", linkage="average", distance_threshold=limit)
    return np.asarray(linkage.fit_predict(np.maximum(distances, 0)), np.int64)


def join_similar(labels: Indices, space: SimilaritySpace) -> Indices:
    """Join clusters whose members are nearly as like each other's as like their own, the closest pair first."""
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
    """Give each row to the cluster whose other members it is most like. A row unlike all of them is noise."""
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
    """Merge clusters whose centroids are close: they are two views of one subject."""
    members = groups(labels)
    if len(members) > 1:
        centroids = np.array([centroid(vectors[rows]) for rows in members])
        merged = groups(average_linkage(1 - centroids @ centroids.T, 1 - similarity))
        members = [np.concatenate([members[number] for number in numbers]) for numbers in merged]
    return _numbered(members, len(labels))


def _mean_similarities(totals: Vectors, members: list[Indices], space: SimilaritySpace) -> tuple[Vectors, Vectors]:
    """The mean similarity between each two clusters, and between two different members of each."""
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


CHANCE_SIMILARITY = 0.025  # centred similarities average about 0, so this is just above chance
MAX_ROUNDS = 20


def correlation_clustering(similarities: Vectors, random: np.random.Generator) -> Indices:
    """Start with every row alone, and move one at a time until none would gain. The result depends on the order."""
    gains = similarities - CHANCE_SIMILARITY
    np.fill_diagonal(gains, 0)
    labels = np.arange(len(gains), dtype=np.int64)
    for _ in range(MAX_ROUNDS):
        before = labels.copy()
        for row in random.permutation(len(gains)):
            labels[row] = np.bincount(labels, gains[row], len(gains)).argmax()
        if (labels == before).all():
            break
    return labels
