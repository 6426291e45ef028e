"""Put the contents, the style and the script in one file that can load nothing else."""

import base64
import hashlib
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from lumen_pipeline.core.rows.beliefs import Belief, Contradiction, Support
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.pages import UNSORTED
from lumen_pipeline.core.rows.topics import Topic, TopicEdge
from lumen_pipeline.core.text import one_line
from lumen_pipeline.core.times import local_time
from lumen_pipeline.synthesis.outline import Entry, Outline, Pair, outline_pages

SCRIPTS = ("elements.js", "charts.js", "parts.js", "views.js", "reflections.js", "main.js")


def render_report(contents: Mapping[str, object]) -> str:
    """People's words travel as JSON and become text nodes. As a second wall, the policy admits only our code."""
    style, script = _static("report.css"), '"use strict";\n' + "\n".join(map(_static, SCRIPTS))
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment.from_string(_static("report.html.j2")).render(
        contents=contents, style=style, script=script, style_hash=_hash(style), script_hash=_hash(script)
    )


def _static(name: str) -> str:
    return files(__package__).joinpath("static", name).read_text(encoding="utf-8")


def _hash(block: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(block.encode()).digest()).decode()


MAPPED_TOPICS = 36
QUOTES_KEPT = 20
SMALLEST_RADIUS, LARGEST_RADIUS = 26, 76
LABEL_ROOM = 44


@dataclass(frozen=True, slots=True)
class Passage:
    """What stands around a claim's quote."""

    claim_id: str
    title: str | None
    message_id: str
    before: str
    after: str
    cut_before: bool
    cut_after: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class ReportRows:
    user: str
    as_of: datetime
    zone: tzinfo
    conversations: int
    topics: Sequence[Topic]
    edges: Sequence[TopicEdge]
    beliefs: Sequence[Belief]
    claims: Sequence[Claim]
    supports: Sequence[Support]
    contradictions: Sequence[Contradiction]
    passages: Mapping[str, Passage]
    curves: Mapping[str, Sequence[Sequence[float]]]
    """For each belief, pairs of a Unix time and the confidence then."""
    bands: Sequence[Sequence[int]]
    """Rows of a Unix time and the number of beliefs then in each band, from HIGH down."""


def report_contents(material: ReportRows) -> dict[str, Any]:
    labels = {topic.topic_id: topic.label for topic in material.topics}
    rows = (material.beliefs, material.claims, material.supports, material.contradictions)
    outlines = outline_pages(set(labels), *rows, material.zone)
    labels[UNSORTED] = "Everything else"
    order = sorted(outlines, key=lambda key: (key == UNSORTED, -len(outlines[key].entries), labels[key], key))
    entries = [entry for key in order for entry in outlines[key].entries]
    tensions = _pairs(pair for outline in outlines.values() for pair in outline.tensions)
    changes = _pairs(pair for outline in outlines.values() for pair in outline.changes)
    return {
        "user": one_line(material.user),
        "asOf": seconds(material.as_of, material.zone),
        "counts": {
            "beliefs": sum(entry.current for entry in entries),
            "topics": len(material.topics),
            "conversations": material.conversations,
            "changes": len(changes),
            "tensions": len(tensions),
        },
        "topics": [_topic(key, labels[key], outlines[key]) for key in order],
        "map": _map({key: len(outlines[key].entries) for key in order if outlines[key].entries}, material.edges),
        "edges": [[edge.topic_a, edge.topic_b, round(edge.weight, 3)] for edge in material.edges],
        "beliefs": [_belief(entry, material) for entry in entries],
        "tensions": tensions,
        "nuances": _pairs(pair for outline in outlines.values() for pair in outline.nuances),
        "changes": changes,
        "bands": _on_local_clock(material.bands, material.zone),
    }


def _topic(topic_id: str, label: str, outline: Outline) -> dict[str, object]:
    sections = {name: [entry.belief.belief_id for entry in entries] for name, entries in outline.sections.items()}
    return {"id": topic_id, "label": one_line(label), "sections": sections}


