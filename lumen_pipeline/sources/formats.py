"""Work out from its content what a file holds, and hand it to the right reader."""

import io
import re
import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePath, PurePosixPath

from lumen_pipeline.sources import limits, tables
from lumen_pipeline.sources.databases import snapshot, translated_errors
from lumen_pipeline.sources.dispatch import Records, is_record, read_items
from lumen_pipeline.sources.folders import is_agents_other_file, is_note, is_table, is_wanted, should_be_history
from lumen_pipeline.sources.jsonstream import read_records
from lumen_pipeline.sources.readers import lcm, notes, openclaw_store
from lumen_pipeline.sources.records import (
    EMPTY,
    Conversation,
    Damaged,
    Item,
    OverLimit,
    Part,
    Skip,
    SourceUnavailable,
    UnknownFormat,
    Unreadable,
)
from lumen_pipeline.sources.stray_tables import read_unless_stray
from lumen_pipeline.sources.streams import GZIP, HEAD_BYTES, ZSTD, Allowance, as_utf8, decompressed, peekable

DATABASE_READERS = (lcm, openclaw_store)
KNOWN_FORMATS = (
    "Lumen reads ChatGPT and Claude.ai exports, Claude Code, Codex and OpenClaw sessions, lcm.db, JSON Lines,"
    " ShareGPT, notes (.md, .txt), and CSV or Parquet with `role` and `content` columns or a `summary` column"
)
OPENS_AS_JSON = re.compile(r'[\s\[]*\{\s*"')
STRAY_NULS = 8  # with more, a file is no text
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError)

# Each function yields what it reads, and returns whether it knew the format.
Items = Generator[Item, None, bool]


@dataclass(frozen=True, slots=True)
class _Place:
    path: PurePath
    allowance: Allowance
    undated_notes: bool
    among_others: bool
    unfiltered: bool
    depth: int = 0

    def inside(self, path: PurePath) -> "_Place":
        if self.depth >= limits.ARCHIVE_DEPTH:
            raise OverLimit(limits.DEEP_ARCHIVE)
        return replace(self, path=path, depth=self.depth + 1)


def read_file(
    path: Path, undated_notes: bool = True, among_others: bool = False, unfiltered: bool = False
) -> Generator[Item, None, None]:
    """Stream a file's conversations and bad records. Read each `Part` before asking for the next item.

    A table `among_others` must show that it is a chat. `unfiltered` also reads such tables in an archive, and all of
    an agent's home there.
    """
    try:
        with path.open("rb", buffering=HEAD_BYTES) as file:
            assert isinstance(file, io.BufferedReader)
            if not file.peek():
                raise UnknownFormat(path, EMPTY)
            allowance = Allowance.for_size(path.stat().st_size)
            known = yield from _read(file, _Place(path, allowance, undated_notes, among_others, unfiltered))
    except OSError as error:
        raise SourceUnavailable(f"{path}: cannot be read: {error.strerror}") from None
    except (Unreadable, OverLimit) as error:
        raise Damaged(path, str(error)) from None
    if not known:
        raise UnknownFormat(path, f"no conversations in a known format. {KNOWN_FORMATS}")


def _read(file: io.BufferedReader, place: _Place) -> Items:
    head = file.peek()
    if head.startswith(b"SQLite format 3\0"):
        return (yield from _read_database(_database_bytes(file) if place.depth else Path(place.path)))
    if head.startswith((b"PK\3\4", b"PK\5\6")):
        return (yield from _read_archive(file, place))
    if head.startswith((GZIP, ZSTD)):
        with _damage("the compressed file is damaged or incomplete"):
            inner = place.inside(place.path.parent / place.path.stem)
            return (yield from _read(decompressed(file, place.allowance), inner))
    if head.startswith(b"PAR1\x15"):
        return (yield from _read_records(tables.parquet_records(file), place, "parquet"))
    file = as_utf8(file)
    opening = file.peek().decode(errors="ignore").lstrip("\ufeff")
    with io.TextIOWrapper(file, "utf-8-sig") as text:
        if not OPENS_AS_JSON.match(opening):
            if opening.rstrip("\0").count("\0") > STRAY_NULS:
                return False
            if place.path.suffix.lower() not in (".md", ".markdown") and (header := tables.find_header(opening)):
                return (yield from _read_records(tables.csv_records(text, header), place, "csv"))
            if is_note(place.path):
                return (yield from notes.read(text, place.path, place.undated_notes))
        return (yield from _read_records(read_records(text, is_record), place))


