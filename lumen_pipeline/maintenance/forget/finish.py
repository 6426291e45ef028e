"""Make every file agree with the tombstones."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime

from lumen_pipeline.core.rows.imported import ImportedClaim, ImportedSource
from lumen_pipeline.maintenance.forget.interim import publish_remainder, read_last_store
from lumen_pipeline.maintenance.forget.loss import Loss, remove_messages, stored_messages, weigh
from lumen_pipeline.maintenance.forget.pages import scrub_pages
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.reflection.erasure import Erasure
from lumen_pipeline.reflection.shelf import THOUGHTS
from lumen_pipeline.reflection.tasks.faculties import FACULTIES
from lumen_pipeline.reflection.tuning.built_in import ORIGIN
from lumen_pipeline.sources.ledger import Ledger
from lumen_pipeline.sources.observations import forget_relayed
from lumen_pipeline.steps.ruled_claims import forget_ruled_claims
from lumen_pipeline.store.echoes import key_words
from lumen_pipeline.store.evidence.imported import KINDS, ImportedRepository
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.store.layout import discard_derived
from lumen_pipeline.store.tombstones import LOCK, Tombstone, Tombstones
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
        loss = weigh(home, pending, stored_messages(home))
        erasure = scrub_durable(home, loss, exported)
        Ledger(home).hide_names(loss.screen.tells_of, {key for each in pending for key in each.messages})
        if loss.entries_touched:
            Journal(home).rewrite(loss.entries_staying)
        remove_messages(home, loss)
        if last:
            publish_remainder(home, last, loss, erasure)
        for tombstone in pending:
            tombstones.finish(tombstone)


def scrub_durable(home: Home, loss: Loss, exported: bool) -> Erasure:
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


def _scrub_topics(home: Home, loss: Loss) -> None:
    """A label, a file name and a centroid are all made from a topic's members."""
    keys, chats = {row.message_key for row in loss.touched}, {row.conversation_key for row in loss.touched}
    summaries = summarize([row for row in loss.stored if row.conversation_key in chats and not row.withdrawn])
    touched = {summary.summary_id for summary in summaries if not keys.isdisjoint(summary.message_keys)}
    state = read_state(home)
    for topic_id, topic in state.known.items():
        names = f"{topic.label}\n{topic.slug}"
        member = not touched.isdisjoint([*topic.members, *topic.labelled_members])
        echo = not loss.words.isdisjoint(key_words(names)) or loss.screen.echoes(names)
        if member or echo or topic_id in loss.screen.topics:
            topic.label, topic.slug, topic.labelled_members, topic.centroid = "", "", [], []
    if state.known:
        state.shown = ""
        write_state(home, state)


def _scrub_imported(home: Home, loss: Loss) -> None:
    imported = ImportedRepository(home)
    kept = loss.screen.imported({kind: imported.read(kind) for kind in KINDS})
    # A source tells that its claim must go, so it goes after it.
    for kind in sorted(KINDS, key=lambda kind: (kind is ImportedSource, kind is ImportedClaim)):
        imported.write(kind, kept[kind])


def _scrub_reflections(home: Home, erasure: Erasure) -> None:
    THOUGHTS.discard(home, erasure.takes)
    for faculty in FACULTIES:
        if faculty.forget:
            faculty.forget(home, erasure)


def _scrub_cache(home: Home, loss: Loss) -> None:
    def echoes(result: bytes) -> bool:
        try:
            return result[:1] in b'{["' and loss.screen.echoes_within(json.loads(result), datetime.max)
        except ValueError:  # a vector that happens to begin like JSON
            return False

    cache = ResultCache(home.cache)
    # A message can lose its key to a better copy. What was made of it under that key may be of the forgotten text.
    cache.unlink_all_but({ORIGIN, *(row.message_key for row in loss.stored)})
    cache.forget([row.message_key for row in loss.touched], echoes)
