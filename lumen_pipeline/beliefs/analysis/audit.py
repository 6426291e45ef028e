"""Looks over the whole store: validation, calibration and the summary."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean, pstdev
from typing import Literal

from lumen_pipeline.beliefs.analysis.composed import composed
from lumen_pipeline.beliefs.analysis.items import Item, listing, ranked, stale
from lumen_pipeline.beliefs.declaring import cited_by
from lumen_pipeline.beliefs.graph import GONE, Graph
from lumen_pipeline.beliefs.standing import STALE
from lumen_pipeline.beliefs.walks import CycleError, parents_first

WEAK = 0.5
SHOWN = 5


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


def validate(graph: Graph) -> Iterator[Problem]:
    """Loading refuses most of these. They arise when something is removed later, or from `Graph.put`."""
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
        parents_first(graph.beliefs, graph.sources)
    except CycleError as error:
        yield Problem("error", error.member, "it derives from itself")
    for bridge in graph.bridges.values():
        for frame in sorted({bridge.source, bridge.target} - graph.frames.keys()):
            yield Problem("warning", bridge.name, f"no frame is called {frame}")
    for query in graph.queries.values():
        if query.target not in graph.beliefs:
            yield Problem("warning", query.name, f"no belief is called {query.target}")


def calibrate(graph: Graph, clock: datetime) -> Iterator[Flagged]:
    """Least sure first."""
    for row in reversed(listing(graph, clock)):
        levels = (("SUSPECT", row.state == "suspect"), ("LOW", row.confidence < STALE), ("WEAK", row.confidence < WEAK))
        flags = [flag for flag, applies in levels if applies][:1]
        if row.doubt in (None, "stale") and stale(graph, row.id, clock):
            flags.append("STALE")
        if (report := composed(graph, row.id)) and report.flag:
            flags.append(report.flag.upper())
        if flags:
            yield Flagged(flags, row)


def summary(graph: Graph, clock: datetime) -> Summary:
    everything = ranked(graph, graph.beliefs, clock)
    held = [row for row in everything if row.state not in GONE]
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
