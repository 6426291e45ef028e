"""Record what has been read from each source, so that an unchanged file is not parsed again.

A file is listed under its own name unless that gives something away. A name with a secret loses only the secret. A name
that reveals something forgotten is replaced whole by a hash.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import SkippedRecord, SourceFile, SourcePart
from lumen_pipeline.sources.folders import is_note, write_ahead_log
from lumen_pipeline.sources.records import RULES_VERSION, SourceUnavailable
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.tombstones import Tombstone, Tombstones

if TYPE_CHECKING:
    from lumen_pipeline.sources.reading import FileReader


RowReader = Callable[[Path, type[Any]], list[Any]]
HIDDEN_PREFIX = "(forgotten)/"


class Ledger:
    """The files that have been read. It lies in `evidence/`, so a home that loses that reads everything again."""

    def __init__(self, home: Home, read: RowReader | None = None) -> None:
        """`read` replaces the Parquet reader, for a caller that cannot wait for Arrow to load."""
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
        self._unsaved: dict[tuple[str, str], FileReader] = {}
        self._changed = False

    def get(self, source_id: str, name: str) -> SourceFile | None:
        return self._files.get(self._key(source_id, name))

    def listed_as(self, source_id: str, name: str) -> str:
        """Return the name without its secrets. One that is already listed needs no second search."""
        return name if (source_id, name) in self._files else _without_secrets(name)

    def remove_secrets(self) -> None:
        """Remove the secrets that older rules left in the saved names. This object is out of date afterwards."""
        self._rename_files(lambda _, name: _without_secrets(name))

    def files(self, source_id: str) -> list[SourceFile]:
        return [row for row in self._files.values() if row.source_id == source_id]

    def accounts(self) -> set[str]:
        """Return the names that exports give their owner."""
        return {row.account for row in self._files.values() if row.account}

    def parts(self, source_id: str, name: str) -> dict[str, SourcePart]:
        return self._parts.get(self._key(source_id, name), {})

    def skipped(self) -> list[SkippedRecord]:
        return self._read(self._skipped_path, SkippedRecord)

    def record(self, reader: "FileReader", file_signature: str, now: datetime) -> None:
        """Record a file as read. Nothing is written until `save`."""
        key = self._key(reader.source_id, reader.name)
        if key not in self._files and any(each.is_revealed_by(reader.name) for each in self._tombstones):
            key = _hidden_key(*key)
        counts = (reader.conversations, reader.messages, reader.skipped)
        version = self._files[key].rules_version if key in self._files else RULES_VERSION
        left_out = (reader.cleaner.cut, reader.cleaner.automated)
        account = reader.account and _without_secrets(reader.account)
        if account and any(each.is_revealed_by(account) for each in self._tombstones):
            account = None
        self._files[key] = SourceFile(*key, file_signature, reader.format, *counts, now, *left_out, version, account)
        self._parts[key] = {name: replace(part, file=key[1]) for name, part in reader.parts.items()}
        self._unsaved[key] = reader

    def mark_unread(self, source_id: str, name: str) -> None:
        """Make the next scan read the whole file again, and keep what its parts held."""
        key = (source_id, name)
        self._files[key] = replace(self._files[key], signature="", format=None, conversations=0, messages=0)
        self._parts[key] = {each: replace(part, stamp="", turns=0) for each, part in self._parts[key].items()}
        self._changed = True

    def mark_upgraded(self, source_id: str, name: str) -> None:
        """Record that the evidence holds nothing more that older rules took from the file."""
        self._files[source_id, name] = replace(self._files[source_id, name], rules_version=RULES_VERSION)
        self._changed = True

    def record_absent_notes(self, source_id: str, present: Iterable[str]) -> None:
        """Mark the notes whose files are not `present` as dropped. They stay in the evidence."""
        listed = {row.file for name in present if (row := self.get(source_id, name))}
        for row in self.files(source_id):
            if row.format == "notes" and row.file not in listed:
                parts = self._parts[source_id, row.file]
                if absent := {n: replace(p, dropped=p.held) for n, p in parts.items() if p.dropped != p.held}:
                    parts |= absent
                    self._changed = True

    def save(self) -> None:
        """Write the changes. Call it under the scan's lock, once the recorded files' messages are stored."""
        from lumen_pipeline.store.parquet import write_rows

        if not (self._unsaved or self._changed):
            return
        skipped = [row for row in self.skipped() if (row.source_id, row.file) not in self._unsaved]
        for key, reader in self._unsaved.items():
            skipped += [SkippedRecord(*key, skip.position, skip.cause) for skip in reader.skips]
        write_rows(self._skipped_path, SkippedRecord, skipped)
        write_rows(self._parts_path, SourcePart, (part for parts in self._parts.values() for part in parts.values()))
        write_rows(self._files_path, SourceFile, self._files.values())
        self._unsaved.clear()
        self._changed = False

    def hide_names(self, reveals: Callable[[str], bool], message_keys: Collection[str]) -> None:
        """Replace by a hash each file name that `reveals` something, or whose note is among the messages.

        An account's name that reveals something is dropped.
        """
        for key, row in self._files.items():
            if row.account and reveals(row.account):
                self._files[key], self._changed = replace(row, account=None), True
        self.save()
        hidden = {key for key in self._files.keys() | self._parts.keys() if reveals(key[1])}
        hidden |= {
            (part.source_id, part.file)
            for part in self._read(self._parts_path, SourcePart)
            if is_note(Path(part.file)) and any(each.split()[0] in message_keys for each in (*part.held, *part.dropped))
        }
        if hidden:
            self._rename_files(lambda source, name: _hidden_key(source, name)[1] if (source, name) in hidden else name)

    def _rename_files(self, new_name: Callable[[str, str], str]) -> None:
        """Rewrite the saved names. The parts go last, since `hide_names` needs them to finish after a crash."""
        from lumen_pipeline.store.parquet import write_rows

        kinds = {self._files_path: SourceFile, self._skipped_path: SkippedRecord, self._parts_path: SourcePart}
        for path, kind in kinds.items():
            rows = self._read(path, kind)
            if (renamed := [replace(row, file=new_name(row.source_id, row.file)) for row in rows]) != rows:
                write_rows(path, kind, renamed)

    def _key(self, source_id: str, name: str) -> tuple[str, str]:
        name = self.listed_as(source_id, name)
        if (source_id, name) not in self._files and (hidden := _hidden_key(source_id, name)) in self._files:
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


def signature(file: Path) -> str:
    """Return a hash that changes when the file or the rules do.

    A live database changes in its write-ahead log first. An empty log does not count, since reading may leave one.
    """
    log = write_ahead_log(file)
    try:
        own = file.stat()
        logged = log.stat() if log.exists() else None
    except OSError as error:
        raise SourceUnavailable(f"{file}: cannot be read: {error.strerror}") from None
    in_log = (logged.st_size, logged.st_mtime_ns) if logged and logged.st_size else None
    # The change time catches a replacement of the same size whose modification time was preserved.
    return content_hash(RULES_VERSION, own.st_size, own.st_mtime_ns, own.st_ctime_ns, in_log)


def name_in(source: Path, file: Path) -> str:
    """Return the file's name within its source. One that is not valid Unicode is escaped."""
    name = file.name if file == source else file.relative_to(source).as_posix()
    return name.encode("utf-8", "backslashreplace").decode()


def _without_secrets(name: str) -> str:
    """Return the name without secrets. A short hash keeps apart names that differ only in those."""
    from lumen_pipeline.sources.secrets import remove_from_name  # slow to load, and most listings meet no new file

    safe = name if name.startswith(HIDDEN_PREFIX) else remove_from_name(name)
    suffix = PurePath(safe).suffix
    return name if safe == name else f"{safe.removesuffix(suffix)} #{content_hash(name, length=4)}{suffix}"


def _hidden_key(source_id: str, name: str) -> tuple[str, str]:
    """Return the key of a file whose name would reveal something forgotten."""
    return source_id, name if name.startswith(HIDDEN_PREFIX) else HIDDEN_PREFIX + content_hash(source_id, name)
