"""Keep the topics in step with the summaries: tag what is new, or discover afresh."""

from collections.abc import Sequence

import numpy as np

from lumen_pipeline.ids import digest
from lumen_pipeline.models.embedder import Embedder, Vectors
from lumen_pipeline.rows.beliefs import Alias
from lumen_pipeline.rows.topics import Embedding, Summary, Topic, TopicMember
from lumen_pipeline.settings import TopicSettings
from lumen_pipeline.store.home import Home
from lumen_pipeline.topics.cluster import cluster
from lumen_pipeline.topics.edges import find_edges
from lumen_pipeline.topics.embeddings import centroid, current_vectors, unit
from lumen_pipeline.topics.identity import inherit_ids, make_slug
from lumen_pipeline.topics.labels import Labeller, still_fits
from lumen_pipeline.topics.refine import groups
from lumen_pipeline.topics.state import KnownTopic, TopicState, read_state, write_state
from lumen_pipeline.topics.themes import theme_vectors
from lumen_pipeline.topics.topic_map import TopicMap

# Tagging gives way to discovery when this many new summaries fit no topic, or this share of all.
UNTAGGED_COUNT = 15
UNTAGGED_SHARE = 0.2


def update_topics(
    home: Home,
    summaries: Sequence[Summary],
    embeddings: Sequence[Embedding],
    embedder: Embedder,
    settings: TopicSettings,
    discover: bool,
) -> TopicMap:
    """Pass all current summaries: one that is absent leaves its topic, and a topic left empty ends."""
    by_id = {row.summary_id: row for row in sorted(summaries, key=lambda row: (row.said_at, row.summary_id))}
    vectors = dict(zip(by_id, current_vectors(list(by_id.values()), embeddings, embedder), strict=True))
    seen = {summary_id: digest(row.text) for summary_id, row in by_id.items()}
    fingerprint = digest(embedder.name, settings.merge_similarity, seen)
    with home.lock("topics"):
        before = read_state(home)
        state = before.model_copy(deep=True)
        comparable = state.model == embedder.name and bool(state.topics)
        if comparable and not discover:
            _tag(state, vectors, seen, settings)
        if discover or not comparable or _much_is_untagged(state, seen):
            if state.discovered != fingerprint:
                _discover(state, by_id, vectors, embedder, settings)
            state.discovered = fingerprint
        elif state.seen != seen:
            state.discovered = ""
        state.model, state.seen = embedder.name, seen
        if state != before:
            _name(state, by_id, vectors, embedder)
            write_state(home, state)
    return _topic_map(state, by_id, vectors)


def _tag(state: TopicState, vectors: dict[str, Vectors], seen: dict[str, str], settings: TopicSettings) -> None:
    """Each new summary, oldest first, joins the nearest topic if that is near enough, and pulls its centroid along."""
    for topic_id, topic in list(state.topics.items()):
        remaining = [member for member in topic.members if member in seen]
        if not remaining:
            del state.topics[topic_id]
        elif remaining != topic.members:
            topic.members = remaining
            topic.centroid = centroid(np.array([vectors[member] for member in remaining])).tolist()
    state.aliases = {old: new for old, new in state.aliases.items() if new in state.topics}
    topics = list(state.topics.values())
    if not topics:
        return
    centroids = np.array([topic.centroid for topic in topics], np.float32)
    tagged = {member for topic in topics for member in topic.members}
    for summary_id, vector in vectors.items():
        if summary_id not in tagged and state.seen.get(summary_id) != seen[summary_id]:
            row = int(np.argmax(centroids @ vector))
            if centroids[row] @ vector >= settings.tag_similarity:
                centroids[row] = unit(centroids[row] + settings.centroid_weight * (vector - centroids[row]))
                topics[row].members.append(summary_id)
                topics[row].centroid = centroids[row].tolist()


def _much_is_untagged(state: TopicState, seen: dict[str, str]) -> bool:
    waiting = seen.keys() - state.outliers - {member for topic in state.topics.values() for member in topic.members}
    return not state.topics or len(waiting) >= min(UNTAGGED_COUNT, UNTAGGED_SHARE * len(seen))


def _discover(
    state: TopicState,
    summaries: dict[str, Summary],
    vectors: dict[str, Vectors],
    embedder: Embedder,
    settings: TopicSettings,
) -> None:
    # A summary without text has nothing to be about.
    ids = [summary_id for summary_id, summary in summaries.items() if summary.text.strip()]
    matrix = np.array([vectors[summary_id] for summary_id in ids], np.float32)
    texts = [summaries[summary_id].text for summary_id in ids]
    # An empty history must not load the model.
    found = groups(cluster(matrix, texts, theme_vectors(embedder), settings)) if ids else []
    clusters = [[ids[row] for row in rows] for rows in found]
    known = state.topics
    topic_ids, state.aliases = inherit_ids(clusters, {key: known[key].members for key in known}, state.aliases)
    state.topics = {}
    for topic_id, members, rows in zip(topic_ids, clusters, found, strict=True):
        topic = state.topics[topic_id] = known.get(topic_id) or KnownTopic(members=[], centroid=[])
        topic.members, topic.centroid = members, centroid(matrix[rows]).tolist()
    state.outliers = sorted(summaries.keys() - {member for members in clusters for member in members})


def _name(state: TopicState, summaries: dict[str, Summary], vectors: dict[str, Vectors], embedder: Embedder) -> None:
    """Label the topics that are new or have outgrown their label. The larger topic has the first choice."""
    unnamed = [topic for topic in state.topics.values() if not still_fits(topic, summaries)]
    if not unnamed:
        return
    for topic in unnamed:
        topic.label = ""
    labeller = Labeller(list(summaries.values()), embedder)
    for topic in sorted(unnamed, key=lambda topic: (-len(topic.members), topic.members)):
        topic.label = labeller.label(
            [summaries[member] for member in topic.members],
            np.array([vectors[member] for member in topic.members]),
            taken={other.label.casefold() for other in state.topics.values()},
        )
        topic.labelled_members = list(topic.members)
        topic.slug = topic.slug or make_slug(topic.label, {other.slug for other in state.topics.values()})


def _topic_map(state: TopicState, summaries: dict[str, Summary], vectors: dict[str, Vectors]) -> TopicMap:
    topics, members, centroids = [], [], {}
    for topic_id, topic in sorted(state.topics.items()):
        topics.append(Topic(topic_id, topic.label, topic.slug))
        centroids[topic_id] = np.array(topic.centroid, np.float32)
        for member in topic.members:
            row, similarity = summaries[member], round(float(vectors[member] @ centroids[topic_id]), 4)
            members.append(TopicMember(topic_id, member, row.conversation_key, row.conversation_id, similarity))
    aliases = [Alias(old, new) for old, new in sorted(state.aliases.items())]
    return TopicMap(topics, members, find_edges(centroids, members), aliases, summaries)
