"""From messages to verified claims and their conflicts."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeVar

import dagster as dg

from lumen_pipeline.assets.common import MONTHS, ONE_RUN, asset_memo, checks, code_version, every_month, schema, step
from lumen_pipeline.assets.evidence import messages
from lumen_pipeline.assets.topics import topics
from lumen_pipeline.beliefs.challenges import declared_statements
from lumen_pipeline.beliefs.decisions import read_decisions
from lumen_pipeline.beliefs.formation import BeliefInputs, apply_decisions, decided_part
from lumen_pipeline.beliefs.frames import read_frames
from lumen_pipeline.beliefs.ruled_claims import save_ruled_claims, with_ruled_claims, with_rulings
from lumen_pipeline.claims.deduplication import deduplicate
from lumen_pipeline.claims.endings import find_endings
from lumen_pipeline.claims.expectations import (
    CLAIM_YIELD,
    CLAIMS,
    CONFLICTS,
    DECLARED_CONFLICTS,
    GROUPINGS,
    LANGUAGE,
    VERIFICATIONS,
    VOICES,
    check_language,
    check_yield,
)
from lumen_pipeline.claims.llm.extraction import read_with_llm
from lumen_pipeline.claims.stage import (
    compare_declared,
    extract,
    only_verified,
    refuse_credentials,
    relate,
    unread_for_language,
    verify,
    with_imported,
)
from lumen_pipeline.claims.tagging import find_voices
from lumen_pipeline.core.rows.claims import Claim, Conflict, Grouping, Verification, VoiceSpan
from lumen_pipeline.core.rows.entities import Attachment, Entity, EntityName
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.times import partition_of
from lumen_pipeline.entities import decisions as entity_decisions
from lumen_pipeline.entities.expectations import ATTACHMENTS, ENTITIES
from lumen_pipeline.entities.stage import find_entities, project_scopes, with_entities
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.suite import Models
from lumen_pipeline.resources.freshness import RUNS_AFTER, SETTINGS
from lumen_pipeline.resources.tables import Result, Rows, Tables
from lumen_pipeline.sources.ledger import Ledger
from lumen_pipeline.steps.known_entities import known_entities
from lumen_pipeline.steps.tuning.corrections import Corrections, hold_back, soften
from lumen_pipeline.steps.tuning.versions import read_versions
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal

Row = TypeVar("Row")


@dg.asset(
    deps=[messages, topics],
    group_name="claims",
    kinds={"parquet"},
    partitions_def=MONTHS,
    backfill_policy=ONE_RUN,
    code_version=code_version("claims", "models"),
    metadata={**schema(Claim), SETTINGS: ["user", "extractor", "imported_claims"], RUNS_AFTER: ["topics"]},
    check_specs=checks("extracted_claims", CLAIMS, VOICES),
)
@step("Extracting claims")
def extracted_claims(
    tables: dg.ResourceParam[Tables],
    home: dg.ResourceParam[Home],
    models: dg.ResourceParam[Models],
    llm: dg.ResourceParam[Llm],
) -> Result:
    """A row is one occurrence of a claim, with its quote. It follows topics, but no claim depends on one."""
    user, asks_llm = tables.run.settings.user, llm.serves("extract") and llm.may_call
    stale = tables.stale_months(unread=asks_llm)
    if asks_llm:  # all months go together, so that calls are full and a backfill is one batch
        keys = {message.message_key for message in tables.read(messages, Message, stale)}
        read_with_llm(tables.conversations(messages, stale), keys, known_entities(tables.run), llm, user)
    for months in tables.batches(stale):
        said, conversations = tables.read(messages, Message, months), tables.conversations(messages, months)
        month_of = {message.message_key: partition_of(message.said_at, tables.run.now) for message in said}
        found, unread = extract(conversations, month_of.keys(), models, llm, user)
        claims = {
            month: with_imported(home, tables.read(messages, Message, [month]), extracted, user)
            for month, extracted in tables.by_month(found, months).items()
        }
        voices = tables.by_month(find_voices(conversations, month_of.keys(), models), months)
        tables.write_months(
            {CLAIMS: claims, VOICES: voices}, {Message: said}, Counter(map(month_of.__getitem__, unread))
        )
    return tables.result()


@dg.asset(
    deps=every_month(messages, extracted_claims),
    group_name="claims",
    kinds={"parquet"},
    code_version=code_version("entities"),
    metadata=schema(Entity),
    check_specs=checks("entities", ENTITIES, ATTACHMENTS),
)
@step("Finding people and projects")
def entities(tables: dg.ResourceParam[Tables], home: dg.ResourceParam[Home]) -> Result:
    """A row is the user, or one of their people, projects or things. The table also says which each claim is about."""
    claims, voices = tables.read(extracted_claims, Claim), tables.read(extracted_claims, VoiceSpan)
    decisions, user = Journal(home).entries(entity_decisions.AREA), tables.run.settings.user
    found = find_entities(_extracted_from(tables), voices, claims, decisions, user, Ledger(home).accounts())
    if found.dormant:
        tables.warn(
            f"{len(found.dormant)} of your decisions about entities no longer apply: see `lumen entities history`"
        )
    rows: Rows = {ENTITIES: found.entities, ATTACHMENTS: found.attachments}
    tables.write(rows, {Claim: claims}, also={EntityName: found.names})
    return tables.result()


@dg.asset(
    deps=[*every_month(messages, extracted_claims), entities],
    group_name="claims",
    kinds={"parquet"},
    code_version=code_version("claims", "models", "beliefs", "entities"),
    metadata=schema(Grouping),
    check_specs=checks("deduplicated_claims", GROUPINGS),
)
@step("Merging repeats")
def deduplicated_claims(
    tables: dg.ResourceParam[Tables],
    home: dg.ResourceParam[Home],
    models: dg.ResourceParam[Models],
    llm: dg.ResourceParam[Llm],
) -> Result:
    """A row puts a claim in a group of claims that entail each other.

    The table also holds the claims that later assets read: the extracted ones, the sentences that end one, and those
    that the user has ruled on. Each has its entity.
    """
    settings, found, saved = tables.run.settings, tables.read(extracted_claims, Claim), save_ruled_claims(home)
    known, attachments, read = tables.read(entities, Entity), tables.read(entities, Attachment), _extracted_from(tables)
    conversations = cache(lambda: tables.conversations(messages))
    with asset_memo(tables) as memo:

        def passing(some: Sequence[Claim]) -> list[Claim]:
            verdicts = verify(some, conversations(), _month_version(tables), models, llm, settings.user, memo)
            return only_verified(some, verdicts)

        if not llm.serves("extract"):  # an LLM extracts such sentences itself
            standing = with_entities(passing(found), found, known, attachments)
            voices = tables.read(extracted_claims, VoiceSpan)
            scopes = project_scopes(known, tables.read(entities, EntityName))
            ends = find_endings(
                found, standing, voices, read, scopes, models.embedder, models.pairs, settings.user, memo.part("ending")
            )
            attachments = [*attachments, *(Attachment(end.claim_id, str(end.entity_id), end.scope) for end in ends)]
            found = sorted([*found, *(end.as_written() for end in ends)], key=lambda claim: claim.order)
        decisions = read_decisions(home)
        claims = with_ruled_claims(found, saved, decisions, read, settings.user, passing) if decisions else found
        claims = with_entities(claims, found, known, attachments)
        groupings = deduplicate(claims, models.embedder, models.pairs, settings.claims, memo)
    tables.write({GROUPINGS: groupings}, {Claim: claims}, also={Claim: claims})
    return tables.result()


@dg.asset(
    deps=[*every_month(messages, extracted_claims), entities, deduplicated_claims],
    group_name="claims",
    kinds={"parquet"},
    code_version=code_version("claims", "models", "sources/secrets", "steps"),
    metadata=schema(Verification),
    check_specs=checks("verified_claims", VERIFICATIONS, CLAIM_YIELD, LANGUAGE),
)
@step("Verifying claims")
def verified_claims(
    tables: dg.ResourceParam[Tables],
    home: dg.ResourceParam[Home],
    models: dg.ResourceParam[Models],
    llm: dg.ResourceParam[Llm],
) -> Result:
    """A row is the verdict on a claim, from a mechanical pass and then a model that reads the source."""
    claims, decisions, read = tables.read(deduplicated_claims, Claim), read_decisions(home), _extracted_from(tables)
    # A message's context may lie in a month that is not built, and the verdict must not depend on that.
    conversations = tables.conversations(messages)
    with asset_memo(tables) as memo:
        verdicts = verify(claims, conversations, _month_version(tables), models, llm, tables.run.settings.user, memo)
        verdicts = refuse_credentials(with_rulings(verdicts, claims, decisions), claims, memo)
    verified = only_verified(claims, verdicts)
    if fit := read_versions(home).fits.get("claims"):
        corrections = Corrections(decisions, verified, tables.read(deduplicated_claims, Grouping), conversations)
        verdicts = _unless_lapsed(tables, "claims", hold_back(fit, corrections, verified, verdicts, models), verdicts)
    tables.write({VERIFICATIONS: verdicts}, {Claim: claims})
    return tables.result(check_yield(read, verified), check_language(unread_for_language(read, claims, llm)))


@dg.asset(
    deps=[*every_month(messages, extracted_claims), entities, deduplicated_claims, verified_claims],
    group_name="claims",
    kinds={"parquet"},
    code_version=code_version("claims", "models", "beliefs", "steps"),
    metadata=schema(Conflict),
    check_specs=checks("contradictions", CONFLICTS, DECLARED_CONFLICTS, GROUPINGS),
)
@step("Looking for contradictions")
def contradictions(
    tables: dg.ResourceParam[Tables],
    home: dg.ResourceParam[Home],
    models: dg.ResourceParam[Models],
    llm: dg.ResourceParam[Llm],
) -> Result:
    """A row is a pair of verified claims that pull against each other.

    The table also holds the final groups of repeats: an LLM that judges decides those too.
    """
    claims, groupings = tables.read(deduplicated_claims, Claim), tables.read(deduplicated_claims, Grouping)
    verdicts, decisions, settings = (
        tables.read(verified_claims, Verification),
        read_decisions(home),
        tables.run.settings,
    )
    verified = only_verified(claims, verdicts)
    with asset_memo(tables) as memo:
        groupings, conflicts = relate(verified, groupings, models, llm, settings.claims, memo)
        if fit := read_versions(home).fits.get("clashes"):
            corrections = Corrections(decisions, verified, groupings, tables.conversations(messages))
            conflicts = _unless_lapsed(
                tables, "clashes", soften(fit, corrections, verified, conflicts, models), conflicts
            )
        with_declared = []
        # Later claims may also contradict the user's own statements. Only a replay of the journal tells what those are.
        if any(change.document or change.content for decision in decisions for change in decision.changes):
            inputs = BeliefInputs(
                read_frames(home), tables.read(messages, Message), claims, groupings, verdicts, conflicts
            )
            replayed = apply_decisions(decided_part(inputs, decisions), decisions)
            declared = declared_statements(replayed.graph, replayed.claims_of)
            with_declared = compare_declared(declared, verified, models, llm, settings, memo.part("declared"))
    tables.write({CONFLICTS: conflicts, DECLARED_CONFLICTS: with_declared, GROUPINGS: groupings}, {Claim: claims})
    return tables.result()


def _month_version(tables: Tables) -> Callable[[Claim], str]:
    """Return what gives the version of a claim's month, which covers the whole of each conversation in it."""
    return lambda claim: tables.run.scope.fingerprint(partition_of(claim.said_at, tables.run.now))


def _extracted_from(tables: Tables) -> list[Message]:
    """Return the messages of the months whose claims have been extracted."""
    return tables.read(messages, Message, tables.months_of(extracted_claims))


def _unless_lapsed(tables: Tables, job: str, tuned: list[Row] | None, untuned: list[Row]) -> list[Row]:
    """Return the tuned rows. If the tuning no longer applies, warn and return the others."""
    if tuned is None:
        advice = "`lumen tune` fits another, and `lumen tune rollback` ends it"
        tables.warn(f"The tuning of {job} has no effect, as what it learned from has changed: {advice}")
    return untuned if tuned is None else tuned
