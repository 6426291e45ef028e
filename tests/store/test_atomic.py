"""TODO."""

import errno
import os

import pytest

from lumen_pipeline.store.atomic import write_text


def test_a_file_is_synced_before_its_rename_and_its_folder_after(tmp_path, monkeypatch):
    path, seen, fsync = tmp_path / "file", [], os.fsync

    def syncing(descriptor):
        seen.append((os.fstat(descriptor).st_ino, path.exists()))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", syncing)
    write_text(path, "whole")
    assert seen == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_a_disk_that_is_found_full_only_at_the_sync_keeps_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_text(path := tmp_path / "file", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError) as raised:
        write_text(path, "new")
    assert (raised.value.filename, path.read_text(), list(tmp_path.iterdir())) == (str(path), "old", [path])
