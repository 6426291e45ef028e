"""Turn beliefs into versioned Markdown pages, each with its brief. No file is written here."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import cache

from lumen_pipeline.beliefs.graph import gc_paused
from lumen_pipeline.core.rows.pages import (
    PROFILE,
    SECTION_TITLES,
    TIMELINE,
    PageBelief,
    Synthesis,
)
from lumen_pipeline.core.text import one_line
from lumen_pipeline.core.times import local_day
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import StoreContents
from lumen_pipeline.synthesis.brief import write_brief
from lumen_pipeline.synthesis.history import read_versions
from lumen_pipeline.synthesis.layout import (
    OPEN_LEADS,
    Group,
    Line,
    Prose,
    lay_out,
    tension_lines,
    timeline_groups,
)
from lumen_pipeline.synthesis.lines import LineWriter, Wording
from lumen_pipeline.synthesis.markup import render, text, with_front_matter
from lumen_pipeline.synthesis.outline import Entry, Outline, entries_of, outlines_of
from lumen_pipeline.synthesis.placement import place_beliefs
from lumen_pipeline.synthesis.site import Page, Site

ZONE_MARGIN = timedelta(days=2)

OverviewWriter = Callable[[Mapping[str, Outline]], Mapping[str, Prose]]
SECTION_ORDER = {section: number for number, section in enumerate(SECTION_TITLES)}


def compose_pages(home: Home, contents: StoreContents, write: OverviewWriter | None = None) -> StoreContents:
    """Return the contents with all their pages, and a new version of each page that now reads differently."""
    with gc_paused():
        entries = shown_entries(contents)
        contents = replace(contents, placements=place_beliefs(contents, entries))
        site = Site(contents)
    return Composer(home, site, contents, entries).compose(site.pages.keys(), write)


def shown_entries(contents: StoreContents) -> dict[str, Entry]:
    """Return the beliefs that pages show, with the claims that may be quoted."""
    withdrawn = {record.record_id for record in contents.records if record.state != "standing"}
    quotable = [claim for claim in contents.claims if claim.message_key not in withdrawn]
    return entries_of({topic.topic_id for topic in contents.topics}, contents.beliefs, quotable, contents.supports)


class Composer:
    """Writes pages of a site. `entries` must hold the beliefs that `Site.beliefs_for` names for those pages."""

    def __init__(self, home: Home, site: Site, contents: StoreContents, entries: Mapping[str, Entry]) -> None:
        self.home, self.site, self.contents, self.entries = home, site, contents, entries
        self.zone = home.zone()
        self.wording = Wording(self.zone)
        self.user = next((entity.name for entity in contents.entities if entity.kind == "user"), contents.user)
        self.essential = {key for key, row in site.sections.items() if row.essential}

    def compose(self, page_ids: Collection[str], write: OverviewWriter | None) -> StoreContents:
        """Return the contents with every version of these pages, their beliefs, and the sections of all beliefs."""
        site = self.site
        with gc_paused():
            outlines = outlines_of(page_ids, self.entries, site.pages_of, self.contents.contradictions, self.zone)
        prose = write({key: each for key, each in outlines.items() if key not in (PROFILE, TIMELINE)}) if write else {}
        syntheses, page_beliefs = [], []
        with gc_paused():
            for page_id, outline in outlines.items():
                page = site.pages[page_id]
                facts, body, cited = self._write(page, outline, prose.get(page_id, ()))
                versions, brief = read_versions(self.home, page_id), write_brief(outline)
                latest = versions[-1].version if versions else 0
                drafts = (
                    Synthesis(page_id, number, page.path, with_front_matter(facts | {"version": number}, body), brief)
                    for number in (latest, latest + 1)
                )
                syntheses += versions if next(drafts) in versions[-1:] else [*versions, next(drafts)]
                page_beliefs += [PageBelief(page_id, belief_id) for belief_id in sorted(cited)]
        return replace(
            self.contents, syntheses=syntheses, sections=[*site.sections.values()], page_beliefs=page_beliefs
        )

    def _write(self, page: Page, outline: Outline, prose: Prose) -> tuple[dict[str, object], str, Collection[str]]:
        """Return a page's front matter, with a blank for the version, its body, and the beliefs that it cites."""

        @cache
        def href(path: str) -> str:
            return posixpath.relpath(f"/{path}", posixpath.dirname(f"/{page.path}"))

        def link(other: Page | None) -> str:
            return f"[{text(other.title)}]({href(other.path)})" if other else ""

        parts: dict[str, object]
        if page.kind == "profile":
            parts = {"user": self.user, "groups": self._profile(outline), "open": tension_lines(outline.tensions)}
        elif page.kind == "timeline":
            parts = {"groups": timeline_groups(outline.entries, outline.changes, self.zone)}
        else:
            layout = lay_out(outline, lambda entry: self._group(page, entry), self.essential, page.kind == "project")
            parts = {"layout": layout, "prose": prose}
        facts = _facts(page, outline)
        lines = LineWriter(self.wording, lambda entry: link(self._other_project(page, entry)))
        body = render(
            f"{page.kind if page.kind in (PROFILE, TIMELINE) else 'page'}.md.j2",
            page=page,
            facts=facts,
            lines=lines,
            related=self.site.related(page, (entry.id for entry in outline.entries)),
            href=href,
            link=link,
            **parts,
        )
        return facts, body, lines.cited

    def _group(self, page: Page, entry: Entry) -> tuple[int, str]:
        row, pages = self.site.shown[entry.id], self.site.pages
        if page.page_id == f"{PROFILE}.people":
            # Its own entity first. Those with too little to say for a page are listed together.
            about = [key for key in (row.entity_id, *row.named) if key in pages]
            return (0, pages[about[0]].title) if about else (1, "Others")
        if page.kind != "project":
            return 0, ""
        section = row.section if row.project_id == page.page_id else "overview"
        return SECTION_ORDER[section], SECTION_TITLES[section]

    def _profile(self, outline: Outline) -> list[Group]:
        """Return the profile's lines by section. The essentials come first, and of those the latest."""
        contested = {entry.id for pair in outline.tensions for entry in (pair.earlier, pair.later)}
        lines, sections, pages = defaultdict(list), self.site.sections, self.site.pages
        for entry in sorted(outline.entries, key=lambda entry: sections[entry.id].rank or 0):
            if entry.id not in contested:
                lines[sections[entry.id].section].append(Line(entry, OPEN_LEADS.get(entry.standing, "")))
        return [
            Group(title, lines[section], page.path if (page := pages.get(f"{PROFILE}.{section}")) else "")
            for section, title in SECTION_TITLES.items()
            if lines[section]
        ]

    def _other_project(self, page: Page, entry: Entry) -> Page | None:
        """Return the page of a belief's project, unless the reader knows which it is."""
        row = self.site.shown[entry.id]
        return None if row.project_id in (page.page_id, *row.named) else self.site.pages.get(row.project_id or "")


def _facts(page: Page, outline: Outline) -> dict[str, object]:
    claims = [claim for entry in outline.entries for claim in entry.claims]
    moments = sorted({order[0] for entry in outline.entries for order in (entry.first, entry.last)})
    # Days are not quite in the order of their moments, as a bare date has no zone.
    ends = (each for each in moments if each - moments[0] < ZONE_MARGIN or moments[-1] - each < ZONE_MARGIN)
    days = sorted(local_day(moment, outline.zone) for moment in ends)
    facts: dict[str, object] = {
        "generator": "lumen",
        "topic_id": page.page_id,
        "title": one_line(page.title),
        "version": None,
        "beliefs": sum(entry.current for entry in outline.entries),
        "claim_count": len(claims),
        "conversations": len({claim.conversation_key for claim in claims}),
        "tensions": len(outline.tensions),
        "changes": len(outline.changes),
    }
    if days:
        facts |= {"first_said": days[0], "last_said": days[-1].replace()}  # a copy, or YAML would write an alias
    return facts
