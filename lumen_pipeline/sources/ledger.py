"""What has been read from each source, so that an unchanged file is not parsed again."""

from datetime import datetime
from pathlib import Path

from lumen_pipeline.ids import digest
from lumen_pipeline.rows.evidence import SkippedRecord, SourceFile
from lumen_pipeline.sources.cleaning import normalise
from lumen_pipeline.sources.databases import write_ahead_log
from lumen_pipeline.sources.messages import RULES_VERSION
from lumen_pipeline.sources.reading import Reading
from lumen_pipeline.sources.records import SourceUnavailable
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import read_rows, write_rows


def signature(file: Path) -> str:
    """A live database changes in its log first. An empty log does not count, since reading may leave one."""
    log = write_ahead_log(file)
    try:
        own = file.stat()
        logged = log.stat() if log.exists() else None
    except OSError as error:
        raise SourceUnavailable(f"{file}: cannot be read: {error.strerror}") from None
    in_log = (logged.st_size, logged.st_mtime_ns) if logged and logged.st_size else None
    # The change time catches a replacement of the same size whose modification time was preserved.
    return digest(RULES_VERSION, own.st_size, own.st_mtime_ns, own.st_ctime_ns, in_log)


class Ledger:
    """It lies beside the messages, so a home that loses those also forgets having read them."""

    def __init__(self, home: Home) -> None:
        self._files_path = home.evidence / "source_files.parquet"
        self._skipped_path = home.evidence / "skipped_records.parquet"
        self._files = {(row.source_id, row.file): row for row in read_rows(self._files_path, SourceFile)}

    def get(self, source_id: str, file: Path) -> SourceFile | None:
        return self._files.get((source_id, normalise(file.name)))

    def files(self, source_id: str) -> list[SourceFile]:
        return [row for row in self._files.values() if row.source_id == source_id]

    def skipped(self) -> list[SkippedRecord]:
        return read_rows(self._skipped_path, SkippedRecord)

    def record(self, source_id: str, reading: Reading, read_as: str, now: datetime) -> None:
        """Note a file as read. Call it under the scan's lock, once its messages are stored."""
        key = (source_id, normalise(reading.path.name))
        skipped = [row for row in self.skipped() if (row.source_id, row.file) != key]
        skipped += [SkippedRecord(*key, skip.position, skip.cause) for skip in reading.skips]
        write_rows(self._skipped_path, SkippedRecord, skipped)
        counts = (reading.conversations, reading.messages, reading.skipped)
        self._files[key] = SourceFile(*key, read_as, reading.format, *counts, now)
        write_rows(self._files_path, SourceFile, self._files.values())
