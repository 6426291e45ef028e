"""The first step of a run."""

import time

from lumen_pipeline.steps.build import Build, Outcome
from lumen_pipeline.store.home import Home

# Commands that do not wait for a run, such as `lumen sources add`, may be writing a younger scratch file.
ORPHAN_AGE_SECONDS = 3600


def scan_sources(build: Build) -> Outcome:
    report = build.scan()
    counts = {
        "files_read": report.files_read,
        "messages_added": report.messages_added,
        "messages_changed": report.messages_changed,
        "summaries_orphaned": report.summaries_orphaned,
        "records_skipped": report.records_skipped,
    }
    if build.reconcile:
        counts["scratch_files_removed"] = _remove_scratch_files(build.home)
    return Outcome(report.sources, counts=counts, warnings=report.warnings)


def _remove_scratch_files(home: Home) -> int:
    """Delete the half-written files that killed runs left behind."""
    found = [path for folder in (home.evidence, home.history, home.parquet) for path in folder.rglob(".*.tmp")]
    orphans = [path for path in found if time.time() - path.stat().st_mtime > ORPHAN_AGE_SECONDS]
    for path in orphans:
        path.unlink()
    return len(orphans)
