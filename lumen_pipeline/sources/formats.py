"""Work out from its content what a file holds, and hand it to the right reader."""

import io
import re
import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from pathlib import Path, PurePath, PurePosixPath
from typing import Protocol

from lumen_pipeline.sources.folders import is_agents_other_file, is_note, is_table, is_wanted, should_be_history
from lumen_pipeline.sources.readers import (
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    lcm,
    native,
    notes,
    openclaw,
    rows,
    sharegpt,
)
from lumen_pipeline.sources.readers.databases import snapshot, translated_errors
from lumen_pipeline.sources.readers.fields import ROLES, TIME_FIELDS, Record, first, label, lowered
from lumen_pipeline.sources.readers.rows import csv_records, find_header, parquet_records
from lumen_pipeline.sources.records import (
    ARCHIVE_DEPTH,
    DEEP_ARCHIVE,
    EMPTY,
    PACKED_DATABASE_BYTES,
    BadRecord,
    Conversation,
    DamagedFile,
    Item,
    OverLimit,
    Part,
    Skip,
    SourceUnavailable,
    UnknownFormat,
    Unreadable,
)
from lumen_pipeline.sources.streams import (
    GZIP,
    HEAD_BYTES,
    ZSTD,
    UnpackBudget,
    as_utf8,
    decompressed,
    peekable,
    read_records,
)

DATABASE_READERS = (lcm, openclaw)
KNOWN_FORMATS = (
    "Lumen reads ChatGPT and Claude.ai exports, Claude Code, Codex and OpenClaw sessions, lcm.db, JSON Lines,"
    " ShareGPT, notes (.md, .txt), and CSV or Parquet with `role` and `content` columns or a `summary` column"
)
OPENS_AS_JSON = re.compile(r'[\s\[]*\{\s*"')
STRAY_NULS = 8  # with more, a file is no text
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError)

# Each function yields what it reads, and returns whether it knew the format.
Items = Generator[Item, None, bool]


# In these a record is a whole conversation.
RECORD_READERS = (chatgpt, claude_ai, sharegpt, native)
# In these a record is an event of a session.
TRANSCRIPT_READERS = (claude_code, codex, openclaw)
RECORDS_TO_DETECT = 100
ENVELOPES = ("conversations", "chats", "data", "items", "summaries")

Records = Iterable[tuple[str, object] | Skip]


HISTORY_NAME = re.compile(
    r"(?<![a-z])(?:chats?|messages|conversations?|summaries|transcripts?)(?![a-z])", re.IGNORECASE
)
STRAY = "nothing shows that this table holds a chat; if it does, add it as a source of its own"


class Transcript(Protocol):
    def add(self, record: Record) -> None: ...
    def finish(self) -> Iterator[Conversation]: ...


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
            allowance = UnpackBudget.for_size(path.stat().st_size)
            known = yield from _read(file, _Place(path, allowance, undated_notes, among_others, unfiltered))
    except OSError as error:
        raise SourceUnavailable(f"{path}: cannot be read: {error.strerror}") from None
    except (Unreadable, OverLimit) as error:
        raise DamagedFile(path, str(error)) from None
    if not known:
        raise UnknownFormat(path, f"no conversations in a known format. {KNOWN_FORMATS}")


def is_record(value: object) -> bool:
    """Whether this is a record in its own right. A bare message is also what a broken conversation falls apart into."""
    readers = (*RECORD_READERS, *TRANSCRIPT_READERS)
    return isinstance(value, dict) and (any(r.recognises(value) for r in readers) or rows.names_conversation(value))


def read_items(records: Records, label: str | None = None) -> Generator[Item, None, bool]:
    """Returns whether the format is known. `label` names the format where the container does, as CSV does."""
    remaining, seen = _unwrapped(records), []
    for record in remaining:
        seen.append(record)
        value = None if isinstance(record, Skip) else record[1]
        if isinstance(value, dict) and (is_record(value) or rows.recognises(value)):
            break
        if len(seen) == RECORDS_TO_DETECT and not label:
            return False
        if len(seen) > RECORDS_TO_DETECT and not isinstance(record, Skip):
            return False
    else:
        yield from (record for record in seen if label and isinstance(record, Skip))
        return bool(label and seen and all(isinstance(record, Skip) for record in seen))
    for reader in TRANSCRIPT_READERS:
        if reader.recognises(value):
            yield from _read_transcript(chain(seen, remaining), reader.Transcript())
            return True
    for item in _read_conversations(chain(seen, remaining)):
        yield replace(item, format=label) if label and isinstance(item, Conversation) else item
    return True


