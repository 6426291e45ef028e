"""The imported claims of a month."""

from collections.abc import Sequence

from lumen_pipeline.claims.imported import Citation, find_citations, to_claims
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.imported import ImportedClaim, ImportedSource
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.store.evidence.imported import ImportedRepository


def with_imported(build: RunContext, month: str, extracted: Sequence[Claim]) -> list[Claim]:
    """The month's extracted claims, and the imported ones whose excerpts stand in its summaries."""
    imported = ImportedRepository(build.home)
    sources = imported.read(ImportedSource)
    if not sources:
        return list(extracted)
    cited = find_citations(imported.read(ImportedClaim), sources, build.scope.said_in(month))
    found = to_claims([each for _, each in cited if isinstance(each, Citation)], extracted, build.settings.user)
    return sorted([*extracted, *found], key=lambda claim: claim.order)


def imported_fingerprint(build: RunContext) -> str:
    return ImportedRepository(build.home).fingerprint()
