"""A home's durable files as a ZIP archive."""

import shutil
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ValidationError

from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.cleanup import discard_derived
from lumen_pipeline.maintenance.forget.purge import finish_forgetting, without_writers
from lumen_pipeline.store.atomic import replacing
from lumen_pipeline.store.home import FORMAT_VERSION, Home
from lumen_pipeline.store.layout import (
    BACKING_UP,
    DISPOSABLE,
    DURABLE,
    RESTORED,
    RESTORING,
    is_owned,
    owned_files,
    remove,
    remove_owned,
)
from lumen_pipeline.store.segments import Segments
from lumen_pipeline.store.tombstones import Tombstones, refuse_while_forgetting
from lumen_pipeline.synthesis.export import withdraw_pages

ARCHIVE_MANIFEST = "lumen-backup.json"
# Which files in the pages folder are Lumen's is true of one folder at one time.
LEFT_OUT = {*DISPOSABLE, "history/exported.json"}
LOCKS = {"history": ("publish", "pages", "topics"), "journal": ("journal",)}


class ArchiveManifest(BaseModel):
    format_version: int
    made_at: datetime
    home: str
    files: list[str]


def write_archive(home: Home, path: Path, now: datetime) -> ArchiveManifest:
    """No run is waited for. Each folder is copied while its own writers stand still.

    History and journal point into the evidence, which only grows, so the evidence is copied after them.
    """
    label = ArchiveManifest(format_version=FORMAT_VERSION, made_at=now, home=str(home.root), files=[])
    with home.lock("copying"), replacing(path) as scratch:
        refuse_while_forgetting(home)
        scratch.touch(0o600)
        with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            for name in DURABLE:
                with ExitStack() as held:
                    for lock in LOCKS.get(name, ()):
                        held.enter_context(home.lock(lock))
                    if name == home.evidence.name:
                        held.enter_context(Segments(home).settled())
                    for file in list(_durable_files(home, home.root / name)):
                        _add(archive, home, file)
            label.files = archive.namelist()
            archive.writestr(ARCHIVE_MANIFEST, label.model_dump_json(indent=2))
    return label


def unpack(path: Path, folder: Path) -> ArchiveManifest:
    """Every file is checked against its checksum on the way."""
    try:
        with zipfile.ZipFile(path) as archive:
            label = _read_manifest(archive, path)
            for name in label.files:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(name) as packed, (folder / name).open("wb") as file:
                    shutil.copyfileobj(packed, file)
            return label
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, RuntimeError, ValidationError):
        raise LumenError(f"{path} is damaged, or is not an archive from `lumen backup`") from None


def _read_manifest(archive: zipfile.ZipFile, path: Path) -> ArchiveManifest:
    label = ArchiveManifest.model_validate_json(archive.read(ARCHIVE_MANIFEST))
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


def _durable_files(home: Home, path: Path) -> Iterator[Path]:
    if path.name.startswith(".") or path.relative_to(home.root).as_posix() in LEFT_OUT:
        return
    if path.is_dir():
        for inner in sorted(path.iterdir()):
            yield from _durable_files(home, inner)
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


@dataclass(frozen=True, slots=True)
class RestoreReport:
    made_at: datetime
    forgets_applied: int
    """Those that the archive did not know of."""
    consulted: list[str]
    """The homes whose forgets were looked at."""
    warnings: list[str]


def holds_a_memory(home: Home) -> bool:
    """Whether a restore would overwrite anything. Settings alone are no memory."""
    return (home.root / "frames.lm").exists() or any(owned_files(home.root, home.root / name) for name in DURABLE)


def restore_home(home: Home, archive: Path, others: Sequence[Home]) -> RestoreReport:
    """The caller holds the run lock. Until one rename, the home is as it was; after it, any run finishes the move."""
    draft = Home(home.root / RESTORING)
    remove(draft.root)
    try:
        label = unpack(archive, draft.root)
        draft.saved_settings()
        origin = Home(Path(label.home))
        knowing = [each for each in dict.fromkeys([home, origin, *others]) if holds_a_memory(each)]
        applied = {each.tombstone_id for each in Tombstones(draft).all()}
        news = {each.tombstone_id: each for other in knowing for each in Tombstones(other).all()}
        for tombstone_id in news.keys() - applied:
            Tombstones(draft).add(news[tombstone_id])
        if news.keys() - applied:
            finish_forgetting(draft, exported=False)
        warnings = _leave_shared_pages(draft, origin) if origin != home and holds_a_memory(origin) else []
        draft.root.rename(home.root / RESTORED)
    finally:
        remove(draft.root)
    finish_restoring(home)
    return RestoreReport(label.made_at, len(news.keys() - applied), [str(each.root) for each in knowing], warnings)


def finish_restoring(home: Home) -> None:
    """The settings move first, so while they have not, nothing that is in the home came from the archive."""
    ready = home.root / RESTORED
    with without_writers(home):
        if (ready / DURABLE[0]).exists():
            discard_derived(home)
            withdraw_pages(home, lambda _: True)
            remove(home.root / "frames.lm")
            for name in DURABLE:
                remove_owned(home, home.root / name)
            (ready / DURABLE[0]).replace(home.settings_file)
        for file in sorted(filter(Path.is_file, ready.rglob("*"))):
            name = file.relative_to(ready).as_posix()
            # An archive also holds the user's own files in these folders. Those that are here now are newer.
            if is_owned(name) or not (home.root / name).exists():
                (home.root / name).parent.mkdir(parents=True, exist_ok=True)
                file.replace(home.root / name)
        remove(ready)


def _leave_shared_pages(draft: Home, origin: Home) -> list[str]:
    """Two homes that write to one folder would each take the other's pages for edits."""
    try:
        theirs = origin.resolve(origin.saved_settings().pages.folder)
    except LumenError:
        return []
    if draft.resolve(draft.saved_settings().pages.folder) != theirs:
        return []
    draft.edit_settings(lambda document: document.get("pages", {}).pop("folder"))
    return [f"{origin.root} still writes its pages to {theirs}, so this home keeps its own in syntheses/"]
