"""Keyword search by TF-IDF cosine."""

import heapq
import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime

from lumen_pipeline.beliefs.analysis.items import Item, item
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.words import terms

LEAST_SCORE = 0.01


@dataclass(frozen=True, slots=True)
class Match:
    score: float
    item: Item


class SearchIndex:
    def __init__(self, graph: Graph) -> None:
        names = [*(record.id for record in graph.notable_records()), *(node.id for node in graph.held())]
        counts = {name: Counter(terms(graph.content(name))) for name in names}
        frequency = Counter(term for found in counts.values() for term in found)
        # The added 1 keeps a term that every text holds searchable.
        self._idf = {term: 1 + math.log((len(names) + 1) / (number + 1)) for term, number in frequency.items()}
        self.postings: dict[str, list[tuple[str, float]]] = defaultdict(list)
        for name, found in counts.items():
            for term, weight in self.unit_vector(found).items():
                self.postings[term].append((name, weight))

    def unit_vector(self, counts: Counter[str]) -> dict[str, float]:
        weights = {term: count * self._idf[term] for term, count in counts.items() if term in self._idf}
        length = math.hypot(*weights.values())
        return {term: weight / length for term, weight in weights.items()}


def search(graph: Graph, text: str, clock: datetime, limit: int) -> list[Match]:
    index = graph.index(SearchIndex)
    scores: dict[str, float] = defaultdict(float)
    for term, weight in index.unit_vector(Counter(terms(text))).items():
        for name, other in index.postings[term]:
            scores[name] += weight * other
    best = heapq.nsmallest(limit, ((-score, name) for name, score in scores.items() if score > LEAST_SCORE))
    return [Match(-minus, item(graph, name, clock)) for minus, name in best]
