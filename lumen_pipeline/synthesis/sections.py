"""Classify statements by section, and give each belief the filing of its claims. No encoder is loaded here."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from typing import cast

import numpy as np

from lumen_pipeline.beliefs.formation import BeliefRows
from lumen_pipeline.core.rows.beliefs import Belief, Support, Worded
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.columns import replaced
from lumen_pipeline.core.rows.pages import Facet, Filing, ProfileSection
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
