"""What a claim takes from its message, whichever model proposed it."""

from typing import Any

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Frame, Kind, Origin
from lumen_pipeline.core.rows.evidence import Message

ORIGINS: dict[str, Origin] = {"user": "stated", "summary": "summary", "assistant": "inferred"}


def quoting(message: Message, start: int, end: int) -> dict[str, Any]:
    """The fields of a claim that rests on this stretch of the message."""
    return {
        "origin": ORIGINS[message.role],
        "message_key": message.message_key,
        "message_hash": content_hash(message.text),
        "conversation_key": message.conversation_key,
        "position": message.position,
        "quote": message.text[start:end],
        "quote_start": start,
        "quote_end": end,
        "said_at": message.said_at,
        "time_estimated": message.time_estimated,
    }


def frame_of(proposed: Frame, kind: Kind) -> Frame:
    """Why something broke stays true, however the project moves on."""
    return "event" if (proposed, kind) == ("project", "causal") else proposed
