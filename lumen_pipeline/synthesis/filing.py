"""File each claim by its own meaning and entity: under a part of life or of a project, and under a topic if one fits.

People mention their dog while asking for a recipe, so a claim's conversation is only a hint of its topic.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from lumen_pipeline.claims.neighbours import claim_vectors, without_subject
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.memo import Memo
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.entities import Entity, EntityName
from lumen_pipeline.core.rows.pages import Filing
from lumen_pipeline.core.rows.topics import Embedding, Summary, Topic
from lumen_pipeline.models.embedder import Embedder, Vectors
from lumen_pipeline.models.weights import Weights
from lumen_pipeline.synthesis.mentions import Mentions
from lumen_pipeline.synthesis.sections import classify
from lumen_pipeline.topics.embeddings import current_vectors, unit
from lumen_pipeline.topics.topic_map import TopicMap

MEMBERS_READ = 20
TOPICS_AT_ONCE = 64

# A claim's fit is its cosine to the topic's label and to the topic's other conversations, in these shares.
LABEL_SHARE = 0.65
# In its conversation's topic it gains this share of the cosine between that conversation and the label.
CONVERSATION_SHARE = 0.3
# And it gains this if most claims of that topic's conversations, and at least so many, have its facet or project,
# or if its own words tell too little for a facet.
USUAL_BONUS, MIN_USUAL = 0.12, 3
MIN_OWN_FIT, MIN_OTHER_FIT = 0.27, 0.31
# These facets are said in passing in conversations of every kind, so they get no help from their conversation.
ASIDES = {"name", "identity", "residence", "instructions", "allergy"}


@dataclass(frozen=True, slots=True)
class TopicVectors:
    """What a topic is about."""

    topic_id: str
    labels: Vectors
    """The label and, if the user or an LLM has replaced it, the generated one. So a new name takes nothing away."""
    conversations: Mapping[str, Vectors]
    """The sum of the most central summaries, by conversation key."""
    named: set[str]
    """The entities that its labels name."""

    @property
    def total(self) -> Vectors:
        return np.asarray(np.sum(list(self.conversations.values()), axis=0))


def file_claims(
    claims: Sequence[Claim],
    entities: Sequence[Entity],
    names: Sequence[EntityName],
    topic_map: TopicMap,
    generated_labels: Mapping[str, str],
    encoder: Embedder,
    embeddings: Sequence[Embedding] = (),
    memo: Memo | None = None,
) -> list[Filing]:
    """Return the filing of each claim. `encoder` is `SENTENCE_ENCODER`, whose vectors of the claims are paid for.

    `embeddings` are the stored vectors of the summaries.
    """
    if not claims:
        return []
    texts = [without_subject(_as_written(claim)) for claim in claims]
    vectors = claim_vectors(claims, encoder)
    mentions = Mentions(entities, names)
    projects = {entity.entity_id for entity in entities if entity.kind == "project"}
    with_people = [bool(mentions.in_text(claim.statement) - projects) for claim in claims]
    filings = _classified(claims, texts, with_people, vectors, memo or Memo())
    central = _central_summaries(topic_map)
    if not central:
        return filings
    own_topic = topic_map.topic_of_message()
    keys = {claim.message_key for claim in claims} & own_topic.keys()
    summary_of = {key: each for each in topic_map.summaries.values() for key in each.message_keys if key in keys}
    needed = {each.summary_id: each for found in (summary_of.values(), *central.values()) for each in found}
    summary_vectors = dict(zip(needed, current_vectors(list(needed.values()), embeddings, encoder), strict=True))
    topics = [
        _topic_vectors(topic, central[topic.topic_id], summary_vectors, generated_labels, mentions, encoder)
        for topic in topic_map.topics
        if topic.topic_id in central
    ]

    areas = [c.entity_id if c.entity_id in projects else f.facet for c, f in zip(claims, filings, strict=True)]
    in_project = np.array([claim.entity_id in projects for claim in claims])
    is_helped = in_project | np.array([filing.facet not in ASIDES for filing in filings])
    rows_in, rows_about = defaultdict(list), defaultdict(list)
    for row, claim in enumerate(claims):
        rows_in[own_topic.get(claim.message_key)].append(row)
        rows_about[claim.entity_id].append(row)

    def margins_of(topic: TopicVectors, to_labels: Vectors, to_conversations: Vectors) -> Vectors:
        """Return by how much each claim fits the topic better than it must, given its cosines."""
        by_label, total = LABEL_SHARE * to_labels, topic.total
        margins = by_label + (1 - LABEL_SHARE) * to_conversations - MIN_OTHER_FIT
        if rows := rows_in[topic.topic_id]:
            others = {key: unit(total - vector) for key, vector in topic.conversations.items()}
            whole = unit(total)
            rest = np.array([others.get(claims[row].conversation_key, whole) for row in rows])
            fit = by_label[rows] + (1 - LABEL_SHARE) * np.einsum("ij,ij->i", vectors[rows], rest)
            said_in = np.array([summary_vectors[summary_of[claims[row].message_key].summary_id] for row in rows])
            counts, least = Counter(areas[row] for row in rows), max(MIN_USUAL, len(rows) / 2)
            is_usual = np.array([counts[areas[row]] >= least or areas[row] == "other" for row in rows])
            bonus = CONVERSATION_SHARE * (said_in @ topic.labels.T).max(axis=1) + USUAL_BONUS * is_usual
            margins[rows] = fit + is_helped[rows] * bonus - MIN_OWN_FIT
        is_named = np.zeros(len(claims), bool)
        is_named[[row for entity_id in topic.named for row in rows_about[entity_id]]] = True
        if topic.named & projects:
            margins[in_project & ~is_named] = -1
        return np.asarray(margins + is_named, np.float32)

    margins = np.stack([margins_of(*each) for each in _cosines(topics, vectors)])
    fitting = zip(margins.argmax(axis=0).tolist(), (margins.max(axis=0) >= 0).tolist(), strict=True)
    return [
        Filing(
            each.claim_id, each.facet, each.probability, each.project_section, topics[best].topic_id if fits else None
        )
        for each, (best, fits) in zip(filings, fitting, strict=True)
    ]


def _cosines(topics: Sequence[TopicVectors], vectors: Vectors) -> Iterator[tuple[TopicVectors, Vectors, Vectors]]:
    """Yield each topic with the claims' cosines to its nearest label and to its conversations.

    A product for each topic alone would spend its time reading the claims' vectors.
    """
    for start in range(0, len(topics), TOPICS_AT_ONCE):
        some = topics[start : start + TOPICS_AT_ONCE]
        rows = iter(np.vstack([row for topic in some for row in (topic.labels, unit(topic.total))]) @ vectors.T)
        for topic in some:
            yield topic, np.max(list(islice(rows, len(topic.labels))), axis=0), next(rows)


def _as_written(claim: Claim) -> Claim:
    return claim if claim.written_subject in (None, claim.subject) else claim.as_written()


def _classified(
    claims: Sequence[Claim], texts: Sequence[str], with_people: Sequence[bool], vectors: Vectors, memo: Memo
) -> list[Filing]:
    """Return the filings without topics. A conversation's claims are classified together, and only once."""
    conversations = defaultdict(list)
    for row, claim in enumerate(claims):
        conversations[claim.conversation_key].append(row)
    groups = list(conversations.values())

    def compute(new: list[list[int]]) -> list[list[tuple[Any, ...]]]:
        rows = [row for group in new for row in group]
        chosen = [claims[row] for row in rows], [texts[row] for row in rows], [with_people[row] for row in rows]
        found = ((each.facet, each.probability, each.project_section) for each in classify(*chosen, vectors[rows]))
        return [list(islice(found, len(group))) for group in new]

    keys = [
        content_hash(
            [
                (texts[row], claims[row].statement, claims[row].frame, claims[row].kind, with_people[row])
                for row in group
            ]
        )
        for group in groups
    ]
    kept = memo.fetch(f"facets {Weights('sections').version}", keys, groups, compute)
    by_row = {
        row: values for group, found in zip(groups, kept, strict=True) for row, values in zip(group, found, strict=True)
    }
    return [Filing(claim.claim_id, *by_row[row]) for row, claim in enumerate(claims)]


