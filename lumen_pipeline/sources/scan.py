"""Bring the evidence up to date with the registered sources."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path

from lumen_pipeline.errors import LumenError
from lumen_pipeline.progress import LOG_INTERVAL_SECONDS, note
from lumen_pipeline.sources import observations
from lumen_pipeline.sources.folders import files_of, is_note, should_be_history
from lumen_pipeline.sources.ledger import Ledger, name_in, signature
from lumen_pipeline.sources.reading import Reading
from lumen_pipeline.sources.records import EMPTY, Damaged, Skip, SourceUnavailable, UnknownFormat
from lumen_pipeline.sources.registry import no_history_in, registered
from lumen_pipeline.store.evidence import Arrivals, Evidence
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.screen import describe_withheld
from lumen_pipeline.text import counted
from lumen_pipeline.times import is_future, month_of

# A batch bounds memory. Each merge rewrites the index, so batches are large.
BATCH_BYTES = 48 << 20
ROW_BYTES = 1000
SKIPS_SHOWN = 5


@dataclass(slots=True)
class ScanReport:
    """What one scan did. The counts cover only what it read: changed files, and of live ones what is new."""

    sources: int = 0
    files_read: int = 0
    messages_read: int = 0
    messages_added: int = 0
    messages_changed: int = 0
    summaries_orphaned: int = 0
    records_skipped: int = 0
    withheld: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)


def scan(home: Home, now: datetime) -> ScanReport:
    """Parse each file that changed and merge it into the evidence. `now` dates messages that have no time.

    A source that is missing or locked is a warning. One that is there and yields nothing is an error, raised after
    the others are read.
    """
    sources = registered(home)
    report = ScanReport(sources=len(sources))
    if not sources and not observations.waiting(home):
        return report
    with home.lock("scan"):
        scanner = _Scanner(Evidence(home), Ledger(home), report, now)
        with scanner.carrying_on():
            observed = observations.admit(home)
            report.messages_added += observed.added
            report.withheld += observed.withheld
        for path, source_id in sources.items():
            with scanner.carrying_on():
                scanner.scan_source(path, source_id)
        scanner.store()
    report.warnings += describe_withheld(report.withheld)
    if scanner.errors:
        raise scanner.errors[0]
    return report


@dataclass(slots=True)
class _Scanner:
    evidence: Evidence
    ledger: Ledger
    report: ScanReport
    now: datetime
    errors: list[LumenError] = field(default_factory=list)
    _batch: Arrivals = field(default_factory=Arrivals)
    _size: int = 0
    _future: list[datetime] = field(default_factory=list)
    _noted: float = field(default_factory=time.monotonic)

    @contextmanager
    def carrying_on(self) -> Iterator[None]:
        try:
            yield
        except SourceUnavailable as error:
            self.report.warnings.append(f"{error}; what was read from it before is kept")
        except LumenError as error:
            self.errors.append(error)

    def scan_source(self, source: Path, source_id: str) -> None:
        only_notes, warnings, skips = True, len(self.report.warnings), []
        self._future = []
        for file in files_of(source):
            name = name_in(source, file)
            with self.carrying_on():
                # Taken before reading, so that a write during the scan is picked up by the next one.
                current, last = signature(file), self.ledger.get(source_id, name)
                if not last or last.signature != current:
                    reading = Reading(file, source_id, name, only_notes, self.ledger.parts(source_id, name))
                    self._read(reading, alone=file == source, gave_messages=bool(last and last.messages))
                    self.ledger.record(reading, current, self.now)
                    self.report.files_read += bool(reading.messages)
                    self.report.records_skipped += reading.skipped
                    skips.append(reading)
            if not is_note(file) and (read := self.ledger.get(source_id, name)) and read.messages:
                only_notes = False
        available = warnings == len(self.report.warnings)
        self.report.warnings += _skip_warnings(source, skips)
        if self._future:
            self.report.warnings.append(
                f"{source}: {counted(len(self._future), 'message')} dated in the future, up to "
                f"{max(self._future).date()}, will supersede nothing: check the dates there, and this machine's clock"
            )
        if available and source.is_dir() and not any(file.messages for file in self.ledger.files(source_id)):
            raise no_history_in(source, skips)

    def store(self) -> None:
        merged = self.evidence.merge(self._batch)
        self.ledger.save()
        self._batch, self._size = Arrivals(), 0
        self.report.messages_added += merged.added
        self.report.messages_changed += merged.changed
        self.report.summaries_orphaned += merged.orphaned
        self.report.withheld += merged.withheld

    def _read(self, reading: Reading, alone: bool, gave_messages: bool) -> None:
        try:
            for arrivals in reading.stream(self.now):
                self._add(arrivals, reading)
        except (Damaged, UnknownFormat) as error:
            # A folder holds other things too, but an export in it that changes shape must not go unnoticed.
            drifted = gave_messages and isinstance(error, UnknownFormat) and not is_note(reading.path)
            if alone or (drifted and error.cause != EMPTY):
                raise
            if isinstance(error, Damaged) or should_be_history(reading.path):
                reading.skip(Skip("the file", error.cause))
            reading.parts = {**reading.before, **reading.parts}
        # A database may have dropped all that it held.
        if alone and not reading.messages and not any(part.dropped for part in reading.parts.values()):
            raise reading.nothing_found()

    def _add(self, arrivals: Arrivals, reading: Reading) -> None:
        self._batch.extend(arrivals)
        self._size += sum(len(message.text) + ROW_BYTES for message in arrivals.messages)
        self.report.messages_read += sum(not message.withdrawn for message in arrivals.messages)
        self._future += [row.said_at for row in arrivals.messages if is_future(month_of(row.said_at), self.now)]
        if self._size >= BATCH_BYTES:
            self.store()
        if time.monotonic() - self._noted >= LOG_INTERVAL_SECONDS:
            self._noted = time.monotonic()
            note(f"  reading {reading.path.name}: {self.report.messages_read:,} messages so far")


def _skip_warnings(source: Path, readings: Sequence[Reading]) -> list[str]:
    skips = (f"{each.path}: skipped {skip.position}: {skip.cause}" for each in readings for skip in each.skips)
    warnings = list(islice(skips, SKIPS_SHOWN))
    if more := sum(reading.skipped for reading in readings) - len(warnings):
        warnings.append(f"{source}: skipped {more:,} more; `lumen status` lists them")
    return [warning.encode("utf-8", "backslashreplace").decode() for warning in warnings]
