"""Bring the evidence up to date with the registered sources."""

import time
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from lumen_pipeline.errors import LumenError
from lumen_pipeline.progress import LOG_INTERVAL_SECONDS, note
from lumen_pipeline.rows.evidence import StoredMessage
from lumen_pipeline.sources.formats import files_of
from lumen_pipeline.sources.ledger import Ledger, signature
from lumen_pipeline.sources.reading import Reading
from lumen_pipeline.sources.records import SourceUnavailable, UnknownFormat
from lumen_pipeline.sources.registry import no_history_in, registered
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.home import Home

# A batch bounds memory. Each merge rewrites the months that it touches, so batches are large.
BATCH_BYTES = 64 << 20
ROW_BYTES = 1000
SKIPS_SHOWN = 5


@dataclass(slots=True)
class ScanReport:
    """What one scan did. The counts cover only the files that it parsed."""

    sources: int = 0
    files_read: int = 0
    messages_read: int = 0
    messages_added: int = 0
    messages_changed: int = 0
    records_skipped: int = 0
    warnings: list[str] = field(default_factory=list)


def scan(home: Home, now: datetime) -> ScanReport:
    """Parse each file that changed and merge it into the evidence. `now` dates messages that have no time.

    A source that is missing or locked is a warning. One that is there and yields nothing is an error, raised after
    the others are read.
    """
    sources = registered(home)
    report = ScanReport(sources=len(sources))
    if not sources:
        return report
    errors = []
    with home.lock("scan"):
        scanner = _Scanner(Evidence(home), Ledger(home), report, now)
        for path, source_id in sources.items():
            try:
                scanner.scan_source(path, source_id)
            except SourceUnavailable as error:
                report.warnings.append(f"{error}; what was read from it before is kept")
            except LumenError as error:
                errors.append(error)
    if errors:
        raise errors[0]
    return report


@dataclass(frozen=True, slots=True)
class _Scanner:
    evidence: Evidence
    ledger: Ledger
    report: ScanReport
    now: datetime

    def scan_source(self, source: Path, source_id: str) -> None:
        files = files_of(source)
        for file in files:
            # Taken before reading, so that a write during the scan is picked up by the next one.
            current, last = signature(file), self.ledger.get(source_id, file)
            if last and last.signature == current:
                continue
            reading = Reading(file)
            # A folder holds other things too, but a file that gave messages before must still give some.
            required = file == source or bool(last and last.messages)
            try:
                self._ingest(reading, source_id)
            except UnknownFormat:
                if required:
                    raise
            if required and not reading.messages:
                raise reading.nothing_found()
            self.ledger.record(source_id, reading, current, self.now)
            self._report(reading)
        if not any(file.messages for file in self.ledger.files(source_id)):
            raise no_history_in(source)

    def _ingest(self, reading: Reading, source_id: str) -> None:
        batch: list[StoredMessage] = []
        size, noted = 0, time.monotonic()
        for messages in reading.stream(source_id, self.now):
            batch += messages
            size += sum(len(message.text) + ROW_BYTES for message in messages)
            if size >= BATCH_BYTES:
                self._merge(batch)
                batch, size = [], 0
            if time.monotonic() - noted >= LOG_INTERVAL_SECONDS:
                noted = time.monotonic()
                note(f"  reading {reading.path.name}: {reading.messages:,} messages so far")
        self._merge(batch)

    def _merge(self, batch: list[StoredMessage]) -> None:
        merged = self.evidence.merge(batch)
        self.report.messages_added += merged.added
        self.report.messages_changed += merged.changed

    def _report(self, reading: Reading) -> None:
        self.report.files_read += bool(reading.messages)
        self.report.messages_read += reading.messages
        self.report.records_skipped += reading.skipped
        warnings = [f"{reading.path}: skipped {skip.position}: {skip.cause}" for skip in reading.skips[:SKIPS_SHOWN]]
        if reading.skipped > SKIPS_SHOWN:
            more = reading.skipped - SKIPS_SHOWN
            warnings.append(f"{reading.path}: skipped {more:,} more; `lumen sources list --json` lists them")
        self.report.warnings += warnings
