"""Make every file agree with the tombstones."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from lumen_pipeline.beliefs.ruled_claims import forget_ruled_claims, save_ruled_claims
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.progress import warn
from lumen_pipeline.core.rows.imported import ImportedClaim, ImportedSource
from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.core.text import counted
from lumen_pipeline.core.times import days_anywhere
from lumen_pipeline.maintenance.cleanup import discard, discard_derived
from lumen_pipeline.maintenance.forget.interim import publish_remainder, read_last_store
from lumen_pipeline.maintenance.forget.plan import with_fingerprints, with_unique_hashes
from lumen_pipeline.maintenance.forget.removal import (
    Removal,
    filter_notes,
    find_removal,
    lost_sentences,
    remove_messages,
    stored_messages,
)
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.reflection.shelf import THOUGHTS
from lumen_pipeline.reflection.tasks.faculties import FACULTIES
from lumen_pipeline.sources.ledger import Ledger
from lumen_pipeline.sources.redaction import Changes
from lumen_pipeline.sources.relayed import forget_relayed
from lumen_pipeline.steps.tuning.head import ORIGIN
from lumen_pipeline.store.atomic import SCRATCH, write_text
from lumen_pipeline.store.erasure import Erasure
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.imported import KINDS, Imported
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.store.keywords import key_words
from lumen_pipeline.store.layout import REPORT
from lumen_pipeline.store.parquet import read_rows, write_rows
from lumen_pipeline.store.tombstone_filter import TombstoneFilter, strings_in
from lumen_pipeline.store.tombstones import FINISHED, LOCK, Tombstone, Tombstones
from lumen_pipeline.synthesis.export import withdraw_pages
from lumen_pipeline.synthesis.history import save_notes, with_notes
from lumen_pipeline.topics.state import read_state, write_state
from lumen_pipeline.topics.summaries import summarize

# In the order in which any other holder of two of them takes them.
LOCKS = ("copying", "scan", "publish", "pages", "topics", "journal", "evidence")


@contextmanager
def without_writers(home: Home) -> Iterator[None]:
    """The caller holds the run lock."""
    with ExitStack() as held:
        for name in LOCKS:
            held.enter_context(home.lock(name))
        yield


def finish_forgetting(home: Home, exported: bool = True, new: Tombstone | None = None) -> None:
    """Safe to repeat after a crash: what must go is told from the journal and the evidence, so those change last.

    A home that is being restored has `exported` no pages, and the folder in its settings may be another home's.
    The `new` tombstone is written under the lock that readers wait for, so that they are not refused.
    """
    tombstones = Tombstones(home)
    with without_writers(home), home.lock(LOCK):
        if new:
            tombstones.add(new)
        pending = tombstones.pending()
        last = read_last_store(home)
        discard_derived(home)
        loss = find_removal(home, pending, stored_messages(home))
        erasure = scrub_durable(home, loss, exported)
        Ledger(home).hide_names(loss.screen.is_revealed_by, {key for each in pending for key in each.messages})
        if loss.entries_touched:
            Journal(home).rewrite(loss.entries_staying)
        remove_messages(home, loss)
        if last:
            publish_remainder(home, last, loss, erasure)
        for tombstone in pending:
            tombstones.finish(tombstone)


def scrub_durable(home: Home, loss: Removal, exported: bool) -> Erasure:
    """Remove what rests on the lost text from the files that outlive a rebuild, and return the rule for that."""
    scrub_pages(home, loss, exported)
    _scrub_topics(home, loss)
    _scrub_cache(home, loss)
    _scrub_imported(home, loss)
    erasure = Erasure(loss.screen, {row.message_key for row in loss.touched}, loss.words)
    _scrub_reflections(home, erasure)
    forget_ruled_claims(home, erasure)
    forget_relayed(home, erasure.echoed_in)
    return erasure


def _scrub_topics(home: Home, loss: Removal) -> None:
    """A label, a file name and a centroid are all made from a topic's members."""
    keys, chats = {row.message_key for row in loss.touched}, {row.conversation_key for row in loss.touched}
    summaries = summarize([row for row in loss.stored if row.conversation_key in chats and not row.withdrawn])
    touched = {summary.summary_id for summary in summaries if not keys.isdisjoint(summary.message_keys)}
    state = read_state(home)
    for topic_id, topic in state.known.items():
        names = f"{topic.label}\n{topic.slug}"
        member = not touched.isdisjoint([*topic.members, *topic.labelled_members])
        echo = not loss.words.isdisjoint(key_words(names)) or loss.screen.matches(names)
        if member or echo or topic_id in loss.screen.topics:
            topic.label, topic.slug, topic.labelled_members, topic.centroid = "", "", [], []
    if state.known:
        state.shown = ""
        write_state(home, state)


def _scrub_imported(home: Home, loss: Removal) -> None:
    imported = Imported(home)
    kept = loss.screen.filter_imported({kind: imported.read(kind) for kind in KINDS})
    # A source tells that its claim must go, so it goes after it.
    for kind in sorted(KINDS, key=lambda kind: (kind is ImportedSource, kind is ImportedClaim)):
        imported.write(kind, kept[kind])


