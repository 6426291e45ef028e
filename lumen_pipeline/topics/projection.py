"""UMAP (McInnes, Healy and Melville, arXiv:1802.03426) on given neighbours.

The reference library compiles for over a minute in every process. Here all the moves of an epoch are made at once, as
array operations, so there is nothing to compile.
"""

import numpy as np

from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.topics.similarity import Indices
from lumen_pipeline.topics.terms import Sparse

DIMENSIONS = 5
EPOCHS = 200
SCALE, EXPONENT = 1.933, 0.79  # the paper's a and b, fitted for a minimum distance of 0
STRANGERS = 5  # random rows that push a row away, for each neighbour that pulls it
LONGEST_MOVE = 4.0
EXTENT = 10.0
SMOOTHINGS = 60
BISECTIONS = 30


def lay_out(neighbours: Indices, distances: Vectors, seed: int) -> Vectors:
    """A few dimensions in which neighbours lie close enough for density to show. A row's first neighbour is itself."""
    random = np.random.default_rng(seed)
    graph = _fuzzy_graph(neighbours[:, 1:], distances[:, 1:])
    places = _spectral_start(graph, random)
    edges = graph.tocoo()
    heads, tails, rates = edges.row.astype(np.intp), edges.col.astype(np.intp), edges.data / edges.data.max()
    for epoch in range(EPOCHS):
        due = np.flatnonzero(random.random(len(rates), np.float32) < rates)
        _move(places, heads[due], tails[due], 1 - epoch / EPOCHS, random)
    return np.ascontiguousarray(places.T)


def _fuzzy_graph(neighbours: Indices, distances: Vectors) -> Sparse:
    """The chance that two rows are linked. Each row has its own scale, so that sparse regions count as dense ones."""
    from scipy.sparse import csr_matrix

    total, count = neighbours.shape
    beyond = distances - distances[:, :1]
    low, high = np.full((total, 1), np.log(1e-3 * distances.mean())), np.full((total, 1), np.log(1e3))
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        weights = np.exp(-beyond / np.exp(middle))
        too_wide = weights.sum(axis=1, keepdims=True) > np.log2(count + 1)
        low, high = np.where(too_wide, low, middle), np.where(too_wide, middle, high)
    one_way = csr_matrix((weights.ravel(), neighbours.ravel(), np.arange(total + 1) * count), (total, total))
    return (one_way + one_way.T - one_way.multiply(one_way.T)).astype(np.float32)


def _spectral_start(graph: Sparse, random: np.random.Generator) -> Vectors:
    """One row for each dimension: random places, smoothed along the graph towards its leading eigenvectors.

    Unlike an eigensolver, this cannot fail to converge, and it needs no special case for a graph in several parts.
    """
    degrees = np.asarray(graph.sum(axis=1))
    places = random.normal(size=(len(degrees), DIMENSIONS))
    for _ in range(SMOOTHINGS):
        places += graph @ places / degrees
        places = np.linalg.qr(places - places.mean(axis=0))[0]
    places = EXTENT * (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9)
    return np.ascontiguousarray((places + random.normal(scale=1e-3, size=places.shape)).T, np.float32)


def _move(places: Vectors, heads: Indices, tails: Indices, pace: float, random: np.random.Generator) -> None:
    """Pull the two ends of each edge together, and push its head away from strangers."""
    total = places.shape[1]
    here = places.take(heads, axis=1)

    pull = here - places.take(tails, axis=1)
    squared = np.maximum(np.einsum("de,de->e", pull, pull), 1e-12)
    raised = SCALE * squared**EXPONENT
    pull *= -2 * EXPONENT * raised / (squared * (1 + raised))
    pull.clip(-LONGEST_MOVE, LONGEST_MOVE, out=pull)

    push = places.take(random.integers(total, size=(STRANGERS, len(heads))), axis=1)
    np.subtract(here[:, None], push, out=push)
    squared = np.einsum("dse,dse->se", push, push)
    push *= 2 * EXPONENT / ((0.001 + squared) * (1 + SCALE * squared**EXPONENT))
    moves = pull + push.clip(-LONGEST_MOVE, LONGEST_MOVE, out=push).sum(axis=1)

    for dimension, along in enumerate(places):
        along += pace * (np.bincount(heads, moves[dimension], total) - np.bincount(tails, pull[dimension], total))
