"""Bring the evidence up to date with the registered sources."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from itertools import islice
from pathlib import Path

from lumen_pipeline.core.progress import counting, note, working
from lumen_pipeline.core.rows.evidence import SourceFile
from lumen_pipeline.core.text import counted
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.cleaning import Cleaner, PublishedLines
from lumen_pipeline.sources.folders import files_of, is_agents_home, is_named_like_history, is_note, is_table
from lumen_pipeline.sources.formats import read_file
from lumen_pipeline.sources.ledger import Ledger, name_in, signature
from lumen_pipeline.sources.merging import MergeCounts, MessageBatch, merge_batch
from lumen_pipeline.sources.messages import observation_messages
from lumen_pipeline.sources.observations import Observation, pending_observations, read_pending, reporting_damage
from lumen_pipeline.sources.outdated import LeftoverFinder, files_to_upgrade, remove_misread
from lumen_pipeline.sources.reading import FileReader, file_id, no_history_in
from lumen_pipeline.sources.records import (
    EMPTY,
    DamagedFile,
    RefusedFile,
    Skip,
    SourceUnavailable,
    UnknownFormat,
    Unreadable,
)
from lumen_pipeline.sources.redaction import Listener, Redactor
from lumen_pipeline.sources.registry import registered_sources
from lumen_pipeline.sources.secrets import remove_from_name
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.tombstone_filter import describe_withheld

# A batch bounds memory. Each merge rewrites the index, so batches are large.
BATCH_BYTES = 48 << 20
ROW_BYTES = 1000
MAX_SKIP_WARNINGS = 5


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
    messages_cut: int = 0
    messages_removed: int = 0
    automated_sessions: int = 0
    withheld: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)


def scan(home: Home, now: datetime, before_redacting: Listener | None = None) -> ScanReport:
    """Parse each file that changed and merge it into the evidence. `now` dates messages that have no time.

    A source that is missing or locked is a warning. One that is there and yields nothing is an error, raised after
    the others are read. `before_redacting` is told of stored messages that are about to lose a secret.
    """
    sources = registered_sources(home)
    report = ScanReport(sources=len(sources))
    if not sources and not home.evidence.exists():
        return report
    with working("Scanning sources"), counting("Messages read") as advance, home.lock("scan"):
        redactor, cleaner = Redactor(home, before_redacting), _cleaner_for(home)
        redactor.apply_newer_rules()
        scanner = _Scanner(home, Evidence(home), Ledger(home), cleaner, redactor, report, now, sources, advance)
        with scanner.collecting_errors():
            observed = _merge_observations(home, replace(cleaner), redactor)
            report.messages_added += observed.added
            report.withheld += observed.withheld
        for path, source_id in sources.items():
            with scanner.collecting_errors():
                scanner.scan_source(path, source_id)
        scanner.merge()
        scanner.remove_outdated()
    report.warnings += describe_withheld(report.withheld)
    if report.messages_cut:
        note(f"  Text that software wrote was cut from {counted(report.messages_cut, 'message')}")
    if scanner.errors:
        raise scanner.errors[0]
    return report


def merge_observations(home: Home, before_redacting: Listener) -> MergeCounts:
    """Move the pending observations into the evidence, and read no source."""
    with home.lock("scan"):
        return _merge_observations(home, _cleaner_for(home), Redactor(home, before_redacting))


@dataclass(slots=True)
class _Scanner:
    """The state of one scan: the batch that is not yet merged, the report and the errors."""

    home: Home
    evidence: Evidence
    ledger: Ledger
    cleaner: Cleaner
    redactor: Redactor
    report: ScanReport
    now: datetime
    sources: Mapping[Path, str]
    advance: Callable[[int], None]
    """Counts the messages that are read."""
    errors: list[LumenError] = field(default_factory=list)
    _batch: MessageBatch = field(default_factory=MessageBatch)
    _size: int = 0
    _file_ids_read: set[str] = field(default_factory=set)
    """The ids of the files with notes or converted messages that this scan has read."""
    _read_again: set[str] = field(default_factory=set)
    """The sources in which it has read such a file that was read before."""
    _future: list[datetime] = field(default_factory=list)
    _files_read: set[tuple[str, str]] = field(default_factory=set)

    @contextmanager
    def collecting_errors(self) -> Iterator[None]:
        """Record an error and go on, so that one bad source does not stop the others."""
        try:
            yield
        except SourceUnavailable as error:
            self.report.warnings.append(f"{error}; what was read from it before is kept")
        except LumenError as error:
            self.errors.append(error)

    def scan_source(self, source: Path, source_id: str) -> None:
        """Read the files of the source that have changed since the ledger recorded them."""
        only_notes, warnings, readers = True, len(self.report.warnings), []
        self._future, automated = [], self.report.automated_sessions
        for file in (files := files_of(source)):
            name = self.ledger.listed_as(source_id, name_in(source, file))
            with self.collecting_errors():
                # Taken before reading, so that a write during the scan is picked up by the next one.
                current, last = signature(file), self.ledger.get(source_id, name)
                if not last or last.signature != current or (last.automated and self.cleaner.reads_automated):
                    parts, cleaner = self.ledger.parts(source_id, name), replace(self.cleaner)
                    reader = FileReader(file, source_id, name, only_notes, parts, cleaner, among_others=len(files) > 1)
                    self._read(reader, last, is_whole_source=file == source)
                    self.ledger.record(reader, current, self.now)
                    self.report.files_read += bool(reader.messages)
                    self.report.records_skipped += reader.skipped
                    self.report.messages_cut += max(0, cleaner.cut - (last.cut if last else 0))
                    self.report.automated_sessions += max(0, cleaner.automated - (last.automated if last else 0))
                    self._files_read.add((source_id, name))
                    readers.append(reader)
            if not (is_note(file) or is_table(file)) and (read := self.ledger.get(source_id, name)) and read.messages:
                only_notes = False
        self.ledger.record_absent_notes(source_id, (name_in(source, file) for file in files))
        available = warnings == len(self.report.warnings)
        self.report.warnings += _skip_warnings(source, readers)
        if self._future:
            self.report.warnings.append(
                f"{source}: {counted(len(self._future), 'message')} dated in the future, up to "
                f"{max(self._future).date()}, will supersede nothing: check the dates there, and this machine's clock"
            )
        if automated := self.report.automated_sessions - automated:
            self.report.warnings.append(
                f"{source}: skipped {counted(automated, 'session')} that a program drove; to read such sessions as "
                "your own words, set read_automated_sessions = true in lumen.toml"
            )
        known = any(file.messages or file.cut or file.automated for file in self.ledger.files(source_id))
        # An agent may not have been used yet.
        if available and source.is_dir() and not known and not is_agents_home(source):
            raise no_history_in(source, readers)

    def merge(self) -> None:
        """Merge the batch into the evidence. The caller saves the ledger afterwards."""
        present, batch = cache(self._present_files), self.redactor.redact(self._batch)
        counts = merge_batch(self.home, batch, lambda file: file in self._file_ids_read or file in present())
        self._batch, self._size = MessageBatch(), 0
        self.report.messages_added += counts.added
        self.report.messages_changed += counts.changed
        self.report.summaries_orphaned += counts.orphaned
        self.report.messages_removed += counts.removed
        self.report.withheld += counts.withheld

    def remove_outdated(self) -> None:
        """Delete the stored messages that this scan has made obsolete, and save the ledger."""
        # Before the ledger is saved, so that after a crash the files are read again and this is repeated.
        if self._read_again:
            replaced = remove_misread(self.home, self._read_again, self.now)
            self.report.messages_added -= min(replaced, self.report.messages_added)
            self.report.messages_changed += replaced
        self.ledger.save()
        self._remove_leftovers()

    def _remove_leftovers(self) -> None:
        """After a change of rules, remove what only the older ones took from the files that are still there.

        Such a file is then read whole again, in case a leftover outranked its new version. The ledger is written first
        and last, so that the next scan finishes one that is cut short.
        """
        if not (files := files_to_upgrade(self.ledger, self.sources, self._files_read)):
            return
        leftovers = LeftoverFinder(self.home, self.now)
        shared = (self.home, self.evidence, self.ledger, self.cleaner, self.redactor)
        rescan = _Scanner(*shared, ScanReport(), self.now, self.sources, self.advance)
        done, changed = [], set()
        for file, entry in files:
            with suppress(SourceUnavailable):
                with suppress(RefusedFile, Unreadable):
                    # A note that is now skipped for want of a date was rightly read, and stays.
                    items = read_file(file, undated_notes=not (is_note(file) and entry.skipped), unfiltered=True)
                    if leftovers and (rows := leftovers.traced_to(items, entry.source_id)):
                        rescan._batch.leftovers += rows
                        self.ledger.mark_unread(entry.source_id, entry.file)
                        changed.add(entry.source_id)
                done.append(entry)
        self.ledger.save()
        for source, source_id in self.sources.items():
            if source_id in changed:
                with rescan.collecting_errors():
                    rescan.scan_source(source, source_id)
        rescan.merge()
        self.ledger.save()
        for entry in done:
            self.ledger.mark_upgraded(entry.source_id, entry.file)
        self.ledger.save()
        self.report.messages_changed += rescan.report.messages_changed
        self.report.messages_removed += rescan.report.messages_removed
        if removed := rescan.report.messages_removed:
            self.report.warnings.append(
                f"removed {counted(removed, 'message')} that an earlier release stored by mistake, or a second time"
            )

    def _present_files(self) -> set[str]:
        """Return the ids of all files that the sources hold now."""
        present = set()
        for source, source_id in self.sources.items():
            with suppress(SourceUnavailable):
                for name in (self.ledger.listed_as(source_id, name_in(source, file)) for file in files_of(source)):
                    present |= {file_id(source_id, name, part) for part in ("", *self.ledger.parts(source_id, name))}
        return present

    def _read(self, reader: FileReader, last: SourceFile | None, is_whole_source: bool) -> None:
        """`last` is the ledger's record of the file, if it was read before."""
        try:
            for batch in reader.stream(self.now):
                self._add(batch, reader.source_id, was_read=last is not None)
        except (DamagedFile, UnknownFormat) as error:
            # A folder holds other things too, but an export in it that changes shape must not go unnoticed.
            gave_messages = last and last.messages
            changed_format = gave_messages and isinstance(error, UnknownFormat) and not is_note(reader.path)
            if is_whole_source or (changed_format and error.cause != EMPTY):
                raise
            if isinstance(error, DamagedFile) or is_named_like_history(reader.path):
                reader.skip(Skip("the file", error.cause))
            reader.parts = {**reader.previous_parts, **reader.parts}
        # A database may have dropped all that it held.
        emptied = any(part.dropped for part in reader.parts.values())
        if is_whole_source and not (reader.messages or reader.left_out_anything() or emptied):
            raise reader.no_messages_error()

    def _add(self, batch: MessageBatch, source_id: str, was_read: bool) -> None:
        """Add to the batch, and merge it once it is full."""
        self._batch.extend(batch)
        self.advance(len(batch.messages))
        self._size += sum(len(message.text) + ROW_BYTES for message in batch.messages)
        self.report.messages_read += sum(not message.withdrawn for message in batch.messages)
        self._future += [row.said_at for row in batch.messages if self.evidence.is_future(row, self.now)]
        if files := {file for row in batch.messages for file in row.files}:
            self._file_ids_read |= files
            if was_read:
                self._read_again.add(source_id)
        if self._size >= BATCH_BYTES:
            self.merge()
            self.ledger.save()


def _merge_observations(home: Home, cleaner: Cleaner, redactor: Redactor) -> MergeCounts:
    """Merge the pending files, then delete them. After a crash, merging them again does no harm."""
    files, batch = pending_observations(home), MessageBatch()
    for file in files:
        with reporting_damage(file):
            batch.messages += observation_messages(read_pending(file, Observation), cleaner)
    counts = merge_batch(home, redactor.redact(batch))
    for file in files:
        file.unlink()
    return counts


def _cleaner_for(home: Home) -> Cleaner:
    settings = home.settings()
    return Cleaner(PublishedLines(home.history / "pages"), settings.user, settings.read_automated_sessions)


def _skip_warnings(source: Path, readers: Sequence[FileReader]) -> list[str]:
    paths = ((remove_from_name(str(each.path)), each) for each in readers if each.skips)
    skips = (f"{path}: skipped {skip.position}: {skip.cause}" for path, each in paths for skip in each.skips)
    warnings = list(islice(skips, MAX_SKIP_WARNINGS))
    if more := sum(reader.skipped for reader in readers) - len(warnings):
        warnings.append(f"{source}: skipped {more:,} more; `lumen status` lists them")
    return [warning.encode("utf-8", "backslashreplace").decode() for warning in warnings]
