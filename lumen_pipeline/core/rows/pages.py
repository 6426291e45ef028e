"""Pages, and where each belief is filed."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

UNSORTED = "unsorted"  # the id and slug of the page for beliefs that are on no other
INDEX = "index"  # the slug of the page that links all others
PROFILE = "profile"
TIMELINE = "timeline"
PEOPLE, PROJECTS = "people", "projects"
PAGE_FOLDERS = (PROFILE, PEOPLE, PROJECTS)  # inside the pages folder

ProfileSection = Literal[
    "identity", "home", "work", "people", "health", "tastes", "instructions", "money", "things",
    "overview", "conventions", "decisions", "fixes", "plans", "other",
]  # fmt: skip

# What the classifier tells apart in a life: the sections, with the facts that matter most in them named separately.
Facet = Literal[
    "name", "identity", "residence", "home", "employer", "work", "people", "allergy", "medicine", "diet", "health",
    "tastes", "instructions", "money", "things", "plans", "other",
]  # fmt: skip

# In reading order. The four from "overview" to "fixes" are a project's, "plans" is shared, and the rest are global.
SECTION_TITLES: dict[ProfileSection, str] = {
    "identity": "About",
    "home": "Home",
    "work": "Work and study",
    "people": "People and pets",
    "health": "Health, diet and allergies",
    "tastes": "Tastes, habits and hobbies",
    "instructions": "Standing instructions",
    "money": "Money",
    "things": "Things and tools",
    "overview": "What it is and uses",
    "conventions": "Conventions",
    "decisions": "Decisions and their reasons",
    "fixes": "Causes and fixes",
    "plans": "Plans",
    "other": "Other",
}


@dataclass(frozen=True, slots=True)
class Synthesis:
    """One version of a page."""

    topic_id: Annotated[str, "The page's id: a topic's, an entity's, profile, profile.SECTION, timeline or unsorted."]
    version: Annotated[int, "From 1. It rises only when the page changes."]
    path: Annotated[str, "The file's path from the pages folder."]
    markdown: Annotated[str, "The page, without the user's notes."]
    brief: Annotated[str, "What matters most, in at most 400 tokens."]


@dataclass(frozen=True, slots=True)
class Filing:
    """What a verified claim is about, by its own meaning."""

    claim_id: Annotated[str, "The claim."]
    facet: Annotated[Facet, "The part of a life that it tells of."]
    probability: Annotated[float, "The classifier's probability for the facet."]
    project_section: Annotated[ProfileSection, "Its section on a project's page, if it is about a project."]
    topic_id: Annotated[str | None, "The topic that it fits, which need not be its conversation's."] = None


@dataclass(frozen=True, slots=True)
class Placement:
    """What decides a belief's rank and pages. It has no text, and unrelated beliefs play no part in it."""

    belief_id: Annotated[str, "The belief."]
    section: Annotated[ProfileSection, "What part of the user's life, or of the project, it is about."]
    project_id: Annotated[str | None, "The entity id of its project."]
    person_id: Annotated[str | None, "The entity id of the other person or the pet that it is about."]
    worth: Annotated[float | None, "Its importance, before its age counts. Null unless it is current and firm."]
    lasts: Annotated[bool, "True when its age does not count."]
    essential_as: Annotated[Facet | None, "The facet under which it may be essential; people for another's allergy."]
    clear: Annotated[bool, "True when neither it nor its facet is in doubt."]
    valid_from: Annotated[datetime, "When it was first said."]
    last_confirmed_at: Annotated[datetime, "When it was last said."]
    superseded_by: Annotated[str | None, "The belief that replaced it."]
    topic_id: Annotated[str | None, "Its topic."]
    entity_id: Annotated[str | None, "The entity that it is about."]
    named: Annotated[tuple[str, ...], "The entities that its statement names."]
    happened: Annotated[bool, "True for an event that belongs on the timeline."]
    standing: Annotated[str | None, "How pages tell it, such as firm or faded. Null when no page shows it."]


@dataclass(frozen=True, slots=True)
class BeliefSection:
    """A belief's section of the profile or of a project's page, and its importance there."""

    belief_id: Annotated[str, "The belief."]
    section: Annotated[ProfileSection, "What part of the user's life, or of the project, it is about."]
    project_id: Annotated[str | None, "The entity id of its project. Null for a global belief."] = None
    rank: Annotated[
        int | None, "From 1, among the global beliefs or those of its project. Null unless it is current and firm."
    ] = None
    essential: Annotated[bool, "True for the name, home, employer, allergies, medicines and instructions."] = False
    on_profile: Annotated[bool, "True when profile.md shows it."] = False


@dataclass(frozen=True, slots=True)
class PageBelief:
    """A belief on a page."""

    page_id: Annotated[str, "The page, as in syntheses.topic_id."]
    belief_id: Annotated[str, "A belief that the page's latest version shows."]
