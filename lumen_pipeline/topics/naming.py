"""Give each topic that is shown a label and a file name."""

from collections.abc import Mapping

import numpy as np

from lumen_pipeline.core.rows.topics import Summary
from lumen_pipeline.models.embedder import Embedder, Vectors
from lumen_pipeline.topics.identity import make_slug
from lumen_pipeline.topics.labels import Labeller, still_fits
from lumen_pipeline.topics.state import TopicState


def name_topics(
    state: TopicState,
    members: Mapping[str, list[str]],
    chosen: Mapping[str, str],
    summaries: Mapping[str, Summary],
    vectors: Mapping[str, Vectors],
    embedder: Embedder,
) -> None:
    """Label the topics that are new or have outgrown their label. The larger topic has the first choice.

    `chosen` are the user's labels. They stay out of the state, and no label is generated for their topics.
    """
    known = state.known
    taken = {label.casefold() for label in chosen.values()}
    for topic_id, topic in known.items():
        if not still_fits(topic, members.get(topic_id, topic.members), summaries):
            topic.label = ""
        elif topic_id in members and topic_id not in chosen:
            if topic.label.casefold() in taken:
                topic.label = ""
            taken.add(topic.label.casefold())
    labeller = None
    for topic_id in sorted(members, key=lambda key: (-len(members[key]), members[key], key)):
        topic = known[topic_id]
        if not topic.label and topic_id not in chosen:
            labeller = labeller or Labeller(list(summaries.values()), embedder)
            rows = np.array([vectors[member] for member in members[topic_id]])
            topic.label = labeller.label([summaries[member] for member in members[topic_id]], rows, taken)
            topic.labelled_members = list(members[topic_id])
            taken.add(topic.label.casefold())
        slugs = {other.slug for other in known.values()}
        topic.slug = topic.slug or make_slug(chosen.get(topic_id, topic.label), slugs)
