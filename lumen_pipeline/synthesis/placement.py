"""Give each belief its section and its rank in the profile.

A belief is placed from its own rows, and ranked from the placements of all. So a correction reads only the beliefs that
it reaches.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import cast

from lumen_pipeline.claims.neighbours import without_subject
from lumen_pipeline.core.rows.beliefs import Belief, with_written_subject
from lumen_pipeline.core.rows.pages import BeliefSection, Facet, Filing, Placement, ProfileSection
from lumen_pipeline.store.publish import StoreContents
from lumen_pipeline.synthesis.mentions import Mentions
from lumen_pipeline.synthesis.outline import Entry
from lumen_pipeline.synthesis.sections import SECTION_OF, classify, filings_of

# Missing an allergy can do harm, so its words count whatever the classifier says, and whoever has it.
ALLERGY = re.compile(r"allerg|anaphyla|epi-?pen|intoleran(?:t|ce)|co?eliac")

PROFILE_LINES = 26
# How many beliefs of each facet are essential, in the order of their turns.
ESSENTIAL: dict[Facet, int] = {"residence": 2, "employer": 3, "name": 1, "medicine": 4, "instructions": 6}
ALWAYS_SHOWN: tuple[Facet, ...] = ("residence", "employer")  # even when they are unsure or have faded
CLEAR_CASE = 0.6

SECTION_WEIGHTS = {"people": 1.6, "health": 1.4, "identity": 1.5, "plans": 1.3, "conventions": 3.0}
SECTION_WEIGHTS |= {"home": 0.7, "money": 0.4, "things": 0.35, "other": 0.2}
FRAME_WEIGHTS = {"permanent": 1.5, "event": 0.6}
BAND_WEIGHTS = {"HIGH": 1.2, "MED": 1.0}
HALF_LIFE_DAYS = 730


def place_beliefs(contents: StoreContents, entries: Mapping[str, Entry]) -> list[Placement]:
    """Return a placement for each belief of the contents, which must also hold those that it has replaced."""
    beliefs = _with_named_entities(contents)
    filed = _filings(beliefs, contents)
    kinds = {entity.entity_id: entity.kind for entity in contents.entities}
    mentions = Mentions(contents.entities, contents.entity_names)
    ended: dict[str | None, set[Facet]] = defaultdict(set)
    for belief in beliefs:
        if belief.state == "superseded":
            ended[belief.superseded_by].add(filed[belief.belief_id].facet)

    def place(belief: Belief) -> Placement:
        filing, kind = filed[belief.belief_id], kinds.get(belief.entity_id or "")
        facet, section = _facet_and_section(belief, filing, kind, ended.get(belief.belief_id, ()))
        is_project, entry = kind == "project", entries.get(belief.belief_id)
        return Placement(
            belief_id=belief.belief_id,
            section=section,
            project_id=belief.entity_id if is_project else None,
            person_id=belief.entity_id if _is_anothers(kind, filing) else None,
            worth=_worth(belief, facet, filing.probability, is_project) if _is_firm(belief) else None,
            lasts=belief.frame == "permanent" or section == "identity",
            essential_as=facet if not is_project and _may_be_essential(belief, facet) else None,
            clear=belief.sure and filing.probability >= CLEAR_CASE,
            valid_from=belief.valid_from,
            last_confirmed_at=belief.last_confirmed_at,
            superseded_by=belief.superseded_by,
            topic_id=belief.topic_id,
            entity_id=belief.entity_id if kind else None,
            named=tuple(sorted(mentions.in_text(belief.statement))),
            happened=belief.frame == "event" and (not is_project or section in ("decisions", "fixes")),
            standing=entry.standing if entry else None,
        )

    return list(map(place, beliefs))


def rank_beliefs(placements: Sequence[Placement]) -> list[BeliefSection]:
    """Return each belief's section, and its rank among the global beliefs or those of its project."""
    scopes: dict[str | None, list[Placement]] = defaultdict(list)
    for each in sorted(placements, key=lambda each: each.belief_id):
        scopes[each.project_id].append(each)
    return [row for project_id in sorted(scopes, key=str) for row in _ranked(scopes[project_id], project_id)]


def _with_named_entities(contents: StoreContents) -> list[Belief]:
    """Give each belief in the user's own words the one entity that its subject names, as the store does."""
    holders = defaultdict(set)
    for row in contents.entity_names:
        holders[row.name.lower()].add(row.entity_id)
    named = {name: min(ids) for name, ids in holders.items() if len(ids) == 1}
    return [
        row if row.entity_id else replace(row, entity_id=named.get(row.subject.lower())) for row in contents.beliefs
    ]


def _filings(beliefs: Sequence[Belief], contents: StoreContents) -> dict[str, Filing]:
    """Return each belief's filing, by id. One that has none from its claims is classified by its words."""
    filed = filings_of(beliefs, contents.supports, contents.filings)
    if unfiled := [belief for belief in beliefs if belief.belief_id not in filed]:
        texts = [without_subject(with_written_subject(belief)) for belief in unfiled]
        by_words = classify(unfiled, texts, [False] * len(unfiled))
        filed |= {belief.belief_id: filing for belief, filing in zip(unfiled, by_words, strict=True)}
    return filed


