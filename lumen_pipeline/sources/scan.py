"""Bring the evidence up to date with the registered sources."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from itertools import islice
from pathlib import Path

from lumen_pipeline.errors import LumenError
from lumen_pipeline.progress import LOG_INTERVAL_SECONDS, note
from lumen_pipeline.sources import observations
from lumen_pipeline.sources.folders import files_of, is_note, should_be_history
from lumen_pipeline.sources.ledger import Ledger, file_id, name_in, signature
from lumen_pipeline.sources.reading import Reading
from lumen_pipeline.sources.records import EMPTY, Damaged, Skip, SourceUnavailable, UnknownFormat
from lumen_pipeline.sources.registry import no_history_in, registered
from lumen_pipeline.store.evidence import Arrivals, Evidence
from lumen_pipeline.store.home import Home
from lumen_pipeline.text import counted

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
        scanner = _Scanner(Evidence(home), Ledger(home), report, now, sources)
        with scanner.carrying_on():
            report.messages_added += observations.admit(home).added
        for path, source_id in sources.items():
            with scanner.carrying_on():
                scanner.scan_source(path, source_id)
        scanner.store(last=True)
    if scanner.errors:
        raise scanner.errors[0]
    return report


@dataclass(slots=True)
class _Scanner:
    evidence: Evidence
    ledger: Ledger
    report: ScanReport
    now: datetime
    sources: Mapping[Path, str]
    errors: list[LumenError] = field(default_factory=list)
    _batch: Arrivals = field(default_factory=Arrivals)
    _size: int = 0
    _arrived: set[str] = field(default_factory=set)
    """The files, as messages name them, that this scan has read."""
    _read_again: set[str] = field(default_factory=set)
    """The sources in which it has read such a file that was read before."""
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
        for file in (files := files_of(source)):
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
        self.ledger.record_absent_notes(source_id, (name_in(source, file) for file in files))
        available = warnings == len(self.report.warnings)
        self.report.warnings += _skip_warnings(source, skips)
        if self._future:
            self.report.warnings.append(
                f"{source}: {counted(len(self._future), 'message')} dated in the future, up to "
                f"{max(self._future).date()}, will supersede nothing: check the dates there, and this machine's clock"
            )
        if available and source.is_dir() and not any(file.messages for file in self.ledger.files(source_id)):
            raise no_history_in(source, skips)

    def store(self, last: bool = False) -> None:
        present = cache(self._present_files)
        merged = self.evidence.merge(self._batch, lambda file: file in self._arrived or file in present())
        if last and self._read_again:
            dropped = self.evidence.drop_misread(self._read_again, self.now)
            self.report.messages_added -= min(dropped, self.report.messages_added + merged.added)
            self.report.messages_changed += dropped
        self.ledger.save()
        self._batch, self._size = Arrivals(), 0
        self.report.messages_added += merged.added
        self.report.messages_changed += merged.changed
        self.report.summaries_orphaned += merged.orphaned

    def _present_files(self) -> set[str]:
        present = set()
        for source, source_id in self.sources.items():
            with suppress(SourceUnavailable):
                for name in (name_in(source, file) for file in files_of(source)):
                    present |= {file_id(source_id, name, part) for part in ("", *self.ledger.parts(source_id, name))}
        return present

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
        self._future += [row.said_at for row in arrivals.messages if self.evidence.is_future(row, self.now)]
        if files := {file for row in arrivals.messages for file in row.files}:
            self._arrived |= files
            if self.ledger.get(reading.source_id, reading.name):
                self._read_again.add(reading.source_id)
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
