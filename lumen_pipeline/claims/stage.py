"""The claim stages as their assets call them. Each goes to the LLM where one serves it, else to the small models."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import astuple, replace
from itertools import compress
from typing import TypeVar

from lumen_pipeline.claims.contradictions import find_conflicts, find_declared_conflicts
from lumen_pipeline.claims.extraction import extract_claims
from lumen_pipeline.claims.imported import Citation, find_citations, to_claims
from lumen_pipeline.claims.llm.contradictions import judge_declared
from lumen_pipeline.claims.llm.extraction import ground_proposals, read_messages
from lumen_pipeline.claims.llm.reconciliation import reconcile, regroup, ruled_conflicts
from lumen_pipeline.claims.llm.verification import verify_with_llm
from lumen_pipeline.claims.passages import non_english_messages
from lumen_pipeline.claims.verification import verify_claims
from lumen_pipeline.core.memo import Memo
from lumen_pipeline.core.rows.claims import Claim, Conflict, DeclaredConflict, DeclaredStatement, Grouping, Verification
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.imported import ImportedClaim, ImportedSource
from lumen_pipeline.core.settings import Settings
from lumen_pipeline.core.settings.sections import ClaimSettings
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.suite import Models
from lumen_pipeline.sources.secrets import states_credential
from lumen_pipeline.store.evidence.imported import ImportedRepository
from lumen_pipeline.store.home import Home

AnyConflict = TypeVar("AnyConflict", Conflict, DeclaredConflict)


def extract(
    conversations: Sequence[Message], wanted: Collection[str], models: Models, llm: Llm, user: str
) -> tuple[list[Claim], set[str]]:
    """Return the claims of the wanted messages, and the keys of those that the LLM has yet to read.

    Only the LLM's kept answers are used. The small models stand in for the messages that have none.
    """
    claims: list[Claim] = []
    unread: set[str] = set()
    if llm.serves("extract"):
        found = ground_proposals(read_messages(conversations, wanted, llm.kept, user), llm.terms("extract").name, user)
        llm.accounts.counts["proposals_refused"] += found.refused
        claims, unread = list(found.claims), set(found.unread)
        unfinished = {message.conversation_key for message in conversations if message.message_key in unread}
        conversations, wanted = [each for each in conversations if each.conversation_key in unfinished], unread
    if wanted:
        claims += extract_claims(conversations, wanted, models, user)
        models.writer.unload()
    return sorted(claims, key=lambda claim: claim.order), unread


def with_imported(home: Home, messages: Sequence[Message], extracted: Sequence[Claim], user: str) -> list[Claim]:
    """Return the extracted claims, and the imported ones whose excerpts stand in these messages."""
    imported = ImportedRepository(home)
    sources = imported.read(ImportedSource)
    if not sources:
        return list(extracted)
    cited = find_citations(imported.read(ImportedClaim), sources, messages)
    found = to_claims([each for _, each in cited if isinstance(each, Citation)], extracted, user)
    return sorted([*extracted, *found], key=lambda claim: claim.order)


def verify(
    claims: Sequence[Claim],
    conversations: Sequence[Message],
    version_of: Callable[[Claim], str],
    models: Models,
    llm: Llm,
    user: str,
    memo: Memo,
) -> list[Verification]:
    """Return a verdict for each claim. It rests on the claim's own conversation, so its entity plays no part.

    `version_of` changes whenever that conversation does. An LLM's verdicts may come late, so no memo holds them.
    """
    if llm.serves("extract") or llm.serves("verify"):
        return verify_with_llm([claim.as_written() for claim in claims], conversations, llm, models.verifier, user)

    def compute(new: Sequence[Claim]) -> list[tuple[object, ...]]:
        wanted = {claim.conversation_key for claim in new}
        sources = [message for message in conversations if message.conversation_key in wanted]
        return [*map(astuple, verify_claims([claim.as_written() for claim in new], sources, models.verifier, user))]

    keys = [memo.key(claim) + version_of(claim) for claim in claims]
    return [Verification(*row) for row in memo.fetch("verdict", keys, claims, compute)]


def refuse_credentials(verdicts: Sequence[Verification], claims: Sequence[Claim], memo: Memo) -> list[Verification]:
    """Refuse each claim that states a credential, whoever extracted it and whatever the user ruled."""
    passed = only_verified(claims, verdicts)
    found = memo.fetch(
        "credential", [*map(memo.key, passed)], passed, lambda new: [states_credential(each.statement) for each in new]
    )
    telling = {claim.claim_id for claim in compress(passed, found)}
    return [
        Verification(row.claim_id, "unsupported", "it states a credential", None) if row.claim_id in telling else row
        for row in verdicts
    ]


def only_verified(claims: Sequence[Claim], verdicts: Sequence[Verification]) -> list[Claim]:
    passed = {row.claim_id for row in verdicts if row.verdict == "verified"}
    return [claim for claim in claims if claim.claim_id in passed]


def unread_for_language(messages: Sequence[Message], claims: Sequence[Claim], llm: Llm) -> list[Message]:
    """Return the messages that are not in English and that no LLM has read or will read."""
    if llm.serves("extract") and llm.may_call:
        return []
    read_by_llm = {claim.message_key for claim in claims if claim.extractor}
    return [message for message in non_english_messages(messages) if message.message_key not in read_by_llm]


def relate(
    verified: Sequence[Claim],
    groupings: Sequence[Grouping],
    models: Models,
    llm: Llm,
    settings: ClaimSettings,
    memo: Memo,
) -> tuple[list[Grouping], list[Conflict]]:
    """Return the final groups of repeats, and the pairs of claims that cannot both hold.

    An LLM's rulings replace the pair model's `groupings` too, since a wrong merge would hide a change.
    """
    if not llm.serves("judge"):
        return list(groupings), find_conflicts(verified, groupings, models.embedder, models.pairs, settings, memo)
    rulings = reconcile(verified, models.embedder, llm)
    groupings = regroup(verified, groupings, rulings)
    conflicts = ruled_conflicts(verified, groupings, rulings)
    if waiting := {claim.claim_id for claim in verified} - rulings.keys():
        conflicts += _stand_ins(
            find_conflicts(verified, groupings, models.embedder, models.pairs, settings, memo), waiting, llm
        )
    return groupings, conflicts


def compare_declared(
    declared: Sequence[DeclaredStatement],
    verified: Sequence[Claim],
    models: Models,
    llm: Llm,
    settings: Settings,
    memo: Memo,
) -> list[DeclaredConflict]:
    """Return the conflicts of claims with the beliefs that the user declared before them."""
    if not llm.serves("judge"):
        return find_declared_conflicts(declared, verified, models.embedder, models.pairs, settings, memo)
    conflicts, waiting = judge_declared(declared, verified, models.embedder, llm, settings.user)
    if waiting:
        found = find_declared_conflicts(declared, verified, models.embedder, models.pairs, settings, memo)
        conflicts = [row for row in conflicts if row.later_claim_id not in waiting] + _stand_ins(found, waiting, llm)
    return conflicts


def _stand_ins(conflicts: Sequence[AnyConflict], waiting: Collection[str], llm: Llm) -> list[AnyConflict]:
    """Return the pair model's conflicts for the claims that the LLM has not ruled on.

    While the LLM is still to rule, they only mark a belief as possibly changed: a direct conflict too can retire one.
    In a run that may not call it, no ruling is to come, so they count as they do without an LLM.
    """
    return [
        replace(row, kind="possible") if llm.may_call and row.kind != "nuance" else row
        for row in conflicts
        if row.later_claim_id in waiting
    ]
