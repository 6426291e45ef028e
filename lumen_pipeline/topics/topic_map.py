"""The topics as the rest of the pipeline sees them."""

from collections.abc import Mapping
from dataclasses import dataclass

from lumen_pipeline.core.rows.beliefs import Alias
from lumen_pipeline.core.rows.topics import Summary, Topic, TopicEdge, TopicMember


@dataclass(frozen=True, slots=True)
class TopicMap:
    topics: list[Topic]
    members: list[TopicMember]
    edges: list[TopicEdge]
    aliases: list[Alias]
    summaries: Mapping[str, Summary]

    def topic_of_message(self) -> dict[str, str]:
        """Message key to topic id. One outside every topic is absent; one under two summaries takes the closer."""
        ranked = sorted(self.members, key=lambda member: (member.similarity, member.summary_id))
        return {key: member.topic_id for member in ranked for key in self.summaries[member.summary_id].message_keys}
