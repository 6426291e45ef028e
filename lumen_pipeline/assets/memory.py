"""From claims to beliefs, pages and the published store."""

import dagster as dg

from lumen_pipeline.assets.claims import (
    contradictions,
    deduplicated_claims,
    entities,
    extracted_claims,
    verified_claims,
)
from lumen_pipeline.assets.common import checks, code_version, every_month, schema, step
from lumen_pipeline.assets.evidence import messages
from lumen_pipeline.assets.topics import read_topic_map, summaries, topics
from lumen_pipeline.beliefs.decisions import read_decisions
from lumen_pipeline.beliefs.expectations import BELIEFS, CONTRADICTIONS, DERIVATIONS, HISTORY, RECORDS, SUPPORTS
from lumen_pipeline.beliefs.formation import BeliefInputs, form_beliefs
from lumen_pipeline.beliefs.frames import read_frames
from lumen_pipeline.claims.expectations import CLAIMS
from lumen_pipeline.core.rows.beliefs import Belief, BeliefVersion, Contradiction, Derivation, Support, UserRecord
from lumen_pipeline.core.rows.claims import Claim, Conflict, DeclaredConflict, Grouping, Verification, VoiceSpan
from lumen_pipeline.core.rows.entities import Entity, EntityName
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.core.rows.topics import Topic, TopicEdge
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.resources.tables import Result, Rows, Tables
from lumen_pipeline.sources.expectations import MESSAGES
from lumen_pipeline.steps.downloads import download_remaining_models
from lumen_pipeline.steps.publishing import ExtraTables, overview_writer, publish_run
from lumen_pipeline.steps.search import search_parts
from lumen_pipeline.store.expectations import QUOTES, REFERENCES, UNIQUE
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.store.publish import StoreContents
from lumen_pipeline.store.runs import read_runs
from lumen_pipeline.synthesis.expectations import SYNTHESES
from lumen_pipeline.synthesis.pages import compose_pages

# Dagster calls an asset unsynced only when a direct parent changes. With an edge from each of these, "Materialize
# unsynced" offers all three assets below at once, and none of them is refused for a stale one between.
CLAIM_TABLES = [
    *every_month(extracted_claims),
    *map(dg.AssetDep, (entities, deduplicated_claims, verified_claims, contradictions)),
]
STORE_CHECKS = (UNIQUE, REFERENCES, QUOTES)


@dg.asset(
    deps=[*every_month(messages, summaries), topics, *CLAIM_TABLES],
    group_name="memory",
    kinds={"parquet"},
    code_version=code_version("beliefs"),
    metadata=schema(Belief),
    check_specs=checks("beliefs", BELIEFS, SUPPORTS, CONTRADICTIONS, HISTORY, DERIVATIONS, RECORDS),
)
@step("Forming beliefs")
def beliefs(tables: dg.ResourceParam[Tables], home: dg.ResourceParam[Home]) -> Result:
    """A row is one statement over one period of validity, with its confidence after decay."""
    topic_map, claims = read_topic_map(tables), tables.read(deduplicated_claims, Claim)
    inputs = BeliefInputs(
        read_frames(home),
        tables.read(messages, Message),
        claims,
        tables.read(deduplicated_claims, Grouping),
        tables.read(verified_claims, Verification),
        tables.read(contradictions, Conflict),
        topic_map.topic_of_message(),
        tables.read(contradictions, DeclaredConflict),
    )
    mark = Journal(home).mark()  # first, so that an entry made meanwhile shows as news
    found = form_beliefs(inputs, read_decisions(home), tables.run.clock)
    if found.dormant:
        tables.warn(f"{len(found.dormant)} of your decisions no longer apply: see `lumen undo --list`")
    rows: Rows = {
        BELIEFS: found.beliefs,
        SUPPORTS: found.supports,
        CONTRADICTIONS: found.contradictions,
        HISTORY: found.history,
        DERIVATIONS: found.derivations,
        RECORDS: found.records,
    }
    tables.write(rows, {Claim: claims, Topic: topic_map.topics}, journal=mark)
    return tables.result()


@dg.asset(
    deps=[topics, *CLAIM_TABLES, beliefs],
    group_name="memory",
    kinds={"parquet"},
    code_version=code_version("synthesis"),
    metadata=schema(Synthesis),
    check_specs=checks("syntheses", SYNTHESES),
)
@step("Composing pages")
def syntheses(tables: dg.ResourceParam[Tables], home: dg.ResourceParam[Home], llm: dg.ResourceParam[Llm]) -> Result:
    """A row is one version of a topic's page, with its brief."""
    pages = compose_pages(
        home,
        tables.read(topics, Topic),
        tables.read(topics, TopicEdge),
        tables.read(beliefs, Belief),
        tables.read(deduplicated_claims, Claim),
        tables.read(beliefs, Support),
        tables.read(beliefs, Contradiction),
        tables.read(beliefs, UserRecord),
        overview_writer(llm),
    )
    tables.write({SYNTHESES: pages}, {})
    return tables.result()


@dg.asset(
    deps=[*every_month(messages, summaries), topics, *CLAIM_TABLES, beliefs, syntheses],
    group_name="memory",
    kinds={"duckdb"},
    code_version=code_version("store", "sql", "steps"),
    metadata=schema(Belief),
    check_specs=checks("store", *STORE_CHECKS),
)
@step("Publishing")
def store(tables: dg.ResourceParam[Tables], extra_tables: dg.ResourceParam[ExtraTables]) -> Result:
    """`lumen.duckdb`, built anew, checked and swapped in; then the pages. A row here is a belief."""
    run, contents = tables.run, _store_contents(tables)
    # Each month has passed alone. This is the first time that they are checked together.
    together: Rows = {MESSAGES: contents.messages, CLAIMS: contents.claims, BELIEFS: contents.beliefs}
    tables.check(together, {Topic: contents.topics}, only=STORE_CHECKS)
    search = search_parts(contents, run.models.embedder, run, code_version("query/recall", "claims", "models"))
    pages = publish_run(run, contents, tables.manifest(beliefs), search, extra_tables)
    tables.write_manifest(run.published["beliefs"])
    run.warnings += [*download_remaining_models(), *pages.warnings]
    run.page_warnings += pages.warnings
    counts = {"pages_written": len(pages.written), "pages_removed": len(pages.removed)}
    return tables.result(**run.published, **counts, page_warnings=len(pages.warnings))


def _store_contents(tables: Tables) -> StoreContents:
    topic_map = read_topic_map(tables)
    return StoreContents(
        user=tables.run.settings.user,
        messages=tables.read(messages, Message),
        summaries=list(topic_map.summaries.values()),
        topics=topic_map.topics,
        members=topic_map.members,
        edges=topic_map.edges,
        aliases=topic_map.aliases,
        voices=tables.read(extracted_claims, VoiceSpan),
        entities=tables.read(entities, Entity),
        entity_names=tables.read(entities, EntityName),
        claims=tables.read(deduplicated_claims, Claim),
        groupings=tables.read(deduplicated_claims, Grouping),
        verifications=tables.read(verified_claims, Verification),
        conflicts=tables.read(contradictions, Conflict),
        declared_conflicts=tables.read(contradictions, DeclaredConflict),
        beliefs=tables.read(beliefs, Belief),
        supports=tables.read(beliefs, Support),
        contradictions=tables.read(beliefs, Contradiction),
        history=tables.read(beliefs, BeliefVersion),
        derivations=tables.read(beliefs, Derivation),
        records=tables.read(beliefs, UserRecord),
        syntheses=tables.read(syntheses, Synthesis),
        runs=read_runs(tables.run.home),
    )
