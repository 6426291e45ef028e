"""Printing that several commands share. Nothing slow is imported."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from lumen_pipeline.core.times import local_day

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
