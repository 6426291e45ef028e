"""Back up a home's durable files to a ZIP archive, and restore a home from one."""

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
from lumen_pipeline.store.atomic import replacing
from lumen_pipeline.store.evidence.messages import Segments
from lumen_pipeline.store.home import FORMAT_VERSION, WRITER_LOCKS, Home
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
from lumen_pipeline.store.tombstones import Tombstones, refuse_while_forgetting

ARCHIVE_MANIFEST = "lumen-backup.json"
# The list of exported pages is only true of one folder at one time.
LEFT_OUT = {*DISPOSABLE, "history/exported.json"}
FOLDER_LOCKS = {"history": ("publish", "pages", "topics"), "journal": ("journal",)}


class ArchiveManifest(BaseModel):
    format_version: int
    made_at: datetime
    home: str
    files: list[str]


@dataclass(frozen=True, slots=True)
class RestoreReport:
    made_at: datetime
    forgets_applied: int
    """The number of forgets that the archive did not hold."""
    consulted: list[str]
    """The homes whose tombstones were read."""
    warnings: list[str]


def write_archive(home: Home, path: Path, now: datetime) -> ArchiveManifest:
    """Write a consistent backup without waiting for a run. Each folder is copied under its own writers' locks.

    The evidence is copied after the history and the journal, because they refer to it and it only grows.
    """
    manifest = ArchiveManifest(format_version=FORMAT_VERSION, made_at=now, home=str(home.root), files=[])
    with home.lock("copying"), replacing(path) as scratch:
        refuse_while_forgetting(home)
        scratch.touch(0o600)
        with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            for name in DURABLE:
                with ExitStack() as held:
                    held.enter_context(home.locked(*FOLDER_LOCKS.get(name, ())))
                    if name == home.evidence.name:
                        held.enter_context(Segments(home).locked())
                    for file in list(_durable_files(home, home.root / name)):
                        _add(archive, home, file)
            manifest.files = archive.namelist()
            archive.writestr(ARCHIVE_MANIFEST, manifest.model_dump_json(indent=2))
    return manifest


def holds_a_memory(home: Home) -> bool:
    """Return True if a restore would overwrite anything but settings."""
    return (home.root / "frames.lm").exists() or any(owned_files(home, home.root / name) for name in DURABLE)


def restore_home(home: Home, archive: Path, others: Sequence[Home]) -> RestoreReport:
    """Replace the home's contents with the archive's, less what this home, its origin or `others` forgot since.

    The caller holds the run lock. The home is untouched until one rename; after that, any run can finish the restore.
    """
    from lumen_pipeline.maintenance.forget.purge import finish_forgetting  # slow, and a backup needs none

    draft = Home(home.root / RESTORING)
    remove(draft.root)
    try:
        manifest = _unpack(archive, draft.root)
        draft.saved_settings()
        origin = Home(Path(manifest.home))
        consulted = [each for each in dict.fromkeys([home, origin, *others]) if holds_a_memory(each)]
        applied = {each.tombstone_id for each in Tombstones(draft).all()}
        tombstones = {each.tombstone_id: each for other in consulted for each in Tombstones(other).all()}
        for tombstone_id in tombstones.keys() - applied:
            Tombstones(draft).add(tombstones[tombstone_id])
        if tombstones.keys() - applied:
            finish_forgetting(draft, exported=False)
        warnings = _leave_shared_pages(draft, origin) if origin != home and holds_a_memory(origin) else []
        draft.root.rename(home.root / RESTORED)
    finally:
        remove(draft.root)
    finish_restoring(home)
    return RestoreReport(
        manifest.made_at, len(tombstones.keys() - applied), [str(each.root) for each in consulted], warnings
    )


def finish_restoring(home: Home) -> None:
    """Move the unpacked files into the home. It is safe to repeat after a crash.

    The settings move first. So while they are still waiting, nothing in the home came from the archive.
    """
    from lumen_pipeline.maintenance.cleanup import discard_derived
    from lumen_pipeline.synthesis.export import withdraw_pages

    ready = home.root / RESTORED
    with home.locked(*WRITER_LOCKS):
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
            if is_owned(home, name) or not (home.root / name).exists():
                (home.root / name).parent.mkdir(parents=True, exist_ok=True)
                file.replace(home.root / name)
        remove(ready)


def _unpack(path: Path, folder: Path) -> ArchiveManifest:
    """Extract the archive's files into the folder, verifying each one's checksum."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _read_manifest(archive, path)
            for name in manifest.files:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(name) as packed, (folder / name).open("wb") as file:
                    shutil.copyfileobj(packed, file)
            return manifest
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, RuntimeError, ValidationError):
        raise LumenError(f"{path} is damaged, or is not an archive from `lumen backup`") from None


def _read_manifest(archive: zipfile.ZipFile, path: Path) -> ArchiveManifest:
    manifest = ArchiveManifest.model_validate_json(archive.read(ARCHIVE_MANIFEST))
    if manifest.format_version > FORMAT_VERSION:
        versions = f"format version {manifest.format_version}; this Lumen reads up to {FORMAT_VERSION}"
        raise LumenError(f"{path} has {versions}. Upgrade Lumen.")
    for name in manifest.files:
        parts = PurePosixPath(name).parts
        if not parts or parts[0] not in DURABLE or ".." in parts or "\\" in name:
            raise LumenError(f"{path} holds {name!r}, which is no file of a home")
    if DURABLE[0] not in manifest.files:
        raise LumenError(f"{path} lacks {DURABLE[0]}")
    return manifest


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


def _leave_shared_pages(draft: Home, origin: Home) -> list[str]:
    """Unset the restored home's pages folder if the original writes there too, and return a warning if so.

    Each home would take the other's pages for the user's edits.
    """
    try:
        theirs = origin.resolve(origin.saved_settings().pages.folder)
    except LumenError:
        return []
    if draft.resolve(draft.saved_settings().pages.folder) != theirs:
        return []
    draft.edit_settings(lambda document: document.get("pages", {}).pop("folder"))
    return [f"{origin.root} still writes its pages to {theirs}, so this home keeps its own in syntheses/"]
