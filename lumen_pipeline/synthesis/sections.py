"""Give each belief its topic, its section and its rank in the profile. No encoder is loaded here."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple, cast

import numpy as np

from lumen_pipeline.beliefs.formation import BeliefRows
from lumen_pipeline.claims.neighbours import without_subject
from lumen_pipeline.core.rows.beliefs import Belief, Support, Worded, with_written_subject
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.columns import replaced
from lumen_pipeline.core.rows.entities import Entity
from lumen_pipeline.core.rows.pages import BeliefSection, Facet, Filing, ProfileSection
from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.models.sections import Scheme, SectionClassifier
from lumen_pipeline.models.weights import Weights

SECTION_OF: dict[str, ProfileSection] = {
    "name": "identity",
    "residence": "home",
    "employer": "work",
    "allergy": "health",
    "medicine": "health",
    "diet": "health",
}
MIN_PROBABILITY = 0.38  # of a section, below which a statement is filed under "other"
# What the extractor has found out, as additions to the classifier's logits: by frame, and then by kind.
HINTS: dict[str, dict[str, float]] = {
    "plan": {"plans": 1.0},
    "event": {"plans": -2.0, "instructions": -2.0, "conventions": -1.0},
    "preference": {"tastes": 0.7},
    "causal": {"fixes": 0.3, "decisions": 0.3},
    "procedural": {"instructions": 0.5, "conventions": 1.0},
}
NAMED_PERSON_HINT = 1.2
CONVERSATION_HINT = 2.0  # for what the other claims of its conversation are about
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


class Placed(NamedTuple):
    belief: Belief
    filing: Filing
    section: ProfileSection
    project_id: str | None = None
    person_id: str | None = None


def classify(
    rows: Sequence[Claim | Belief], texts: Sequence[str], with_people: Sequence[bool], vectors: Vectors | None = None
) -> list[Filing]:
    """Return each statement's filing, without a topic. `texts` lack the subject's name."""
    life, project = (_probabilities(scheme, rows, texts, with_people, vectors) for scheme in ("life", "project"))
    filings = []
    for row, facets, project_sections in zip(rows, life, project, strict=True):
        sections: dict[str, float] = defaultdict(float)
        for name, probability in facets.items():
            sections[SECTION_OF.get(name, name)] += probability
        section = max(sections, key=sections.__getitem__)
        facet = max((name for name in facets if SECTION_OF.get(name, name) == section), key=facets.__getitem__)
        filings.append(
            Filing(
                row.claim_id if isinstance(row, Claim) else "",
                cast(Facet, facet if sections[section] >= MIN_PROBABILITY else "other"),
                round(facets[facet], 2),
                cast(ProfileSection, max(project_sections, key=project_sections.__getitem__)),
            )
        )
    return filings


def filings_of(beliefs: Sequence[Belief], supports: Sequence[Support], filings: Sequence[Filing]) -> dict[str, Filing]:
    """Return, by belief id, the clearest filing of its claims. A correction takes that of what it replaced."""
    by_claim = {filing.claim_id: filing for filing in filings}
    found: dict[str, list[Filing]] = defaultdict(list)
    for support in supports:
        if support.claim_id in by_claim:
            found[support.belief_id].append(by_claim[support.claim_id])
    chosen = {}
    for belief_id, rows in found.items():
        chosen[belief_id] = rows[0] if len(rows) == 1 else _clearest(rows)
    declared = {belief.belief_id for belief in beliefs if belief.origin == "declared"}
    corrected = (belief for belief in beliefs if belief.superseded_by in declared)
    for belief in sorted(corrected, key=lambda belief: (belief.valid_from, belief.belief_id)):
        if belief.superseded_by and belief.belief_id in chosen:
            chosen.setdefault(belief.superseded_by, chosen[belief.belief_id])
    return chosen


def with_filed_topics(found: BeliefRows, filings: Sequence[Filing], topic_ids: Collection[str]) -> BeliefRows:
    """Return the beliefs under the topics of their filings. One that has no filing keeps its conversation's."""
    topics = {
        belief_id: filing.topic_id if filing.topic_id in topic_ids else None
        for belief_id, filing in filings_of(found.beliefs, found.supports, filings).items()
    }

    def filed(row: Worded) -> Worded:
        topic_id = topics.get(row.belief_id, row.topic_id)
        return row if topic_id == row.topic_id else replaced(row, topic_id=topic_id)

    return replace(found, beliefs=list(map(filed, found.beliefs)), history=list(map(filed, found.history)))


