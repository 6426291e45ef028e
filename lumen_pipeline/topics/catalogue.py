"""Look up published topics, conversations and summaries by the names that a user types."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo

from lumen_pipeline.core.rows.topics import Summary, Topic
from lumen_pipeline.core.times import local_day
from lumen_pipeline.errors import LumenError
from lumen_pipeline.topics.decisions import SHORT_ID

CANDIDATES_SHOWN = 12


@dataclass(frozen=True, slots=True)
class Catalogue:
    topics: Mapping[str, Topic]
    members: Mapping[str, Sequence[Summary]]
    aliases: Mapping[str, str]
    summaries: Sequence[Summary]
    zone: tzinfo = UTC

    def find(self, name: str) -> Topic:
        """Find a topic by id, former id, label or file name, or else by the start of an id or a part of a label."""
        wanted = _folded(name)
        ids = {**self.aliases, **{topic_id: topic_id for topic_id in self.topics}}
        labels = {topic_id: _folded(topic.label) for topic_id, topic in self.topics.items()}
        tiers = (
            {ids[wanted]} if wanted in ids else set(),
            {topic_id for topic_id, label in labels.items() if label == wanted},
            {topic_id for topic_id, topic in self.topics.items() if topic.slug == wanted.removesuffix(".md")},
            {topic_id for known, topic_id in ids.items() if known.startswith(wanted)}
            | {topic_id for topic_id, label in labels.items() if wanted in label},
        )
        found = [self.topics[topic_id] for topic_id in sorted(next(filter(None, tiers), set()))]
        if not found or not wanted:
            raise LumenError(f"no topic is called {name!r}; `lumen topics` lists them")
        if len(found) > 1:
            raise _ambiguous(name, "topics", [f"{topic.topic_id[:SHORT_ID]} {topic.label!r}" for topic in found])
        return found[0]

    def conversation(self, name: str) -> list[Summary]:
        """Return the summaries of the conversation with this id, or with a key that starts with it."""
        found = [row for row in self.summaries if name in (row.conversation_id, row.conversation_key)]
        found = found or [row for row in self.summaries if name and row.conversation_key.startswith(name)]
        days = {row.conversation_key: local_day(row.said_at, self.zone) for row in found}
        if not days:
            raise LumenError(f"no conversation has the id {name!r}; `lumen topics show TOPIC` lists a topic's")
        if len(days) > 1:
            raise _ambiguous(name, "conversations", [f"{key} ({day})" for key, day in sorted(days.items())])
        return found

    def summary(self, name: str) -> Summary:
        found = [row for row in self.summaries if name and row.summary_id.startswith(name)]
        if not found:
            raise LumenError(f"no summary has the id {name!r}; `lumen topics show TOPIC` lists a topic's")
        if len(found) > 1:
            dated = [f"{row.summary_id} ({local_day(row.said_at, self.zone)})" for row in found]
            raise _ambiguous(name, "summaries", dated)
        return found[0]

    def holders(self, summaries: Sequence[Summary]) -> Counter[str]:
        """Count how many of the summaries each topic holds."""
        ids = {row.summary_id for row in summaries}
        return Counter(key for key, members in self.members.items() for row in members if row.summary_id in ids)

    def refuse_taken(self, label: str, *owners: Topic) -> None:
        """Raise an error if a topic other than `owners` has the label."""
        for topic in self.topics.values():
            if label and topic not in owners and _folded(topic.label) == _folded(label):
                raise LumenError(f"topic {topic.topic_id[:SHORT_ID]} is already called {topic.label!r}")


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


def _ambiguous(name: str, what: str, candidates: Sequence[str]) -> LumenError:
    more = f", and {len(candidates) - CANDIDATES_SHOWN:,} more" if len(candidates) > CANDIDATES_SHOWN else ""
    return LumenError(f"{name!r} fits {len(candidates):,} {what}: {', '.join(candidates[:CANDIDATES_SHOWN])}{more}")
