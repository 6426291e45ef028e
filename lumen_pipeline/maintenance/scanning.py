"""Scan the sources for a run, and clean the home of any secret that the scan takes out of stored messages."""

from lumen_pipeline.sources.redaction import Changes
from lumen_pipeline.sources.scan import ScanReport, scan
from lumen_pipeline.steps.context import RunContext


def scan_sources(run: RunContext) -> ScanReport:
    """Bring what changed in the sources into the evidence, once a run."""

    def scrub(changes: Changes) -> None:
        from lumen_pipeline.maintenance.forget.purge import scrub_secrets  # slow to import, and seldom needed

        scrub_secrets(run.home, changes)

    if run.scanned is None:
        run.scanned = scan(run.home, run.now, scrub)
        run.reset_scope()
    return run.scanned