def place_beliefs(
    beliefs: Sequence[Belief], entities: Sequence[Entity], filed: Mapping[str, Filing] | None = None
) -> list[BeliefSection]:
    """Return each belief's section and rank. One that is not in `filed` is classified by its words."""
    filed = dict(filed or {})
    if unfiled := [belief for belief in beliefs if belief.belief_id not in filed]:
        texts = [without_subject(with_written_subject(belief)) for belief in unfiled]
        by_words = classify(unfiled, texts, [False] * len(unfiled))
        filed |= {belief.belief_id: filing for belief, filing in zip(unfiled, by_words, strict=True)}
    kinds = {entity.entity_id: entity.kind for entity in entities}
    ended: dict[str | None, set[Facet]] = defaultdict(set)
    for belief in beliefs:
        if belief.state == "superseded":
            ended[belief.superseded_by].add(filed[belief.belief_id].facet)
    scopes: dict[str | None, list[Placed]] = defaultdict(list)
    for belief in beliefs:
        kind = kinds.get(belief.entity_id or "")
        placed = _place(belief, filed[belief.belief_id], kind, ended.get(belief.belief_id, ()))
        scopes[placed.project_id].append(placed)
    return [row for project_id in sorted(scopes, key=str) for row in _ranked(scopes[project_id], project_id)]


def is_firm(belief: Belief) -> bool:
    """Return True if a belief may be told without a warning. A plan that has begun to fade may be long past."""
    stale_plan = belief.frame == "plan" and belief.band == "LOW"
    return belief.state == "active" and belief.sure and belief.origin != "inferred" and not stale_plan


def _clearest(filings: Sequence[Filing]) -> Filing:
    """Return the most probable filing, with the topic of the most probable that has one."""
    ranked = sorted(filings, key=lambda filing: (-filing.probability, filing.claim_id))
    return replace(ranked[0], topic_id=next((row.topic_id for row in ranked if row.topic_id), None))


@cache
def _classifier(scheme: Scheme) -> SectionClassifier:
    return SectionClassifier(scheme, Weights("sections"))


def _probabilities(
    scheme: Scheme,
    rows: Sequence[Claim | Belief],
    texts: Sequence[str],
    with_people: Sequence[bool],
    vectors: Vectors | None,
) -> list[dict[str, float]]:
    classifier = _classifier(scheme)
    scores = classifier.scores(texts, vectors)
    conversations = defaultdict(list)
    for number, (row, named) in enumerate(zip(rows, with_people, strict=True)):
        hints = (HINTS.get(row.frame, {}), HINTS.get(row.kind, {}), {"people": NAMED_PERSON_HINT * named})
        scores[number] += [sum(hint.get(label, 0) for hint in hints) for label in classifier.labels]
        if isinstance(row, Claim) and scheme == "life":
            conversations[row.conversation_key].append(number)
    for numbers in conversations.values():
        alone = _softmax(scores[numbers])
        scores[numbers] += CONVERSATION_HINT * (alone.sum(axis=0) - alone) / len(numbers)
    return [dict(zip(classifier.labels, row, strict=True)) for row in _softmax(scores).tolist()]


def _softmax(scores: Vectors) -> Vectors:
    odds = np.exp(scores)
    return np.asarray(odds / odds.sum(axis=1, keepdims=True), np.float32)


def _place(belief: Belief, filing: Filing, kind: str | None, ended: Collection[Facet]) -> Placed:
    """`kind` is that of its entity, and `ended` are the facets of the beliefs that it has replaced."""
    if kind == "project":
        changed = bool(ended) and filing.project_section == "overview"
        return Placed(belief, filing, "decisions" if changed else filing.project_section, belief.entity_id)
    if kind == "person" or (kind == "thing" and filing.facet not in ("things", "home", "money")):
        return Placed(belief, replace(filing, facet="people"), "people", person_id=belief.entity_id)
    if filing.facet != "people" and _tells_of_allergy(belief):
        filing = replace(filing, facet="allergy")
    elif ended and filing.facet in ("plans", "other", "work", "home"):
        # What ends a home or a job says what has become of it, so it takes its place on the profile.
        filing = replace(filing, facet=next((facet for facet in ALWAYS_SHOWN if facet in ended), filing.facet))
    return Placed(belief, filing, SECTION_OF.get(filing.facet, cast(ProfileSection, filing.facet)))


