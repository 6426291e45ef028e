"""Atomic, durable writes: a file appears whole or not at all, and then survives a power cut."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SCRATCH = f".{'[0-9a-f]' * 32}.tmp"  # a glob for what a killed writer leaves


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write to. It replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield scratch
        commit(scratch, path)
    except OSError as error:
        # A full disk names no file, and the scratch file's name would tell the user nothing.
        if error.errno and error.filename in (None, str(scratch)):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from None
        raise
    finally:
        scratch.unlink(missing_ok=True)


def commit(draft: Path, path: Path) -> None:
    """Sync a finished file to disk, and then rename it to `path`."""
    with draft.open("r+b") as written:
        os.fsync(written.fileno())
    draft.replace(path)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Sync a folder's entries to disk, where the system can, so that renames reach it in order."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
