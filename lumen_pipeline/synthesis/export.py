"""Write pages to the folder that Lumen shares with its user. Nothing that the user wrote there is ever lost."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.beliefs import Alias
from lumen_pipeline.core.rows.pages import INDEX, PAGE_FOLDERS, PEOPLE, PROFILE, PROJECTS, TIMELINE, UNSORTED, Synthesis
from lumen_pipeline.core.rows.topics import Topic
from lumen_pipeline.core.settings.sections import PageSettings
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.atomic import replacing, write_text
from lumen_pipeline.store.home import Home
from lumen_pipeline.synthesis.history import (
    is_digest,
    latest_digests,
    notes_file,
    read_notes,
    record_versions,
    save_notes,
    split_notes,
    versions_file,
    with_digests,
    with_notes,
)
from lumen_pipeline.synthesis.markup import front_matter, render, with_front_matter

INDEX_PAGE = f"{INDEX}.md"


@dataclass(frozen=True, slots=True)
class Exported:
    """What Lumen last put in a file."""

    topic_id: str
    page_hash: str


@dataclass(slots=True)
class PageFolder:
    """A folder of pages, and the files in it that are Lumen's."""

    home: Home
    path: Path
    owned: dict[str, Exported]
    warnings: list[str] = field(default_factory=list)

    def collect_notes(self) -> None:
        """Save the notes block of each of Lumen's pages to the history."""
        for name, exported in self.owned.items():
            _, notes = self._read(name)
            if notes is not None:
                save_notes(self.home, exported.topic_id, notes)

    def write(self, name: str, topic_id: str, page: str, versions: Collection[str], force: bool) -> bool:
        """Write a page, or return False if it is already there. `versions` are the texts known to be Lumen's own.

        An edited file stays as it is until there is something new to write, or `force` is set.
        """
        exported = Exported(topic_id, content_hash(page))
        before = self.owned.get(name)
        if before == exported and not force and (self.path / name).exists():
            return False
        found, notes = self._read(name)
        if found is not None:
            if found not in versions and not (before and before.page_hash == content_hash(found)):
                self._keep_copy(name)
            elif before is None and notes:  # a run crashed between writing this page and recording it
                save_notes(self.home, topic_id, notes)
        write_text(self.path / name, with_notes(page, read_notes(self.home, topic_id)))
        self.owned[name] = exported
        return True

    def unedited(self, name: str) -> str | None:
        """Return the page in a file, if it is as Lumen wrote it."""
        found, _ = self._read(name)
        return found if found and name in self.owned and content_hash(found) == self.owned[name].page_hash else None

    def remove(self, name: str) -> None:
        """Delete a page, keeping a copy if the user has edited it."""
        found, _ = self._read(name)
        if found is not None:
            if content_hash(found) != self.owned[name].page_hash:
                self._keep_copy(name)
            (self.path / name).unlink()
            if (folder := (self.path / name).parent) != self.path and not any(folder.iterdir()):
                with suppress(OSError):  # it may be a link to a folder of the user's
                    folder.rmdir()
        del self.owned[name]

    def _read(self, name: str) -> tuple[str | None, str | None]:
        """Return a file's page and notes. An editor's line endings or byte-order mark do not count as an edit."""
        try:
            return split_notes((self.path / name).read_text(encoding="utf-8-sig"))
        except (FileNotFoundError, NotADirectoryError):
            return None, None
        except UnicodeDecodeError:
            return "", None

    def _keep_copy(self, name: str) -> None:
        """Copy an edited page to the history, or a file that was never Lumen's to another name in the folder."""
        original = self.path / name
        content = original.read_bytes()
        edited = name in self.owned
        folder = self.home.history / "edits" if edited else original.parent
        copy = folder / f"{original.stem}.kept-{content_hash(content.hex(), length=8)}.md"
        with replacing(copy) as scratch:
            scratch.write_bytes(content)
        problem = "was edited outside its notes block" if edited else "was not written by Lumen"
        self.warnings.append(f"{original} {problem}; that version is now {copy}")


@dataclass(frozen=True, slots=True)
class ExportReport:
    folder: Path
    written: tuple[str, ...]
    """The pages that were written. The index, which shows the time of the run, is not counted."""
    removed: tuple[str, ...]
    warnings: tuple[str, ...]
    """For the user only. They name files, and so topics: keep them out of logs."""


def export_pages(
    home: Home,
    settings: PageSettings,
    syntheses: Sequence[Synthesis],
    topics: Sequence[Topic],
    finished_at: datetime,
    aliases: Sequence[Alias] = (),
) -> ExportReport:
    """Record the versions and write what changed. With `aliases`, the notes of a merged topic follow it."""
    current = {topic.topic_id for topic in topics} | {UNSORTED, PROFILE, TIMELINE}
    versions = defaultdict(list)
    for row in sorted(syntheses, key=lambda row: (row.topic_id, row.version)):
        if row.topic_id in current or _folder_of(row.path):
            versions[row.topic_id].append(row)
    try:
        with home.lock("pages"):
            return _export(home, settings.folder, versions, finished_at, {row.old_id: row.id for row in aliases})
    except OSError as error:
        raise LumenError(f"{home.resolve(settings.folder)}: the pages cannot be written: {error.strerror}") from None


def export_digests(home: Home) -> None:
    """Write the digests, and the index's list of them. The other pages stay as they are."""
    with home.lock("pages"):
        folder = _read_manifest(home, home.settings().pages.folder)
        folder.collect_notes()
        digests = latest_digests(home)
        try:
            for page in digests:
                folder.write(page.path, page.topic_id, page.markdown, [page.markdown], force=False)
            for name, exported in list(folder.owned.items()):
                if is_digest(exported.topic_id) and name not in {page.path for page in digests}:
                    folder.remove(name)
            # An index that the user has edited waits for the next run, which keeps a copy of it.
            if index := folder.unedited(INDEX_PAGE):
                folder.write(INDEX_PAGE, INDEX, with_digests(index, digests), [index], force=False)
        except OSError as error:
            raise LumenError(f"{folder.path}: the digest cannot be written: {error.strerror}") from None
        finally:
            if folder.owned:
                _write_manifest(home, _as_setting(home, folder.path), folder)


