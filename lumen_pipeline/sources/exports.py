"""Recognise a chat product's export among other files, such as those in a downloads folder."""

from contextlib import closing, suppress
from pathlib import Path

from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.folders import EXPORT_SUFFIXES
from lumen_pipeline.sources.formats import conversations_in, read_file
from lumen_pipeline.sources.readers import (
    chatgpt,
    claude_ai,
    deepseek,
    gemini_takeout,
    grok,
    librechat,
    microsoft_copilot,
    open_webui,
)

EXPORT_READERS = (chatgpt, claude_ai, gemini_takeout, grok, deepseek, open_webui, librechat, microsoft_copilot)
EXPORT_FORMATS = {reader.FORMAT for reader in EXPORT_READERS}


def export_format(path: Path) -> str | None:
    """Return the format of a chat product's export, or None for any other file. Only its beginning is parsed."""
    with suppress(LumenError, OSError):
        if path.suffix.lower() in EXPORT_SUFFIXES and path.is_file():
            with closing(read_file(path, sampling=True)) as items:
                found = (each.format for each in conversations_in(items) if any(turn.text for turn in each.turns))
                return next((name for name in found if name in EXPORT_FORMATS), None)
    return None
