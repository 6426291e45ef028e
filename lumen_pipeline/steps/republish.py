"""Show the journal in the store and the pages at once. No model or Dagster is loaded, and no run is waited for."""

from dataclasses import replace
from datetime import datetime

from lumen_pipeline.beliefs.settling import settle
from lumen_pipeline.beliefs.tabulating import tabulate
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.query.published import grounds_of, read_decisions, read_published
from lumen_pipeline.query.recall.stored import read_parts
from lumen_pipeline.query.standing_context import write_context_file
from lumen_pipeline.steps.overviews import kept_overviews
from lumen_pipeline.steps.records import record_tables
from lumen_pipeline.steps.ruled_claims import save_ruled_claims
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import StoreContents, publish
from lumen_pipeline.store.runs import last_run, read_runs
from lumen_pipeline.synthesis.compose import compose_pages
from lumen_pipeline.synthesis.export import ExportReport, export_pages
from lumen_pipeline.topics.topic_map import TopicMap


def republish(home: Home) -> ExportReport:
    """Publish the current store's claims again, under the journal as it is now.

    They are read from the store, not from `parquet/`, which a run in progress or a failed one leaves half new. The
    store keeps its clock, so that only the pages that a decision touches change.
    """
    with home.create().lock("publish"):
        save_ruled_claims(home)
        published, as_of = read_published(home)
        runs = read_runs(home)
        contents = under_journal(home, replace(published, runs=runs), as_of)
        publish(home, contents, as_of, record_tables(home, (contents, as_of)), read_parts(home))
        write_context_file(home)
        run = last_run(runs, "succeeded")
        finished_at = run.ended_at if run and run.ended_at else utc_now()
        pages = home.settings().pages
        return export_pages(home, pages, contents.syntheses, contents.topics, finished_at, contents.aliases)


def under_journal(home: Home, contents: StoreContents, as_of: datetime) -> StoreContents:
    """The contents with their beliefs and pages formed anew. The caller holds the publish lock."""
    summaries = {summary.summary_id: summary for summary in contents.summaries}
    topics = TopicMap(list(contents.topics), list(contents.members), [], [], summaries)
    grounds = grounds_of(home, contents, topics.topic_of_message())
    found = tabulate(grounds, settle(grounds, read_decisions(home)), as_of)
    rows = (found.beliefs, contents.claims, found.supports, found.contradictions, found.records)
    return replace(
        contents,
        beliefs=found.beliefs,
        supports=found.supports,
        contradictions=found.contradictions,
        history=found.history,
        derivations=found.derivations,
        records=found.records,
        syntheses=compose_pages(home, contents.topics, contents.edges, *rows, kept_overviews(home)),
    )
