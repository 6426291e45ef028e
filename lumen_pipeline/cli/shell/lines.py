"""The pieces that reports are made of."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, tzinfo

from lumen_pipeline.beliefs.analysis.items import Item
from lumen_pipeline.beliefs.model import DOUBT_REASONS
from lumen_pipeline.core.text import one_line
from lumen_pipeline.core.times import local_day

DIGEST = re.compile(r"[0-9a-f]{16}|u[0-9a-f]{15}")
MARKS = {"belief": "●", "record": "○", "foundational": "⚑", "missing": "?"}
LONGEST_RECORD = 140


def short(name: str) -> str:
    """The start of a generated id is enough to name it."""
    return name[:8] if DIGEST.fullmatch(name) else name


def day(moment: datetime | None) -> str:
    return moment.date().isoformat() if moment else "never"


def day_in(timestamp: str, zone: tzinfo) -> str:
    """The user's day at a time that plain data holds in ISO form."""
    return local_day(datetime.fromisoformat(timestamp), zone).isoformat()


def standing(item: Item) -> str:
    if item.state in ("active", "standing"):
        return ""
    return f"⚠ suspect: {DOUBT_REASONS[item.doubt]}" if item.doubt else item.state


def line(item: Item) -> str:
    if item.kind == "belief":
        said = f"[{item.frame}] {item.confidence:.0%} — {one_line(item.content)}"
    else:
        said = f"[{'message' if item.origin == 'message' else item.frame}] {one_line(item.content, LONGEST_RECORD)}"
    if item.kind == "missing":
        return f"{short(item.id)}  (missing)"
    return f"{short(item.id)}  {said}" + (f"  ({note})" if (note := standing(item)) else "")


def marked(item: Item) -> str:
    return f"{MARKS[item.kind]} {line(item)}"


def section(heading: str, lines: Iterable[str], most: int | None = None) -> Iterator[str]:
    """Nothing, if there are no lines."""
    listed: Sequence[str] = list(lines)
    if listed:
        yield heading
        yield from (f"  {each}" for each in listed[:most])
        if most and len(listed) > most:
            yield f"  and {len(listed) - most:,} more"
