"""Keep what an `epistemic.db` holds, as evidence and as topic seeds, and tell what became of its rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any, get_args

from lumen_pipeline.claims.imported import Citation, find_citations
from lumen_pipeline.core.progress import warn
from lumen_pipeline.core.rows.claims import Verification
from lumen_pipeline.core.rows.imported import (
    CheckedClaim,
    CheckedSource,
    ImportedClaim,
    ImportedContradiction,
    ImportedMember,
    ImportedSource,
    ImportedTopic,
    Status,
)
from lumen_pipeline.core.text import counted
from lumen_pipeline.sources.readers.epistemic import EpistemicRows
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.evidence.imported import KINDS, ImportedRepository
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.store.publish import PlainTable
from lumen_pipeline.store.tables import WHOLE, TableFiles
from lumen_pipeline.store.tombstone_filter import TombstoneFilter
from lumen_pipeline.store.tombstones import Tombstones
from lumen_pipeline.topics.decisions import Decision, read_decisions


def keep_import(home: Home, found: EpistemicRows, now: datetime) -> int:
    """Keep the rows, and return how many are new or changed. The caller holds the run lock.

    After a crash, importing again finishes the work.
    """
    imported = ImportedRepository(home)
    tombstones = TombstoneFilter(Tombstones(home).all(), arriving=True)
    offered: dict[type, list[Any]] = {kind: imported.merged(kind, found.rows[kind]) for kind in KINDS}
    merged = tombstones.filter_imported(offered)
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


STATUSES: tuple[Status, ...] = get_args(Status)


def imported_tables(home: Home) -> list[PlainTable]:
    imported = ImportedRepository(home)
    claims, sources = check_imported(home)
    return [
        PlainTable("imported_topics", ImportedTopic, imported.read(ImportedTopic)),
        PlainTable("imported_members", ImportedMember, imported.read(ImportedMember)),
        PlainTable("imported_claims", CheckedClaim, claims),
        PlainTable("imported_sources", CheckedSource, sources),
        PlainTable("imported_contradictions", ImportedContradiction, imported.read(ImportedContradiction)),
    ]


def check_imported(home: Home) -> tuple[list[CheckedClaim], list[CheckedSource]]:
    """Return every imported claim and source, with its status after the last verification."""
    imported = ImportedRepository(home)
    claims = imported.read(ImportedClaim)
    if not claims:
        return [], []
    verdicts = {row.claim_id: row.verdict for row in TableFiles(home).read("verified_claims", WHOLE, Verification)}
    sources = []
    for source, found in find_citations(claims, imported.read(ImportedSource), Evidence(home).read_all()):
        if not isinstance(found, Citation):
            sources.append(CheckedSource(**asdict(source), status=found, claim_id=None))
        elif verdict := verdicts.get(found.claim_id):
            sources.append(CheckedSource(**asdict(source), status=verdict, claim_id=found.claim_id))
        else:
            sources.append(CheckedSource(**asdict(source), status="pending", claim_id=None))
    best = {row.imported_id: row.status for row in sorted(sources, key=lambda row: -STATUSES.index(row.status))}
    return [CheckedClaim(**asdict(claim), status=best.get(claim.imported_id, "no_source")) for claim in claims], sources
