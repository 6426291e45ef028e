"""Turn beliefs into versioned Markdown pages, each with its brief. No file is written here.

Every belief has a home: its project's page, or else the page of its section of the profile. It is also on the page of
its topic, and of each person whom it names.
"""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from typing import Literal

from lumen_pipeline.beliefs.graph import gc_paused
from lumen_pipeline.core.rows.beliefs import Belief
from lumen_pipeline.core.rows.entities import Entity
from lumen_pipeline.core.rows.pages import (
    PEOPLE,
    PROFILE,
    PROJECTS,
    SECTION_TITLES,
    TIMELINE,
    UNSORTED,
    BeliefSection,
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
from lumen_pipeline.synthesis.mentions import Mentions
from lumen_pipeline.synthesis.outline import Entry, Outline, entries_of, outlines_of
from lumen_pipeline.synthesis.sections import filings_of, place_beliefs
from lumen_pipeline.topics.state import RESERVED, make_slug

MAX_RELATED = 5  # of each kind
ZONE_MARGIN = timedelta(days=2)
MIN_BELIEFS = 2  # for the page of a person. A project's needs only one, if it is firm.

OverviewWriter = Callable[[Mapping[str, Outline]], Mapping[str, Prose]]
Kind = Literal["profile", "timeline", "section", "person", "project", "topic"]
SECTION_ORDER = {section: number for number, section in enumerate(SECTION_TITLES)}


@dataclass(frozen=True, slots=True)
class Page:
    page_id: str
    kind: Kind
    title: str
    path: str


SECTION_PAGES = {
    section: Page(f"{PROFILE}.{section}", "section", title, f"{PROFILE}/{section}.md")
    for section, title in SECTION_TITLES.items()
}


@dataclass(frozen=True, slots=True)
class PageRows:
    syntheses: list[Synthesis]
    """Every version of each page that was composed."""
    sections: list[BeliefSection]
    page_beliefs: list[PageBelief]


@dataclass(frozen=True, slots=True)
class LastPages:
    """The published pages, and what has happened to their beliefs since."""

    paths: Mapping[str, str]
    beliefs: Mapping[str, Collection[str]]
    """The beliefs that each page shows, if any."""
    places: Collection[tuple[str, str, str | None, bool]]
    """Each belief with its section, its project and whether it is essential."""
    changed: Collection[str]
    """The beliefs that have changed, with their rivals, successors and predecessors."""


def compose_pages(home: Home, contents: StoreContents, write: OverviewWriter | None = None) -> PageRows:
    """Return the pages of these rows, with a new version for each page that now reads differently."""
    with gc_paused():
        site = Site(home, contents)
    return site.compose(site.pages.keys(), write)


class Site:
    """Which pages there are, and which beliefs are on each."""

    def __init__(self, home: Home, contents: StoreContents) -> None:
        self.home, self.zone = home, home.zone()
        self.edges, self.contradictions = contents.edges, contents.contradictions
        self.wording = Wording(self.zone)
        self.user = next((entity.name for entity in contents.entities if entity.kind == "user"), contents.user)
        self.entities = {entity.entity_id: entity for entity in contents.entities}
        beliefs = _with_named_entities(contents)
        placed = place_beliefs(beliefs, contents.entities, filings_of(beliefs, contents.supports, contents.filings))
        self.sections = {row.belief_id: row for row in placed}
        self.essential = {row.belief_id for row in placed if row.essential}
        withdrawn = {record.record_id for record in contents.records if record.state != "standing"}
        quotable = [claim for claim in contents.claims if claim.message_key not in withdrawn]
        self.entries = entries_of({topic.topic_id for topic in contents.topics}, beliefs, quotable, contents.supports)
        mentions = Mentions(contents.entities, contents.entity_names)
        self.named = {key: mentions.in_text(entry.belief.statement) for key, entry in self.entries.items()}
        self.about = {key: self._about(entry) for key, entry in self.entries.items()}

        self.pages: dict[str, Page] = {}
        for topic in contents.topics:
            # A home from before the profile may have given its file name to a topic.
            slug = f"{topic.slug}-{topic.topic_id}" if topic.slug in RESERVED else topic.slug
            self._add(Page(topic.topic_id, "topic", topic.label, f"{slug}.md"))
        self._add_entity_pages()
        if self.entries:
            self._add(Page(PROFILE, "profile", "Profile", f"{PROFILE}.md"))
            self._add(Page(TIMELINE, "timeline", "Timeline", f"{TIMELINE}.md"))
        successors = {entry.belief.superseded_by for entry in self.entries.values()}
        self.pages_of = {key: self._file(entry, key in successors) for key, entry in self.entries.items()}
        self.sizes = Counter(page_id for pages in self.pages_of.values() for page_id in pages)

    def compose(self, page_ids: Collection[str], write: OverviewWriter | None) -> PageRows:
        """Return these pages, and the sections of all beliefs."""
        with gc_paused():
            outlines = outlines_of(page_ids, self.entries, self.pages_of, self.contradictions, self.zone)
        prose = write({key: each for key, each in outlines.items() if key not in (PROFILE, TIMELINE)}) if write else {}
        syntheses, page_beliefs = [], []
        with gc_paused():
            for page_id, outline in outlines.items():
                page = self.pages[page_id]
                facts, body, cited = self._write(page, outline, prose.get(page_id, ()))
                versions, brief = read_versions(self.home, page_id), write_brief(outline)
                latest = versions[-1].version if versions else 0
                drafts = (
                    Synthesis(page_id, number, page.path, with_front_matter(facts | {"version": number}, body), brief)
                    for number in (latest, latest + 1)
                )
                syntheses += versions if next(drafts) in versions[-1:] else [*versions, next(drafts)]
                page_beliefs += [PageBelief(page_id, belief_id) for belief_id in sorted(cited)]
        return PageRows(syntheses, list(self.sections.values()), page_beliefs)

    def outdated(self, last: LastPages) -> set[str]:
        """Return the pages that may now read differently. The profile follows the ranks, so it is always one."""
        # Those that have come, gone, moved, filled or emptied change the links of other pages.
        before = {(key, path, key in last.beliefs) for key, path in last.paths.items()}
        moved = {row[0] for row in before ^ {(key, page.path, key in self.sizes) for key, page in self.pages.items()}}
        places = {(row.belief_id, row.section, row.project_id, row.essential) for row in self.sections.values()}
        changed = {*last.changed, *(row[0] for row in places.difference(last.places))}
        if moved:
            changed.update(key for key, pages in self.pages_of.items() if not moved.isdisjoint(pages))
            changed.update(key for page_id in moved for key in last.beliefs.get(page_id, ()))
        found = {PROFILE, *moved}.union(*(self.pages_of.get(key, ()) for key in changed))
        found.update(page_id for page_id, shown in last.beliefs.items() if not changed.isdisjoint(shown))
        found.update(key for e in self.edges if not moved.isdisjoint(pair := (e.topic_a, e.topic_b)) for key in pair)
        return found & self.pages.keys()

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
            related=self._related(page, outline),
            href=href,
            link=link,
            **parts,
        )
        return facts, body, lines.cited

    def _add(self, page: Page) -> str:
        self.pages[page.page_id] = page
        return page.page_id

    def _about(self, entry: Entry) -> set[str]:
        """Return the entities that a belief is about or names."""
        own = entry.belief.entity_id or ""
        return {own, *self.named[entry.id]} if own in self.entities else self.named[entry.id]

    def _add_entity_pages(self) -> None:
        about = defaultdict(list)
        for entry in self.entries.values():
            for entity_id in self.about[entry.id]:
                about[entity_id].append(entry)
        slugs: dict[str, set[str]] = defaultdict(set)
        for entity_id, entries in sorted(about.items()):
            entity = self.entities[entity_id]
            if self._has_enough_to_say(entity, entries):
                folder = PROJECTS if entity.kind == "project" else PEOPLE
                slugs[folder].add(slug := make_slug(entity.name, slugs[folder]))
                self._add(
                    Page(entity_id, "person" if folder == PEOPLE else "project", entity.name, f"{folder}/{slug}.md")
                )

    def _has_enough_to_say(self, entity: Entity, entries: Sequence[Entry]) -> bool:
        if entity.kind == "project":
            return len(entries) >= MIN_BELIEFS or entries[0].standing == "firm"
        is_pet = entity.kind == "thing" and 2 * sum(self._section(each) == "people" for each in entries) >= len(entries)
        return (entity.kind == "person" or is_pet) and len(entries) >= MIN_BELIEFS

    def _file(self, entry: Entry, is_successor: bool) -> set[str]:
        """Return the ids of a belief's pages, and add those that it is the first on."""
        row = self.sections[entry.id]
        pages = {key for key in (entry.topic_id, *self.about[entry.id]) if key in self.pages and key != UNSORTED}
        if not row.project_id and row.section != "other":
            pages.add(self._add(SECTION_PAGES[row.section]))
        if not pages:
            pages.add(self._add(Page(UNSORTED, "topic", "Everything else", f"{UNSORTED}.md")))
        if row.on_profile:
            pages.add(PROFILE)
        happened = entry.belief.frame == "event" and (not row.project_id or row.section in ("decisions", "fixes"))
        if happened or is_successor:
            pages.add(TIMELINE)
        return pages

    def _section(self, entry: Entry) -> str:
        return self.sections[entry.id].section

    def _group(self, page: Page, entry: Entry) -> tuple[int, str]:
        row = self.sections[entry.id]
        if page.page_id == f"{PROFILE}.people":
            # Its own entity first. Those with too little to say for a page are listed together.
            about = sorted(
                self.pages.keys() & self.about[entry.id], key=lambda key: (key != entry.belief.entity_id, key)
            )
            return (0, self.pages[about[0]].title) if about else (1, "Others")
        if page.kind != "project":
            return 0, ""
        section = row.section if row.project_id == page.page_id else "overview"
        return SECTION_ORDER[section], SECTION_TITLES[section]

    def _profile(self, outline: Outline) -> list[Group]:
        """Return the profile's lines by section. The essentials come first, and of those the latest."""
        contested = {entry.id for pair in outline.tensions for entry in (pair.earlier, pair.later)}
        lines = defaultdict(list)
        for entry in sorted(outline.entries, key=lambda entry: self.sections[entry.id].rank or 0):
            if entry.id not in contested:
                lines[self._section(entry)].append(Line(entry, OPEN_LEADS.get(entry.standing, "")))
        return [
            Group(title, lines[section], page.path if (page := self.pages.get(f"{PROFILE}.{section}")) else "")
            for section, title in SECTION_TITLES.items()
            if lines[section]
        ]

    def _other_project(self, page: Page, entry: Entry) -> Page | None:
        """Return the page of a belief's project, unless the reader knows which it is."""
        project_id = self.sections[entry.id].project_id or ""
        return None if project_id == page.page_id or project_id in self.named[entry.id] else self.pages.get(project_id)

    def _related(self, page: Page, outline: Outline) -> list[Page]:
        """Return the pages that share the most beliefs with this one, and the topics closest to a topic."""
        if page.kind == "profile":
            return self._heaviest(self.sizes, ("person", "project"), 2 * MAX_RELATED)
        weights = Counter(key for entry in outline.entries for key in self.pages_of[entry.id])
        close: dict[str, float] = {}
        for edge in self.edges:
            if page.page_id in (edge.topic_a, edge.topic_b):
                close[edge.topic_b if edge.topic_a == page.page_id else edge.topic_a] = edge.weight
        del weights[page.page_id]
        return self._heaviest({**close, **weights}, ("person", "project", "topic", "section"), MAX_RELATED)

    def _heaviest(self, weights: Mapping[str, float], kinds: Iterable[Kind], most: int) -> list[Page]:
        found = [self.pages[key] for key in weights if key in self.sizes]
        found.sort(key=lambda page: (-weights[page.page_id], page.path))
        chosen = ([page for page in found if page.kind == kind][:most] for kind in kinds)
        return [page for pages in chosen for page in sorted(pages, key=lambda page: page.path)]


def _with_named_entities(contents: StoreContents) -> list[Belief]:
    """Give each belief in the user's own words the one entity that its subject names, as the store does."""
    holders = defaultdict(set)
    for row in contents.entity_names:
        holders[row.name.lower()].add(row.entity_id)
    named = {name: min(ids) for name, ids in holders.items() if len(ids) == 1}
    return [
        row if row.entity_id else replace(row, entity_id=named.get(row.subject.lower())) for row in contents.beliefs
    ]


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
