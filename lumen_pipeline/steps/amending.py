"""Publish decisions at the cost of what they touch. The result is that of `republish`.

The beliefs that the decisions reach are formed again, and replace their rows in a copy of the store. Only the pages
that show a change are composed, and only their beliefs are read.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from duckdb import DuckDBPyConnection

from lumen_pipeline.beliefs.decisions import Decision, read_decisions, read_entries
from lumen_pipeline.beliefs.formation import form_beliefs
from lumen_pipeline.beliefs.graph import gc_paused
from lumen_pipeline.beliefs.ruled_claims import save_ruled_claims
from lumen_pipeline.core.progress import working
from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.query.parts import read_part
from lumen_pipeline.query.projects import has_table
from lumen_pipeline.query.published import QUERIES, read_contents, read_formation
from lumen_pipeline.query.start import write_context_file
from lumen_pipeline.sql import script
from lumen_pipeline.steps.publishing import ExtraTables, export_again, formation_of, kept_overviews, republish
from lumen_pipeline.store.connection import opened
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import from_arrow
from lumen_pipeline.store.publish import (
    Formation,
    StoreContents,
    check_store,
    create_plain,
    give,
    give_ids,
    next_store,
    track_belief_ids,
)
from lumen_pipeline.synthesis.export import ExportReport
from lumen_pipeline.synthesis.pages import Composer, shown_entries
from lumen_pipeline.synthesis.placement import place_beliefs
from lumen_pipeline.synthesis.sections import with_filed_topics
from lumen_pipeline.synthesis.site import LastPages, Site

# What pages read: rows that no decision changes, small tables that one may change, and the chosen beliefs.
FIXED = {
    "topics": "FROM topics",
    "edges": "FROM topic_edges",
    "aliases": QUERIES["aliases"],
    "entities": "FROM entities",
    "entity_names": "FROM entity_names",
}
AMENDED = {"contradictions": "FROM contradictions", "records": "FROM records"}
CHOSEN = {
    "beliefs": "FROM beliefs SEMI JOIN given_chosen ON id = belief_id ORDER BY valid_from, belief_id",
    "claims": "FROM claims SEMI JOIN given_chosen ON id = belief_id",
    "supports": "SELECT claim_id, belief_id FROM claims SEMI JOIN given_chosen ON id = belief_id",
}
SUPPORTS = {"supports": "SELECT claim_id, belief_id FROM claims WHERE belief_id IS NOT NULL"}
REFLECTED = SUPPORTS | {
    "claims": "FROM claims WHERE belief_id IS NOT NULL",
    "history": "FROM belief_history",
    "conflicts": "FROM claim_conflicts",
    "aliases": "FROM aliases",
}


def publish_decisions(home: Home, extra: ExtraTables) -> ExportReport:
    """Bring the store, `context.md` and the pages up to date with the journal. No model is loaded."""
    with working("Publishing"), home.create().lock("publish"), gc_paused():
        decisions = read_decisions(home)
        formation = formation_of(home, decisions)
        if (changed := _changed_decisions(home, formation)) is None:
            return republish(home, extra)
        save_ruled_claims(home)
        with next_store(home, from_current=True) as db:
            ((as_of,),) = db.sql("SELECT as_of FROM store_info").fetchall()
            contents = read_contents(db, StoreContents(user=home.settings().user, formation=[formation]), FIXED)
            contents = _amend_beliefs(home, db, contents, decisions, changed, as_of)
            pages = _amend_pages(home, db, contents)
            if _concerns_reflection(db, changed):
                create_plain(db, extra(home, (read_contents(db, contents, REFLECTED), as_of)))
            check_store(db, "belief_checks")
        write_context_file(home)
        return export_again(home, replace(contents, syntheses=pages))


def _changed_decisions(home: Home, formation: Formation) -> list[Decision] | None:
    """Return the decisions made or undone since the store was formed, or None if more than that has changed."""
    if not home.database.exists():
        return None
    with opened(home) as db:
        published = read_formation(db)
    if not published or published.settings != formation.settings:
        return None
    ids = set(published.decision_ids).symmetric_difference(formation.decision_ids)
    found = read_entries(home, ids)
    return found if len(found) == len(ids) else None


def _amend_beliefs(
    home: Home,
    db: DuckDBPyConnection,
    contents: StoreContents,
    decisions: Sequence[Decision],
    changed: Collection[Decision],
    as_of: datetime,
) -> StoreContents:
    """Form and place the beliefs that the changed decisions reach. Return the contents with all placements."""
    part, inputs = read_part(home, db, [*decisions, *changed], {each.entry_id for each in changed})
    found = form_beliefs(inputs, [each for each in decisions if each.entry_id in part.names], as_of)
    give_ids(db, "claim_ids", part.claim_ids)
    contents = read_contents(db, contents, {"filings": "FROM filings SEMI JOIN given_claim_ids ON id = claim_id"})
    found = with_filed_topics(found, contents.filings, {topic.topic_id for topic in contents.topics})
    tables = ("beliefs", "supports", "contradictions", "history", "derivations", "records")
    give(db, replace(contents, **{name: getattr(found, name) for name in tables}), (*tables, "formation"))
    give(db, contents, ["entities", "entity_names"])
    give_ids(db, "names", part.names)
    db.execute(script("given_views"))
    db.execute(script("amend"))
    if db.sql("FROM moved").fetchall():
        aliases = track_belief_ids(home, read_contents(db, contents, SUPPORTS).supports)
        give(db, replace(contents, aliases=aliases), ["aliases"])
        db.execute(script("amend_aliases"))
    contents = read_contents(db, contents, AMENDED)
    formed = _with_beliefs(db, contents, [belief.belief_id for belief in found.beliefs])
    give(db, replace(contents, placements=place_beliefs(formed, shown_entries(formed))), ["placements"])
    db.execute(script("amend_placements"))
    return read_contents(db, contents, {"placements": "FROM internal.placements"})


def _with_beliefs(db: DuckDBPyConnection, contents: StoreContents, belief_ids: Collection[str]) -> StoreContents:
    """Return the contents with these beliefs and their claims."""
    give_ids(db, "chosen", belief_ids)
    return read_contents(db, contents, CHOSEN)


def _concerns_reflection(db: DuckDBPyConnection, changed: Iterable[Decision]) -> bool:
    """Return True if reflection's tables may have changed. An answer to a question is recorded in a reason."""
    if any(change.reason for each in changed for change in each.changes) or not has_table(db, "consulted_beliefs"):
        return True
    return bool(db.sql(script("select_reflected_change")).fetchall())


def _amend_pages(home: Home, db: DuckDBPyConnection, contents: StoreContents) -> list[Synthesis]:
    """Compose the pages that have changed. Return their versions, and the latest of each other page."""
    site = Site(contents)
    give(db, replace(contents, sections=[*site.sections.values()]), ["sections"])
    last = LastPages(
        dict(db.sql("SELECT topic_id, arg_max(path, version) FROM syntheses GROUP BY ALL").fetchall()),
        dict(db.sql("SELECT page_id, list(belief_id) FROM page_beliefs GROUP BY ALL").fetchall()),
        [key for (key,) in db.sql(script("select_amended_beliefs")).fetchall()],
    )
    outdated = site.outdated(last)
    shown = _with_beliefs(db, contents, site.beliefs_for(outdated, contents.contradictions))
    pages = Composer(home, site, shown, shown_entries(shown)).compose(outdated, kept_overviews(home))
    give(db, pages, ["syntheses", "page_beliefs"])
    give_ids(db, "pages", site.pages)
    db.execute(script("amend_pages"))
    others = db.sql(script("select_latest_pages"), params={"without": list(outdated)})
    return [*pages.syntheses, *from_arrow(Synthesis, others.to_arrow_table())]
