"""The steps that group, verify and compare all current claims."""

from collections.abc import Sequence
from functools import cache, partial

from lumen_pipeline.beliefs.challenges import declared_statements
from lumen_pipeline.beliefs.decisions import read_decisions
from lumen_pipeline.beliefs.formation import BeliefInputs, apply_decisions
from lumen_pipeline.beliefs.frames import read_frames
from lumen_pipeline.beliefs.ruled_claims import save_ruled_claims, with_ruled_claims, with_rulings
from lumen_pipeline.claims.contradictions import find_conflicts, find_declared_conflicts
from lumen_pipeline.claims.deduplication import deduplicate
from lumen_pipeline.claims.llm.contradictions import judge_pairs
from lumen_pipeline.claims.llm.verification import verify_with_llm
from lumen_pipeline.claims.passages import non_english_messages
from lumen_pipeline.claims.verification import verify_claims
from lumen_pipeline.core.rows.claims import Claim, Conflict, DeclaredConflict, Grouping, Verification
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.sources.secrets import states_credential
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.steps.months import CLAIMS, MESSAGES
from lumen_pipeline.steps.tail import Derived, Row, Tail
from lumen_pipeline.steps.tuning.corrections import Corrections, hold_back, soften
from lumen_pipeline.steps.tuning.versions import read_versions
from lumen_pipeline.steps.versions import code_version
from lumen_pipeline.store.checks.warnings import CLAIM_YIELD, LANGUAGE, foreign_text, low_yield


class Tuned(Tail):
    """A table that the tuning in use bears on. The tables after it go out of date with it."""

    def _inputs(self, build: RunContext) -> dict[str, str]:
        versions = read_versions(build.home)
        return super()._inputs(build) | ({"tuning": versions.fingerprint} if versions.in_use else {})


def _deduplicate(build: RunContext, claims: list[Claim]) -> Derived:
    saved = save_ruled_claims(build.home)
    if decisions := read_decisions(build.home):
        messages, user = MESSAGES.read(build, CLAIMS.built(build)), build.settings.user
        context = cache(build.messages)
        claims = with_ruled_claims(
            claims, saved, decisions, messages, user, lambda some: _verified(some, _verdicts(build, some, context()))
        )
    groupings = deduplicate(claims, build.models.embedder, build.models.pairs, build.settings.claims)
    return Derived({Grouping: groupings}, claims=claims)


def _verdicts(build: RunContext, claims: Sequence[Claim], messages: Sequence[Message]) -> list[Verification]:
    llm, user = build.llm, build.settings.user
    if llm.serves("extract") or llm.serves("verify"):
        return verify_with_llm(claims, messages, llm, build.models.verifier, user)
    return verify_claims(claims, messages, build.models.verifier, user)


def _verify(build: RunContext, claims: list[Claim]) -> Derived:
    # A message's context may lie in a month that is not built, and the verdict must not depend on that.
    messages, llm = build.messages(), build.llm
    verdicts = with_rulings(_verdicts(build, claims, messages), claims, read_decisions(build.home))
    verdicts = refuse_credentials(verdicts, claims)
    read = MESSAGES.read(build, CLAIMS.built(build))
    missed = [] if llm.serves("extract") and llm.may_call else non_english_messages(read)
    translated = {claim.message_key for claim in claims if claim.extractor}
    warnings = [
        low_yield(read, _verified(claims, verdicts)),
        foreign_text([message for message in missed if message.message_key not in translated]),
    ]
    if fit := read_versions(build.home).fits.get("claims"):
        verified = _verified(claims, verdicts)
        tuned = hold_back(fit, _corrections(build, verified, messages), verified, verdicts, build.models)
        verdicts = _unless_lapsed(build, "claims", tuned, verdicts)
    return Derived({Verification: verdicts}, warnings=warnings)


def refuse_credentials(verdicts: Sequence[Verification], claims: Sequence[Claim]) -> list[Verification]:
    """Refuse each claim that states a credential, whoever extracted it and whatever the user ruled."""
    telling = {claim.claim_id for claim in _verified(claims, verdicts) if states_credential(claim.statement)}
    return [
        Verification(row.claim_id, "unsupported", "it states a credential", None) if row.claim_id in telling else row
        for row in verdicts
    ]


def _contradict(build: RunContext, claims: list[Claim]) -> Derived:
    conflicts = conflicts_among(build, claims)
    if fit := read_versions(build.home).fits.get("clashes"):
        verified = _verified(claims, VERIFICATIONS.read(build, Verification))
        corrections = _corrections(build, verified, build.messages())
        tuned = soften(fit, corrections, verified, conflicts, build.models)
        conflicts = _unless_lapsed(build, "clashes", tuned, conflicts)
    return Derived({Conflict: conflicts, DeclaredConflict: _declared_conflicts(build, claims, conflicts)})


def _declared_conflicts(build: RunContext, claims: list[Claim], conflicts: list[Conflict]) -> list[DeclaredConflict]:
    """Compare the user's own statements with later claims. Only a replay of the journal tells what those are."""
    decisions = read_decisions(build.home)
    if not any(change.document or change.content for decision in decisions for change in decision.changes):
        return []
    verdicts, groupings = VERIFICATIONS.read(build, Verification), GROUPINGS.read(build, Grouping)
    inputs = BeliefInputs(read_frames(build.home), MESSAGES.current(build), claims, groupings, verdicts, conflicts)
    applied, models = apply_decisions(inputs, decisions), build.models
    declared = declared_statements(applied.graph, applied.claims_of)
    return find_declared_conflicts(declared, _verified(claims, verdicts), models.embedder, models.pairs, build.settings)


def conflicts_among(build: RunContext, claims: Sequence[Claim]) -> list[Conflict]:
    verified = _verified(claims, VERIFICATIONS.read(build, Verification))
    groupings, models = GROUPINGS.read(build, Grouping), build.models
    second_opinion = partial(judge_pairs, build.llm) if build.llm.serves("judge") else None
    return find_conflicts(verified, groupings, models.embedder, models.pairs, build.settings.claims, second_opinion)


def _corrections(build: RunContext, verified: Sequence[Claim], messages: Sequence[Message]) -> Corrections:
    return Corrections(read_decisions(build.home), verified, GROUPINGS.read(build, Grouping), messages)


def _unless_lapsed(build: RunContext, job: str, tuned: list[Row] | None, untuned: list[Row]) -> list[Row]:
    if tuned is None:
        advice = "`lumen tune` fits another, and `lumen tune rollback` ends it"
        build.warnings.append(f"The tuning of {job} has no effect, as what it learned from has changed: {advice}")
    return untuned if tuned is None else tuned


def _verified(claims: Sequence[Claim], verdicts: Sequence[Verification]) -> list[Claim]:
    passed = {row.claim_id for row in verdicts if row.verdict == "verified"}
    return [claim for claim in claims if claim.claim_id in passed]


GROUPINGS = Tail("deduplicated_claims", (Grouping,), CLAIMS.version, _deduplicate)
VERIFYING = CLAIMS.version + code_version("sources/secrets")
VERIFICATIONS = Tuned("verified_claims", (Verification,), VERIFYING, _verify, GROUPINGS, (CLAIM_YIELD, LANGUAGE))
CONFLICTS = Tail("contradictions", (Conflict, DeclaredConflict), CLAIMS.version, _contradict, VERIFICATIONS)
