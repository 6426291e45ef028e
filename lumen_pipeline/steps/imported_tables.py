"""What became of the imported rows."""

from dataclasses import asdict
from typing import get_args

from lumen_pipeline.claims.imported import Citation, cite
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
from lumen_pipeline.steps.claims import VERIFICATIONS
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.evidence.imported import ImportedRepository
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import PlainTable
from lumen_pipeline.store.tables import WHOLE, Tables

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
    """Every imported claim and source, with its status after the last verification."""
    imported = ImportedRepository(home)
    claims = imported.read(ImportedClaim)
    if not claims:
        return [], []
    verdicts = {row.claim_id: row.verdict for row in Tables(home).read(VERIFICATIONS.name, WHOLE, Verification)}
    sources = []
    for source, found in cite(claims, imported.read(ImportedSource), Evidence(home).read_all()):
        if not isinstance(found, Citation):
            sources.append(CheckedSource(**asdict(source), status=found, claim_id=None))
        elif verdict := verdicts.get(found.claim_id):
            sources.append(CheckedSource(**asdict(source), status=verdict, claim_id=found.claim_id))
        else:
            sources.append(CheckedSource(**asdict(source), status="pending", claim_id=None))
    best = {row.imported_id: row.status for row in sorted(sources, key=lambda row: -STATUSES.index(row.status))}
    return [CheckedClaim(**asdict(claim), status=best.get(claim.imported_id, "no_source")) for claim in claims], sources
