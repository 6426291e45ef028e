"""The topics stage as its asset calls it: from summaries and their vectors to labelled topics."""

from collections.abc import Callable, Sequence

from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.topics import Embedding, Summary
from lumen_pipeline.core.settings.sections import TopicSettings
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.store.home import Home
from lumen_pipeline.topics.decisions import make_plan, read_decisions
from lumen_pipeline.topics.labels import relabel
from lumen_pipeline.topics.state import read_state
from lumen_pipeline.topics.topic_map import TopicMap, find_mixed_topics
from lumen_pipeline.topics.update import update_topics


def find_topics(
    home: Home,
    summaries: list[Summary],
    embeddings: list[Embedding],
    read_messages: Callable[[], Sequence[Message]],
    embedder: Embedder,
    llm: Llm,
    settings: TopicSettings,
    discover: bool,
    changed_share: float = 0,
) -> tuple[TopicMap, list[str]]:
    """Return the topics under the user's decisions, and the ids of those that look like two.

    Messages are read only for a new label, and for imported topics, which name their members by the source's ids.
    """
    decisions = read_decisions(home)
    messages = read_messages() if any(decision.imported for decision in decisions) else []
    source_ids = {message.message_key: message.message_id for message in messages if message.role == "summary"}
    plan = make_plan(decisions, summaries, source_ids)

    def read_projects() -> dict[str, str]:
        return {message.conversation_key: message.project for message in read_messages() if message.project}

    found = update_topics(home, summaries, embeddings, embedder, settings, discover, plan, read_projects, changed_share)
    if llm.serves("label"):
        found = relabel(found, read_state(home), llm)
    merged_by_user = set(plan.merged_into.values())
    return found, [topic_id for topic_id in find_mixed_topics(found, embeddings) if topic_id not in merged_by_user]
