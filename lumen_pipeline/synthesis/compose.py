"""Beliefs to versioned pages. Nothing is written here, so a failed check leaves no trace."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from lumen_pipeline.core.rows.beliefs import Belief, Contradiction, Support, UserRecord
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.pages import UNSORTED, Synthesis
from lumen_pipeline.core.rows.topics import Topic, TopicEdge
from lumen_pipeline.store.home import Home
from lumen_pipeline.synthesis.brief import write_brief
from lumen_pipeline.synthesis.outline import Outline, outline_pages
from lumen_pipeline.synthesis.page import page_name, write_page
from lumen_pipeline.synthesis.versions import read_versions

MAX_RELATED = 5

Writer = Callable[[Mapping[str, Outline]], Mapping[str, str]]


def compose_pages(
    home: Home,
    topics: Sequence[Topic],
    edges: Sequence[TopicEdge],
    beliefs: Sequence[Belief],
    claims: Sequence[Claim],
    supports: Sequence[Support],
    contradictions: Sequence[Contradiction],
    records: Sequence[UserRecord] = (),
    write: Writer | None = None,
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


def _synthesis(
    topic: Topic, version: int, outline: Outline, related: Sequence[Topic], topics: Mapping[str, Topic]
) -> Synthesis:
    brief = write_brief(outline)
    markdown = write_page(topic, version, outline, brief, related, topics)
    return Synthesis(topic.topic_id, version, page_name(topic), markdown, brief)


def _neighbours(edges: Sequence[TopicEdge], outlines: Mapping[str, Outline]) -> dict[str, list[str]]:
    """The closest topics that have something to read."""
    neighbours: dict[str, list[str]] = defaultdict(list)
    for edge in sorted(edges, key=lambda edge: (-edge.weight, edge.topic_a, edge.topic_b)):
        for here, there in ((edge.topic_a, edge.topic_b), (edge.topic_b, edge.topic_a)):
            if there in outlines and outlines[there].entries and len(neighbours[here]) < MAX_RELATED:
                neighbours[here].append(there)
    return neighbours
