"""The stages from messages to conflicts, called in the assets' order without Dagster, for many small histories."""

from collections.abc import Sequence
from dataclasses import dataclass

from lumen_pipeline.claims.contradictions import find_conflicts
from lumen_pipeline.claims.deduplication import deduplicate
from lumen_pipeline.claims.endings import find_endings
from lumen_pipeline.claims.extraction import extract_claims
from lumen_pipeline.claims.stage import only_verified
from lumen_pipeline.claims.tagging import find_voices
from lumen_pipeline.claims.verification import verify_claims
from lumen_pipeline.core.rows.claims import Claim, Conflict, Grouping, Verification
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.settings.sections import ClaimSettings
from lumen_pipeline.entities.stage import find_entities, project_scopes, with_entities
from lumen_pipeline.models.suite import Models


@dataclass(frozen=True)
class Related:
    verified: list[Claim]
    groupings: list[Grouping]
    verdicts: list[Verification]
    conflicts: list[Conflict]


def relate_history(messages: Sequence[Message], models: Models, user: str) -> Related:
    def verify(claims: Sequence[Claim]) -> list[Verification]:
        return verify_claims([claim.as_written() for claim in claims], messages, models.verifier, user)

    keys = [message.message_key for message in messages]
    extracted, voices = extract_claims(messages, keys, models, user), find_voices(messages, keys, models)
    found = find_entities(messages, voices, extracted, [], user)
    claims = with_entities(extracted, extracted, found.entities, found.attachments)
    standing, scopes = only_verified(claims, verify(claims)), project_scopes(found.entities, found.names)
    claims += find_endings(extracted, standing, voices, messages, scopes, models.embedder, models.pairs, user)
    groupings, verdicts = deduplicate(claims, models.embedder, models.pairs, ClaimSettings()), verify(claims)
    verified = only_verified(claims, verdicts)
    conflicts = find_conflicts(verified, groupings, models.embedder, models.pairs, ClaimSettings())
    return Related(verified, groupings, verdicts, conflicts)