def _map(sizes: Mapping[str, int], edges: Sequence[TopicEdge]) -> list[dict[str, object]]:
    """The largest topics as circles, whose areas follow their numbers of beliefs."""
    largest = sorted(sizes, key=lambda key: -sizes[key])[:MAPPED_TOPICS]
    radii = {key: max(SMALLEST_RADIUS, LARGEST_RADIUS * math.sqrt(sizes[key] / sizes[largest[0]])) for key in largest}
    centres = pack_circles({key: radius + LABEL_ROOM for key, radius in radii.items()}, edges)
    return [
        {"id": key, "x": round(at.real), "y": round(at.imag), "r": round(radii[key])} for key, at in centres.items()
    ]


def _pairs(pairs: Iterable[Pair]) -> list[dict[str, object]]:
    """Newest first. A pair across topics is in two outlines, and here once."""
    unique = {(pair.earlier.belief.belief_id, pair.later.belief.belief_id): pair for pair in pairs}
    return [
        {
            "earlier": earlier,
            "later": later,
            "kind": pair.contradiction.kind if pair.contradiction else "update",
            "held": bool(pair.contradiction and pair.contradiction.resolution == "held"),
        }
        for (earlier, later), pair in sorted(
            unique.items(), key=lambda item: (item[1].later.belief.valid_from, item[0]), reverse=True
        )
    ]


def _belief(entry: Entry, material: ReportRows) -> dict[str, object]:
    belief = entry.belief
    quoted = [*entry.claims[:1], *entry.claims[1:][1 - QUOTES_KEPT :]]
    return {
        "id": belief.belief_id,
        "topic": entry.topic_id,
        "subject": one_line(belief.subject),
        "statement": one_line(belief.statement),
        "state": belief.state,
        "frame": belief.frame,
        "confidence": round(belief.confidence, 3),
        "band": belief.band,
        "witnesses": belief.witnesses,
        "from": seconds(belief.valid_from, material.zone),
        "to": belief.valid_to and seconds(belief.valid_to, material.zone),
        "confirmed": seconds(belief.last_confirmed_at, material.zone),
        "curve": _on_local_clock(material.curves.get(belief.belief_id, []), material.zone),
        "quotes": [_quote(claim, material.passages[claim.claim_id], material.zone) for claim in quoted],
        "omitted": len(entry.claims) - len(quoted),
    }


def _quote(claim: Claim, passage: Passage, zone: tzinfo) -> dict[str, object]:
    """The message is cut here, since offsets count code points and JavaScript's do not."""
    return {
        "before": "…" + re.sub(r"^\S{0,15}\s", "", passage.before) if passage.cut_before else passage.before,
        "words": claim.quote,
        "after": re.sub(r"\s\S{0,15}$", "", passage.after) + "…" if passage.cut_after else passage.after,
        "speaker": one_line(claim.speaker),
        "origin": claim.origin,
        "at": seconds(claim.said_at, zone),
        "estimated": claim.time_estimated,
        "title": one_line(passage.title or ""),
        "message": one_line(passage.message_id),
    }


def seconds(moment: datetime, zone: tzinfo) -> int:
    """Seconds since 1970 on the zone's clocks. The scripts read them as UTC, so the browser's own zone moves no day."""
    return math.floor(local_time(moment, zone).replace(tzinfo=UTC).timestamp())


def _on_local_clock(rows: Sequence[Sequence[float]], zone: tzinfo) -> list[list[float]]:
    """Convert the Unix time that starts each row."""
    return [[seconds(datetime(1970, 1, 1) + timedelta(seconds=at), zone), *values] for at, *values in rows]


DIRECTIONS = np.exp(2j * np.pi * (np.arange(24) + 0.5) / 24)
WIDTH_TO_HEIGHT = 2.0
LINK_PULL = 1.5


def pack_circles(radii: Mapping[str, float], edges: Sequence[TopicEdge]) -> dict[str, complex]:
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
