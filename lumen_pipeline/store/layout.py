"""Which of a home's files are durable, and which are not. The user's own files in the folder are neither."""

import shutil
from contextlib import suppress
from pathlib import Path

from lumen_pipeline.store.atomic import SCRATCH, replacing
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.ownership import CONTEXT_BLOCK, is_owned, is_report, owned_files

REPORT = "report.html"
BACKING_UP, RESTORING, RESTORED = ".backing-up", ".restoring", ".restored"
CHECKED, PRUNED, SET_ASIDE = ".checked", ".pruned", "damaged"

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
    SET_ASIDE,
    "cache/web",
    "nightly.log",
)


def discard_derived(home: Home) -> None:
    for name in DISPOSABLE:
        discard(home, name)
    discard_tables(home)
    for path in [*home.root.glob(SCRATCH), *(path for name in DURABLE for path in (home.root / name).rglob(SCRATCH))]:
        path.unlink()


def discard_tables(home: Home, folder: Path | None = None) -> None:
    """Voided manifests stay, so that the next run builds every month that was built, whatever range it is given."""
    from lumen_pipeline.store.tables import MANIFEST, read_manifest, write_manifest

    for path in sorted(owned_files(home.root, folder or home.parquet), key=lambda path: path.name != MANIFEST):
        if path.name == MANIFEST and (manifest := read_manifest(path)):
            write_manifest(path, manifest.voided())
        else:
            path.unlink()


def discard_dagster_logs(home: Home) -> None:
    """They are meant to hold no text. A running UI has them open, and keeps them. Which schedules are on is kept."""
    try:
        with home.lock("ui").acquire(blocking=False), home.lock("dagster"):
            for path in home.dagster.glob("*"):
                if path.name != "schedules":
                    remove_owned(home, path)
    except TimeoutError:
        return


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


def discard(home: Home, name: str) -> None:
    """Delete one of `DISPOSABLE`, as far as Lumen wrote it."""
    path = home.root / name
    if path == home.context_file:
        _discard_context(path)
    elif name in (SET_ASIDE, "cache/web"):
        remove_owned(home, path)
    elif name == "nightly.log":
        if (home.root / "locks" / "nightly.lock").exists():  # else no night's job has run here to write it
            remove(path)
    elif name != REPORT or is_report(path):
        remove(path)


def _discard_context(path: Path) -> None:
    """What the user wrote around Lumen's block stays, with an empty block for the next run to fill."""
    if path.is_file() and CONTEXT_BLOCK.search(content := path.read_bytes()):
        if CONTEXT_BLOCK.sub(b"", content).strip():
            with replacing(path) as scratch:
                scratch.write_bytes(CONTEXT_BLOCK.sub(b"<lumen-context>\n</lumen-context>", content))
        else:
            path.unlink()


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
