"""Lay the user's decisions over the discovered topics. Discovery never sees them, so each can be undone."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.topics.decisions import Plan
from lumen_pipeline.topics.embeddings import centroid
from lumen_pipeline.topics.state import TopicState


@dataclass(frozen=True, slots=True)
class Arrangement:
    members: dict[str, list[str]]
    aliases: dict[str, str]


def arrange(state: TopicState, plan: Plan, vectors: Mapping[str, Vectors], tag_similarity: float) -> Arrangement:
    """Summaries that no decision names go where the summaries that they were discovered with have gone."""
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

    heirs = dict(plan.heirs)
    for topic_id, topic in state.topics.items():
        free = [member for member in topic.members if member not in owners]
        takers = Counter(owner for member in topic.members for owner in owners.get(member, ()))
        if plan.heir(topic_id) in plan.members:
            # One summary that was moved elsewhere must not draw later ones after it.
            among = [plan.heir(topic_id), *(taker for taker in takers if 2 * takers[taker] >= len(plan.members[taker]))]
        elif not free or (2 * len(free) <= len(topic.members) and topic_id not in plan.spared):
            among = list(takers)
            heirs[topic_id] = takers.most_common(1)[0][0]
        else:
            members[topic_id] = free
            continue
        for member in free:
            members[nearest(member, among)].append(member)

    if seeds := sorted(plan.seeds & centres.keys()):
        placed = {member for chosen in members.values() for member in chosen}
        for member in vectors.keys() - placed:
            if closeness(member, seed := nearest(member, seeds)) >= tag_similarity:
                members[seed].append(member)

    order = {member: place for place, member in enumerate(vectors)}
    members = {
        topic_id: sorted(chosen, key=order.__getitem__)
        for topic_id, chosen in members.items()
        if chosen or (topic_id in plan.seeds and topic_id in plan.labels)
    }
    aliases = {old: heirs.get(new, new) for old, new in state.aliases.items()} | heirs
    return Arrangement(members, {old: new for old, new in aliases.items() if new in members and old not in members})
