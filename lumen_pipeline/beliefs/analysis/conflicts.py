"""Pairs of held beliefs that seem to disagree."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Literal

from lumen_pipeline.beliefs.analysis.entities import EntityIndex, normal
from lumen_pipeline.beliefs.analysis.items import Item, item
from lumen_pipeline.beliefs.bulk import bulk
from lumen_pipeline.beliefs.graph import GONE, Graph
from lumen_pipeline.beliefs.words import words

Kind = Literal["declared", "tension", "negation", "divergence"]

MARKER = re.compile(
    r"\b(?:(?:not|no|cannot|fails to|neither|without) "
    r"|lack|absent|impossible|unconfirmed|refuted|rejected|inconsistent)"
)
WINDOW = 60
LONG_WORD = 5
GAP, SURE = 0.5, 0.8
PARTNERS = 10  # for one belief under one entity; without a limit, a much mentioned entity gives n² pairs


@dataclass(frozen=True, slots=True)
class Clash:
    kind: Kind
    strength: float
    one: Item
    other: Item


@dataclass(frozen=True, slots=True)
class Side:
    """A held belief, read once for every entity that it mentions."""

    item: Item
    extracted: bool
    entities: set[str]
    words: list[str]
    denied: list[str]


def conflicts(graph: Graph, clock: datetime, only: str | None = None) -> list[Clash]:
    """Strongest first. Two extracted beliefs have been compared by a model, so no rule of thumb is tried on them."""
    with bulk():
        contrasts, divergent = graph.index(_contrasts).items(), {}
        found = {pair: Clash(kind, 1.0, *(item(graph, n, clock) for n in pair)) for pair, kind in contrasts}
        for name, sides in _by_entity(graph, clock, only).items():
            if not all(side.extracted for side in sides):
                for clash in _negations(sides):
                    found.setdefault((clash.one.id, clash.other.id), clash)
                # Nearly everything is about the user, and a faded plan does not disagree with a sure allergy.
                about = [side for side in sides if not side.item.subject or normal(side.item.subject) != name]
                divergent |= {(clash.one.id, clash.other.id): clash for clash in _divergences(about)}
        clashes = [clash for pair, clash in (divergent | found).items() if only is None or only in pair]
        return sorted(clashes, key=lambda clash: -clash.strength)


def _by_entity(graph: Graph, clock: datetime, only: str | None) -> dict[str, list[Side]]:
    index, sides = graph.index(EntityIndex), defaultdict(list)
    for node in graph.held():
        mentioned = index.of[node.id]
        if wanted := mentioned if only is None else mentioned & index.of.get(only, set()):
            content = node.latest.content
            side = Side(item(graph, node.id, clock), node.extracted, mentioned, words(content), _denied(content))
            for name in sorted(wanted):
                sides[name].append(side)
    return sides


def _contrasts(graph: Graph) -> dict[tuple[str, str], Kind]:
    return {
        (min(node.id, rival), max(node.id, rival)): "tension" if node.extracted else "declared"
        for node in graph.held()
        for kind, rival in node.links
        if kind == "contrasts" and rival != node.id and rival in graph.beliefs and graph.signal(rival) not in GONE
    }


def _negations(sides: Sequence[Side]) -> Iterator[Clash]:
    wanted = {word for side in sides for word in side.denied}
    anywhere, by_hand = defaultdict(list), defaultdict(list)
    for side in sides if wanted else ():
        for word in wanted.intersection(side.words):
            anywhere[word].append(side)
            if not side.extracted:
                by_hand[word].append(side)
    for side in sides:
        postings = by_hand if side.extracted else anywhere
        others = (other for word in side.denied for other in postings[word] if other is not side)
        for other in islice(others, PARTNERS):
            yield _clash("negation", min(0.95, 0.6 + 0.2 * len(side.entities & other.entities)), side, other)


def _denied(content: str) -> list[str]:
    """The long words that follow a marker of negation."""
    text = content.casefold()
    windows = (text[match.start() :].encode()[:WINDOW].decode(errors="ignore") for match in MARKER.finditer(text))
    return sorted({word for window in windows for word in words(window) if len(word) >= LONG_WORD})


def _divergences(sides: Sequence[Side]) -> Iterator[Clash]:
    sure = sorted((side for side in sides if side.item.confidence >= SURE), key=lambda side: -side.item.confidence)
    by_hand = [side for side in sure if not side.extracted]
    for low in (side for side in sides if side.item.confidence <= 1 - GAP):
        for high in (by_hand if low.extracted else sure)[:PARTNERS]:
            if (gap := high.item.confidence - low.item.confidence) >= GAP - 1e-12:
                yield _clash("divergence", 0.3 + 0.6 * (gap - GAP), low, high)


def _clash(kind: Kind, strength: float, one: Side, other: Side) -> Clash:
    first, second = (one.item, other.item) if one.item.id < other.item.id else (other.item, one.item)
    return Clash(kind, strength, first, second)