def _tells_of_allergy(belief: Belief) -> bool:
    return ALLERGY.search(belief.statement.lower()) is not None


def _ranked(scope: Sequence[Placed], project_id: str | None) -> list[BeliefSection]:
    """Rank the beliefs of one project, or the global ones: the essentials, and then each section in its turn."""
    essentials = [] if project_id else _essentials(scope)
    taken = {each.belief.belief_id for each in essentials}
    newest = max(each.belief.last_confirmed_at for each in scope)
    by_date = sorted((each for each in scope if each.person_id), key=lambda each: each.belief.valid_from, reverse=True)
    first_said = {each.person_id: each.belief.valid_from for each in by_date}

    def worth(each: Placed) -> float:
        """It uses bands and dates, not confidence or the clock, so that the order does not drift."""
        belief = each.belief
        clarity = 1.0 if project_id or belief.origin == "declared" else 0.5 + each.filing.probability / 2
        introduces = each.person_id is not None and first_said[each.person_id] == belief.valid_from
        lasts = belief.frame == "permanent" or introduces or each.section == "identity"
        return (
            (1 + math.log(max(belief.witnesses, 1)))
            * FRAME_WEIGHTS.get(belief.frame, 1.0)
            * BAND_WEIGHTS.get(belief.band, 0.5)
            * (2.0 if belief.origin == "declared" or each.filing.facet == "diet" else 1.0)
            * (0.5 if belief.frame == "project" and not project_id else 1.0)
            * clarity
            * math.pow(0.5, (newest - belief.last_confirmed_at).days / HALF_LIFE_DAYS * (not lasts))
        )

    rest = [(worth(each), each) for each in scope if is_firm(each.belief) and each.belief.belief_id not in taken]
    # Each belief counts for less than the one before it in its section, or about the same person.
    turns: dict[str | None, int] = defaultdict(int)
    scores = {}
    for value, each in sorted(rest, key=lambda pair: (-pair[0], pair[1].belief.belief_id)):
        person = each.person_id
        turns[each.section] += 1
        turns[person] += 1
        crowding = math.sqrt(turns[each.section] * (turns[person] if person else 1))
        scores[each.belief.belief_id] = value * SECTION_WEIGHTS.get(each.section, 1.0) / crowding
    order = [each.belief.belief_id for each in essentials] + sorted(scores, key=lambda key: -scores[key])
    ranks = {belief_id: rank for rank, belief_id in enumerate(order, start=1)}
    shown = set() if project_id else {*taken, *order[:PROFILE_LINES]}
    return [
        BeliefSection(key, each.section, project_id, ranks.get(key), key in taken, key in shown)
        for each in sorted(scope, key=lambda each: each.belief.belief_id)
        for key in [each.belief.belief_id]
    ]


def _essentials(scope: Sequence[Placed]) -> list[Placed]:
    """Return every allergy, and the latest of each other essential facet. The user's own allergies come first."""
    held = [each for each in scope if each.belief.state in ("active", "suspect", "decayed")]
    held.sort(key=lambda each: (each.belief.last_confirmed_at, each.belief.belief_id), reverse=True)
    by_facet = defaultdict(list)
    for each in held:
        by_facet[each.filing.facet].append(each)
    queues = []
    for facet, most in ESSENTIAL.items():
        fit = [each for each in by_facet[facet] if facet in ALWAYS_SHOWN or is_firm(each.belief)]
        # The latest that is beyond doubt keeps its place, whatever has been misread or misfiled since.
        clear = [each for each in fit if each.belief.sure and each.filing.probability >= CLEAR_CASE][:1]
        kept = [*clear, *(each for each in fit if each not in clear)][:most]
        queues.append([each for each in fit if each in kept])
    theirs = [each for each in by_facet["people"] if _tells_of_allergy(each.belief)]
    turns = [queue[turn] for turn in range(max(ESSENTIAL.values())) for queue in queues if turn < len(queue)]
    return [*by_facet["allergy"], *turns, *theirs]