def _scrub_reflections(home: Home, erasure: Erasure) -> None:
    THOUGHTS.discard(home, erasure.takes)
    for faculty in FACULTIES:
        if faculty.forget:
            faculty.forget(home, erasure)


def _scrub_cache(home: Home, loss: Removal) -> None:
    def echoes(result: bytes) -> bool:
        try:
            return result[:1] in b'{["' and loss.screen.matches_within(json.loads(result), datetime.max)
        except ValueError:  # a vector that happens to begin like JSON
            return False

    cache = ResultCache(home.cache)
    # A message can lose its key to a better copy. What was made of it under that key may be of the forgotten text.
    cache.unlink_all_but({ORIGIN, *(row.message_key for row in loss.stored)})
    cache.forget([row.message_key for row in loss.touched], echoes)


def scrub_secrets(home: Home, changes: Changes) -> None:
    """The store stays readable until the run replaces it. The caller holds the run's and the scan's lock."""
    stored, safe = stored_messages(home), {new.message_key: new for _, new in changes}
    staying = [safe.get(row.message_key, row) for row in stored]
    save_ruled_claims(home)
    with ExitStack() as held:
        for name in LOCKS[LOCKS.index("scan") :]:
            held.enter_context(home.lock(name))
        scrub_durable(home, Removal(TombstoneFilter([]), stored, staying, [], changes, [], []), exported=True)
        discard(home, REPORT)
        discard(home, "cache/web")


def remove_reimported(home: Home, unchecked: Sequence[Tombstone]) -> None:
    """Forget the copies under a tombstone of their own, which takes no echoes. The caller holds the run lock."""
    screen, stored = TombstoneFilter(unchecked), stored_messages(home)
    pairs = list(zip(stored, screen.without_copies(stored), strict=True))
    whole = [row for row, text in pairs if text is None]
    parts = [
        replace(row, text="\n".join(part.strip() for part in lost_sentences(row.text, text)))
        for row, text in pairs
        if text not in (None, row.text)
    ]
    if whole or parts:
        at = max(each.at for each in unchecked)
        bare = Tombstone(tombstone_id=uuid4().hex, at=at, messages=frozenset(row.message_key for row in whole))
        staying = [row if text == row.text else replace(row, text=text) for row, text in pairs if text is not None]
        save_ruled_claims(home)
        finish_forgetting(
            home, new=with_unique_hashes(with_fingerprints(bare, [*whole, *parts]), [*whole, *parts], staying)
        )
        warn(f"forgotten text had come back, and is removed from {counted(len(whole) + len(parts), 'message')}")
    with home.lock("scan"):
        Ledger(home).hide_names(screen.is_revealed_by, {key for each in unchecked for key in each.messages})
    for tombstone in unchecked:
        Tombstones(home).add(replace(tombstone, checked=True), FINISHED)


DAY = re.compile(r"\d{4}-\d\d-\d\d")
PAGE_HEADER = b"---\ngenerator: lumen\n"


def scrub_pages(home: Home, loss: Removal, exported: bool) -> None:
    """Old versions go last, as they tell Lumen's lines from the user's in an edited page."""
    suspicion = _PageMatcher(home, loss)
    copies: list[Path] = []
    if exported:
        folder = withdraw_pages(home, suspicion.falls_on)
        # Pages that Lumen has lost track of, and copies that it set aside.
        copies = [path for path in folder.glob("*.md") if path.is_file() and path.read_bytes().startswith(PAGE_HEADER)]
        for scratch in folder.glob(SCRATCH):
            scratch.unlink()
    for topic_id, before, after in filter_notes(home, loss.screen):
        if before != after:
            save_notes(home, topic_id, "\n".join(after))

    histories = {path: read_rows(path, Synthesis) for path in (home.history / "pages").glob("*.parquet")}
    ours = {line for rows in histories.values() for row in rows for line in row.markdown.splitlines()}
    ours.update(with_notes("", "").splitlines())
    for path in [*copies, *(home.history / "edits").glob("*.md")]:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if suspicion.falls_on(f"{path.stem}\n{text}"):
            theirs = loss.screen.remove_matches("\n".join(line for line in text.splitlines() if line not in ours))
            _replace_copy(path, "" if suspicion.is_forgotten_topic(text) else theirs)
    for path, rows in histories.items():
        kept = [row for row in rows if not suspicion.falls_on(f"{row.path}\n{row.markdown}")]
        if not kept:
            path.unlink()
        elif kept != rows:
            write_rows(path, Synthesis, kept)


class _PageMatcher:
    """Pages can be written again, so it errs towards removal.

    Above all, a page dates every quote. That finds it in any wording, even from a version of a message since edited.
    """

    def __init__(self, home: Home, loss: Removal) -> None:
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
            or self._loss.screen.matches(page)
        )

    def is_forgotten_topic(self, page: str) -> bool:
        return any(topic_id in page for topic_id in self._loss.screen.topics)


def _replace_copy(path: Path, text: str) -> None:
    """Under a new name, since a topic's label is in the old one."""
    renamed = path.with_name(f"edit.kept-{content_hash(text, length=8)}.md")
    if text:
        write_text(renamed, text + "\n")
    if renamed != path:
        path.unlink()
