"""Printing that several commands share. Nothing slow is imported."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lumen_pipeline.core.text import printable
from lumen_pipeline.core.times import local_day

if TYPE_CHECKING:
    from lumen_pipeline.reflection.questions.rows import Question


GENERATED_ID = re.compile(r"[0-9a-f]{16}|u[0-9a-f]{15}")
LONGEST_RECORD = 140


def print_json(value: object, indent: int | None = 2, ensure_ascii: bool = True) -> None:
    """Print plain data, dataclasses, times and paths as JSON."""
    print(json.dumps(value, default=_plain, indent=indent, ensure_ascii=ensure_ascii))


def short_id(name: str) -> str:
    """Return the start of a generated id, which is enough to name it. An id that the user chose stays whole."""
    return name[:8] if GENERATED_ID.fullmatch(name) else name


def day_in(timestamp: str, zone: tzinfo) -> str:
    """Return the user's date at an ISO timestamp."""
    return local_day(datetime.fromisoformat(timestamp), zone).isoformat()


def section(heading: str, lines: Iterable[str], limit: int | None = None) -> Iterator[str]:
    """Yield a heading and up to `limit` indented lines, or nothing if there are no lines."""
    if listed := list(lines):
        yield heading
        yield from (f"  {each}" for each in listed[:limit])
        if limit and len(listed) > limit:
            yield f"  and {len(listed) - limit:,} more"


def _plain(value: Any) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    return str(value) if isinstance(value, Path) else asdict(value)


CLOSING_REASONS = {
    "user": "by you",
    "confirmed": "it was confirmed",
    "superseded": "it was superseded",
    "withdrawn": "the belief was withdrawn",
    "settled": "you said that both hold",
    "reported": "a later conversation told how it went",
    "duplicate": "another question asks the same",
}


def describe_question(question: "Question", zone: tzinfo) -> str:
    return "\n".join(map(printable, _question_lines(question, zone)))


def _question_lines(question: "Question", zone: tzinfo) -> Iterator[str]:
    yield f"{f'{question.rank}.' if question.rank else '':>3} {question.question_id[:8]}  {question.text}"
    if question.closed_by:
        when = f" on {local_day(question.closed_at, zone)}" if question.closed_at else ""
        yield f"      {question.status.capitalize()}{when}, {CLOSING_REASONS[question.closed_by]}" + (
            f": “{question.answer}”" if question.answer else "."
        )
    else:
        yield f"      {question.why}"
    sides = zip(question.belief_ids, question.statements, question.quotes, strict=True)
    for number, (key, statement, quote) in enumerate(sides, start=1):
        label = f"{number}:" if question.kind == "tension" else "- "
        yield f"      {label} {statement}  ({short_id(key)})" + (f"  “{quote}”" if quote else "")
    if question.proposed_answer and question.status == "open":
        yield f"      Suggested, from {question.proposed_from}: {question.proposed_answer}"