def _facet_and_section(
    belief: Belief, filing: Filing, kind: str | None, ended: Collection[Facet]
) -> tuple[Facet, ProfileSection]:
    """`kind` is that of the belief's entity, and `ended` are the facets of the beliefs that it has replaced."""
    facet = filing.facet
    if kind == "project":
        return facet, "decisions" if ended and filing.project_section == "overview" else filing.project_section
    if _is_anothers(kind, filing):
        facet = "people"
    elif facet != "people" and _tells_of_allergy(belief):
        facet = "allergy"
    elif facet in ("plans", "other", "work", "home"):
        # What ends a home or a job says what has become of it, so it takes its place on the profile.
        facet = next((each for each in ALWAYS_SHOWN if each in ended), facet)
    return facet, SECTION_OF.get(facet, cast(ProfileSection, facet))


def _is_anothers(kind: str | None, filing: Filing) -> bool:
    """Return True for a belief about another person, or about a thing that is told of as a pet is."""
    return kind == "person" or (kind == "thing" and filing.facet not in ("things", "home", "money"))


def _is_firm(belief: Belief) -> bool:
    """Return True if a belief may be told without a warning. A plan that has begun to fade may be long past."""
    stale_plan = belief.frame == "plan" and belief.band == "LOW"
    return belief.state == "active" and belief.sure and belief.origin != "inferred" and not stale_plan


def _may_be_essential(belief: Belief, facet: Facet) -> bool:
    if belief.state not in ("active", "suspect", "decayed"):
        return False
    if facet == "people":
        return _tells_of_allergy(belief)
    return facet in ("allergy", *ALWAYS_SHOWN) or (facet in ESSENTIAL and _is_firm(belief))


def _tells_of_allergy(belief: Belief) -> bool:
    return ALLERGY.search(belief.statement.lower()) is not None


def _worth(belief: Belief, facet: Facet, probability: float, is_project: bool) -> float:
    """Rate a belief by its band and not its confidence, so that the order does not drift with the clock."""
    return (
        (1 + math.log(max(belief.witnesses, 1)))
        * FRAME_WEIGHTS.get(belief.frame, 1.0)
        * BAND_WEIGHTS.get(belief.band, 0.5)
        * (2.0 if belief.origin == "declared" or facet == "diet" else 1.0)
        * (0.5 if belief.frame == "project" and not is_project else 1.0)
        * (1.0 if is_project or belief.origin == "declared" else 0.5 + probability / 2)
    )


def _ranked(scope: Sequence[Placement], project_id: str | None) -> list[BeliefSection]:
    """Rank the beliefs of one project, or the global ones: the essentials, and then each section in its turn.

    `scope` is sorted by id, which breaks ties.
    """
    essentials = [each.belief_id for each in _essentials(scope)]
    taken, newest = set(essentials), max(each.last_confirmed_at for each in scope)
    by_date = sorted((each for each in scope if each.person_id), key=lambda each: each.valid_from, reverse=True)
    first_said = {each.person_id: each.valid_from for each in by_date}

    def age_factor(each: Placement) -> float:
        introduces = first_said.get(each.person_id) == each.valid_from
        return 1.0 if each.lasts or introduces else 0.5 ** ((newest - each.last_confirmed_at).days / HALF_LIFE_DAYS)

    rest = [(each.worth * age_factor(each), each) for each in scope if each.worth and each.belief_id not in taken]
    # Each belief counts for less than the one before it in its section, or about the same person.
    turns: dict[str | None, int] = defaultdict(int)
    scores = {}
    for value, each in sorted(rest, key=lambda pair: -pair[0]):
        person = each.person_id
        turns[each.section] += 1
        turns[person] += 1
        crowding = math.sqrt(turns[each.section] * (turns[person] if person else 1))
        scores[each.belief_id] = value * SECTION_WEIGHTS.get(each.section, 1.0) / crowding
    order = essentials + sorted(scores, key=lambda key: -scores[key])
    ranks = {belief_id: rank for rank, belief_id in enumerate(order, start=1)}
    shown = set() if project_id else {*taken, *order[:PROFILE_LINES]}
    return [
        BeliefSection(key, each.section, project_id, ranks.get(key), key in taken, key in shown)
        for each in scope
        for key in [each.belief_id]
    ]


def _essentials(scope: Sequence[Placement]) -> list[Placement]:
    """Return every allergy, and the latest of each other essential facet. The user's own allergies come first."""
    held = (each for each in scope if each.essential_as)
    by_facet = defaultdict(list)
    for each in sorted(held, key=lambda each: (each.last_confirmed_at, each.belief_id), reverse=True):
        by_facet[each.essential_as].append(each)
    queues = []
    for facet, most in ESSENTIAL.items():
        # The latest that is beyond doubt keeps its place, whatever has been misread or misfiled since.
        clear, queue = next((each for each in by_facet[facet] if each.clear), None), by_facet[facet][:most]
        queues.append(queue if clear is None or clear in queue else [*queue[:-1], clear])
    turns = [queue[turn] for turn in range(max(ESSENTIAL.values())) for queue in queues if turn < len(queue)]
    return [*by_facet["allergy"], *turns, *by_facet["people"]]
