"""Groups in a history too short to show density: each row joins the rows that it is most like in all."""

import numpy as np

from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.topics.neighbours import Indices

LEAST_SIMILARITY = 0.025  # centred similarities average about 0, so this is just above chance
MOST_ROUNDS = 20


def form_circles(similarities: Vectors, random: np.random.Generator) -> Indices:
    """Start with every row alone, and move one at a time until none would gain. The result depends on the order."""
    gains = similarities - LEAST_SIMILARITY
    np.fill_diagonal(gains, 0)
    labels = np.arange(len(gains), dtype=np.int64)
    for _ in range(MOST_ROUNDS):
        before = labels.copy()
        for row in random.permutation(len(gains)):
            labels[row] = np.bincount(labels, gains[row], len(gains)).argmax()
        if (labels == before).all():
            break
    return labels
