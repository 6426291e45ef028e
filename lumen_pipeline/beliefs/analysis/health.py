"""Scores for one belief and for a whole store."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import fmean

from lumen_pipeline.beliefs.analysis.conflicts import conflicts
from lumen_pipeline.beliefs.analysis.items import item, listing, stale
from lumen_pipeline.beliefs.graph import GONE, Graph

WEIGHTS = {"confidence": 0.30, "freshness": 0.20, "depth": 0.15, "provenance": 0.25, "consistency": 0.10}
STORE_WEIGHTS = {"not suspect": 0.25, "confidence": 0.30, "consistency": 0.20, "sourced": 0.25}
DEPTH_SCORES = (40.0, 100.0, 85.0, 85.0, 70.0, 70.0, 55.0)
GRADES = (("A", 90), ("B", 80), ("C", 70), ("D", 60))


@dataclass(frozen=True, slots=True)
class Health:
    score: float
    """From 0 to 100, as is each component."""
    grade: str
    components: dict[str, float]


def belief_health(graph: Graph, name: str, clock: datetime) -> Health:
    node, now, ancestors = graph.belief(name), item(graph, name, clock), graph.ancestors(name)
    signals = {graph.signal(other) for other in ancestors}
    withdrawn = signals & {"retracted", "disputed"} or now.doubt == "retracted"
    fades = graph.decay(node, node.latest).policy != "none"
    components = {
        "confidence": 0.0 if now.state in GONE else now.confidence * (50 if now.state == "suspect" else 100),
        "freshness": freshness((clock - node.latest.asserted_at) / timedelta(days=1)) if fades else 100.0,
        "depth": DEPTH_SCORES[min(max(ancestors.values(), default=0), len(DEPTH_SCORES) - 1)],
        "provenance": 20.0
        if withdrawn
        else 50.0
        if "missing" in signals
        else 80.0
        if stale(graph, name, clock)
        else 100.0,
        "consistency": max(0.0, 100 - 40 * sum(clash.strength for clash in conflicts(graph, clock, only=name))),
    }
    return _weighted(components, WEIGHTS)


def store_health(graph: Graph, clock: datetime) -> Health:
    held = listing(graph, clock)
    if not held:
        return _weighted(dict.fromkeys(STORE_WEIGHTS, 100.0), STORE_WEIGHTS)
    sound = [row.confidence for row in held if row.state != "suspect"]
    components = {
        "not suspect": 100 * len(sound) / len(held),
        "confidence": 100 * fmean(sound or [0.0]),
        "consistency": max(0.0, 100 - 200 * len(conflicts(graph, clock)) / len(held)),
        "sourced": 100 * fmean(bool(graph.sources(row.id)) for row in held),
    }
    return _weighted(components, STORE_WEIGHTS)


def freshness(days: float) -> float:
    if days <= 365:
        return min(100.0, 50 + 50 * (365 - days) / 335)
    return max(10.0, 50 * math.exp(-0.5 * (days - 365) / 1825))


def _weighted(components: dict[str, float], weights: dict[str, float]) -> Health:
    score = round(sum(weights[name] * value for name, value in components.items()), 9)
    return Health(score, next((grade for grade, floor in GRADES if score >= floor), "F"), components)
