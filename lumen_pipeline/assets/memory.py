"""From claims to beliefs, pages and the published store."""

import dagster as dg

from lumen_pipeline.assets.claims import (
    contradictions,
    deduplicated_claims,
    entities,
    extracted_claims,
    verified_claims,
)
from lumen_pipeline.assets.common import asset_memo, checks, code_version, every_month, schema, step
from lumen_pipeline.assets.evidence import messages
from lumen_pipeline.assets.topics import embeddings, read_topic_map, summaries, topics
from lumen_pipeline.beliefs.decisions import read_decisions
from lumen_pipeline.beliefs.expectations import BELIEFS, CONTRADICTIONS, DERIVATIONS, HISTORY, RECORDS, SUPPORTS
from lumen_pipeline.beliefs.formation import BeliefInputs, form_beliefs
from lumen_pipeline.beliefs.frames import read_frames
from lumen_pipeline.claims.expectations import CLAIMS
from lumen_pipeline.core.rows.beliefs import Belief, BeliefVersion, Contradiction, Derivation, Support, UserRecord
from lumen_pipeline.core.rows.claims import Claim, Conflict, DeclaredConflict, Grouping, Verification, VoiceSpan
from lumen_pipeline.core.rows.entities import Entity, EntityName
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.pages import BeliefSection, Filing, PageBelief, Placement, Synthesis
from lumen_pipeline.core.rows.topics import Embedding, Topic, TopicEdge
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.suite import Models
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
from lumen_pipeline.synthesis.expectations import FILINGS, PAGE_BELIEFS, SECTIONS, SYNTHESES
from lumen_pipeline.synthesis.filing import file_claims
from lumen_pipeline.synthesis.pages import compose_pages
from lumen_pipeline.synthesis.sections import with_filed_topics
from lumen_pipeline.topics.embeddings import embeddings_from_arrow
from lumen_pipeline.topics.state import read_state

# Dagster calls an asset unsynced only when a direct parent changes. With an edge from each of these, "Materialize
# unsynced" offers all three assets below at once, and none of them is refused for a stale one between.
CLAIM_TABLES = [
    *every_month(extracted_claims),
    *map(dg.AssetDep, (entities, deduplicated_claims, verified_claims, contradictions)),
]
STORE_CHECKS = (UNIQUE, REFERENCES, QUOTES)


@dg.asset(
    deps=[*every_month(messages, summaries, embeddings), topics, *CLAIM_TABLES],
    group_name="memory",
    kinds={"parquet"},
    code_version=code_version("beliefs", "synthesis", "models"),
    metadata=schema(Belief),
    check_specs=checks("beliefs", BELIEFS, SUPPORTS, CONTRADICTIONS, HISTORY, DERIVATIONS, RECORDS, FILINGS),
)
@step("Forming beliefs")
def beliefs(tables: dg.ResourceParam[Tables], home: dg.ResourceParam[Home], models: dg.ResourceParam[Models]) -> Result:
    """A row is one statement over one period of validity, with its confidence after decay."""
    topic_map, claims = read_topic_map(tables), tables.read(deduplicated_claims, Claim)
    inputs = BeliefInputs(
        read_frames(home),
        tables.read(messages, Message),
        claims,
        tables.read(contradictions, Grouping),
        tables.read(verified_claims, Verification),
        tables.read(contradictions, Conflict),
        topic_map.topic_of_message(),
        tables.read(contradictions, DeclaredConflict),
    )
    mark = Journal(home).mark()  # first, so that an entry made meanwhile shows as news
    found = form_beliefs(inputs, read_decisions(home), tables.run.clock)
    if found.dormant:
        tables.warn(f"{len(found.dormant)} of your decisions no longer apply: see `lumen undo --list`")
    supported = {support.claim_id for support in found.supports}
    with asset_memo(tables) as memo:
        filings = file_claims(
            [claim for claim in claims if claim.claim_id in supported],
            tables.read(entities, Entity),
            tables.read(entities, EntityName),
            topic_map,
            {topic_id: topic.label for topic_id, topic in read_state(home).known.items()},
            models.sentence_encoder,
            [row for part in tables.read_arrow(embeddings, Embedding) for row in embeddings_from_arrow(part)],
            memo,
        )
    found = with_filed_topics(found, filings, {topic.topic_id for topic in topic_map.topics})
    rows: Rows = {
        BELIEFS: found.beliefs,
        SUPPORTS: found.supports,
        CONTRADICTIONS: found.contradictions,
        HISTORY: found.history,
        DERIVATIONS: found.derivations,
        RECORDS: found.records,
        FILINGS: filings,
    }
    tables.write(rows, {Claim: claims, Topic: topic_map.topics}, journal=mark)
    return tables.result()


@dg.asset(
    deps=[topics, *CLAIM_TABLES, beliefs],
    group_name="memory",
    kinds={"parquet"},
    code_version=code_version("synthesis"),
    metadata=schema(Synthesis),
    check_specs=checks("syntheses", SYNTHESES, SECTIONS, PAGE_BELIEFS),
)
@step("Composing pages")
def syntheses(tables: dg.ResourceParam[Tables], home: dg.ResourceParam[Home], llm: dg.ResourceParam[Llm]) -> Result:
    """A row is one version of a page, with its brief."""
    contents = StoreContents(
        user=tables.run.settings.user,
        topics=tables.read(topics, Topic),
        edges=tables.read(topics, TopicEdge),
        entities=tables.read(entities, Entity),
        entity_names=tables.read(entities, EntityName),
        claims=tables.read(deduplicated_claims, Claim),
        beliefs=tables.read(beliefs, Belief),
        supports=tables.read(beliefs, Support),
        contradictions=tables.read(beliefs, Contradiction),
        records=tables.read(beliefs, UserRecord),
        filings=tables.read(beliefs, Filing),
    )
    pages = compose_pages(home, contents, overview_writer(llm))
    rows: Rows = {SYNTHESES: pages.syntheses, SECTIONS: pages.sections, PAGE_BELIEFS: pages.page_beliefs}
    tables.write(rows, {}, also={Placement: pages.placements})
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
        groupings=tables.read(contradictions, Grouping),
        verifications=tables.read(verified_claims, Verification),
        conflicts=tables.read(contradictions, Conflict),
        declared_conflicts=tables.read(contradictions, DeclaredConflict),
        beliefs=tables.read(beliefs, Belief),
        supports=tables.read(beliefs, Support),
        contradictions=tables.read(beliefs, Contradiction),
        history=tables.read(beliefs, BeliefVersion),
        derivations=tables.read(beliefs, Derivation),
        records=tables.read(beliefs, UserRecord),
        filings=tables.read(beliefs, Filing),
        syntheses=tables.read(syntheses, Synthesis),
        placements=tables.read(syntheses, Placement),
        sections=tables.read(syntheses, BeliefSection),
        page_beliefs=tables.read(syntheses, PageBelief),
        runs=read_runs(tables.run.home),
    )
