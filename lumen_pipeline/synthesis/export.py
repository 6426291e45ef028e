"""Bring the pages folder in line with the store that was just published."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

from lumen_pipeline.core.rows.beliefs import Alias
from lumen_pipeline.core.rows.pages import INDEX, UNSORTED, Synthesis
from lumen_pipeline.core.rows.topics import Topic
from lumen_pipeline.core.settings import PageSettings
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home
from lumen_pipeline.synthesis.digests import is_digest, latest_digests, with_digests
from lumen_pipeline.synthesis.folder import Exported, PageFolder
from lumen_pipeline.synthesis.markup import front_matter, render, with_front_matter
from lumen_pipeline.synthesis.notes import notes_file, read_notes, save_notes
from lumen_pipeline.synthesis.versions import record_versions

INDEX_PAGE = f"{INDEX}.md"


@dataclass(frozen=True, slots=True)
class ExportReport:
    folder: Path
    written: tuple[str, ...]
    """The topic pages that were written. The index, which shows the time of the run, is not counted."""
    removed: tuple[str, ...]
    warnings: tuple[str, ...]
    """For the user's eyes. They name files, and so topics: keep them out of logs."""


def export_pages(
    home: Home,
    settings: PageSettings,
    syntheses: Sequence[Synthesis],
    topics: Sequence[Topic],
    finished_at: datetime,
    aliases: Sequence[Alias] = (),
) -> ExportReport:
    """Record the versions and write what changed. With `aliases`, the notes of a merged topic follow it."""
    current = {topic.topic_id for topic in topics} | {UNSORTED}
    versions = defaultdict(list)
    for row in sorted(syntheses, key=lambda row: (row.topic_id, row.version)):
        if row.topic_id in current:
            versions[row.topic_id].append(row)
    try:
        with home.lock("pages"):
            for topic_id, rows in versions.items():
                record_versions(home, topic_id, rows)
            return _export(home, settings.folder, versions, finished_at, {row.old_id: row.id for row in aliases})
    except OSError as error:
        raise LumenError(f"{home.resolve(settings.folder)}: the pages cannot be written: {error.strerror}") from None


def export_digests(home: Home) -> None:
    """Bring the digests and the index's list of them in line with the history. Topic pages stay as they are."""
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
    home: Home, setting: str, versions: Mapping[str, list[Synthesis]], finished_at: datetime, heirs: Mapping[str, str]
) -> ExportReport:
    previous = _read_manifest(home, setting)
    previous.collect_notes()
    path = home.resolve(setting)
    moved = path.resolve() != previous.path.resolve()
    folder = PageFolder(home, path, {}, previous.warnings) if moved else previous
    path.mkdir(parents=True, exist_ok=True)

    inherited = set()
    for old_id, heir in sorted(heirs.items()):
        if heir in versions and old_id not in versions and (notes := read_notes(home, old_id)):
            save_notes(home, heir, f"{read_notes(home, heir)}\n\n{notes}".strip("\n"))
            save_notes(home, old_id, "")
            inherited.add(heir)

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
                    folder.warnings.append(f"The topic of {previous.path / name} is gone; its notes are in {kept}")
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
    body = render(
        "index.md.j2",
        finished_at=finished_at,
        filled=[row for row in listed if "last_said" in row[1]],
        empty=[row for row in listed if "last_said" not in row[1]],
    )
    return with_front_matter({"generator": "lumen", "title": "Topics"}, body)


def _manifest(home: Home) -> Path:
    return home.history / "exported.json"


def _write_manifest(home: Home, setting: str, folder: PageFolder) -> None:
    files = {name: asdict(exported) for name, exported in sorted(folder.owned.items())}
    write_text(_manifest(home), json.dumps({"folder": setting, "files": files}, indent=1))


def _as_setting(home: Home, path: Path) -> str:
    return str(path.relative_to(home.root) if path.is_relative_to(home.root) else path)


def _read_manifest(home: Home, setting: str) -> PageFolder:
    """Without a readable manifest Lumen owns nothing, which costs a copy or two and loses no text."""
    try:
        saved = json.loads(_manifest(home).read_text(encoding="utf-8"))
        owned = {name: Exported(**fields) for name, fields in saved["files"].items()}
        return PageFolder(home, home.resolve(saved["folder"]), owned)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return PageFolder(home, home.resolve(setting), {})
