"""The published store as one HTML file."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from typing import Any

from lumen_pipeline.core.rows.beliefs import Belief, Contradiction, Support
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.goals import Goal
from lumen_pipeline.core.rows.questions import Question
from lumen_pipeline.core.rows.reflection import Thought
from lumen_pipeline.core.rows.topics import Topic, TopicEdge
from lumen_pipeline.errors import LumenError
from lumen_pipeline.query import Memory
from lumen_pipeline.reflection.tasks.mind import compare
from lumen_pipeline.sql import script
from lumen_pipeline.store.atomic import replacing
from lumen_pipeline.store.connection import fetch
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import from_arrow
from lumen_pipeline.synthesis.report.document import Passage, ReportRows, render_report, report_contents
from lumen_pipeline.synthesis.report.reflections import Reflections, arrange_reflections

COMPARED = ("focused", "butterfly")
MARGIN = 240  # characters of a message on each side of a quote


def write_report(home: Home, path: Path) -> dict[str, int]:
    """Return the counts that the report shows. Like the home, the file is for its owner only."""
    # Without the lock, a report could be read before a forget and written after it.
    with home.lock("copying") if home.database.exists() else nullcontext():
        material = _gather(home)
        contents = report_contents(material)
        shown = {belief["id"] for belief in contents["beliefs"]}
        contents |= arrange_reflections(_reflections(home, material.as_of), shown, material.zone)
        try:
            with replacing(path) as scratch:
                scratch.touch(0o600)
                scratch.write_text(render_report(contents), encoding="utf-8", newline="\n")
        except OSError as error:
            raise LumenError(f"{path}: the report cannot be written: {error.strerror}") from None
    return dict(contents["counts"])


def _gather(home: Home) -> ReportRows:
    (found,) = Memory(home).sql(script("select_report"), {"margin": MARGIN})
    return ReportRows(
        user=home.settings().user,
        as_of=found["as_of"],
        zone=home.zone(),
        conversations=found["conversations"],
        topics=_rows(Topic, found["topics"]),
        edges=_rows(TopicEdge, found["edges"]),
        beliefs=_rows(Belief, found["beliefs"]),
        claims=_rows(Claim, found["claims"]),
        supports=_rows(Support, found["claims"]),
        contradictions=_rows(Contradiction, found["contradictions"]),
        passages={row.claim_id: row for row in _rows(Passage, found["passages"])},
        curves={row["belief_id"]: row["points"] for row in found["curves"]},
        bands=[[row["second"], *row["counts"]] for row in found["bands"]],
    )


def _reflections(home: Home, as_of: datetime) -> Reflections:
    """A store from before there was reflection lacks its tables."""
    present = fetch(home, "SELECT table_name FROM duckdb_tables()")["table_name"].to_pylist()

    def table(name: str, row_type: type[Any]) -> list[Any]:
        return from_arrow(row_type, fetch(home, f"FROM {name}")) if name in present else []

    return Reflections(
        questions=table("questions", Question),
        goals=table("goals", Goal),
        thoughts=table("thoughts", Thought),
        comparison=compare(home, as_of, *COMPARED),
    )


def _rows(row_type: Any, found: Sequence[Mapping[str, Any]]) -> list[Any]:
    names = [field.name for field in fields(row_type)]
    return [row_type(**{name: row[name] for name in names if name in row}) for row in found]
