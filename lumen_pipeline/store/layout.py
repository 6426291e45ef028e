"""Which of a home's files are durable, and which are not. The user's own files in the folder are neither."""

import shutil
from pathlib import Path

from lumen_pipeline.store.atomic import SCRATCH
from lumen_pipeline.store.home import Home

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
)


def discard_derived(home: Home) -> None:
    for name in DISPOSABLE:
        remove(home.root / name)
    discard_tables(home.parquet)
    for path in [*home.root.glob(SCRATCH), *(path for name in DURABLE for path in (home.root / name).rglob(SCRATCH))]:
        path.unlink()


def discard_tables(folder: Path) -> None:
    """Voided manifests stay, so that the next run builds every month that was built, whatever range it is given."""
    from lumen_pipeline.store.manifests import read_manifest, write_manifest
    from lumen_pipeline.store.tables import MANIFEST

    for path in sorted(filter(Path.is_file, folder.rglob("*")), key=lambda path: path.name != MANIFEST):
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
                    remove(path)
    except TimeoutError:
        return


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
