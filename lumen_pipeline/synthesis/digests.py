"""The digests that a home keeps. They lie among the versions of pages, where forgetting looks."""

from collections.abc import Sequence
from datetime import date

from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import write_rows
from lumen_pipeline.synthesis.versions import read_versions, versions_file

MOST_DIGESTS = 30
SHELF = "digests"
# No topic's file name has a dot before its ending.
PREFIX = "digest."
HEADING = "\n## Digests\n"


def is_digest(page_id: str) -> bool:
    return page_id.startswith(PREFIX)


def day_of(page: Synthesis) -> str:
    return page.topic_id.removeprefix(PREFIX)


def latest_digests(home: Home) -> list[Synthesis]:
    """The last version of each day's, newest first."""
    by_day = {row.topic_id: row for row in read_versions(home, SHELF)}
    return [by_day[key] for key in sorted(by_day, reverse=True)[:MOST_DIGESTS]]


def record_digest(home: Home, today: date, markdown: str) -> None:
    """An old one stays while the user's edit of it does: forgetting tells their lines from Lumen's by it."""
    page_id = f"{PREFIX}{today}"
    with home.lock("pages"):
        shown = {page.topic_id for page in latest_digests(home)}
        edited = {path.name.partition(".kept-")[0] for path in (home.history / "edits").glob(f"{PREFIX}*")}
        rows = [row for row in read_versions(home, SHELF) if row.topic_id in shown | edited]
        today_s = [row for row in rows if row.topic_id == page_id]
        if page_id not in edited:
            rows = [row for row in rows if row not in today_s[:-1]]
        version = today_s[-1].version + 1 if today_s else 1
        new = Synthesis(topic_id=page_id, version=version, path=f"{page_id}.md", markdown=markdown, brief="")
        write_rows(versions_file(home, SHELF), Synthesis, [*rows, new])


def with_digests(index: str, digests: Sequence[Synthesis]) -> str:
    """The index, ending in links to these digests and no others."""
    links = " · ".join(f"[{day_of(page)}]({page.path})" for page in digests)
    return index.partition(HEADING)[0] + (f"{HEADING}\n{links}\n" if digests else "")
