"""Publish the store, then export the pages."""

from lumen_pipeline.beliefs.ruled_claims import follow_requoted
from lumen_pipeline.core.rows.beliefs import Belief, BeliefVersion, Contradiction, Derivation, Support, UserRecord
from lumen_pipeline.core.rows.claims import Claim, Conflict, DeclaredConflict, Grouping, Verification, VoiceSpan
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.core.rows.topics import Topic
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.query.context import write_context_file
from lumen_pipeline.steps.beliefs import BELIEFS
from lumen_pipeline.steps.claims import CONFLICTS, GROUPINGS, VERIFICATIONS
from lumen_pipeline.steps.context import Outcome, Rows, RunContext, check
from lumen_pipeline.steps.downloads import download_remaining_models
from lumen_pipeline.steps.months import CLAIMS, MESSAGES
from lumen_pipeline.steps.pages import SYNTHESES
from lumen_pipeline.steps.publishing import record_tables, with_current_beliefs
from lumen_pipeline.steps.search import search_parts
from lumen_pipeline.steps.topics import read_topics
from lumen_pipeline.steps.versions import code_version
from lumen_pipeline.store.expectations import QUOTES, REFERENCES, UNIQUE
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.store.publish import StoreContents, publish
from lumen_pipeline.store.runs import read_runs
from lumen_pipeline.synthesis.export import export_pages

NAME = "store"
VERSION = code_version("store", "sql")
CHECKS = (UNIQUE, REFERENCES, QUOTES)


def publish_store(build: RunContext) -> Outcome:
    contents = _gather(build)
    # Each month has passed alone. This is the first time that they are checked together.
    together: Rows = {Message: contents.messages, Claim: contents.claims, Belief: contents.beliefs}
    findings = check(NAME, together, {Topic: contents.topics}, only=CHECKS)

    # A backfill may form the beliefs in one run and publish them in another.
    home, formed = build.home, BELIEFS.require(build)
    as_of = formed.as_of or build.clock
    search = search_parts(contents, build.models.embedder, build)
    with home.lock("publish"):
        if formed.journal != Journal(home).mark():
            contents = with_current_beliefs(home, contents, as_of)
        supported = {support.claim_id for support in contents.supports}
        follow_requoted(home, [claim for claim in contents.claims if claim.claim_id in supported])
        publish(home, contents, as_of, record_tables(home, (contents, as_of)), search)
        write_context_file(home)
        build.published = {name: len(getattr(contents, name)) for name in ("messages", "topics", "claims", "beliefs")}
        pages = export_pages(
            home, build.settings.pages, contents.syntheses, contents.topics, utc_now(), contents.aliases
        )
    build.warnings += download_remaining_models()
    build.warnings += pages.warnings
    build.page_warnings += pages.warnings
    changes = {"pages_written": len(pages.written), "pages_removed": len(pages.removed)}
    return Outcome(len(contents.beliefs), findings, build.published | changes | {"page_warnings": len(pages.warnings)})


def _gather(build: RunContext) -> StoreContents:
    SYNTHESES.require(build)
    topics = read_topics(build)
    return StoreContents(
        user=build.settings.user,
        messages=MESSAGES.current(build),
        summaries=list(topics.summaries.values()),
        topics=topics.topics,
        members=topics.members,
        edges=topics.edges,
        aliases=topics.aliases,
        claims=GROUPINGS.claims(build),
        voices=CLAIMS.current_extra(build, VoiceSpan),
        groupings=GROUPINGS.read(build, Grouping),
        verifications=VERIFICATIONS.read(build, Verification),
        conflicts=CONFLICTS.read(build, Conflict),
        declared_conflicts=CONFLICTS.read(build, DeclaredConflict),
        derivations=BELIEFS.read(build, Derivation),
        records=BELIEFS.read(build, UserRecord),
        beliefs=BELIEFS.read(build, Belief),
        supports=BELIEFS.read(build, Support),
        contradictions=BELIEFS.read(build, Contradiction),
        history=BELIEFS.read(build, BeliefVersion),
        syntheses=SYNTHESES.read(build, Synthesis),
        runs=read_runs(build.home),
    )
