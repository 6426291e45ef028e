"""Turn beliefs into versioned Markdown pages, each with its brief. No file is written here."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import tzinfo
from itertools import groupby

from lumen_pipeline.beliefs.model import DOUBT_REASONS
from lumen_pipeline.core.rows.beliefs import Belief, Contradiction, Support, UserRecord
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.pages import UNSORTED, Synthesis
from lumen_pipeline.core.rows.topics import Topic, TopicEdge
from lumen_pipeline.core.text import estimate_tokens, one_line
from lumen_pipeline.core.times import local_day
from lumen_pipeline.store.home import Home
from lumen_pipeline.synthesis.history import read_versions
from lumen_pipeline.synthesis.markup import day, month, render, text, with_front_matter
from lumen_pipeline.synthesis.outline import Entry, Outline, Pair, outline_pages

MAX_RELATED = 5

OverviewWriter = Callable[[Mapping[str, Outline]], Mapping[str, str]]

SECTION_LENGTH = 15  # in each section; the rest follows the related topics, so the top of a page stays short

BRIEF_TOKENS = 400
BRIEF_STATEMENTS = 7
BRIEF_TENSIONS = 2
NOTHING_CURRENT = "Nothing on this topic is both current and certain."


def compose_pages(
    home: Home,
    topics: Sequence[Topic],
    edges: Sequence[TopicEdge],
    beliefs: Sequence[Belief],
    claims: Sequence[Claim],
    supports: Sequence[Support],
    contradictions: Sequence[Contradiction],
    records: Sequence[UserRecord] = (),
    write: OverviewWriter | None = None,
) -> list[Synthesis]:
    """Return every version of every current page, with a new one for each page that now reads differently."""
    by_id = {topic.topic_id: topic for topic in topics}
    withdrawn = {record.record_id for record in records if record.state != "standing"}
    quotable = [claim for claim in claims if claim.message_key not in withdrawn]
    outlines = outline_pages(set(by_id), beliefs, quotable, supports, contradictions, home.zone())
    for topic_id, overview in write(outlines).items() if write else ():
        outlines[topic_id].overview = overview
    by_id[UNSORTED] = Topic(UNSORTED, "Everything else", UNSORTED)
    neighbours = _neighbours(edges, outlines)
    syntheses = []
    for topic_id, outline in sorted(outlines.items()):
        related = sorted((by_id[other] for other in neighbours[topic_id]), key=lambda topic: topic.label.casefold())
        versions = read_versions(home, topic_id)
        latest = versions[-1].version if versions else 0
        if not versions or versions[-1] != _synthesis(by_id[topic_id], latest, outline, related, by_id):
            versions.append(_synthesis(by_id[topic_id], latest + 1, outline, related, by_id))
        syntheses += versions
    return syntheses


def page_name(topic: Topic) -> str:
    """Return the file name of a topic's page."""
    return f"{topic.slug}.md"


def write_page(
    topic: Topic, version: int, outline: Outline, brief: str, related: Sequence[Topic], topics: Mapping[str, Topic]
) -> str:
    """Render one topic's outline as Markdown."""
    zone = outline.zone
    claims = [claim for entry in outline.entries for claim in entry.claims]
    days = sorted(local_day(order[0], zone) for entry in outline.entries for order in (entry.first, entry.last))
    facts: dict[str, object] = {
        "generator": "lumen",
        "topic_id": topic.topic_id,
        "title": one_line(topic.label),
        "version": version,
        "beliefs": sum(entry.current for entry in outline.entries),
        "claim_count": len(claims),
        "conversations": len({claim.conversation_key for claim in claims}),
        "tensions": len(outline.tensions),
        "changes": len(outline.changes),
    }
    if days:
        facts |= {"first_said": days[0], "last_said": days[-1].replace()}  # a copy, or YAML would write an alias
    overflow = {}
    for section, entries in outline.sections.items():
        rest = sorted(entries[SECTION_LENGTH:], key=lambda entry: entry.last, reverse=True)
        months = groupby(rest, lambda entry: month(local_day(entry.last[0], zone)))
        overflow[section] = [(name, list(rows)) for name, rows in months]
    body = render(
        "page.md.j2",
        zone=zone,
        topic=topic,
        unsorted=topic.topic_id == UNSORTED,
        facts=facts,
        brief=brief,
        outline=outline,
        overflow=overflow,
        shown=SECTION_LENGTH,
        doubts=DOUBT_REASONS,
        related=related,
        topics=topics,
        page_name=page_name,
    )
    return with_front_matter(facts, body)


