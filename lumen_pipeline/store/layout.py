"""Which of a home's files are durable, and which are not. The user's own files in the folder are neither."""

import os
import re
import shutil
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from lumen_pipeline.store.atomic import SCRATCH
from lumen_pipeline.store.home import Home

REPORT = "report.html"
BACKING_UP, RESTORING, RESTORED = ".backing-up", ".restoring", ".restored"
CHECKED, PRUNED, DAMAGED = ".checked", ".pruned", "damaged"

DURABLE = ("lumen.toml", "frames.lm", "history", "journal", "evidence", "cache")
# Besides `parquet/` and the pages, all that holds users' text and can be done without.
DISPOSABLE = (
    "lumen.duckdb",
    "lumen.duckdb.wal",
    REPORT,
    "context.md",
    "history/shell.txt",
    ".publishing",
    "evidence/.staging",
    BACKING_UP,
    RESTORING,
    CHECKED,
    PRUNED,
    DAMAGED,
    "cache/web",
    "nightly.log",
)


def remove_owned(home: Home, path: Path) -> None:
    """Delete Lumen's files at or under the path, and the folders that this leaves empty."""
    if path.is_file() and is_owned(path.relative_to(home.root).as_posix()):
        path.unlink()
    for file in owned_files(home.root, path):
        file.unlink(missing_ok=True)
        with suppress(OSError):
            for folder in file.parents:
                if folder.is_relative_to(path):
                    folder.rmdir()


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


# Commands that do not wait for a run, such as `lumen sources add`, may be writing a younger scratch file.
SCRATCH_AGE = timedelta(hours=1)


def remove_scratch_files(home: Home, now: datetime) -> int:
    """Delete the half-written files that killed runs left behind."""
    folders = (home.parquet, *(home.root / name for name in DURABLE))
    # The user's own files may lie in any of these, so only names of Lumen's own making count.
    found = [path for folder in folders for path in folder.rglob(SCRATCH)]
    shared = (home.root, home.dagster, home.resolve(home.settings().pages.folder))
    found += [path for folder in shared for path in folder.glob(SCRATCH)]
    return remove_older(found, now - SCRATCH_AGE)


def remove_older(paths: list[Path], than: datetime) -> int:
    removed = 0
    for path in paths:
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < than.replace(tzinfo=UTC).timestamp():
                path.unlink()
                removed += 1
    return removed


MONTH = r"\d{4}-\d\d"
RUN_ID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
SQLITE_LOGS = "(-journal|-wal|-shm)?"

# Each folder under `parquet/`, with the files that a part of it may hold beside its manifest.
TABLES = {
    "messages": (),
    "summaries": ("summary",),
    "embeddings": ("embedding",),
    "topics": ("topic", "topicmember", "topicedge", "alias"),
    "extracted_claims": ("claim", "voicespan"),
    "unread_by_llm": (),
    "deduplicated_claims": ("grouping", "claim"),
    "verified_claims": ("verification",),
    "contradictions": ("conflict", "declaredconflict"),
    "beliefs": ("belief", "support", "contradiction", "beliefversion", "derivation", "userrecord"),
    "syntheses": ("synthesis",),
    "search": ("shardpart",),
}
# Regular expressions for paths from the home. They cover the folders whose names a user may have chosen too.
PATHS = (
    r"(.*/)?\.[0-9a-f]{32}\.tmp",
    r"evidence/(conversations|links|replaced_keys|source_files|source_parts|skipped_records)\.parquet",
    r"evidence/secrets\.json",
    rf"evidence/messages/{MONTH}(\.\d+)?\.parquet",
    r"evidence/imported/\w+\.parquet",
    r"evidence/(observations|relayed)/[0-9a-f]+\.json",
    r"evidence/\.(staging|committed)/.*",
    r"journal/(entries\.jsonl|forgotten/[0-9a-f]+\.(json|pending))",
    r"history/(belief_ids|ruled_claims)\.parquet",
    r"history/((topics|exported|llm|tunings)\.json|(runs|usage|llm_failures)\.jsonl|shell\.txt)",
    r"history/(pages/[^/]+\.parquet|(notes|edits)/[^/]+\.md|reflection/[^/]+)",
    rf"cache/((results\.sqlite|\.damaged|\.salvaging){SQLITE_LOGS}|web/[0-9a-f]{{32}}\.json)",
    rf"damaged/{MONTH}-\d\d-\d{{6}}/.*",
    rf"dagster/(history/(runs|runs/index|runs/{RUN_ID})|schedules/schedules)\.db{SQLITE_LOGS}",
    rf"dagster/(storage/{RUN_ID}/.*|ui\.log|running|logs/event\.log(\.\d+)?|\.logs_queue/.*)",
    r"parquet/settled\.json",
    *(
        rf"parquet/{table}/(all|discovery|{MONTH})/(manifest\.json{''.join(f'|{name}[.]parquet' for name in names)})"
        for table, names in TABLES.items()
    ),
)
_OWNED = re.compile("|".join(PATHS))

# Single files are known by their content.
CONTEXT_BLOCK = re.compile(rb"^<lumen-context>\r?$.*?^</lumen-context>", re.DOTALL | re.MULTILINE)
REPORT_MARK = b'<meta name="generator" content="lumen">'


def is_owned(name: str) -> bool:
    """Whether Lumen writes a file of this name, which is a POSIX path from the home."""
    return _OWNED.fullmatch(name) is not None


def owned_files(root: Path, folder: Path) -> list[Path]:
    """Lumen's files in a folder of the home at `root`, at any depth."""
    found = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sorted(path for path in found if is_owned(path.relative_to(root).as_posix()))


def is_report(path: Path) -> bool:
    """Whether `lumen report` wrote the file."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return REPORT_MARK in file.read(4096)
