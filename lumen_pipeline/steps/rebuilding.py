"""Derive everything again from the evidence and the journal."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from lumen_pipeline.maintenance.cleanup import discard_tables
from lumen_pipeline.maintenance.damage import clear_last_check
from lumen_pipeline.maintenance.lock import run_lock
from lumen_pipeline.sources.scan import ScanReport
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.store.home import Home


class _FromEvidence(RunContext):
    def scan(self) -> ScanReport:
        """The sources may be gone, or broken."""
        return ScanReport()


@contextmanager
def rebuilding(home: Home, as_of: datetime | None) -> Iterator[RunContext]:
    """Yield the build to launch. The store stays until that swaps in the next, and the topics stay as they are."""
    clear_last_check(home)
    with run_lock(home):
        build = _FromEvidence(home, as_of=as_of, discovery="never", all_months=True, reconcile=True)
        build.llm.check()
        discard_tables(home)
        yield build
