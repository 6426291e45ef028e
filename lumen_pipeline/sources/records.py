"""What readers hand over: conversations as their source has them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from lumen_pipeline.errors import LumenError
from lumen_pipeline.rows.evidence import Role


@dataclass(frozen=True, slots=True)
class Turn:
    role: Role
    text: str
    id: str | None = None
    speaker: str | None = None
    said_at: datetime | None = None
    edited_at: datetime | None = None
    covers: tuple[str, ...] = ()  # for a summary, the ids of the turns under it


@dataclass(frozen=True, slots=True)
class Conversation:
    format: str
    turns: Sequence[Turn]
    id: str | None = None
    title: str | None = None
    started_at: datetime | None = None
    updated_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Skip:
    """A record that could not be read. Neither field quotes it."""

    position: str
    cause: str


class BadRecord(Exception):
    """One record is unusable and the rest of its file may be fine. The message is a `Skip`'s cause."""


class UnknownFormat(LumenError):
    """No reader recognises the file."""


class SourceUnavailable(LumenError):
    """The source is missing, locked or forbidden, which may pass."""
