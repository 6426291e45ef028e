"""Benchmark records as the rows that the stages take."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.evidence import Message, Role
from lumen_pipeline.core.settings import DEFAULT_USER


def read_lines(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def message(
    conversation: str, position: int, text: str, said_at: datetime, speaker: str | None = None, role: Role = "user"
) -> Message:
    key = f"{conversation} {position}"
    return Message(key, conversation, conversation, key, "benchmark", position, role, speaker, said_at, False, text)


def claim_on(source: Message, statement: str) -> Claim:
    """A claim that quotes the whole message and is credited to its true speaker, whatever the statement says."""
    speaker = source.voice(DEFAULT_USER)
    return Claim(
        *(content_hash(source.message_key, statement), speaker, statement, "factual", "stated", "situation", speaker),
        *(source.message_key, content_hash(source.text), source.conversation_key, source.position),
        *(source.text, 0, len(source.text), source.said_at, False),
    )
