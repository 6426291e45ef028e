"""Detect a file's format from its content, unpack it if need be, and pass it to the right reader."""

import io
import re
import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path, PurePath, PurePosixPath
from typing import Protocol

from lumen_pipeline.sources.folders import (
    is_named_like_history,
    is_note,
    is_table,
    is_wanted,
    may_be_export,
    other_files,
)
from lumen_pipeline.sources.readers import (
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    cursor,
    deepseek,
    gemini_cli,
    gemini_takeout,
    grok,
    hermes,
    lcm,
    librechat,
    microsoft_copilot,
    native,
    notes,
    open_webui,
    openclaw,
    opencode,
    rows,
    sharegpt,
    unsupported,
    vscode_copilot,
)
from lumen_pipeline.sources.readers.databases import snapshot, translated_errors
from lumen_pipeline.sources.readers.fields import Record, as_record, lowered
from lumen_pipeline.sources.readers.rows import csv_records, find_header, parquet_records
from lumen_pipeline.sources.records import (
    ARCHIVE_DEPTH,
    DEEP_ARCHIVE,
    EMPTY,
    PACKED_DATABASE_BYTES,
    Account,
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
    json_records,
    peekable,
)

DATABASE_READERS = (lcm, openclaw, cursor, opencode, hermes)
KNOWN_FORMATS = (
    "Lumen reads the exports of ChatGPT, Claude.ai, Gemini (Takeout, as JSON), Grok, DeepSeek, Microsoft Copilot,"
    " Open WebUI and LibreChat; the sessions of Claude Code, Codex, Gemini CLI, Cursor, Copilot in VS Code, OpenCode,"
    " OpenClaw and Hermes; lcm.db, JSON Lines,"
    " ShareGPT, notes (.md, .txt), and CSV or Parquet with `role` and `content` columns or a `summary` column"
)
OPENS_AS_JSON = re.compile(r'[\s\[]*\{\s*"')
MAX_NULS = 8  # a file with more is not text
DAMAGE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError)

# A function that returns these yields what it reads, and returns whether it knew the format.
Items = Generator[Item, None, bool]

# In these a record is a whole conversation.
RECORD_READERS = (deepseek, chatgpt, claude_ai, grok, open_webui, librechat, sharegpt, native)
# These need all records of a file, which are mostly the events of a session.
TRANSCRIPT_READERS = (claude_code, codex, openclaw, gemini_cli, vscode_copilot, hermes, gemini_takeout)
# These also need the file's path, which tells the project.
PATH_READERS = (gemini_cli, vscode_copilot)
# These know one product's CSV.
TABLE_READERS = (librechat, microsoft_copilot)
RECORDS_TO_DETECT = 100
ENVELOPES = ("conversations", "chats", "data", "items", "summaries")

Records = Iterable[tuple[str, object] | Skip]

HISTORY_NAME = re.compile(
    r"(?<![a-z])(?:chats?|messages|conversations?|summaries|transcripts?)(?![a-z])", re.IGNORECASE
)
NOT_A_CHAT = "nothing shows that this table holds a chat; if it does, add it as a source of its own"


class Transcript(Protocol):
    """A reader that collects the records of a file, and yields its conversations at the end."""

    def add(self, record: Record) -> None: ...
    def finish(self) -> Iterator[Conversation | Skip]: ...


def read_file(
    path: Path, undated_notes: bool = True, among_others: bool = False, unfiltered: bool = False, sampling: bool = False
) -> Generator[Item, None, None]:
    """Yield a file's conversations and bad records. Read each `Part` before asking for the next item.

    A table that lies `among_others` is read only if it looks like a chat. `unfiltered` reads it anyway, and also reads
    all of an agent's home in an archive. `sampling` reads only the first records of what may be an export.
    """
    with _opened(path) as (file, budget):
        known = yield from _read(file, _Context(path, budget, undated_notes, among_others, unfiltered, sampling))
    if not known:
        raise UnknownFormat(path, f"no conversations in a known format. {KNOWN_FORMATS}")


def conversations_in(items: Iterable[Item]) -> Iterator[Conversation]:
    """Yield the conversations among the items and in their parts."""
    flat = (each for item in items for each in (item.items if isinstance(item, Part) else [item]))
    return (each for each in flat if isinstance(each, Conversation))


def is_record(value: object) -> bool:
    """Return True for a whole record. A bare message is not one: it may be a piece of a broken conversation."""
    if not isinstance(value, dict):
        return False
    readers = (reader for reader in (*RECORD_READERS, *TRANSCRIPT_READERS) if reader.recognises(value))
    is_known = any(reader is not native or not native.has_foreign_messages(value) for reader in readers)
    return is_known or rows.names_conversation(value)


