"""Bring the topics up to date: tag new summaries or discover afresh, then apply the user's decisions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.beliefs import Alias
from lumen_pipeline.core.rows.topics import Embedding, Summary, Topic, TopicMember
from lumen_pipeline.core.settings.sections import TopicSettings
from lumen_pipeline.models.embedder import Embedder, Vectors
from lumen_pipeline.store.home import Home
from lumen_pipeline.topics.cluster import cluster, groups
from lumen_pipeline.topics.decisions import Plan
from lumen_pipeline.topics.embeddings import centroid, current_vectors, unit
from lumen_pipeline.topics.labels import name_topics
from lumen_pipeline.topics.state import KnownTopic, TopicState, inherit_ids, read_state, write_state
from lumen_pipeline.topics.themes import theme_vectors
from lumen_pipeline.topics.topic_map import TopicMap, find_edges

# Tagging gives way to discovery when this share of all summaries is new and fits no topic.
UNTAGGED_SHARE = 0.2
# A discovery reads the whole history, so one that is merely due waits until this share of the summaries has changed.
CHANGED_SHARE = 0.01


@dataclass(frozen=True, slots=True)
class Assignment:
    """The topics after the user's decisions."""

    members: dict[str, list[str]]
    aliases: dict[str, str]


def update_topics(
    home: Home,
    summaries: Sequence[Summary],
    embeddings: Sequence[Embedding],
    embedder: Embedder,
    settings: TopicSettings,
    discover: bool,
    plan: Plan | None = None,
    read_projects: Callable[[], Mapping[str, str]] = dict,
    changed_share: float = 0,
) -> TopicMap:
    """Update the stored topics and return them.

    Pass all current summaries: one that is absent leaves its topic, and a topic left empty ends. `discover` is
    put off while some summaries, but less than `changed_share` of them, have changed since the last discovery.
    """
    plan = plan or Plan()
    by_id = {row.summary_id: row for row in sorted(summaries, key=lambda row: (row.said_at, row.summary_id))}
    vectors = dict(zip(by_id, current_vectors(list(by_id.values()), embeddings, embedder), strict=True))
    seen = {summary_id: content_hash(row.text) for summary_id, row in by_id.items()}
    fingerprint = content_hash(embedder.name, settings.merge_similarity, seen)
    with home.lock("topics"):
        before = read_state(home)
        state = before.model_copy(deep=True)
        comparable = state.model == embedder.name and bool(state.topics)
        state.changes += sum(state.seen.get(key) != seen.get(key) for key in state.seen.keys() | seen.keys())
        discover = discover and not 0 < state.changes < changed_share * len(seen)
        if comparable and not discover:
            _tag(state, vectors, seen, settings)
        if discover or not comparable or _much_is_untagged(state, seen, settings):
            if state.discovered != fingerprint:
                _discover(state, by_id, vectors, embedder, settings)
            state.discovered, state.changes = fingerprint, 0
        elif state.seen != seen:
            state.discovered = ""
        state.model, state.seen = embedder.name, seen
        shown = apply_decisions(state, plan, vectors, settings.tag_similarity)
        state.shown = content_hash(shown.members, plan.labels)
        if state != before:
            _keep_names(state, before, shown)
            name_topics(state, shown.members, plan.labels, by_id, vectors, embedder, read_projects)
            write_state(home, state)
    return _topic_map(state, shown, plan.labels, by_id, vectors)


