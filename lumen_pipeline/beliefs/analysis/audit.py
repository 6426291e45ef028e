"""Checks of a whole store: validation, calibration, conflicts, health scores and the summary."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from statistics import fmean, pstdev
from typing import Literal

from lumen_pipeline.beliefs.analysis.items import Item, held_items, item, ranked_items, stale_sources
from lumen_pipeline.beliefs.analysis.search import EntityIndex, normalise_name
from lumen_pipeline.beliefs.analysis.sensitivity import composed
from lumen_pipeline.beliefs.graph import CycleError, Graph, gc_paused, topological_order
from lumen_pipeline.beliefs.model import RETIRED, STALE, cited_by
from lumen_pipeline.language.words import tokenise

WEAK = 0.5
SHOWN = 5

WEIGHTS = {"confidence": 0.30, "freshness": 0.20, "depth": 0.15, "provenance": 0.25, "consistency": 0.10}
STORE_WEIGHTS = {"not suspect": 0.25, "confidence": 0.30, "consistency": 0.20, "sourced": 0.25}
DEPTH_SCORES = (40.0, 100.0, 85.0, 85.0, 70.0, 70.0, 55.0)
GRADES = (("A", 90), ("B", 80), ("C", 70), ("D", 60))

ConflictRule = Literal["declared", "tension", "negation", "divergence"]

NEGATION = re.compile(
    r"\b(?:(?:not|no|cannot|fails to|neither|without) "
    r"|lack|absent|impossible|unconfirmed|refuted|rejected|inconsistent)"
)
NEGATION_BYTES = 60
LONG_WORD = 5
GAP, HIGH_CONFIDENCE = 0.5, 0.8
MAX_PARTNERS = 10  # for one belief under one entity; without a limit, a much mentioned entity gives n² pairs


@dataclass(frozen=True, slots=True)
class Problem:
    severity: Literal["error", "warning"]
    id: str
    message: str


@dataclass(frozen=True, slots=True)
class Flagged:
    flags: list[str]
    belief: Item


@dataclass(frozen=True, slots=True)
class FrameSummary:
    frame: str
    beliefs: int
    mean_confidence: float
    suspect_share: float


@dataclass(frozen=True, slots=True)
class Summary:
    states: dict[str, int]
    records: int
    retracted_records: int
    mean_confidence: float
    deviation: float
    frames: list[FrameSummary]
    highest: list[Item]
    lowest: list[Item]


@dataclass(frozen=True, slots=True)
class Health:
    score: float
    """From 0 to 100, as is each component."""
    grade: str
    components: dict[str, float]


@dataclass(frozen=True, slots=True)
class BeliefConflict:
    """Two held beliefs that seem to disagree, and the rule that found them."""

    kind: ConflictRule
    strength: float
    one: Item
    other: Item


@dataclass(frozen=True, slots=True)
class _Candidate:
    """A held belief, parsed once for all the entities that it mentions."""

    item: Item
    extracted: bool
    entities: set[str]
    words: list[str]
    denied: list[str]


def validate(graph: Graph) -> Iterator[Problem]:
    """Yield the graph's structural problems. Loading refuses most; they arise when something is removed later."""
    for node in graph.beliefs.values():
        yield from (Problem("error", node.id, f"{s} is missing") for s in cited_by(node) if s not in graph)
        if not 0 <= node.latest.confidence <= 1:
            yield Problem("error", node.id, "the confidence is not from 0 to 1")
    for name in (*(record.id for record in graph.notable_records()), *graph.beliefs):
        if graph.frame_of(name) not in graph.frames:
            yield Problem("error", name, f"no frame is called {graph.frame_of(name)}")
        if not graph.content(name).strip():
            yield Problem("warning", name, "the content is blank")
    try:
        topological_order(graph.beliefs, graph.sources)
    except CycleError as error:
        yield Problem("error", error.member, "it derives from itself")
    for bridge in graph.bridges.values():
        for frame in sorted({bridge.source, bridge.target} - graph.frames.keys()):
            yield Problem("warning", bridge.name, f"no frame is called {frame}")
    for query in graph.queries.values():
        if query.target not in graph.beliefs:
            yield Problem("warning", query.name, f"no belief is called {query.target}")


def calibrate(graph: Graph, clock: datetime) -> Iterator[Flagged]:
    """Yield the held beliefs that need a look, least sure first."""
    for row in reversed(held_items(graph, clock)):
        levels = (("SUSPECT", row.state == "suspect"), ("LOW", row.confidence < STALE), ("WEAK", row.confidence < WEAK))
        flags = [flag for flag, applies in levels if applies][:1]
        if row.doubt in (None, "stale") and stale_sources(graph, row.id, clock):
            flags.append("STALE")
        if (report := composed(graph, row.id)) and report.flag:
            flags.append(report.flag.upper())
        if flags:
            yield Flagged(flags, row)


def summary(graph: Graph, clock: datetime) -> Summary:
    everything = ranked_items(graph, graph.beliefs, clock)
    held = [row for row in everything if row.state not in RETIRED]
    by_frame = defaultdict(list)
    for row in held:
        by_frame[row.frame].append(row)
    confidences = [row.confidence for row in held] or [0.0]
    return Summary(
        states=dict(sorted(Counter(row.state for row in everything).items())),
        records=len(graph.records),
        retracted_records=sum(bool(record.retraction) for record in graph.records.values()),
        mean_confidence=fmean(confidences),
        deviation=pstdev(confidences),
        frames=[
            FrameSummary(name, len(rows), fmean(r.confidence for r in rows), fmean(r.state == "suspect" for r in rows))
            for name, rows in sorted(by_frame.items())
        ],
        highest=held[:SHOWN],
        lowest=[row for row in reversed(held) if row.state == "active"][:SHOWN],
    )