@dataclass(frozen=True, slots=True)
class _Context:
    """Where a stream comes from, and the options of `read_file`."""

    path: PurePath
    budget: UnpackBudget
    undated_notes: bool = True
    among_others: bool = False
    unfiltered: bool = False
    sampling: bool = False
    """Whether to read only the first records, and in an archive only the members that may be exports."""
    depth: int = 0

    def inside(self, path: PurePath) -> "_Context":
        if self.depth >= ARCHIVE_DEPTH:
            raise OverLimit(DEEP_ARCHIVE)
        return replace(self, path=path, depth=self.depth + 1)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[io.BufferedReader, UnpackBudget]]:
    """Open a file, and turn the errors of reading it into ones that name it."""
    try:
        with path.open("rb", buffering=HEAD_BYTES) as file:
            assert isinstance(file, io.BufferedReader)
            if not file.peek():
                raise UnknownFormat(path, EMPTY)
            yield file, UnpackBudget.for_size(path.stat().st_size)
    except OSError as error:
        raise SourceUnavailable(f"{path}: cannot be read: {error.strerror}") from None
    except (Unreadable, OverLimit) as error:
        raise DamagedFile(path, str(error)) from None


def _dispatch(records: Records, path: PurePath, container: str | None) -> Items:
    """Pass the records to the reader that recognises them. `container` names the format of CSV or Parquet."""
    remaining, seen = _unwrapped(records), []
    for record in remaining:
        seen.append(record)
        value = None if isinstance(record, Skip) else record[1]
        if isinstance(value, dict) and (is_record(value) or rows.recognises(value)):
            break
        if len(seen) == RECORDS_TO_DETECT and not container:
            _refuse_lookalike(seen)
            return False
        if len(seen) > RECORDS_TO_DETECT and not isinstance(record, Skip):
            return False
    else:
        _refuse_lookalike(seen)
        yield from (record for record in seen if container and isinstance(record, Skip))
        return bool(container and seen and all(isinstance(record, Skip) for record in seen))
    for reader in TRANSCRIPT_READERS:
        if reader.recognises(value):
            transcript = reader.Transcript(path) if reader in PATH_READERS else reader.Transcript()
            for item in _collect(chain(seen, remaining), transcript):
                yield item if isinstance(item, Skip) else Part(item.id or item.key or "", [item])
            return True
    for reader in TABLE_READERS:
        if reader.recognises_row(value):
            yield from _collect(chain(seen, remaining), reader.Table())
            return True
    for item in _read_conversations(chain(seen, remaining)):
        yield replace(item, format=container) if container and isinstance(item, Conversation) else item
    return True


def _refuse_lookalike(records: Records) -> None:
    """Raise `Unreadable` if one of these unrecognised records has `messages`, and say what they lack."""
    for position, value in (record for record in records if not isinstance(record, Skip)):
        if isinstance(value, dict) and native.has_foreign_messages(value):
            cause = f"{position}, message 1 lacks `role` or `content`"
            raise Unreadable(f"no conversations in a known format ({cause}). {KNOWN_FORMATS}")


def _read(file: io.BufferedReader, context: _Context) -> Items:
    head = file.peek()
    if head.startswith(b"SQLite format 3\0"):
        return (yield from _read_database(_database_bytes(file) if context.depth else Path(context.path)))
    if head.startswith((b"PK\3\4", b"PK\5\6")):
        return (yield from _read_archive(file, context))
    if head.startswith((GZIP, ZSTD)):
        with _as_unreadable("the compressed file is damaged or incomplete"):
            inner = context.inside(context.path.parent / context.path.stem)
            return (yield from _read(decompressed(file, context.budget), inner))
    if head.startswith(b"PAR1\x15"):
        return (yield from _read_records(parquet_records(file), context, "parquet"))
    file = as_utf8(file)
    opening = file.peek().decode(errors="ignore").lstrip("\ufeff")
    if context.path.name == claude_ai.USERS_FILE and (account := claude_ai.read_account(opening)):
        yield account
        return False
    unsupported.refuse_if_known(opening)
    with io.TextIOWrapper(file, "utf-8-sig") as text:
        if not OPENS_AS_JSON.match(opening):
            if opening.rstrip("\0").count("\0") > MAX_NULS:
                return False
            if context.path.suffix.lower() not in (".md", ".markdown") and (header := find_header(opening)):
                return (yield from _read_records(csv_records(text, header), context, "csv"))
            if is_note(context.path):
                return (yield from notes.read(text, context.path, context.undated_notes))
        return (yield from _read_records(json_records(text, is_record, bool(grok.OPENING.match(opening))), context))


def _read_records(records: Records, context: _Context, container: str | None = None) -> Items:
    """Read the records, unless they are a table that nobody named and that is no chat, such as a reading list."""
    if context.sampling:
        records = islice(records, RECORDS_TO_DETECT)
    if context.among_others and not context.unfiltered:
        remaining = iter(records)
        opening = list(islice(remaining, RECORDS_TO_DETECT))
        values = [lowered(each[1]) for each in opening if not isinstance(each, Skip) and isinstance(each[1], dict)]
        is_rows = values and all(rows.recognises(row) or (container and "summary" in row) for row in values)
        is_export = any(reader.recognises_row(row) for reader in TABLE_READERS for row in values)
        if is_rows and not (is_export or HISTORY_NAME.search(context.path.name) or rows.is_chat(values)):
            yield Skip("the file", NOT_A_CHAT)
            return True
        records = chain(opening, remaining)
    return (yield from _dispatch(records, context.path, container))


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


