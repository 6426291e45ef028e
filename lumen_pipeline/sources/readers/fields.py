"""Loosely typed JSON fields, read the same way by every reader."""

from collections.abc import Mapping
from typing import Any

Record = Mapping[str, Any]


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