def belief_health(graph: Graph, name: str, clock: datetime) -> Health:
    node, now, ancestors = graph.belief(name), item(graph, name, clock), graph.ancestors(name)
    statuses = {graph.status(other) for other in ancestors}
    withdrawn = statuses & {"retracted", "disputed"} or now.doubt == "retracted"
    fades = graph.decay(node, node.latest).policy != "none"
    components = {
        "confidence": 0.0 if now.state in RETIRED else now.confidence * (50 if now.state == "suspect" else 100),
        "freshness": freshness((clock - node.latest.asserted_at) / timedelta(days=1)) if fades else 100.0,
        "depth": DEPTH_SCORES[min(max(ancestors.values(), default=0), len(DEPTH_SCORES) - 1)],
        "provenance": 20.0
        if withdrawn
        else 50.0
        if "missing" in statuses
        else 80.0
        if stale_sources(graph, name, clock)
        else 100.0,
        "consistency": max(0.0, 100 - 40 * sum(conflict.strength for conflict in conflicts(graph, clock, only=name))),
    }
    return _weighted(components, WEIGHTS)


def store_health(graph: Graph, clock: datetime) -> Health:
    held = held_items(graph, clock)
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
    """Score an age in days, from 100 down to 10."""
    if days <= 365:
        return min(100.0, 50 + 50 * (365 - days) / 335)
    return max(10.0, 50 * math.exp(-0.5 * (days - 365) / 1825))


def conflicts(graph: Graph, clock: datetime, only: str | None = None) -> list[BeliefConflict]:
    """Return the pairs of held beliefs that seem to disagree, strongest first; with `only`, those that it is in.

    A model has already compared extracted beliefs with each other, so no heuristic is tried on such a pair.
    """
    with gc_paused():
        contrasts = graph.index(_contrasts).items()
        divergent: dict[tuple[str, str], BeliefConflict] = {}
        found = {pair: BeliefConflict(kind, 1.0, *(item(graph, n, clock) for n in pair)) for pair, kind in contrasts}
        for name, sides in _by_entity(graph, clock, only).items():
            if not all(side.extracted for side in sides):
                for conflict in _negations(sides):
                    found.setdefault((conflict.one.id, conflict.other.id), conflict)
                # Nearly everything is about the user, and a faded plan does not disagree with a sure allergy.
                about = [side for side in sides if not side.item.subject or normalise_name(side.item.subject) != name]
                divergent |= {(conflict.one.id, conflict.other.id): conflict for conflict in _divergences(about)}
        every = [conflict for pair, conflict in (divergent | found).items() if only is None or only in pair]
        return sorted(every, key=lambda conflict: -conflict.strength)


def _weighted(components: dict[str, float], weights: dict[str, float]) -> Health:
    score = round(sum(weights[name] * value for name, value in components.items()), 9)
    return Health(score, next((grade for grade, floor in GRADES if score >= floor), "F"), components)


def _by_entity(graph: Graph, clock: datetime, only: str | None) -> dict[str, list[_Candidate]]:
    index, sides = graph.index(EntityIndex), defaultdict(list)
    for node in graph.held():
        mentioned = index.of[node.id]
        if wanted := mentioned if only is None else mentioned & index.of.get(only, set()):
            content = node.latest.content
            side = _Candidate(
                item(graph, node.id, clock), node.extracted, mentioned, tokenise(content), _denied(content)
            )
            for name in sorted(wanted):
                sides[name].append(side)
    return sides


def _contrasts(graph: Graph) -> dict[tuple[str, str], ConflictRule]:
    return {
        (min(node.id, rival), max(node.id, rival)): "tension" if node.extracted else "declared"
        for node in graph.held()
        for kind, rival in node.links
        if kind == "contrasts" and rival != node.id and rival in graph.beliefs and graph.status(rival) not in RETIRED
    }


def _negations(sides: Sequence[_Candidate]) -> Iterator[BeliefConflict]:
    """Yield the pairs in which one side denies a word of the other."""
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
        for other in islice(others, MAX_PARTNERS):
            yield _conflict("negation", min(0.95, 0.6 + 0.2 * len(side.entities & other.entities)), side, other)


def _denied(content: str) -> list[str]:
    """Return the long words that follow a negation."""
    text = content.casefold()
    windows = (
        text[match.start() :].encode()[:NEGATION_BYTES].decode(errors="ignore") for match in NEGATION.finditer(text)
    )
    return sorted({word for window in windows for word in tokenise(window) if len(word) >= LONG_WORD})


def _divergences(sides: Sequence[_Candidate]) -> Iterator[BeliefConflict]:
    """Yield the pairs of a sure belief and a much less sure one."""
    sure = sorted(
        (side for side in sides if side.item.confidence >= HIGH_CONFIDENCE), key=lambda side: -side.item.confidence
    )
    by_hand = [side for side in sure if not side.extracted]
    for low in (side for side in sides if side.item.confidence <= 1 - GAP):
        for high in (by_hand if low.extracted else sure)[:MAX_PARTNERS]:
            if (gap := high.item.confidence - low.item.confidence) >= GAP - 1e-12:
                yield _conflict("divergence", 0.3 + 0.6 * (gap - GAP), low, high)


def _conflict(kind: ConflictRule, strength: float, one: _Candidate, other: _Candidate) -> BeliefConflict:
    first, second = (one.item, other.item) if one.item.id < other.item.id else (other.item, one.item)
    return BeliefConflict(kind, strength, first, second)