def write_brief(outline: Outline) -> str:
    """Return the few lines to read first: what is current and sure, then the newest tensions."""
    zone = outline.zone
    pairs = [pair for pair in outline.tensions if _is_sure(pair.earlier) and _is_sure(pair.later)]
    contested = {entry.belief.belief_id for pair in pairs for entry in (pair.earlier, pair.later)}
    # Not from the outline's sections, which also lack a sure belief whose only rival is unsure.
    sections = defaultdict(list)
    for entry in outline.entries:
        if entry.current and _is_sure(entry) and entry.belief.belief_id not in contested:
            sections[entry.section].append(entry)
    declared = [entry for entry in sections["declared"] if entry.belief.band in ("HIGH", "MED")]
    firm = [*declared, *sections["established"], *sections["stated"]]
    tensions = [_tension(pair, zone) for pair in pairs[:BRIEF_TENSIONS]]
    # Tensions get their share of the budget first: a brief that drops one claims more agreement than there is.
    tensions = _within(tensions, BRIEF_TOKENS // 2)
    budget = BRIEF_TOKENS - sum(estimate_tokens(line) + 1 for line in tensions)
    statements = _within([f"- {_dated(entry, zone)}" for entry in firm[:BRIEF_STATEMENTS]], budget)
    if not statements:
        fading = sections["fading"][:BRIEF_STATEMENTS]
        statements = _within([f"- May be out of date: {_dated(entry, zone)}" for entry in fading], budget)
    return "\n".join(statements + tensions) or NOTHING_CURRENT


def _synthesis(
    topic: Topic, version: int, outline: Outline, related: Sequence[Topic], topics: Mapping[str, Topic]
) -> Synthesis:
    brief = write_brief(outline)
    markdown = write_page(topic, version, outline, brief, related, topics)
    return Synthesis(topic.topic_id, version, page_name(topic), markdown, brief)


def _neighbours(edges: Sequence[TopicEdge], outlines: Mapping[str, Outline]) -> dict[str, list[str]]:
    """Return the closest topics of each, among those that have beliefs."""
    neighbours: dict[str, list[str]] = defaultdict(list)
    for edge in sorted(edges, key=lambda edge: (-edge.weight, edge.topic_a, edge.topic_b)):
        for here, there in ((edge.topic_a, edge.topic_b), (edge.topic_b, edge.topic_a)):
            if there in outlines and outlines[there].entries and len(neighbours[here]) < MAX_RELATED:
                neighbours[here].append(there)
    return neighbours


def _within(lines: list[str], budget: int) -> list[str]:
    """Return the lines that fit in a budget of tokens."""
    kept = []
    for line in lines:
        cost = estimate_tokens(line) + 1
        if cost <= budget:
            kept.append(line)
            budget -= cost
    return kept


def _is_sure(entry: Entry) -> bool:
    return entry.belief.sure and entry.belief.origin != "inferred"


def _tension(pair: Pair, zone: tzinfo) -> str:
    if pair.contradiction and pair.contradiction.kind == "possible":
        return f"- Possibly changed: {_dated(pair.earlier, zone)} Said later: {_dated(pair.later, zone)}"
    return f"- Unresolved: {_dated(pair.earlier, zone)} Against that: {_dated(pair.later, zone)}"


def _dated(entry: Entry, zone: tzinfo) -> str:
    return f"{text(entry.belief.statement).removesuffix('.')} ({day(entry.belief.last_confirmed_at, zone)})."
