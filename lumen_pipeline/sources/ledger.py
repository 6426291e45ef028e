"""What has been read from each source, so that an unchanged file is not parsed again."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lumen_pipeline.ids import digest
from lumen_pipeline.rows.evidence import SkippedRecord, SourceFile, SourcePart
from lumen_pipeline.sources.databases import write_ahead_log
from lumen_pipeline.sources.folders import is_note
from lumen_pipeline.sources.records import SourceUnavailable
from lumen_pipeline.sources.version import RULES_VERSION
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.tombstones import Tombstone, Tombstones

if TYPE_CHECKING:
    from lumen_pipeline.sources.reading import Reading

RowReader = Callable[[Path, type[Any]], list[Any]]
HIDDEN = "(forgotten)/"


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


def name_in(source: Path, file: Path) -> str:
    """A name that is not valid Unicode is kept apart from others by its escapes."""
    name = file.name if file == source else file.relative_to(source).as_posix()
    return name.encode("utf-8", "backslashreplace").decode()


def _hidden(source_id: str, name: str) -> tuple[str, str]:
    """The key of a file whose name would give away something forgotten."""
    return source_id, name if name.startswith(HIDDEN) else HIDDEN + digest(source_id, name)


class Ledger:
    """It lies beside the messages, so a home that loses those also forgets having read them."""

    def __init__(self, home: Home, read: RowReader | None = None) -> None:
        """`read` is for a caller that cannot wait for Arrow to load."""
        if read is None:
            from lumen_pipeline.store.parquet import read_rows

        self._home = home
        self._read: RowReader = read or read_rows
        self._files_path = home.evidence / "source_files.parquet"
        self._parts_path = home.evidence / "source_parts.parquet"
        self._skipped_path = home.evidence / "skipped_records.parquet"
        self._files: dict[tuple[str, str], SourceFile] = {
            (row.source_id, row.file): row for row in self._read(self._files_path, SourceFile)
        }
        self._unsaved: dict[tuple[str, str], Reading] = {}

    def get(self, source_id: str, name: str) -> SourceFile | None:
        return self._files.get(self._key(source_id, name))

    def files(self, source_id: str) -> list[SourceFile]:
        return [row for row in self._files.values() if row.source_id == source_id]

    def parts(self, source_id: str, name: str) -> dict[str, SourcePart]:
        return self._parts.get(self._key(source_id, name), {})

    def skipped(self) -> list[SkippedRecord]:
        return self._read(self._skipped_path, SkippedRecord)

    def record(self, reading: "Reading", read_as: str, now: datetime) -> None:
        """Note a file as read, until `save`."""
        key = self._key(reading.source_id, reading.name)
        if key not in self._files and any(each.is_told_by(reading.name) for each in self._tombstones):
            key = _hidden(*key)
        counts = (reading.conversations, reading.messages, reading.skipped)
        self._files[key] = SourceFile(*key, read_as, reading.format, *counts, now)
        self._parts[key] = {name: replace(part, file=key[1]) for name, part in reading.parts.items()}
        self._unsaved[key] = reading

    def save(self) -> None:
        """Call it under the scan's lock, once the recorded files' messages are stored."""
        from lumen_pipeline.store.parquet import write_rows

        if not self._unsaved:
            return
        skipped = [row for row in self.skipped() if (row.source_id, row.file) not in self._unsaved]
        for key, reading in self._unsaved.items():
            skipped += [SkippedRecord(*key, skip.position, skip.cause) for skip in reading.skips]
        write_rows(self._skipped_path, SkippedRecord, skipped)
        write_rows(self._parts_path, SourcePart, (part for parts in self._parts.values() for part in parts.values()))
        write_rows(self._files_path, SourceFile, self._files.values())
        self._unsaved.clear()

    def hide_names(self, tells: Callable[[str], bool], message_keys: Collection[str]) -> None:
        """Replace by a hash each file name that `tells`, or whose note is among the messages. It can be repeated."""
        from lumen_pipeline.store.parquet import write_rows

        parts = self._read(self._parts_path, SourcePart)
        named = {key for key in self._files.keys() | self._parts.keys() if tells(key[1])}
        named |= {
            (part.source_id, part.file)
            for part in parts
            if is_note(Path(part.file)) and any(each.split()[0] in message_keys for each in (*part.held, *part.dropped))
        }
        # The parts go last, since they tell which file held a note.
        paths = {SourceFile: self._files_path, SkippedRecord: self._skipped_path, SourcePart: self._parts_path}
        for kind, path in paths.items() if named else ():
            rows = (((row.source_id, row.file), row) for row in self._read(path, kind))
            write_rows(path, kind, [replace(row, file=_hidden(*key)[1]) if key in named else row for key, row in rows])

    def _key(self, source_id: str, name: str) -> tuple[str, str]:
        if (source_id, name) not in self._files and (hidden := _hidden(source_id, name)) in self._files:
            return hidden
        return source_id, name

    @cached_property
    def _tombstones(self) -> list[Tombstone]:
        return Tombstones(self._home).all()

    @cached_property
    def _parts(self) -> dict[tuple[str, str], dict[str, SourcePart]]:
        parts: defaultdict[tuple[str, str], dict[str, SourcePart]] = defaultdict(dict)
        for part in self._read(self._parts_path, SourcePart):
            parts[part.source_id, part.file][part.name] = part
        return parts
