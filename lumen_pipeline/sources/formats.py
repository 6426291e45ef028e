"""Work out from its content what a file holds, and hand it to the right reader."""

import zipfile
import zlib
from collections.abc import Generator, Iterator
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO

from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.databases import snapshot
from lumen_pipeline.sources.jsonstream import read_records
from lumen_pipeline.sources.readers import chatgpt, lcm, native
from lumen_pipeline.sources.records import BadRecord, Conversation, Skip, SourceUnavailable, UnknownFormat

JSON_READERS = (chatgpt, native)
RECORDS_TO_DETECT = 100
KNOWN_FORMATS = "Lumen reads its own JSON Lines, a ChatGPT export (zip or JSON) and lcm.db"
NOT_HISTORY = (".bak", "-wal", "-shm", "-journal")


def files_of(source: Path) -> list[Path]:
    """The file itself, or the files directly inside a folder."""
    try:
        if source.is_dir():
            return sorted(
                file
                for file in source.iterdir()
                if file.is_file() and not file.name.startswith(".") and not file.name.endswith(NOT_HISTORY)
            )
        if source.is_file():
            return [source]
        cause = "not a regular file; save it as one first" if source.exists() else "no such file or folder"
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
    raise SourceUnavailable(f"{source}: {cause}")


def read_file(path: Path) -> Generator[Conversation | Skip, None, None]:
    """Stream a file's conversations and bad records."""
    try:
        with path.open("rb") as file:
            magic = file.read(16)
        if not magic:
            raise UnknownFormat(f"{path}: the file is empty")
        if magic == b"SQLite format 3\0":
            known = yield from _read_database(path)
        elif magic.startswith(b"PK"):
            known = yield from _read_archive(path)
        else:
            with path.open("rb") as file:
                known = yield from _read_json(file, "")
    except OSError as error:
        raise SourceUnavailable(f"{path}: cannot be read: {error.strerror}") from None
    if not known:
        raise UnknownFormat(f"{path}: no conversations in a known format. {KNOWN_FORMATS}")


def _read_database(path: Path) -> Generator[Conversation | Skip, None, bool]:
    with snapshot(path) as database:
        if known := lcm.recognises(database):
            yield from lcm.read(database)
    return known


def _read_archive(path: Path) -> Generator[Conversation | Skip, None, bool]:
    """Members are streamed, so nothing from an archive touches the disk."""
    known = False
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise LumenError(f"{path}: the zip file is damaged or incomplete; download it again") from None
    with archive:
        for name in sorted(archive.namelist()):
            member = PurePosixPath(name.lower())
            if member.suffix not in (".json", ".jsonl") or member.name.startswith("."):
                continue
            try:
                with archive.open(name) as file:
                    found = yield from _read_json(file, f"{name}, ")
            except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
                known = True
                yield Skip(name, "this part of the zip file is damaged or encrypted")
                continue
            known |= found
            if not found and member.name.startswith("conversations"):
                yield Skip(name, "no conversations in a known format")
    return known


def _read_json(file: IO[bytes], prefix: str) -> Generator[Conversation | Skip, None, bool]:
    records = read_records(file)
    seen = []
    for record in records:
        seen.append(record)
        value = None if isinstance(record, Skip) else record[1]
        if isinstance(value, dict) and any(reader.recognises(value) for reader in JSON_READERS):
            break
        if len(seen) == RECORDS_TO_DETECT:
            return False
    else:
        return False
    for record in chain(seen, records):
        for item in [record] if isinstance(record, Skip) else _read_record(*record):
            yield Skip(prefix + item.position, item.cause) if isinstance(item, Skip) else item
    return True


def _read_record(position: str, value: object) -> Iterator[Conversation | Skip]:
    for reader in JSON_READERS:
        if isinstance(value, dict) and reader.recognises(value):
            try:
                yield from reader.read(value, position)
            except BadRecord as error:
                yield Skip(position, str(error))
            return
    yield Skip(position, "it is neither a conversation nor a summary")
