"""The block on each page that belongs to the user."""

import re
from pathlib import Path

from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home

START = "<!-- lumen:notes: what you write between these two lines is kept -->"
END = "<!-- /lumen:notes -->"
BLOCK = re.compile(rf"^## Notes\n+{re.escape(START)}\n(.*)^{re.escape(END)}$", re.DOTALL | re.MULTILINE)


def with_notes(page: str, notes: str) -> str:
    return f"{page}\n## Notes\n\n{START}\n{notes}\n{END}\n"


def split_notes(content: str) -> tuple[str, str | None]:
    """Return the page and its notes. The notes are None where the block is missing or broken."""
    block = BLOCK.search(content)
    if not block:
        return content, None
    return (content[: block.start()] + content[block.end() :]).rstrip() + "\n", block[1].removesuffix("\n")


def notes_file(home: Home, topic_id: str) -> Path:
    return home.history / "notes" / f"{topic_id}.md"


def read_notes(home: Home, topic_id: str) -> str:
    path = notes_file(home, topic_id)
    return path.read_text(encoding="utf-8") if path.exists() else ""


def save_notes(home: Home, topic_id: str, notes: str) -> None:
    """The pages folder may be deleted at any time, so the history holds a copy."""
    if not notes.strip():
        notes_file(home, topic_id).unlink(missing_ok=True)
    elif notes != read_notes(home, topic_id):
        write_text(notes_file(home, topic_id), notes)
