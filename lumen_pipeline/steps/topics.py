"""Topics over every month that has been built."""

from datetime import timedelta

import numpy as np

from lumen_pipeline.core.rows.beliefs import Alias
from lumen_pipeline.core.rows.topics import Embedding, Summary, Topic, TopicEdge, TopicMember
from lumen_pipeline.errors import LumenError
from lumen_pipeline.steps.context import Outcome, Rows, RunContext, check
from lumen_pipeline.steps.months import EMBEDDINGS, SUMMARIES
from lumen_pipeline.store.checks.warnings import ONE_THEME, split_topics
from lumen_pipeline.store.expectations import checks_for
from lumen_pipeline.store.parquet import read_as
from lumen_pipeline.store.tables import WHOLE, Manifest
from lumen_pipeline.topics.decisions import Plan, make_plan, read_decisions
from lumen_pipeline.topics.labels import relabel
from lumen_pipeline.topics.state import read_state
from lumen_pipeline.topics.topic_map import TopicMap, find_mixed_topics
from lumen_pipeline.topics.update import update_topics

NAME = "topics"
CHECKS = (*checks_for(Topic, TopicMember, TopicEdge, Alias), ONE_THEME)

LAST_DISCOVERY = "discovery"  # a part that holds only a manifest, for its time
DISCOVERY_INTERVAL = timedelta(hours=12)


def build_topics(build: RunContext) -> Outcome:
    summaries = SUMMARIES.current(build)
    EMBEDDINGS.refresh(build, SUMMARIES.built(build))
    embeddings = [row for month in EMBEDDINGS.built(build) for row in _read_embeddings(build, month)]
    orphans = {member.summary_id for member in build.tables.read(NAME, WHOLE, TopicMember)}
    orphans -= {summary.summary_id for summary in summaries}

    discover = is_discovery_due(build)
    plan, settings = _plan(build, summaries), build.settings.topics
    found = update_topics(build.home, summaries, embeddings, build.models.embedder, settings, discover, plan)
    if build.llm.serves("label"):
        found = relabel(found, read_state(build.home), build.llm)
    tables: Rows = {Topic: found.topics, TopicMember: found.members, TopicEdge: found.edges, Alias: found.aliases}
    findings = check(NAME, tables, {Summary: summaries})
    manifest = Manifest(
        inputs={"code": SUMMARIES.version, "model": build.settings.models.embedding},
        rows=len(found.topics),
        checks=tuple(finding.check.name for finding in findings),
        built_at=build.now,
    )
    build.write(NAME, WHOLE, tables, manifest)
    if discover:
        build.tables.write(NAME, LAST_DISCOVERY, {}, manifest)

    inside = len({member.summary_id for member in found.members})
    counts = {
        "summaries_in_topics": inside,
        "summaries_outside": len(summaries) - inside,
        "orphans_removed": len(orphans),
        "edges": len(found.edges),
    }
    merged = set(plan.merged_into.values())
    mixed = [topic_id for topic_id in find_mixed_topics(found, embeddings) if topic_id not in merged]
    return Outcome(len(found.topics), [*findings, split_topics(mixed)], counts)


def read_topics(build: RunContext) -> TopicMap:
    """The topics as last built, less the members whose summary has gone since."""
    manifest = build.tables.manifest(NAME, WHOLE)
    if manifest is None or not manifest.inputs:
        raise LumenError(f"{NAME} has not been built: materialize it first")
    summaries = {summary.summary_id: summary for summary in SUMMARIES.current(build)}
    return TopicMap(
        build.read(NAME, WHOLE, Topic),
        [member for member in build.read(NAME, WHOLE, TopicMember) if member.summary_id in summaries],
        build.read(NAME, WHOLE, TopicEdge),
        build.read(NAME, WHOLE, Alias),
        summaries,
    )


def _read_embeddings(build: RunContext, month: str) -> list[Embedding]:
    """Their vectors are arrays. As tuples they would take eight times the memory, and seconds to make."""
    table = read_as(build.tables.file(EMBEDDINGS.name, month, Embedding), Embedding)
    if not len(table):
        return []
    vectors = table["vector"].combine_chunks().flatten().to_numpy().astype(np.float32).reshape(len(table), -1)
    rest = table.drop_columns("vector").to_pylist()
    return [Embedding(vector=vector, **row) for vector, row in zip(vectors, rest, strict=True)]


def _plan(build: RunContext, summaries: list[Summary]) -> Plan:
    decisions = read_decisions(build.home)
    messages = build.messages() if any(decision.imported for decision in decisions) else []
    source_ids = {message.message_key: message.message_id for message in messages if message.role == "summary"}
    return make_plan(decisions, summaries, source_ids)


def is_discovery_due(build: RunContext) -> bool:
    if build.discovery != "when_due":
        return build.discovery == "always"
    last = build.tables.manifest(NAME, LAST_DISCOVERY)
    return last is None or build.now - last.built_at >= DISCOVERY_INTERVAL
