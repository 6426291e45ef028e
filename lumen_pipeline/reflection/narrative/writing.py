"""Write today's digest from the published store, if there is news."""

from collections.abc import Mapping, Sequence

from lumen_pipeline.core.rows.beliefs import Support
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.findings import Finding
from lumen_pipeline.core.rows.questions import Question
from lumen_pipeline.reflection.goals.book import read_goals
from lumen_pipeline.reflection.narrative.choosing import Digest, choose
from lumen_pipeline.reflection.narrative.news import TOLD, News
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.store.connection import fetch_all
from lumen_pipeline.store.parquet import from_arrow
from lumen_pipeline.synthesis.export import export_digests
from lumen_pipeline.synthesis.history import record_digest
from lumen_pipeline.synthesis.markup import day, render, with_front_matter
from lumen_pipeline.synthesis.outline import outline_pages
from lumen_pipeline.synthesis.pages import OverviewWriter

QUERIES = (
    "FROM claims WHERE belief_id IS NOT NULL",
    "SELECT claim_id, belief_id FROM claims WHERE belief_id IS NOT NULL",
    "SELECT old_id, id FROM aliases",
    "SELECT DISTINCT topic_id, label, path FROM topics JOIN syntheses USING (topic_id) WHERE path = slug || '.md'",
)


def write_digest(
    tick: Tick,
    questions: Sequence[Question],
    findings: Sequence[Finding],
    asked: Mapping[str, str],
    writer: OverviewWriter | None,
) -> bool:
    """`questions` are the open ones by rank, and `asked` has the text of those that the findings answer."""
    claims, supports, aliases, topics = fetch_all(tick.home, [(query, None) for query in QUERIES])
    pages = {row["topic_id"]: (row["label"], row["path"]) for row in topics.to_pylist()}
    rows = (from_arrow(Claim, claims), from_arrow(Support, supports), tick.contradictions)
    outlines = outline_pages(set(pages), list(tick.beliefs.values()), *rows, tick.zone)
    told = TOLD.read(tick.home)
    news = News.after(told, {row["old_id"]: row["id"] for row in aliases.to_pylist()}, day(tick.now, tick.zone))
    links = [each for each in reversed(tick.thoughts) if each.kind == "resonance"]
    digest = choose(news, tick.now, tick.zone, outlines, questions, read_goals(tick.home, tick.now), findings, links)
    if not (news.any_untold and digest.has_news):
        return False
    overview = writer({"digest": digest.outline}).get("digest", "") if writer else ""
    record_digest(tick.home, tick.home.today(tick.now), _page(digest, pages, asked, overview))
    export_digests(tick.home)
    # Last, so that a crash repeats a digest and never loses one.
    TOLD.write(tick.home, news.told)
    return True


def _page(digest: Digest, pages: Mapping[str, tuple[str, str]], asked: Mapping[str, str], overview: str) -> str:
    conversations = len({claim.conversation_key for entry in digest.new for claim in entry.claims})
    body = render(
        "digest.md.j2",
        zone=digest.zone,
        digest=digest,
        pages=pages,
        asked=asked,
        overview=overview,
        conversations=conversations,
    )
    return with_front_matter({"generator": "lumen", "title": f"Digest of {day(digest.now, digest.zone)}"}, body)
