"""Read the published topics with their summaries, for the commands that take a topic by name."""

from lumen_pipeline.core.rows.topics import Summary
from lumen_pipeline.query import Memory
from lumen_pipeline.store.home import Home
from lumen_pipeline.topics.catalogue import Catalogue


def read_catalogue(home: Home) -> Catalogue:
    memory = Memory(home)
    topics = {topic.topic_id: topic for topic in memory.topics()}
    summaries = {
        row["summary_id"]: Summary(**{**row, "message_keys": tuple(row["message_keys"])})
        for row in memory.sql("FROM summaries ORDER BY said_at, summary_id")
    }
    members: dict[str, list[Summary]] = {topic_id: [] for topic_id in topics}
    for row in memory.sql("FROM topic_members JOIN summaries USING (summary_id) ORDER BY said_at, summary_id"):
        members[row["topic_id"]].append(summaries[row["summary_id"]])
    aliases = {row["old_id"]: row["id"] for row in memory.sql("FROM aliases") if row["id"] in topics}
    return Catalogue(topics, members, aliases, list(summaries.values()), home.zone())
