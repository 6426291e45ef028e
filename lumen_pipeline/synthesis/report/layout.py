"""Where each topic lies on the map."""

from collections.abc import Mapping, Sequence

import numpy as np

from lumen_pipeline.core.rows.topics import TopicEdge

DIRECTIONS = np.exp(2j * np.pi * (np.arange(24) + 0.5) / 24)
WIDTH_TO_HEIGHT = 2.0
LINK_PULL = 1.5


def place(radii: Mapping[str, float], edges: Sequence[TopicEdge]) -> dict[str, complex]:
    """Centres of circles that do not overlap. Each in turn touches one before it, near its links and the middle."""
    weights = {pair: edge.weight for edge in edges for pair in _both_ways(edge)}
    centres: dict[str, complex] = {}
    for topic_id, radius in radii.items():
        if not centres:
            centres[topic_id] = 0j
            continue
        placed = np.array(list(centres.values()))
        reach = np.array([radii[other] + radius for other in centres])
        spots = (placed[:, None] + reach[:, None] * DIRECTIONS).ravel()
        distances = np.abs(spots[:, None] - placed)
        off_centre = spots - placed.mean()
        links = np.array([weights.get((topic_id, other), 0.0) for other in centres])
        cost = np.hypot(off_centre.real, off_centre.imag * WIDTH_TO_HEIGHT)
        cost += LINK_PULL * distances @ links / max(1.0, links.sum())
        cost[(distances < reach - 1e-6).any(axis=1)] = np.inf
        centres[topic_id] = complex(spots[np.argmin(cost.round(6))])
    return centres


def _both_ways(edge: TopicEdge) -> tuple[tuple[str, str], ...]:
    return (edge.topic_a, edge.topic_b), (edge.topic_b, edge.topic_a)