def apply_decisions(state: TopicState, plan: Plan, vectors: Mapping[str, Vectors], tag_similarity: float) -> Assignment:
    """Lay the user's decisions over the discovered topics. Discovery never sees them, so each can be undone.

    A summary that no decision names follows the summaries that it was discovered with.
    """
    members = {topic_id: sorted(chosen) for topic_id, chosen in plan.members.items()}
    centres = {key: centroid(np.array([vectors[each] for each in chosen])) for key, chosen in members.items() if chosen}
    owners = defaultdict(list)
    for topic_id, chosen in sorted(members.items()):
        for member in chosen:
            owners[member].append(topic_id)

    def closeness(member: str, topic_id: str) -> float:
        return float(vectors[member] @ centres[topic_id]) if topic_id in centres else 0.0

    def nearest(member: str, among: Sequence[str]) -> str:
        return max(among, key=lambda topic_id: closeness(member, topic_id))

    successors = dict(plan.merged_into)
    for topic_id, topic in state.topics.items():
        free = [member for member in topic.members if member not in owners]
        receivers = Counter(owner for member in topic.members for owner in owners.get(member, ()))
        if plan.current_id(topic_id) in plan.members:
            # One summary that was moved elsewhere must not draw later ones after it.
            among = [
                plan.current_id(topic_id),
                *(receiver for receiver in receivers if 2 * receivers[receiver] >= len(plan.members[receiver])),
            ]
        elif not free or (2 * len(free) <= len(topic.members) and topic_id not in plan.spared):
            among = list(receivers)
            successors[topic_id] = receivers.most_common(1)[0][0]
        else:
            members[topic_id] = free
            continue
        for member in free:
            members[nearest(member, among)].append(member)

    if seeds := sorted(plan.seeds & centres.keys()):
        assigned = {member for chosen in members.values() for member in chosen}
        for member in vectors.keys() - assigned:
            if closeness(member, seed := nearest(member, seeds)) >= tag_similarity:
                members[seed].append(member)

    order = {member: index for index, member in enumerate(vectors)}
    members = {
        topic_id: sorted(chosen, key=order.__getitem__)
        for topic_id, chosen in members.items()
        if chosen or (topic_id in plan.seeds and topic_id in plan.labels)
    }
    aliases = {old: successors.get(new, new) for old, new in state.aliases.items()} | successors
    return Assignment(members, {old: new for old, new in aliases.items() if new in members and old not in members})


def _tag(state: TopicState, vectors: dict[str, Vectors], seen: dict[str, str], settings: TopicSettings) -> None:
    """Add each new summary, oldest first, to the nearest topic if it is near enough, and move that topic's centroid."""
    for topic_id, topic in list(state.topics.items()):
        remaining = [member for member in topic.members if member in seen]
        if not remaining:
            del state.topics[topic_id]
        elif remaining != topic.members or not topic.centroid:  # forgetting clears a centroid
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


def _much_is_untagged(state: TopicState, seen: dict[str, str], settings: TopicSettings) -> bool:
    waiting = seen.keys() - state.outliers - {member for topic in state.topics.values() for member in topic.members}
    return not state.topics or len(waiting) >= min(settings.discovery_batch, UNTAGGED_SHARE * len(seen))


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


def _keep_names(state: TopicState, before: TopicState, shown: Assignment) -> None:
    """Keep the label and file name of a topic that a decision holds, whether or not discovery finds it."""
    state.held = {key: KnownTopic(members=[], centroid=[]) for key in shown.members if key not in state.topics}
    known = before.known
    for topic_id, topic in state.known.items():
        if old := known.get(topic_id):
            topic.label, topic.slug, topic.labelled_members = old.label, old.slug, old.labelled_members
            topic.chosen_hash = old.chosen_hash


def _topic_map(
    state: TopicState,
    shown: Assignment,
    chosen: Mapping[str, str],
    summaries: dict[str, Summary],
    vectors: dict[str, Vectors],
) -> TopicMap:
    topics, members, centroids, known = [], [], {}, state.known
    for topic_id, ids in sorted(shown.members.items()):
        topic = known[topic_id]
        topics.append(Topic(topic_id, chosen.get(topic_id, topic.label), topic.slug, topic_id in chosen))
        if ids:
            as_found = set(ids) == set(topic.members)
            centre = np.array(topic.centroid, np.float32) if as_found else centroid(np.array([vectors[i] for i in ids]))
            centroids[topic_id] = centre
        for member in ids:
            row, similarity = summaries[member], round(float(vectors[member] @ centroids[topic_id]), 4)
            members.append(TopicMember(topic_id, member, row.conversation_key, row.conversation_id, similarity))
    aliases = [Alias(old, new) for old, new in sorted(shown.aliases.items())]
    return TopicMap(topics, members, find_edges(centroids, members), aliases, summaries)
