"""Rows as plain data: what `json.dumps` takes as it is."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from lumen_pipeline.query.connection import fetch
from lumen_pipeline.sql import script
from lumen_pipeline.store.home import Home


def select(home: Home, name: str, parameters: Mapping[str, object]) -> list[dict[str, Any]]:
    """The rows of one of the scripts, with times as ISO text."""
    return [_plain(row) for row in fetch(home, script(name), parameters).to_pylist()]


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value.isoformat() if isinstance(value, datetime) else value
