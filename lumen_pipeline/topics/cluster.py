"""Vectors and texts to cluster numbers: the whole of discovery, with no state and no model."""

from collections.abc import Sequence

import numpy as np

from lumen_pipeline.core.progress import counting
from lumen_pipeline.core.settings import TopicSettings
from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.topics.circles import form_circles
from lumen_pipeline.topics.layout import lay_out
from lumen_pipeline.topics.neighbours import Indices, Space
from lumen_pipeline.topics.refine import NOISE, attach, join_alike, link, merge_close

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
    plain = Space.of(vectors, texts)
    if len(texts) < FEWEST_FOR_CIRCLES:
        labels = _link_few(plain)
    else:
        space = plain.themed(themes)
        cores = _circle_cores(space, seed) if len(texts) < FEWEST_FOR_UMAP else _dense_cores(space, seed)
        if (cores == NOISE).all():  # no part is denser than another, so there is one subject at most
            cores[:] = 0
        labels = attach(join_alike(cores, space), space)
    return merge_close(labels, vectors, settings.merge_similarity)


def _link_few(space: Space) -> Indices:
    """Link what is more alike than the rest, or alike outright: centring alone would break up a single subject."""
    centred = space.centred().similarities(slice(None))
    plain = space.similarities(slice(None))
    labels = link(1 - np.maximum(centred - CENTRED_LINK, plain - PLAIN_LINK), 1)
    return labels if len(labels) <= MOST_WITH_SINGLES else _at_least(labels, 2)


def _circle_cores(space: Space, seed: int) -> Indices:
    similarities, random = space.similarities(slice(None)), np.random.default_rng(seed)
    return _agreed([form_circles(similarities, random) for _ in range(CIRCLE_VOTES)], 0.4, 2)


def _dense_cores(space: Space, seed: int) -> Indices:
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
    return _at_least(link(np.asarray(1 - together), 1 - share), smallest)


def _at_least(labels: Indices, size: int) -> Indices:
    return np.where(np.bincount(labels)[labels] >= size, labels, NOISE)


def _leaves(layout: Vectors, smallest: int, samples: int) -> Indices:
    from hdbscan import HDBSCAN

    finder = HDBSCAN(smallest, samples, cluster_selection_method="leaf", core_dist_n_jobs=1)
    return np.asarray(finder.fit_predict(layout), np.int64)
