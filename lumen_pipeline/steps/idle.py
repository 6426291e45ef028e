"""Whether a run would change nothing. Nothing here imports Dagster, loads a model or reads a derived table.

A complete run leaves a mark: a digest of what it was given, and one of the files that it left. Files are compared
wholesale, by size and time, so that whatever a later feature keeps in the home is covered without being named here.
"""

import json
import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.ledger import Ledger
from lumen_pipeline.sql import script
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.steps.topics import is_discovery_due
from lumen_pipeline.steps.versions import PACKAGE
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.connection import fetch
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import DURABLE

MARK = "settled.json"
# These change though nothing that is published depends on them. A touched source rewrites the three of the ledger.
IGNORED = {MARK, "__pycache__", "shell.txt", "source_files.parquet", "source_parts.parquet", "skipped_records.parquet"}
IGNORED |= {"relayed"}


def inputs_fingerprint(build: RunContext) -> str:
    """What can change under a run in progress. Take it before the run, so that such a change is news to the next."""
    root, llm = build.home.root, build.llm
    options = (build.settings.model_dump(), llm.settings.model_dump(), llm.may_call, build.as_of, build.now.date())
    return content_hash(options, str(build.home.zone()), _stamps([root / "journal", root / "frames.lm", PACKAGE]))


def is_up_to_date(build: RunContext, given: str) -> bool:
    """The caller holds the run lock, and has scanned the sources."""
    try:
        mark = json.loads(_mark(build.home).read_bytes())
    except (OSError, ValueError):
        return False
    return (
        mark == {"given": given, "left": _left_by(build)}
        and not is_discovery_due(build)
        and not _has_faded(build.home, build.clock)
    )


def mark_up_to_date(build: RunContext, given: str) -> None:
    """Call it when a run of every stage is on record. A run that left an LLM's work undone settles nothing."""
    counts = build.llm.accounts.counts
    if not (counts["items_waiting"] or counts["items_failed"] or build.llm.warnings):
        write_text(_mark(build.home), json.dumps({"given": given, "left": _left_by(build)}))


def _left_by(build: RunContext) -> str:
    """The audit is among the files, so any run since then counts as a change, be it failed, killed or partial."""
    home = build.home
    kept = [home.root / name for name in DURABLE if name != home.cache.name]
    pages = sorted(home.resolve(build.settings.pages.folder).glob("*.md"))
    files = _stamps([*kept, home.parquet, home.database, home.root / "context.md", *pages])
    return content_hash(files, Ledger(home).skipped())


def _has_faded(home: Home, clock: datetime) -> bool:
    try:
        return bool(fetch(home, script("select_faded"), {"clock": clock}).num_rows)
    except LumenError:
        return True


def _stamps(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    return sorted(stamp for path in paths for stamp in _stamps_under(str(path)))


def _stamps_under(path: str) -> Iterator[tuple[str, int, int]]:
    """Paths stay strings: a large home has thousands, and `Path` would take most of the time."""
    try:
        with os.scandir(path) as entries:
            inner = [entry.path for entry in entries if entry.name not in IGNORED]
    except NotADirectoryError:
        status = os.stat(path)  # noqa: PTH116
        yield path, status.st_size, status.st_mtime_ns
    except OSError:
        return
    else:
        for each in inner:
            yield from _stamps_under(each)


def _mark(home: Home) -> Path:
    return home.parquet / MARK
