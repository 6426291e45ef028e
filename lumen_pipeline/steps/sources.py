"""The first step of a run."""

from lumen_pipeline.steps.context import Outcome, RunContext
from lumen_pipeline.store.layout import remove_scratch_files


def scan_sources(build: RunContext) -> Outcome:
    report = build.scan()
    counts = {
        "files_read": report.files_read,
        "messages_added": report.messages_added,
        "messages_changed": report.messages_changed,
        "summaries_orphaned": report.summaries_orphaned,
        "records_skipped": report.records_skipped,
        "messages_cut": report.messages_cut,
        "messages_removed": report.messages_removed,
        "automated_sessions": report.automated_sessions,
        **report.withheld,
    }
    if build.reconcile:
        counts["scratch_files_removed"] = remove_scratch_files(build.home, build.now)
    return Outcome(report.sources, counts=counts, warnings=report.warnings)
