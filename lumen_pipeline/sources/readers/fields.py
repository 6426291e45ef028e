"""Loosely typed JSON fields, read the same way by every reader."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from lumen_pipeline.core.rows.evidence import Role
from lumen_pipeline.sources.records import BadRecord

Record = Mapping[str, Any]

ROLES: dict[str, Role | None] = {
    **dict.fromkeys(("user", "human", "me", "you"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "model", "agent"), "assistant"),
    **dict.fromkeys(("gpt", "chatgpt", "claude", "gemini", "bing", "bard"), "assistant"),
    **dict.fromkeys(("system", "developer", "tool", "function", "function_call", "observation")),
    "summary": "summary",
}
TEXT_PARTS = ("text", "Text", "input_text", "output_text")
TIME_FIELDS = ("timestamp", "said_at", "latest_at", "created_at", "create_time", "created", "datetime", "time", "date")
TIME_WORDS = "date|time|stamp|ts|sent|created|creation|posted|written|received|published|when|day"
BESIDE_TIME_WORDS = "message|msg|chat|send|start|file|note|entry|at|on|of|and|utc|gmt|local|iso|unix|epoch|ms"
TIME_NAME = re.compile(f"(?:{BESIDE_TIME_WORDS})*(?:{TIME_WORDS})(?:{TIME_WORDS}|{BESIDE_TIME_WORDS})*")
# "Sent" may also hold a yes, and "Day" a count.
TIME_VALUE = re.compile(r"\d{8}|\d[-./]\d+[-./]\d|\d:\d\d|[^\d.].*\b(?:19|20)\d\d\b")


def first(record: Record, *names: str) -> object:
    """The first of the fields that has a value."""
    return next((record[name] for name in names if record.get(name) not in (None, "")), None)


def label(value: object) -> str | None:
    """An id, name or title. Ids are often numbers, and 7, 7.0 and "7" are the same one."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return (str(value).strip() or None) if isinstance(value, str | int | float) else None


def child(record: Record, name: str) -> Record:
    """A nested object, or an empty one where it is absent."""
    value = record.get(name)
    return value if isinstance(value, dict) else {}


def lowered(record: Record) -> Record:
    return {name.strip().lower(): value for name, value in record.items()}


def with_time_fields(record: Record) -> Record:
    """A record with none of `TIME_FIELDS` gains those that it names in other words, such as "Sent At"."""
    if first(record, *TIME_FIELDS) is not None:
        return record
    found: dict[str, object] = {}
    for name, value in record.items():
        if (field := _time_field(name)) and TIME_VALUE.search(str(value)[:100]):
            found.setdefault(field, value)
    return {**record, **found}


@lru_cache(maxsize=1000)
def _time_field(name: str) -> str | None:
    letters = re.sub("[^a-z]", "", name.lower())
    if len(letters) > 40 or not TIME_NAME.fullmatch(letters):
        return None
    halves = [half for half in ("date", "time") if half in letters]
    return halves[0] if len(halves) == 1 and "stamp" not in letters else "timestamp"


def role_of(value: object) -> Role | None:
    """None for the roles of machinery."""
    name = (label(value) or "").lower()
    if name not in ROLES:
        raise BadRecord("its `role` is not user, assistant, system or tool")
    return ROLES[name]


def text_parts(content: object) -> list[str]:
    """The visible text of a string or a list of blocks. Tool traffic, images and reasoning are other blocks."""
    if isinstance(content, dict | bytes):
        raise BadRecord("its `content` is neither text nor a list of parts")
    if not isinstance(content, list):
        return [] if content is None else [str(content)]
    parts = (p.get("text") if isinstance(p, dict) and (p.get("type") or "text") in TEXT_PARTS else p for p in content)
    return [part for part in parts if isinstance(part, str) and part]


def words(content: object) -> str:
    return "\n\n".join(text_parts(content))


def ancestry(parents: Mapping[str, str | None], leaf: str | None) -> list[str]:
    """Ids from the root to the leaf. A dangling parent or a cycle ends the walk."""
    path: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))
