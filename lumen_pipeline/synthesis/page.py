"""One topic's outline as Markdown."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from lumen_pipeline.beliefs.standing import REASONS
from lumen_pipeline.core.rows.pages import UNSORTED
from lumen_pipeline.core.rows.topics import Topic
from lumen_pipeline.core.text import one_line
from lumen_pipeline.core.times import local_day
from lumen_pipeline.synthesis.markup import month, render, with_front_matter
from lumen_pipeline.synthesis.outline import Outline

SHOWN = 15  # in each section; the rest follows the related topics, so the top of a page stays short


def page_name(topic: Topic) -> str:
    return f"{topic.slug}.md"


def write_page(
    topic: Topic, version: int, outline: Outline, brief: str, related: Sequence[Topic], topics: Mapping[str, Topic]
) -> str:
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
        rest = sorted(entries[SHOWN:], key=lambda entry: entry.last, reverse=True)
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
        shown=SHOWN,
        doubts=REASONS,
        related=related,
        topics=topics,
        page_name=page_name,
    )
    return with_front_matter(facts, body)
