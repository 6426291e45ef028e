"""Keep what an `epistemic.db` holds: its rows as evidence, and its topics as seeds in the journal."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from lumen_pipeline.core.progress import warn
from lumen_pipeline.core.rows.imported import ImportedClaim, ImportedMember, ImportedTopic
from lumen_pipeline.core.text import counted
from lumen_pipeline.maintenance.lock import run_lock
from lumen_pipeline.sources.readers.epistemic import EpistemicRows
from lumen_pipeline.store.evidence.imported import KINDS, ImportedRepository
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.store.screen import Screen
from lumen_pipeline.store.tombstones import Tombstones
from lumen_pipeline.topics.decisions import Decision, read_decisions


def keep_import(home: Home, found: EpistemicRows, now: datetime) -> int:
    """Return how many rows are new or changed. After a crash, importing again finishes the work."""
    imported = ImportedRepository(home)
    # A run whose claims changed under it would refuse to publish.
    with run_lock(home):
        screen = Screen(Tombstones(home).all(), arriving=True)
        offered: dict[type, list[Any]] = {kind: imported.merged(kind, found.rows[kind]) for kind in KINDS}
        merged = screen.imported(offered)
        if withheld := len(offered[ImportedClaim]) - len(merged[ImportedClaim]):
            warn(f"left out for citing or retelling what you forgot: {counted(withheld, 'imported claim')}")
        # A seed that the evidence already accounts for was made before. If the user undid it, it stays undone.
        made = [*_seeds(imported.read(ImportedTopic), imported.read(ImportedMember)), *read_decisions(home)]
        for seed in _seeds(merged[ImportedTopic], merged[ImportedMember]):
            if seed not in made:
                Journal(home).append(seed.kind, seed.body, now)
        return sum(imported.write(kind, rows) for kind, rows in merged.items())


def _seeds(topics: Sequence[ImportedTopic], members: Sequence[ImportedMember]) -> list[Decision]:
    ids = defaultdict(list)
    for member in members:
        ids[member.topic_id].append(member.message_id)
    return [
        Decision(verb="seed", topic_id=topic.topic_id, label=topic.label or "", imported=ids[topic.topic_id])
        for topic in topics
    ]
