"""Take what is forgotten out of pages, their old versions, and the user's notes and edits."""

import re
from collections.abc import Iterator
from pathlib import Path

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.core.times import days_anywhere
from lumen_pipeline.maintenance.forget.loss import Loss
from lumen_pipeline.store.atomic import SCRATCH, write_text
from lumen_pipeline.store.echoes import key_words
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import read_rows, write_rows
from lumen_pipeline.store.screen import Screen, strings_in
from lumen_pipeline.synthesis.export import collect_notes, withdraw_pages
from lumen_pipeline.synthesis.notes import save_notes, with_notes
from lumen_pipeline.topics.state import read_state

DAY = re.compile(r"\d{4}-\d\d-\d\d")
OURS = b"---\ngenerator: lumen\n"


def notes_at_stake(home: Home, screen: Screen) -> list[str]:
    """The lines of the user's notes that would be cut or go."""
    collect_notes(home)
    return [line for _, before, after in _notes(home, screen) for line in before if line.strip() and line not in after]


def scrub_pages(home: Home, loss: Loss, exported: bool) -> None:
    """Old versions go last, as they tell Lumen's lines from the user's in an edited page."""
    suspicion = _Suspicion(home, loss)
    copies: list[Path] = []
    if exported:
        folder = withdraw_pages(home, suspicion.falls_on)
        # Pages that Lumen has lost track of, and copies that it set aside.
        copies = [path for path in folder.glob("*.md") if path.is_file() and path.read_bytes().startswith(OURS)]
        for scratch in folder.glob(SCRATCH):
            scratch.unlink()
    for topic_id, before, after in _notes(home, loss.screen):
        if before != after:
            save_notes(home, topic_id, "\n".join(after))

    histories = {path: read_rows(path, Synthesis) for path in (home.history / "pages").glob("*.parquet")}
    ours = {line for rows in histories.values() for row in rows for line in row.markdown.splitlines()}
    ours.update(with_notes("", "").splitlines())
    for path in [*copies, *(home.history / "edits").glob("*.md")]:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if suspicion.falls_on(f"{path.stem}\n{text}"):
            theirs = loss.screen.trimmed("\n".join(line for line in text.splitlines() if line not in ours))
            _replace(path, "" if suspicion.is_forgotten_topic(text) else theirs)
    for path, rows in histories.items():
        kept = [row for row in rows if not suspicion.falls_on(f"{row.path}\n{row.markdown}")]
        if not kept:
            path.unlink()
        elif kept != rows:
            write_rows(path, Synthesis, kept)


class _Suspicion:
    """Pages can be written again, so it errs towards removal.

    Above all, a page dates every quote. That finds it in any wording, even from a version of a message since edited.
    """

    def __init__(self, home: Home, loss: Loss) -> None:
        self._loss = loss
        cut = [*loss.removed, *(old for old, new in loss.changed if old.text != new.text)]
        moments = [*(row.said_at for row in cut), *(entry.at for entry in loss.entries_touched)]
        # An old version of a page may have been written under another `timezone`.
        self._days = {day.isoformat() for moment in moments for day in days_anywhere(moment)}
        self._days |= {
            d for entry in loss.entries_touched for text in strings_in(entry.body) for d in DAY.findall(text)
        }
        known = read_state(home).known
        self._links = [f"({known[key].slug}.md)" for key in loss.screen.topics if key in known]

    def falls_on(self, page: str) -> bool:
        return (
            not self._days.isdisjoint(DAY.findall(page))
            or self.is_forgotten_topic(page)
            or any(link in page for link in self._links)
            or not self._loss.words.isdisjoint(key_words(page))
            or self._loss.screen.echoes(page)
        )

    def is_forgotten_topic(self, page: str) -> bool:
        return any(topic_id in page for topic_id in self._loss.screen.topics)


def _replace(path: Path, text: str) -> None:
    """Under a new name, since a topic's label is in the old one."""
    renamed = path.with_name(f"edit.kept-{content_hash(text, length=8)}.md")
    if text:
        write_text(renamed, text + "\n")
    if renamed != path:
        path.unlink()


def _notes(home: Home, screen: Screen) -> Iterator[tuple[str, list[str], list[str]]]:
    for path in sorted((home.history / "notes").glob("*.md")):
        notes = path.read_text(encoding="utf-8")
        yield path.stem, notes.splitlines(), [] if path.stem in screen.topics else screen.trimmed(notes).splitlines()