def _central_summaries(topic_map: TopicMap) -> dict[str, list[Summary]]:
    central: dict[str, list[Summary]] = defaultdict(list)
    for member in sorted(topic_map.members, key=lambda member: (-member.similarity, member.summary_id)):
        if len(central[member.topic_id]) < MEMBERS_READ:
            central[member.topic_id].append(topic_map.summaries[member.summary_id])
    return {topic.topic_id: central[topic.topic_id] for topic in topic_map.topics if topic.topic_id in central}


def _topic_vectors(
    topic: Topic,
    members: Sequence[Summary],
    summary_vectors: Mapping[str, Vectors],
    generated_labels: Mapping[str, str],
    mentions: Mentions,
    encoder: Embedder,
) -> TopicVectors:
    conversations: dict[str, Vectors] = {}
    for summary in members:
        key = summary.conversation_key
        conversations[key] = conversations.get(key, 0) + summary_vectors[summary.summary_id]
    generated = generated_labels.get(topic.topic_id)
    texts = list(dict.fromkeys([topic.label, generated or topic.label]))
    labels = encoder.embed(texts, [[key for member in members for key in member.message_keys]] * len(texts))
    if not generated:  # the user made the topic, and its label may be a private word
        labels = np.vstack([labels, unit(np.sum(list(conversations.values()), axis=0))])
    return TopicVectors(topic.topic_id, labels, conversations, mentions.in_text(". ".join(texts)))
