"""An LLM's labels, laid over the generated ones. Those stay in the state, so file names survive a change of model."""

import re
from dataclasses import replace

from pydantic import BaseModel

from lumen_pipeline.core.rows.topics import Summary
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.llm.task import Item, Task, read_prompt
from lumen_pipeline.topics.state import TopicState
from lumen_pipeline.topics.topic_map import TopicMap

EXCERPTS = 5
EXCERPT_BYTES = 450
MOST_WORDS = 7
PLAIN_WORDS = re.compile(r"(?=.*[^\W\d_])[^\x00-\x1f\x7f-\x9f<>\[\]{}`|\\]{2,60}")


class Label(BaseModel):
    label: str


LABEL = Task("label", "label", read_prompt(__package__, "llm_label"), Label, 18, activity="Labelling topics")


def relabel(found: TopicMap, state: TopicState, llm: Llm) -> TopicMap:
    """It reads the members that the generated label was chosen for, so it is asked again only when that one is."""
    known = state.known
    members = {
        topic.topic_id: [
            found.summaries[key] for key in known[topic.topic_id].labelled_members if key in found.summaries
        ]
        for topic in found.topics
        if not topic.named_by_user and topic.topic_id in known
    }
    items = {topic_id: _item(summaries) for topic_id, summaries in members.items() if summaries}
    labels = {topic.topic_id: topic.label for topic in found.topics}
    for topic_id, answer in zip(items, llm.answers(LABEL, list(items.values())), strict=True):
        label = " ".join(answer.label.split()).strip("\"'“”.") if answer else ""
        taken = {each.casefold() for other, each in labels.items() if other != topic_id}
        if _is_label(label) and label.casefold() not in taken:
            labels[topic_id] = label
    return replace(found, topics=[replace(topic, label=labels[topic.topic_id]) for topic in found.topics])


def _item(summaries: list[Summary]) -> Item:
    count = min(EXCERPTS, len(summaries))
    spread = [summaries[number * len(summaries) // count] for number in range(count)]
    excerpts = [summary.text.encode()[:EXCERPT_BYTES].decode(errors="ignore") for summary in spread]
    return Item({"excerpts": excerpts}, tuple(key for summary in spread for key in summary.message_keys))


def _is_label(label: str) -> bool:
    return bool(PLAIN_WORDS.fullmatch(label)) and len(label.split()) <= MOST_WORDS and "://" not in label
