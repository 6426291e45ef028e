"""Turn the user's edits of topics into decisions. Nothing is written here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from uuid import uuid4

import numpy as np

from lumen_pipeline.core.rows.topics import Embedding, Summary, Topic
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.embedder import Embedder, Vectors
from lumen_pipeline.topics.catalogue import Catalogue
from lumen_pipeline.topics.decisions import Decision, summaries_matching
from lumen_pipeline.topics.embeddings import bisect_rows, centroid, current_vectors, unit
from lumen_pipeline.topics.state import TopicState


@dataclass(frozen=True, slots=True)
class TopicEditor:
    catalogue: Catalogue
    state: TopicState
    embedder: Embedder
    read_embeddings: Callable[[], Sequence[Embedding]] = list

    def seed(self, label: str, keywords: Sequence[str], chosen: Sequence[Summary] = ()) -> Decision:
        self.catalogue.refuse_taken(label)
        words = list(keywords or ([] if chosen else [label]))
        spares = sorted(self.catalogue.holders([*chosen, *summaries_matching(self.catalogue.summaries, words)]))
        return Decision(
            verb="seed",
            topic_id=_new_id(),
            label=label,
            keywords=words,
            moves=_first_message_keys(chosen),
            spares=spares,
        )

    def rename(self, topic: Topic, label: str) -> Decision:
        self.catalogue.refuse_taken(label, topic)
        return Decision(verb="rename", topic_id=topic.topic_id, label=label, keeps=self._keeps(topic))

    def merge(self, topic: Topic, others: Sequence[Topic], label: str = "") -> Decision:
        if topic in others:
            raise LumenError(f"{topic.label!r} cannot be merged with itself")
        self.catalogue.refuse_taken(label, topic, *others)
        absorbs = list(dict.fromkeys(other.topic_id for other in others))
        keeps = self._keeps(topic, *others)
        return Decision(verb="merge", topic_id=topic.topic_id, label=label, keeps=keeps, absorbs=absorbs)

    def split(self, topic: Topic, chosen: Sequence[Summary] | None = None, label: str = "") -> Decision:
        """Move `chosen` to a new topic. Without them, bisect the topic and move the smaller half."""
        self.catalogue.refuse_taken(label)
        members = self.catalogue.members[topic.topic_id]
        if len(members) < 2:
            raise LumenError(f"{topic.label!r} has fewer than two summaries, so it cannot be split")
        if chosen is None:
            side = bisect_rows(self._vectors(members))
            smaller = side if 2 * side.sum() <= len(side) else ~side
            chosen = [row for row, goes in zip(members, smaller, strict=True) if goes]
        moves = set(_first_message_keys(members)) & set(_first_message_keys(chosen))
        if len(moves) in (0, len(members)):
            amount = "all" if moves else "none"
            raise LumenError(f"that would move {amount} of the {len(members):,} summaries of {topic.label!r}")
        keeps = {topic.topic_id: sorted(set(_first_message_keys(members)) - moves)}
        return Decision(verb="split", topic_id=_new_id(), label=label, keeps=keeps, moves=sorted(moves))

    def retag(self, topic: Topic, chosen: Sequence[Summary]) -> Decision | None:
        """Move `chosen` to the topic. Return None if it has them all already."""
        inside = set(self.catalogue.members[topic.topic_id])
        moved = [row for row in chosen if row not in inside]
        if not moved:
            return None
        spares, keeps = sorted(self.catalogue.holders(moved)), self._keeps(topic)
        return Decision(
            verb="retag", topic_id=topic.topic_id, keeps=keeps, moves=_first_message_keys(moved), spares=spares
        )

    def drawn_to(self, topic: Topic, similarity: float) -> list[Summary]:
        """Return the summaries that are close to the topic, and closer to it than to the rest of their own.

        An empty topic is compared by its label. A label is far from any summary, so it need not be the closer.
        """
        summaries, members = self.catalogue.summaries, self.catalogue.members
        vectors = dict(zip(summaries, self._vectors(summaries), strict=True))
        if not members[topic.topic_id]:
            centre = self.embedder.embed([topic.label], [()])[0]
            return [row for row in summaries if float(vectors[row] @ centre) >= similarity]
        own_similarity: dict[Summary, float] = {}
        for rows in members.values():
            total = np.sum([vectors[row] for row in rows], axis=0)
            own_similarity |= {row: float(vectors[row] @ unit(total - vectors[row])) for row in rows}
        centre = centroid(np.array([vectors[row] for row in members[topic.topic_id]]))
        return [row for row in summaries if vectors[row] @ centre >= max(similarity, own_similarity.get(row, 0.0))]

    def _keeps(self, *topics: Topic) -> dict[str, list[str]]:
        """Return each topic's discovered members. Those that a decision brought in go back if that one is undone."""
        keeps = {}
        for topic in topics:
            members = self.catalogue.members[topic.topic_id]
            if self.state.topics:
                found = self.state.topics.get(topic.topic_id)
                own = set(found.members if found else ())
                members = [row for row in members if row.summary_id in own]
            keeps[topic.topic_id] = _first_message_keys(members)
        return keeps

    def _vectors(self, summaries: Sequence[Summary]) -> Vectors:
        return current_vectors(summaries, self.read_embeddings(), self.embedder)


def _first_message_keys(summaries: Sequence[Summary]) -> list[str]:
    """Return the key of each summary's first message, which stays valid when the summary is replaced."""
    return sorted({row.message_keys[0] for row in summaries})


def _new_id() -> str:
    return uuid4().hex[:12]
