"""A folder that Lumen shares with its user: nothing that the user wrote there is ever lost."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.store.atomic import replacing, write_text
from lumen_pipeline.store.home import Home
from lumen_pipeline.synthesis.notes import read_notes, save_notes, split_notes, with_notes


@dataclass(frozen=True, slots=True)
class Exported:
    """What Lumen last put in a file."""

    topic_id: str
    page_hash: str


@dataclass(slots=True)
class PageFolder:
    home: Home
    path: Path
    owned: dict[str, Exported]
    warnings: list[str] = field(default_factory=list)

    def collect_notes(self) -> None:
        for name, exported in self.owned.items():
            _, notes = self._read(name)
            if notes is not None:
                save_notes(self.home, exported.topic_id, notes)

    def write(self, name: str, topic_id: str, page: str, versions: Collection[str], force: bool) -> bool:
        """Put the page in its file, unless it is there. `versions` are the texts known to be Lumen's own.

        An edited file stays as it is until there is something new to write, or `force` is set.
        """
        exported = Exported(topic_id, content_hash(page))
        found, notes = self._read(name)
        before = self.owned.get(name)
        if found is not None:
            if before == exported and not force:
                return False
            if found not in versions and not (before and before.page_hash == content_hash(found)):
                self._keep_copy(name)
            elif before is None and notes:  # a run crashed between writing this page and recording it
                save_notes(self.home, topic_id, notes)
        write_text(self.path / name, with_notes(page, read_notes(self.home, topic_id)))
        self.owned[name] = exported
        return True

    def unedited(self, name: str) -> str | None:
        """The page in this file, if it is as Lumen wrote it."""
        found, _ = self._read(name)
        return found if found and name in self.owned and content_hash(found) == self.owned[name].page_hash else None

    def remove(self, name: str) -> None:
        found, _ = self._read(name)
        if found is not None:
            if content_hash(found) != self.owned[name].page_hash:
                self._keep_copy(name)
            (self.path / name).unlink()
        del self.owned[name]

    def _read(self, name: str) -> tuple[str | None, str | None]:
        """The page and its notes. An editor's choice of line ending or byte-order mark is no edit."""
        try:
            return split_notes((self.path / name).read_text(encoding="utf-8-sig"))
        except (FileNotFoundError, NotADirectoryError):
            return None, None
        except UnicodeDecodeError:
            return "", None

    def _keep_copy(self, name: str) -> None:
        """An edited page goes to the history. A file that was never Lumen's stays in sight, under another name."""
        original = self.path / name
        content = original.read_bytes()
        edited = name in self.owned
        folder = self.home.history / "edits" if edited else self.path
        copy = folder / f"{original.stem}.kept-{content_hash(content.hex(), length=8)}.md"
        with replacing(copy) as scratch:
            scratch.write_bytes(content)
        problem = "was edited outside its notes block" if edited else "was not written by Lumen"
        self.warnings.append(f"{original} {problem}; that version is now {copy}")
