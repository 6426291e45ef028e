"""Which pages there are, and which beliefs are on each. It needs the placements of all beliefs, but none of their text.

Every belief has a home: its project's page, or else the page of its section of the profile. It is also on the page of
its topic, and of each person whom it names.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from lumen_pipeline.core.rows.beliefs import Contradiction
from lumen_pipeline.core.rows.entities import Entity
from lumen_pipeline.core.rows.pages import PEOPLE, PROFILE, PROJECTS, SECTION_TITLES, TIMELINE, UNSORTED, Placement
from lumen_pipeline.store.publish import StoreContents
from lumen_pipeline.synthesis.placement import rank_beliefs
from lumen_pipeline.topics.state import RESERVED, make_slug

MAX_RELATED = 5  # of each kind
MIN_BELIEFS = 2  # for the page of a person. A project's needs only one, if it is firm.

Kind = Literal["profile", "timeline", "section", "person", "project", "topic"]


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
class LastPages:
    """The published pages, and what has happened to their beliefs since."""

    paths: Mapping[str, str]
    beliefs: Mapping[str, Collection[str]]
    """The beliefs that each page shows, if any."""
    changed: Collection[str]
    """The beliefs that have changed or moved, with their rivals, successors and predecessors."""


class Site:
    def __init__(self, contents: StoreContents) -> None:
        """Of the contents, it reads the topics, their edges, the entities and the placements."""
        self._edges = contents.edges
        self.sections = {row.belief_id: row for row in rank_beliefs(contents.placements)}
        self.shown = {row.belief_id: row for row in contents.placements if row.standing}
        self.pages: dict[str, Page] = {}
        for topic in contents.topics:
            # A home from before the profile may have given its file name to a topic.
            slug = f"{topic.slug}-{topic.topic_id}" if topic.slug in RESERVED else topic.slug
            self._add(Page(topic.topic_id, "topic", topic.label, f"{slug}.md"))
        self._add_entity_pages(contents.entities)
        if self.shown:
            self._add(Page(PROFILE, "profile", "Profile", f"{PROFILE}.md"))
            self._add(Page(TIMELINE, "timeline", "Timeline", f"{TIMELINE}.md"))
        successors = {row.superseded_by for row in self.shown.values()}
        self.pages_of = {key: self._file(row, key in successors) for key, row in self.shown.items()}
        self._sizes = Counter(page_id for pages in self.pages_of.values() for page_id in pages)

    def outdated(self, last: LastPages) -> set[str]:
        """Return the pages that may now read differently. The profile follows the ranks, so it is always one."""
        # Those that have come, gone, moved, filled or emptied change the links of other pages.
        before = {(key, path, key in last.beliefs) for key, path in last.paths.items()}
        moved = {row[0] for row in before ^ {(key, page.path, key in self._sizes) for key, page in self.pages.items()}}
        changed = set(last.changed)
        if moved:
            changed.update(key for key, pages in self.pages_of.items() if not moved.isdisjoint(pages))
            changed.update(key for page_id in moved for key in last.beliefs.get(page_id, ()))
        found = {PROFILE, *moved}.union(*(self.pages_of.get(key, ()) for key in changed))
        found.update(page_id for page_id, shown in last.beliefs.items() if not changed.isdisjoint(shown))
        found.update(key for e in self._edges if not moved.isdisjoint(pair := (e.topic_a, e.topic_b)) for key in pair)
        return found & self.pages.keys()

    def beliefs_for(self, page_ids: set[str], contradictions: Iterable[Contradiction]) -> set[str]:
        """Return the beliefs that composing these pages takes: their own, and all that are paired with one."""
        own = {key for key, pages in self.pages_of.items() if not page_ids.isdisjoint(pages)}
        pairs = [(row.earlier_belief_id, row.later_belief_id) for row in contradictions]
        pairs += [(key, row.superseded_by) for key, row in self.shown.items() if row.superseded_by]
        return own.union(*(pair for pair in pairs if not own.isdisjoint(pair)))

    def related(self, page: Page, belief_ids: Iterable[str]) -> list[Page]:
        """Return the pages that share the most of a page's beliefs, and the topics closest to a topic."""
        if page.kind == "profile":
            return self._heaviest(self._sizes, ("person", "project"), 2 * MAX_RELATED)
        weights = Counter(key for belief_id in belief_ids for key in self.pages_of[belief_id])
        close: dict[str, float] = {}
        for edge in self._edges:
            if page.page_id in (edge.topic_a, edge.topic_b):
                close[edge.topic_b if edge.topic_a == page.page_id else edge.topic_a] = edge.weight
        del weights[page.page_id]
        return self._heaviest({**close, **weights}, ("person", "project", "topic", "section"), MAX_RELATED)

    def _add(self, page: Page) -> str:
        self.pages[page.page_id] = page
        return page.page_id

    def _add_entity_pages(self, entities: Sequence[Entity]) -> None:
        about = defaultdict(list)
        for row in self.shown.values():
            for entity_id in {row.entity_id, *row.named}:
                about[entity_id].append(row)
        slugs: dict[str, set[str]] = defaultdict(set)
        for entity in sorted(entities, key=lambda each: each.entity_id):
            if (rows := about.get(entity.entity_id)) and _has_enough_to_say(entity, rows):
                folder = PROJECTS if entity.kind == "project" else PEOPLE
                slugs[folder].add(slug := make_slug(entity.name, slugs[folder]))
                kind: Kind = "person" if folder == PEOPLE else "project"
                self._add(Page(entity.entity_id, kind, entity.name, f"{folder}/{slug}.md"))

    def _file(self, row: Placement, is_successor: bool) -> set[str]:
        """Return the ids of a belief's pages, and add those that it is the first on."""
        pages = {key for key in (row.topic_id, row.entity_id, *row.named) if key in self.pages}
        if not row.project_id and row.section != "other":
            pages.add(self._add(SECTION_PAGES[row.section]))
        if not pages:
            pages.add(self._add(Page(UNSORTED, "topic", "Everything else", f"{UNSORTED}.md")))
        if self.sections[row.belief_id].on_profile:
            pages.add(PROFILE)
        if row.happened or is_successor:
            pages.add(TIMELINE)
        return pages

    def _heaviest(self, weights: Mapping[str, float], kinds: Iterable[Kind], most: int) -> list[Page]:
        found = [self.pages[key] for key in weights if key in self._sizes]
        found.sort(key=lambda page: (-weights[page.page_id], page.path))
        chosen = ([page for page in found if page.kind == kind][:most] for kind in kinds)
        return [page for pages in chosen for page in sorted(pages, key=lambda page: page.path)]


def _has_enough_to_say(entity: Entity, rows: Sequence[Placement]) -> bool:
    if entity.kind == "project":
        return len(rows) >= MIN_BELIEFS or rows[0].standing == "firm"
    is_pet = entity.kind == "thing" and 2 * sum(row.section == "people" for row in rows) >= len(rows)
    return (entity.kind == "person" or is_pet) and len(rows) >= MIN_BELIEFS