def _read_archive(file: io.BufferedReader, context: _Context) -> Items:
    """Read a zip file's members as streams, so that nothing from it touches the disk."""
    with _as_unreadable("the zip file is damaged or incomplete; download it again", ValueError):
        archive = zipfile.ZipFile(file)
    members = [each for each in archive.infolist() if each.file_size and is_wanted(PurePosixPath(each.filename))]
    if not context.unfiltered:
        others = other_files([PurePosixPath(name) for name in archive.namelist()])
        members = [each for each in members if PurePosixPath(each.filename) not in others]
    if context.sampling:
        members = [each for each in members if may_be_export(PurePosixPath(each.filename))]
    context = replace(context, among_others=context.among_others or len(members) > 1)
    # A member is never unpacked past its stated size.
    context.budget.spend(sum(member.file_size for member in members))
    logs = {each.filename for each in archive.infolist() if each.filename.endswith("-wal") and each.file_size}
    known = False
    # In the order of storage, since going back in a nested archive means unpacking it again.
    for member in sorted(members, key=lambda each: (is_note(PurePosixPath(each.filename)), each.header_offset)):
        name, path = member.filename, PurePosixPath(member.filename)
        try:
            if f"{name}-wal" in logs:
                raise Unreadable("the database has a write-ahead log; unpack the zip file first")
            found = yield from _with_member_name(_read_member(archive, member, context.inside(path)), name)
        except Unreadable as error:
            known = True
            yield Skip(name, str(error), may_hide_summary=True)
            continue
        known |= found
        if found and not is_note(path) and not is_table(path):
            context = replace(context, undated_notes=False)
        elif not found and is_named_like_history(path):
            yield Skip(name, "no conversations in a known format")
    return known


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, context: _Context) -> Items:
    # The other methods unpack without a bound on memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable("it is compressed by an unusual method; unpack the zip file first")
    cause = "this part of the zip file is damaged or encrypted"
    with _as_unreadable(cause, RuntimeError, ValueError, OverflowError), archive.open(member) as file:
        return (yield from _read(peekable(file), context))


def _with_member_name(items: Items, name: str) -> Items:
    """Prefix the positions and part names with the name of the archive's member."""

    def with_name(item: Conversation | Skip) -> Conversation | Skip:
        return replace(item, position=f"{name}, {item.position}") if isinstance(item, Skip) else item

    while True:
        try:
            item = next(items)
        except StopIteration as end:
            return bool(end.value)
        if isinstance(item, Part):
            yield replace(item, name=f"{name}, {item.name}", items=map(with_name, item.items))
        else:
            yield item if isinstance(item, Account) else with_name(item)


@contextmanager
def _as_unreadable(cause: str, *others: type[Exception]) -> Iterator[None]:
    """Turn the errors that damaged data causes into `Unreadable`."""
    errors: tuple[type[Exception], ...] = (*DAMAGE_ERRORS, OSError, *others)
    try:
        yield
    except errors:
        raise Unreadable(cause) from None


def _unwrapped(records: Records) -> Iterator[tuple[str, object] | Skip]:
    """Yield the records, unwrapping lists that a tool saved as `{"conversations": [...]}`."""
    for record in records:
        if not isinstance(record, Skip) and isinstance(value := record[1], dict):
            lists = (value.get(name) for name in ENVELOPES)
            if inner := next((each for each in lists if isinstance(each, list) and each and is_record(each[0])), None):
                yield from ((f"{record[0]}, item {number}", each) for number, each in enumerate(inner, 1))
                continue
        yield record


def _collect(records: Records, transcript: Transcript) -> Iterator[Conversation | Skip]:
    for record in records:
        if isinstance(record, Skip):
            yield record
        else:
            try:
                transcript.add(as_record(record[1]))
            except BadRecord as error:
                yield Skip(record[0], str(error))
    try:
        yield from transcript.finish()
    except BadRecord as error:
        yield Skip("the session", str(error))


def _read_conversations(records: Records) -> Iterator[Conversation | Skip]:
    grouping = rows.Grouping()
    for record in records:
        if isinstance(record, Skip):
            yield record
            continue
        position, value = record
        value = value if isinstance(value, dict) else {}
        try:
            if rows.recognises(value):
                yield from grouping.add(value)
            elif reader := next((each for each in RECORD_READERS if each.recognises(value)), None):
                yield from reader.read(value, position)
            else:
                yield Skip(position, "it is neither a conversation, a message nor a summary")
        except BadRecord as error:
            yield Skip(position, str(error))
    yield from grouping.finish()
