"""The durable record of calls and failures: a JSON line for each, written as it happens."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from lumen_pipeline.core.rows.usage import LlmFailure, Usage

Row = TypeVar("Row", Usage, LlmFailure)

FILES = {Usage: "usage.jsonl", LlmFailure: "llm_failures.jsonl"}


class UsageLog:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def append(self, rows: Sequence[Row]) -> None:
        if rows:
            self._folder.mkdir(parents=True, exist_ok=True)
            # One write, so that two processes cannot mix their lines. A line that a crash cut short ends at the next.
            lines = "".join("\n" + json.dumps(asdict(row), default=datetime.isoformat) for row in rows)
            with (self._folder / FILES[type(rows[0])]).open("ab", buffering=0) as file:
                file.write(lines.encode())

    def calls(self) -> list[Usage]:
        """A call in a batch is logged twice. It counts as it ended, and under the run whose cap it was held to."""
        calls: dict[str, Usage] = {}
        for row in self._read(Usage):
            calls[row.call_id] = replace(row, run_id=calls.get(row.call_id, row).run_id)
        return list(calls.values())

    def failures(self) -> dict[str, LlmFailure]:
        """The last failure of each item, whether or not it has been answered since."""
        return {row.item_key: row for row in self._read(LlmFailure)}

    def _read(self, row_type: type[Row]) -> Iterator[Row]:
        path = self._folder / FILES[row_type]
        if path.exists():
            adapter = TypeAdapter(row_type)
            for line in path.read_bytes().splitlines():
                try:
                    yield adapter.validate_json(line)
                except ValidationError:
                    continue
