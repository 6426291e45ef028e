"""What a home keeps about its pages: every version, the daily digests, and the user's notes."""

import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import read_rows, write_rows

MAX_DIGESTS = 30
DIGESTS_KEY = "digests"
# No topic's file name has a dot before its ending.
DIGEST_PREFIX = "digest."
DIGESTS_HEADING = "\n## Digests\n"

NOTES_START = "<!-- lumen:notes: what you write between these two lines is kept -->"
NOTES_END = "<!-- /lumen:notes -->"
NOTES_BLOCK = re.compile(
    rf"^## Notes\n+{re.escape(NOTES_START)}\n(.*)^{re.escape(NOTES_END)}$", re.DOTALL | re.MULTILINE
)


def read_versions(home: Home, topic_id: str) -> list[Synthesis]:
    """Return every version of a page, oldest first."""
    return read_rows(versions_file(home, topic_id), Synthesis)


def record_versions(home: Home, topic_id: str, versions: Sequence[Synthesis]) -> None:
    """Add versions to a page's history."""
    recorded = read_versions(home, topic_id)
    merged = {row.version: row for row in (*recorded, *versions)}
    rows = [merged[version] for version in sorted(merged)]
    if rows != recorded:
        write_rows(versions_file(home, topic_id), Synthesis, rows)


def versions_file(home: Home, topic_id: str) -> Path:
    return home.history / "pages" / f"{topic_id}.parquet"


def is_digest(page_id: str) -> bool:
    return page_id.startswith(DIGEST_PREFIX)


def day_of(page: Synthesis) -> str:
    return page.topic_id.removeprefix(DIGEST_PREFIX)


def latest_digests(home: Home) -> list[Synthesis]:
    """Return the last version of each day's digest, newest first."""
    by_day = {row.topic_id: row for row in read_versions(home, DIGESTS_KEY)}
    return [by_day[key] for key in sorted(by_day, reverse=True)[:MAX_DIGESTS]]


def record_digest(home: Home, today: date, markdown: str) -> None:
    """Save today's digest among the versions of pages, where forgetting finds it, and drop old ones.

    An old digest stays while the user's edit of it does: forgetting needs it to tell their lines from Lumen's.
    """
    page_id = f"{DIGEST_PREFIX}{today}"
    with home.lock("pages"):
        shown = {page.topic_id for page in latest_digests(home)}
        edited = {path.name.partition(".kept-")[0] for path in (home.history / "edits").glob(f"{DIGEST_PREFIX}*")}
        rows = [row for row in read_versions(home, DIGESTS_KEY) if row.topic_id in shown | edited]
        todays = [row for row in rows if row.topic_id == page_id]
        if page_id not in edited:
            rows = [row for row in rows if row not in todays[:-1]]
        version = todays[-1].version + 1 if todays else 1
        new = Synthesis(topic_id=page_id, version=version, path=f"{page_id}.md", markdown=markdown, brief="")
        write_rows(versions_file(home, DIGESTS_KEY), Synthesis, [*rows, new])


def with_digests(index: str, digests: Sequence[Synthesis]) -> str:
    """Return the index page, ending in links to these digests and no others."""
    links = " · ".join(f"[{day_of(page)}]({page.path})" for page in digests)
    return index.partition(DIGESTS_HEADING)[0] + (f"{DIGESTS_HEADING}\n{links}\n" if digests else "")


def with_notes(page: str, notes: str) -> str:
    """Return the page with the user's notes block at its end."""
    return f"{page}\n## Notes\n\n{NOTES_START}\n{notes}\n{NOTES_END}\n"


def split_notes(content: str) -> tuple[str, str | None]:
    """Return the page and its notes. The notes are None where the block is missing or broken."""
    start = content.find("## Notes\n")  # many times faster than the pattern, on a long page
    if start < 0 or not (block := NOTES_BLOCK.search(content, start)):
        return content, None
    return (content[: block.start()] + content[block.end() :]).rstrip() + "\n", block[1].removesuffix("\n")


def notes_file(home: Home, topic_id: str) -> Path:
    return home.history / "notes" / f"{topic_id}.md"


def read_notes(home: Home, topic_id: str) -> str:
    path = notes_file(home, topic_id)
    return path.read_text(encoding="utf-8") if path.exists() else ""


def save_notes(home: Home, topic_id: str, notes: str) -> None:
    """Save a page's notes in the history, since the pages folder may be deleted at any time."""
    if not notes.strip():
        notes_file(home, topic_id).unlink(missing_ok=True)
    elif notes != read_notes(home, topic_id):
        write_text(notes_file(home, topic_id), notes)