def _read_records(records: Records, place: _Place, container: str | None = None) -> Items:
    if place.among_others and not place.unfiltered:
        return read_unless_stray(records, place.path, container)
    return read_items(records, container)


def _read_database(source: Path | bytes) -> Items:
    def translated(items: Iterable[Conversation | Skip]) -> Iterator[Conversation | Skip]:
        with translated_errors(source):
            yield from items

    with snapshot(source) as database:
        for reader in DATABASE_READERS:
            if reader.recognises(database):
                for part in reader.read(database):
                    yield replace(part, items=translated(part.items))
                return True
    return False


def _database_bytes(file: io.BufferedReader) -> bytes:
    content = file.read(limits.PACKED_DATABASE_BYTES + 1)
    if len(content) > limits.PACKED_DATABASE_BYTES:
        raise Unreadable("the database is too large to read inside an archive; unpack it first")
    return content


def _read_archive(file: io.BufferedReader, place: _Place) -> Items:
    """Members are streamed, so nothing from an archive touches the disk."""
    with _damage("the zip file is damaged or incomplete; download it again", ValueError):
        archive = zipfile.ZipFile(file)
    members = [each for each in archive.infolist() if each.file_size and is_wanted(PurePosixPath(each.filename))]
    if not place.unfiltered:
        members = [each for each in members if not is_agents_other_file(PurePosixPath(each.filename))]
    place = replace(place, among_others=place.among_others or len(members) > 1)
    # A member is never unpacked past its stated size.
    place.allowance.spend(sum(member.file_size for member in members))
    logs = {each.filename for each in archive.infolist() if each.filename.endswith("-wal") and each.file_size}
    known = False
    # In the order of storage, since going back in a nested archive means unpacking it again.
    for member in sorted(members, key=lambda each: (is_note(PurePosixPath(each.filename)), each.header_offset)):
        name, path = member.filename, PurePosixPath(member.filename)
        try:
            if f"{name}-wal" in logs:
                raise Unreadable("the database has a write-ahead log; unpack the zip file first")
            found = yield from _prefixed(_read_member(archive, member, place.inside(path)), name)
        except Unreadable as error:
            known = True
            yield Skip(name, str(error), may_hide_summary=True)
            continue
        known |= found
        if found and not is_note(path) and not is_table(path):
            place = replace(place, undated_notes=False)
        elif not found and should_be_history(path):
            yield Skip(name, "no conversations in a known format")
    return known


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, place: _Place) -> Items:
    # The other methods unpack without a bound on memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable("it is compressed by an unusual method; unpack the zip file first")
    cause = "this part of the zip file is damaged or encrypted"
    with _damage(cause, RuntimeError, ValueError, OverflowError), archive.open(member) as file:
        return (yield from _read(peekable(file), place))


def _prefixed(items: Items, name: str) -> Items:
    def placed(item: Conversation | Skip) -> Conversation | Skip:
        return replace(item, position=f"{name}, {item.position}") if isinstance(item, Skip) else item

    while True:
        try:
            item = next(items)
        except StopIteration as end:
            return bool(end.value)
        if isinstance(item, Part):
            yield replace(item, name=f"{name}, {item.name}", items=map(placed, item.items))
        else:
            yield placed(item)


@contextmanager
def _damage(cause: str, *others: type[Exception]) -> Iterator[None]:
    errors: tuple[type[Exception], ...] = (*DAMAGE, OSError, *others)
    try:
        yield
    except errors:
        raise Unreadable(cause) from None
