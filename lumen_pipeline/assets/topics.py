"""From messages to topics."""

from functools import partial

import dagster as dg

from lumen_pipeline.assets.common import MONTHS, ONE_RUN, checks, code_version, every_month, schema, step
from lumen_pipeline.assets.evidence import messages
from lumen_pipeline.core.rows.beliefs import Alias
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.topics import Embedding, Summary, Topic, TopicEdge, TopicMember
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.suite import Models
from lumen_pipeline.resources.freshness import SETTINGS
from lumen_pipeline.resources.tables import Result, Rows, Tables
from lumen_pipeline.store.expectations import CheckResult
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.tables import WHOLE
from lumen_pipeline.topics.embeddings import embed_summaries, embeddings_from_arrow
from lumen_pipeline.topics.expectations import ALIASES, EDGES, EMBEDDINGS, MEMBERS, ONE_THEME, SUMMARIES, TOPICS
from lumen_pipeline.topics.stage import find_topics
from lumen_pipeline.topics.summaries import summarize
from lumen_pipeline.topics.topic_map import TopicMap
from lumen_pipeline.topics.update import CHANGED_SHARE


@dg.asset(
    deps=[messages],
    group_name="topics",
    kinds={"parquet"},
    partitions_def=MONTHS,
    backfill_policy=ONE_RUN,
    code_version=code_version("topics"),
    metadata=schema(Summary),
    check_specs=checks("summaries", SUMMARIES),
)
@step("Summarising conversations")
def summaries(tables: dg.ResourceParam[Tables]) -> Result:
    """A row is an upstream leaf summary, or else a digest of a stretch of conversation."""
    for months in tables.batches(tables.stale_months()):
        found = filter(tables.run.scope.includes, summarize(tables.conversations(messages, months)))
        tables.write_months(
            {SUMMARIES: tables.by_month(found, months)}, {Message: tables.read(messages, Message, months)}
        )
    return tables.result()


@dg.asset(
    deps=[messages, summaries],
    group_name="topics",
    kinds={"parquet"},
    partitions_def=MONTHS,
    backfill_policy=ONE_RUN,
    code_version=code_version("topics", "models"),
    metadata={**schema(Embedding), SETTINGS: ["embedding_model"]},
    check_specs=checks("embeddings", EMBEDDINGS),
)
@step("Embedding summaries")
def embeddings(tables: dg.ResourceParam[Tables], models: dg.ResourceParam[Models]) -> Result:
    """A row is the vector of one summary. A change of model rebuilds every month."""
    for months in tables.batches(tables.stale_months()):
        texts = tables.read(summaries, Summary, months)
        vectors = iter(embed_summaries(texts, models.embedder, tables.read(messages, Message, months)))
        by_month = {month: [next(vectors) for _ in tables.read(summaries, Summary, [month])] for month in months}
        tables.write_months({EMBEDDINGS: by_month}, {Summary: texts})
    return tables.result()


@dg.asset(
    deps=every_month(messages, summaries, embeddings),
    group_name="topics",
    kinds={"parquet"},
    code_version=code_version("topics"),
    metadata=schema(Topic),
    check_specs=checks("topics", TOPICS, MEMBERS, EDGES, ALIASES, ONE_THEME),
)
@step("Finding topics")
def topics(
    tables: dg.ResourceParam[Tables],
    home: dg.ResourceParam[Home],
    models: dg.ResourceParam[Models],
    llm: dg.ResourceParam[Llm],
) -> Result:
    """A row is a topic: found with UMAP and HDBSCAN, and between discoveries grown by tagging."""
    run, texts = tables.run, tables.read(summaries, Summary)
    vectors = [row for part in tables.read_arrow(embeddings, Embedding) for row in embeddings_from_arrow(part)]
    members_before = {member.summary_id for member in run.files.read("topics", WHOLE, TopicMember)}
    discover, conversations = run.is_discovery_due(), partial(tables.conversations, messages)
    changed_share = CHANGED_SHARE if run.discovery == "when_due" else 0
    found, mixed = find_topics(
        home, texts, vectors, conversations, models.embedder, llm, run.settings.topics, discover, changed_share
    )
    rows: Rows = {TOPICS: found.topics, MEMBERS: found.members, EDGES: found.edges, ALIASES: found.aliases}
    tables.write(rows, {Summary: texts})
    if discover:
        run.record_discovery()
    inside = len({member.summary_id for member in found.members})
    return tables.result(
        CheckResult.naming(ONE_THEME, "Topics that look like two", mixed),
        summaries_in_topics=inside,
        summaries_outside=len(texts) - inside,
        orphans_removed=len(members_before - {text.summary_id for text in texts}),
        edges=len(found.edges),
    )


def read_topic_map(tables: Tables) -> TopicMap:
    """Return the topics with their summaries, for an asset that declares both."""
    return TopicMap(
        tables.read(topics, Topic),
        tables.read(topics, TopicMember),
        tables.read(topics, TopicEdge),
        tables.read(topics, Alias),
        {summary.summary_id: summary for summary in tables.read(summaries, Summary)},
    )
