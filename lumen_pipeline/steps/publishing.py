"""Publish the store and the pages: at the end of a run, or at once after a decision."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from lumen_pipeline.beliefs.decisions import Decision, read_decisions
from lumen_pipeline.beliefs.formation import BeliefInputs, form_beliefs
from lumen_pipeline.beliefs.frames import read_frames
from lumen_pipeline.beliefs.graph import gc_paused
from lumen_pipeline.beliefs.ruled_claims import follow_requoted, save_ruled_claims
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import SkippedRecord
from lumen_pipeline.core.rows.runs import LlmFailure, Usage
from lumen_pipeline.core.settings.sections import ModelSettings
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.llm.usage import UsageLog
from lumen_pipeline.query.published import read_published
from lumen_pipeline.query.recall.catalogue import read_index_parts
from lumen_pipeline.query.start import write_context_file
from lumen_pipeline.sources.ledger import Ledger
from lumen_pipeline.steps.imported import imported_tables
from lumen_pipeline.steps.llm import llm_for_run
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.store.publish import Formation, PlainTable, StoreContents, publish
from lumen_pipeline.store.runs import last_run, read_runs
from lumen_pipeline.store.tables import Manifest
from lumen_pipeline.synthesis.export import ExportReport, export_pages
from lumen_pipeline.synthesis.pages import OverviewWriter, compose_pages
from lumen_pipeline.synthesis.sections import with_filed_topics

if TYPE_CHECKING:
    from lumen_pipeline.steps.context import RunContext

Upcoming = tuple[StoreContents, datetime]
"""The store that is about to be published, and its clock."""
ExtraTables = Callable[[Home, Upcoming | None], Sequence[PlainTable]]
"""Returns tables that the store carries for others, such as reflection."""


def publish_run(
    run: "RunContext", contents: StoreContents, formed: Manifest, search: Mapping[str, bytes], extra: ExtraTables
) -> ExportReport:
    """Publish what a run has built. `formed` is the manifest of the beliefs, which an earlier run may have formed."""
    home, as_of = run.home, formed.as_of or run.clock
    with home.lock("publish"), gc_paused():
        # Read before the mark, so that it holds no decision that the mark does not.
        contents = replace(contents, formation=[formation_of(home, read_decisions(home))])
        if formed.journal != Journal(home).mark():
            contents = with_current_beliefs(home, contents, as_of)
        supported = {support.claim_id for support in contents.supports}
        follow_requoted(home, [claim for claim in contents.claims if claim.claim_id in supported])
        publish_store(home, contents, as_of, search, extra)
        run.published = {name: len(getattr(contents, name)) for name in ("messages", "topics", "claims", "beliefs")}
        return export_pages(home, run.settings.pages, contents.syntheses, contents.topics, utc_now(), contents.aliases)


def republish(home: Home, extra: ExtraTables) -> ExportReport:
    """Publish the current store's claims again, under the journal as it is now. No model is loaded.

    They are read from the store, not from `parquet/`, which a run in progress or a failed one leaves half new. The
    store keeps its clock, so that only the pages that a decision touches change.
    """
    with home.create().lock("publish"):
        save_ruled_claims(home)
        published, as_of = read_published(home)
        contents = with_current_beliefs(home, replace(published, runs=read_runs(home)), as_of)
        publish_store(home, contents, as_of, read_index_parts(home), extra)
        return export_again(home, contents)


def export_again(home: Home, contents: StoreContents) -> ExportReport:
    """Export the pages between runs. The index keeps the time of the last."""
    run = last_run(read_runs(home), "succeeded")
    finished_at = run.ended_at if run and run.ended_at else utc_now()
    return export_pages(home, home.settings().pages, contents.syntheses, contents.topics, finished_at, contents.aliases)


def formation_of(home: Home, decisions: Sequence[Decision]) -> Formation:
    """Return what beliefs and pages depend on, besides the rows that they are formed from."""
    settings = home.settings()
    llm = llm_for_run(home, settings.llm, ResultCache(home.cache)).settings.model_dump_json()
    formed_under = (version("lumen-pipeline"), read_frames(home), home.zone(), settings.user, llm)
    return Formation(content_hash(*formed_under), tuple(decision.entry_id for decision in decisions))


def with_current_beliefs(home: Home, contents: StoreContents, as_of: datetime) -> StoreContents:
    """Return the contents with their beliefs and pages formed anew. The caller holds the publish lock."""
    decisions = read_decisions(home)
    found = form_beliefs(BeliefInputs.from_store(home, contents), decisions, as_of)
    found = with_filed_topics(found, contents.filings, {topic.topic_id for topic in contents.topics})
    contents = replace(
        contents,
        beliefs=found.beliefs,
        supports=found.supports,
        contradictions=found.contradictions,
        history=found.history,
        derivations=found.derivations,
        records=found.records,
        formation=[formation_of(home, decisions)],
    )
    return compose_pages(home, contents, kept_overviews(home))


def publish_store(
    home: Home, contents: StoreContents, as_of: datetime, search: Mapping[str, bytes], extra: ExtraTables
) -> None:
    """Swap in a store of these contents, and write `context.md` from it. The caller holds the publish lock."""
    publish(home, contents, as_of, lambda given: [*record_tables(home), *extra(home, (given, as_of))], search)
    write_context_file(home)


def record_tables(home: Home) -> list[PlainTable]:
    """Return the home's records that the store shows as they are."""
    log = UsageLog(home.history)
    failures = log.failures()
    answered = ResultCache(home.cache).lookup(list(failures))
    return [
        PlainTable("skipped_records", SkippedRecord, Ledger(home).skipped()),
        PlainTable("llm_usage", Usage, log.calls()),
        PlainTable("llm_failures", LlmFailure, [row for key, row in failures.items() if key not in answered]),
        *imported_tables(home),
    ]


def overview_writer(llm: Llm) -> OverviewWriter | None:
    """Return what writes the pages' overviews, if an LLM does. Without one, a correction skips these slow imports."""
    if not llm.serves("write"):
        return None
    from lumen_pipeline.claims.llm.contradictions import judge_tensions
    from lumen_pipeline.claims.llm.verification import check_sentences
    from lumen_pipeline.models.suite import Models
    from lumen_pipeline.synthesis.prose import write_overviews

    reader = Models(ModelSettings(), llm.accounts.results).verifier
    return partial(write_overviews, llm, partial(check_sentences, llm, reader), partial(judge_tensions, llm))


def kept_overviews(home: Home) -> OverviewWriter | None:
    """Return a writer that uses kept answers only: a page whose beliefs have changed is plain until the next run."""
    llm = llm_for_run(home, home.settings().llm, ResultCache(home.cache))
    llm.may_call = False
    return overview_writer(llm)