def collect_notes(home: Home) -> None:
    """Copy to the history what the user has written in notes blocks since the last run."""
    with home.lock("pages"):
        _read_manifest(home, "").collect_notes()


def withdraw_pages(home: Home, unwanted: Callable[[str], bool]) -> Path:
    """Remove the pages whose name and text are unwanted, and return their folder. Notes and edits go to the history."""
    with home.lock("pages"):
        folder = _read_manifest(home, home.settings().pages.folder)
        folder.collect_notes()
        for name in list(folder.owned):
            path = folder.path / name
            if not path.exists() or unwanted(f"{name}\n{path.read_text(encoding='utf-8', errors='replace')}"):
                folder.remove(name)
        if _manifest(home).exists():
            _write_manifest(home, _as_setting(home, folder.path), folder)
        return folder.path


def _export(
    home: Home,
    setting: str,
    versions: Mapping[str, list[Synthesis]],
    finished_at: datetime,
    merged_into: Mapping[str, str],
) -> ExportReport:
    previous = _read_manifest(home, setting)
    for topic_id, rows in versions.items():
        # A page is recorded before it is written, so one that was written needs no second look.
        exported = Exported(topic_id, content_hash(rows[-1].markdown))
        if previous.owned.get(rows[-1].path) != exported or not versions_file(home, topic_id).exists():
            record_versions(home, topic_id, rows)
    previous.collect_notes()
    path = home.resolve(setting)
    moved = path.resolve() != previous.path.resolve()
    folder = PageFolder(home, path, {}, previous.warnings) if moved else previous
    path.mkdir(parents=True, exist_ok=True)

    inherited = set()
    for old_id, new_id in sorted(merged_into.items()):
        if new_id in versions and old_id not in versions and (notes := read_notes(home, old_id)):
            save_notes(home, new_id, f"{read_notes(home, new_id)}\n\n{notes}".strip("\n"))
            save_notes(home, old_id, "")
            inherited.add(new_id)

    pages = [rows[-1] for rows in versions.values()]
    digests = latest_digests(home)
    names = {page.path for page in (*pages, *digests)} | {INDEX_PAGE}
    staying = {INDEX, *(page.topic_id for page in (*pages, *digests))}
    written, removed = [], []
    try:
        for page in pages:
            known = [row.markdown for row in versions[page.topic_id]]
            if folder.write(page.path, page.topic_id, page.markdown, known, force=page.topic_id in inherited):
                written.append(page.path)
        for page in digests:
            folder.write(page.path, page.topic_id, page.markdown, [page.markdown], force=False)
        index = with_digests(_index(pages, finished_at), digests)
        folder.write(INDEX_PAGE, INDEX, index, [index], force=False)
        for name, exported in sorted(previous.owned.items()):
            if moved or name not in names:
                previous.remove(name)
                removed.append(name)
                if exported.topic_id not in staying and read_notes(home, exported.topic_id):
                    kept = notes_file(home, exported.topic_id)
                    folder.warnings.append(f"{previous.path / name} has nothing left to show; its notes are in {kept}")
    finally:
        # Even after a failure, the files that were written are Lumen's, and must not pass for a stranger's.
        if folder.owned:
            _write_manifest(home, setting, folder)
    return ExportReport(path, tuple(written), tuple(removed), tuple(folder.warnings))


def _index(pages: Sequence[Synthesis], finished_at: datetime) -> str:
    listed = sorted(
        ((page.path, front_matter(page.markdown)) for page in pages),
        key=lambda row: (row[1]["topic_id"] == UNSORTED, -row[1]["beliefs"], row[0]),
    )
    folders = {name: [row for row in listed if _folder_of(row[0]) == name] for name in ("", *PAGE_FOLDERS)}
    topics = [row for row in folders[""] if row[1]["topic_id"] not in (PROFILE, TIMELINE)]
    body = render(
        "index.md.j2",
        finished_at=finished_at,
        has_profile=any(page.topic_id == PROFILE for page in pages),
        tables=[
            ("Profile in full", "Section", folders[PROFILE]),
            ("People", "Person", folders[PEOPLE]),
            ("Projects", "Project", folders[PROJECTS]),
            ("Topics", "Topic", [row for row in topics if "last_said" in row[1]]),
        ],
        empty=[row for row in topics if "last_said" not in row[1]],
    )
    return with_front_matter({"generator": "lumen", "title": "Index"}, body)


def _folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def _manifest(home: Home) -> Path:
    return home.history / "exported.json"


def _write_manifest(home: Home, setting: str, folder: PageFolder) -> None:
    files = {name: asdict(exported) for name, exported in sorted(folder.owned.items())}
    write_text(_manifest(home), json.dumps({"folder": setting, "files": files}, indent=1))


def _as_setting(home: Home, path: Path) -> str:
    return str(path.relative_to(home.root) if path.is_relative_to(home.root) else path)


def _read_manifest(home: Home, setting: str) -> PageFolder:
    """Return the folder as last recorded. Without a manifest Lumen owns no file: that costs copies, but no text."""
    try:
        saved = json.loads(_manifest(home).read_text(encoding="utf-8"))
        owned = {name: Exported(**fields) for name, fields in saved["files"].items()}
        return PageFolder(home, home.resolve(saved["folder"]), owned)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return PageFolder(home, home.resolve(setting), {})