def read_unless_stray(records: Records, path: PurePath, container: str | None) -> Generator[Item, None, bool]:
    """Like `read_items`, for a file that lies among others and that nobody named."""
    remaining = iter(records)
    opening = list(islice(remaining, RECORDS_TO_DETECT))
    values = [lowered(each[1]) for each in opening if not isinstance(each, Skip) and isinstance(each[1], dict)]
    is_table = values and all(rows.recognises(row) or (container and "summary" in row) for row in values)
    if is_table and not (HISTORY_NAME.search(path.name) or _is_chat(values)):
        yield Skip("the file", STRAY)
        return True
    return (yield from read_items(chain(opening, remaining), container))


@dataclass(frozen=True, slots=True)
class _Place:
    path: PurePath
    allowance: UnpackBudget
    undated_notes: bool
    among_others: bool
    unfiltered: bool
    depth: int = 0

    def inside(self, path: PurePath) -> "_Place":
        if self.depth >= ARCHIVE_DEPTH:
            raise OverLimit(DEEP_ARCHIVE)
        return replace(self, path=path, depth=self.depth + 1)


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
        return (yield from _read_records(parquet_records(file), place, "parquet"))
    file = as_utf8(file)
    opening = file.peek().decode(errors="ignore").lstrip("\ufeff")
    with io.TextIOWrapper(file, "utf-8-sig") as text:
        if not OPENS_AS_JSON.match(opening):
            if opening.rstrip("\0").count("\0") > STRAY_NULS:
                return False
            if place.path.suffix.lower() not in (".md", ".markdown") and (header := find_header(opening)):
                return (yield from _read_records(csv_records(text, header), place, "csv"))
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
            if reader.recognises_database(database):
                for part in reader.read_database(database):
                    yield replace(part, items=translated(part.items))
                return True
    return False


def _database_bytes(file: io.BufferedReader) -> bytes:
    content = file.read(PACKED_DATABASE_BYTES + 1)
    if len(content) > PACKED_DATABASE_BYTES:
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


def _unwrapped(records: Records) -> Iterator[tuple[str, object] | Skip]:
    """Some tools save their list as `{"conversations": [...]}`."""
    for record in records:
        if not isinstance(record, Skip) and isinstance(value := record[1], dict):
            lists = (value.get(name) for name in ENVELOPES)
            if inner := next((each for each in lists if isinstance(each, list) and each and is_record(each[0])), None):
                yield from ((f"{record[0]}, item {number}", each) for number, each in enumerate(inner, 1))
                continue
        yield record


def _read_transcript(records: Records, transcript: Transcript) -> Iterator[Item]:
    for record in records:
        if isinstance(record, Skip):
            yield record
        elif not isinstance(record[1], dict):
            yield Skip(record[0], "it is not an object")
        else:
            try:
                transcript.add(record[1])
            except BadRecord as error:
                yield Skip(record[0], str(error))
    yield from (Part(conversation.id or "", [conversation]) for conversation in transcript.finish())


def _read_conversations(records: Records) -> Iterator[Conversation | Skip]:
    loose = rows.Grouping()
    for record in records:
        if isinstance(record, Skip):
            yield record
            continue
        position, value = record
        value = value if isinstance(value, dict) else {}
        try:
            if rows.recognises(value):
                yield from loose.add(value)
            elif reader := next((each for each in RECORD_READERS if each.recognises(value)), None):
                yield from reader.read(value, position)
            else:
                yield Skip(position, "it is neither a conversation, a message nor a summary")
        except BadRecord as error:
            yield Skip(position, str(error))
    yield from loose.finish()


def _is_chat(table: Sequence[Record]) -> bool:
    """It names conversations or roles, holds nothing but summaries with ids, or has speakers who take turns."""
    turns = [name for name, _ in groupby(label(first(row, "speaker", "sender")) for row in table)]
    return len(set(turns)) < len(turns) or any(
        first(row, *rows.CONVERSATION_FIELDS) is not None
        or str(first(row, "role", *rows.SPEAKER_FIELDS)).lower() in ROLES
        or row.keys() - {*TIME_FIELDS} == {"id", "summary"}
        for row in table
    )
