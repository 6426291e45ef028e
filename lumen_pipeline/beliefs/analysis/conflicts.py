"""Pairs of held beliefs that seem to disagree."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import islice
from typing import Literal

from lumen_pipeline.beliefs.analysis.entities import EntityIndex, normal
from lumen_pipeline.beliefs.analysis.items import Item, item
from lumen_pipeline.beliefs.bulk import bulk
from lumen_pipeline.beliefs.graph import GONE, Graph
from lumen_pipeline.beliefs.words import words

Kind = Literal["declared", "tension", "negation", "divergence"]
Found = dict[tuple[str, str], tuple[Kind, float]]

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


def conflicts(graph: Graph, clock: datetime, only: str | None = None) -> list[Clash]:
    """Strongest first. Two extracted beliefs have been compared by a model, so no rule of thumb is tried on them."""
    with bulk():
        index, found = graph.index(EntityIndex), dict(graph.index(_contrasts))
        divergent: Found = {}
        for name in index.members if only is None else index.of.get(only, ()):
            held = [each for each in index.members[name] if each in graph.beliefs and graph.signal(each) not in GONE]
            declared = [each for each in held if not graph.beliefs[each].extracted]
            if not declared:
                continue
            for pair in _negations(graph, held, declared):
                shared = len(index.of[pair[0]] & index.of[pair[1]])
                found.setdefault(_pair(*pair), ("negation", min(0.95, 0.6 + 0.2 * shared)))
            # Nearly everything is about the user, and a faded plan does not disagree with a sure allergy.
            about = [each for each in held if normal(graph.beliefs[each].subject or "") != name]
            divergent |= _divergences(graph, about, clock)
        read = cache(lambda name: item(graph, name, clock))
        pairs = sorted((-strength, pair, kind) for pair, (kind, strength) in (divergent | found).items())
        return [Clash(kind, -minus, *map(read, pair)) for minus, pair, kind in pairs if only is None or only in pair]


def _contrasts(graph: Graph) -> Found:
    return {
        _pair(node.id, rival): ("tension" if node.extracted else "declared", 1.0)
        for node in graph.held()
        for kind, rival in node.links
        if kind == "contrasts" and rival != node.id and rival in graph.beliefs and graph.signal(rival) not in GONE
    }


def _negations(graph: Graph, held: Sequence[str], declared: Sequence[str]) -> Iterator[tuple[str, str]]:
    denials = {name: denied for name in held if (denied := _denied(graph.content(name)))}
    if not denials:
        return
    wanted = {word for denied in denials.values() for word in denied}
    anywhere = _postings(graph, held, wanted)
    by_hand = anywhere if len(declared) == len(held) else _postings(graph, declared, wanted)
    for name, denied in denials.items():
        postings = by_hand if graph.beliefs[name].extracted else anywhere
        others = (other for word in denied for other in postings.get(word, ()) if other != name)
        yield from ((name, other) for other in islice(others, PARTNERS))


def _denied(content: str) -> list[str]:
    """The long words that follow a marker of negation."""
    text = content.casefold()
    windows = (text[match.start() :].encode()[:WINDOW].decode(errors="ignore") for match in MARKER.finditer(text))
    return sorted({word for window in windows for word in words(window) if len(word) >= LONG_WORD})


def _postings(graph: Graph, names: Iterable[str], wanted: set[str]) -> Mapping[str, list[str]]:
    postings = defaultdict(list)
    for name in names:
        for word in wanted.intersection(words(graph.content(name))):
            postings[word].append(name)
    return postings


def _divergences(graph: Graph, names: Iterable[str], clock: datetime) -> Found:
    rated = sorted((-graph.confidence(name, clock), name) for name in names)
    sure = [(-minus, name) for minus, name in rated if -minus >= SURE]
    by_hand = [pair for pair in sure if not graph.beliefs[pair[1]].extracted]
    return {
        _pair(name, other): ("divergence", 0.3 + 0.6 * (high + minus - GAP))
        for minus, name in rated
        if -minus <= 1 - GAP
        for high, other in (by_hand if graph.beliefs[name].extracted else sure)[:PARTNERS]
        if high + minus >= GAP - 1e-12
    }


def _pair(one: str, other: str) -> tuple[str, str]:
    return (one, other) if one < other else (other, one)
