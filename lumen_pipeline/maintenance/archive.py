"""A home's durable files as a ZIP archive."""

import shutil
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ValidationError

from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.atomic import replacing
from lumen_pipeline.store.evidence.messages import Segments
from lumen_pipeline.store.home import FORMAT_VERSION, Home
from lumen_pipeline.store.layout import BACKING_UP, DISPOSABLE, DURABLE, remove
from lumen_pipeline.store.tombstones import refuse_while_forgetting

LABEL = "lumen-backup.json"
# Which files in the pages folder are Lumen's is true of one folder at one time.
LEFT_OUT = {*DISPOSABLE, "history/exported.json"}
LOCKS = {"history": ("publish", "pages", "topics"), "journal": ("journal",)}


class Label(BaseModel):
    format_version: int
    made_at: datetime
    home: str
    files: list[str]


def write_archive(home: Home, path: Path, now: datetime) -> Label:
    """No run is waited for. Each folder is copied while its own writers stand still.

    History and journal point into the evidence, which only grows, so the evidence is copied after them.
    """
    label = Label(format_version=FORMAT_VERSION, made_at=now, home=str(home.root), files=[])
    with home.lock("copying"), replacing(path) as scratch:
        refuse_while_forgetting(home)
        scratch.touch(0o600)
        with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            for name in DURABLE:
                with ExitStack() as held:
                    for lock in LOCKS.get(name, ()):
                        held.enter_context(home.lock(lock))
                    if name == home.evidence.name:
                        held.enter_context(Segments(home).locked())
                    for file in list(_files(home, home.root / name)):
                        _add(archive, home, file)
            label.files = archive.namelist()
            archive.writestr(LABEL, label.model_dump_json(indent=2))
    return label


def unpack(path: Path, folder: Path) -> Label:
    """Every file is checked against its checksum on the way."""
    try:
        with zipfile.ZipFile(path) as archive:
            label = _label(archive, path)
            for name in label.files:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(name) as packed, (folder / name).open("wb") as file:
                    shutil.copyfileobj(packed, file)
            return label
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, RuntimeError, ValidationError):
        raise LumenError(f"{path} is damaged, or is not an archive from `lumen backup`") from None


def _label(archive: zipfile.ZipFile, path: Path) -> Label:
    label = Label.model_validate_json(archive.read(LABEL))
    if label.format_version > FORMAT_VERSION:
        versions = f"format version {label.format_version}; this Lumen reads up to {FORMAT_VERSION}"
        raise LumenError(f"{path} has {versions}. Upgrade Lumen.")
    for name in label.files:
        parts = PurePosixPath(name).parts
        if not parts or parts[0] not in DURABLE or ".." in parts or "\\" in name:
            raise LumenError(f"{path} holds {name!r}, which is no file of a home")
    if DURABLE[0] not in label.files:
        raise LumenError(f"{path} lacks {DURABLE[0]}")
    return label


def _files(home: Home, path: Path) -> Iterator[Path]:
    if path.name.startswith(".") or path.relative_to(home.root).as_posix() in LEFT_OUT:
        return
    if path.is_dir():
        for inner in sorted(path.iterdir()):
            yield from _files(home, inner)
    elif path.is_file() and not path.name.endswith((".sqlite-journal", ".sqlite-wal", ".sqlite-shm")):
        yield path


def _add(archive: zipfile.ZipFile, home: Home, file: Path) -> None:
    name = file.relative_to(home.root).as_posix()
    if file.suffix != ".sqlite":
        archive.write(file, name, zipfile.ZIP_STORED if file.suffix == ".parquet" else None)
        return
    # The copy lies in the home, where forgetting finds it if this process is killed.
    copy = home.root / BACKING_UP
    remove(copy)
    try:
        with closing(sqlite3.connect(file, timeout=60)) as live, closing(sqlite3.connect(copy)) as snapshot:
            snapshot.execute("PRAGMA journal_mode = OFF")
            live.backup(snapshot)
        archive.write(copy, name)
    except sqlite3.Error as error:
        raise LumenError(f"{file} cannot be copied: {error}") from None
    finally:
        remove(copy)
