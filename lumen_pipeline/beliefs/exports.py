"""Export a graph as JSON, Markdown or Graphviz DOT."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, tzinfo
from itertools import pairwise
from typing import Any

from lumen_pipeline.beliefs.analysis.items import Item, held_items, item, ranked_items
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.model import RETIRED, Record
from lumen_pipeline.core.text import one_line
from lumen_pipeline.core.times import local_day

FILLS = ((0.0, (0xF0, 0x80, 0x80)), (0.4, (0xF5, 0xC0, 0x60)), (0.7, (0xF5, 0xF5, 0xA0)), (1.0, (0xAA, 0xF0, 0xAA)))
FRAME_FILLS = ("#cfe2f3", "#d9d2e9", "#d0e0e3", "#ead1dc", "#e6e6e6", "#fce5cd")
LABEL_LENGTH = 48
MARKUP = re.compile(r"[\\`*_\[\]<>|~$^#&={}%]")


def to_json(graph: Graph, clock: datetime) -> str:
    exported = {
        "generator": "lumen",
        "exported_at": clock,
        "records": [_record_fields(record) for record in _records(graph)],
        "beliefs": [_belief_fields(graph, row) for row in ranked_items(graph, graph.beliefs, clock)],
    }
    return json.dumps(exported, default=lambda moment: f"{moment.isoformat()}Z", indent=2) + "\n"


def to_markdown(graph: Graph, clock: datetime, zone: tzinfo) -> str:
    """Return the held beliefs as Markdown. The front matter keeps the file from being read back as evidence."""
    held, records = held_items(graph, clock), _records(graph)
    lines = ["---", "generator: lumen", "---", "", "# Beliefs", ""]
    lines.append(f"As of {local_day(clock, zone)}. Beliefs: {len(held):,}. Records: {len(records):,}.")
    by_frame = defaultdict(list)
    for row in held:
        by_frame[row.frame].append(row)
    for frame, rows in sorted(by_frame.items()):
        lines += ["", f"## {_text(frame)}", ""]
        for row in rows:
            state = "" if row.state == "active" else f", {row.state}"
            lines.append(f"- **{row.confidence:.0%}{state}** {_text(row.content)} ({_text(row.id)})")
            if sources := graph.sources(row.id):
                lines.append(f"  - From: {_text(', '.join(sources))}")
    lines += ["", "## Records", ""] if records else []
    for record in records:
        state = f", {record.retraction.kind}" if record.retraction else ", foundational" if record.foundational else ""
        lines.append(f"- **{local_day(record.at, zone)}{state}** {_text(record.content)} ({_text(record.id)})")
    return "\n".join(lines) + "\n"


def to_dot(graph: Graph, clock: datetime, everything: bool = False) -> str:
    """Return the graph in DOT. Retired beliefs and retracted records are left out, unless `everything` is set."""
    rows = [item(graph, name, clock) for name in (*(record.id for record in _records(graph)), *graph.beliefs)]
    shown = {row.id: row for row in rows if everything or row.state not in (*RETIRED, "retracted")}
    fills = {name: FRAME_FILLS[number % len(FRAME_FILLS)] for number, name in enumerate(sorted(graph.frames))}
    lines = [f"{_quoted(name)} [{', '.join(_attributes(row, fills))}]" for name, row in shown.items()]
    lines += [f"{_quoted(s)} -> {_quoted(name)}" for name in shown for s in graph.sources(name) if s in shown]
    return "digraph lumen {\n" + "".join(f"  {line};\n" for line in ("rankdir=BT", *lines)) + "}\n"


def _records(graph: Graph) -> list[Record]:
    return sorted(graph.notable_records(), key=lambda record: record.at)


def _record_fields(record: Record) -> dict[str, Any]:
    optional = {
        "retracted": bool(record.retraction),
        "retract_reason": record.retraction and record.retraction.note,
        "foundational": record.foundational,
    }
    always = {"id": record.id, "frame": record.frame, "content": record.content, "timestamp": record.at}
    return always | {name: value for name, value in optional.items() if value}


def _belief_fields(graph: Graph, row: Item) -> dict[str, Any]:
    node = graph.beliefs[row.id]
    optional = {
        "derivation": node.latest.sources,
        "contracted_by": node.contraction and node.contraction.note,
        "superseded_by": node.latest.superseded_by,
    }
    return {
        "id": row.id,
        "frame": row.frame,
        "content": row.content,
        "confidence": node.latest.confidence,
        "current_confidence": row.confidence,
        "state": row.state,
        "asserted_at": node.latest.asserted_at,
    } | {name: value for name, value in optional.items() if value}


def _text(words: str) -> str:
    return MARKUP.sub(r"\\\g<0>", one_line(words))


def _quoted(words: str) -> str:
    return '"' + words.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _attributes(row: Item, frame_fills: dict[str, str]) -> Iterator[str]:
    belief = row.kind == "belief"
    # The id of an extracted belief or a message is a hash, so show its words instead.
    name = row.id if row.origin == "declared" else one_line(row.content, LABEL_LENGTH)
    styles = {"filled": True, "bold": row.kind == "foundational", "dashed": row.state == "suspect"}
    styles["dotted"] = row.state in (*RETIRED, "retracted")
    label = f"{name}\n{row.confidence:.0%}" if belief else name
    yield f"label={_quoted(label.replace('&', '&amp;'))}"
    yield f"shape={'ellipse' if belief else 'box'}"
    yield f"style={_quoted(','.join(style for style, applies in styles.items() if applies))}"
    yield f"fillcolor={_quoted(_fill(row.confidence) if belief else frame_fills[row.frame])}"


def _fill(confidence: float) -> str:
    (low, start), (high, end) = next(pair for pair in pairwise(FILLS) if confidence <= pair[1][0])
    share = (confidence - low) / (high - low)
    return "#" + "".join(f"{round(a + (b - a) * share):02x}" for a, b in zip(start, end, strict=True))
