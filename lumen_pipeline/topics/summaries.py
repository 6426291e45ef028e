"""Summarise conversations into the texts that are clustered."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.topics import Summary
from lumen_pipeline.core.times import month_of

STRETCH_CHARACTERS = 1800
# An assistant writes far more than its user, and its opening already names the subject.
EXCERPT_CHARACTERS = {"user": 600, "assistant": 300}

NOT_PROSE = re.compile(r"```.*?(?:```|\Z)|https?://\S+", re.DOTALL)
MARKUP = re.compile(r"[*`|#>]+|-{3,}")


def summarize(conversations: Sequence[Message]) -> list[Summary]:
    """Return summaries that cover every message: the source's own, or else excerpts from a stretch of messages.

    Pass whole conversations, because where a stretch ends depends on the messages before it.
    """
    upstream = [message for message in conversations if message.role == "summary"]
    covered = {key for message in upstream for key in message.covers}
    uncovered: dict[str, list[Message]] = defaultdict(list)
    for message in sorted(conversations, key=lambda message: (message.position, message.message_key)):
        if message.role != "summary" and message.message_key not in covered:
            uncovered[message.conversation_key].append(message)
    summaries = [_summary(message, message.text, (message.message_key, *message.covers)) for message in upstream]
    summaries += [_stretch_summary(stretch) for messages in uncovered.values() for stretch in _stretches(messages)]
    return sorted(summaries, key=lambda summary: (summary.said_at, summary.summary_id))


def _stretches(messages: Sequence[Message]) -> Iterator[list[Message]]:
    """Cut a conversation into stretches. A cut depends only on earlier messages, so growth keeps earlier stretches."""
    stretch: list[Message] = []
    size = 0
    for message in messages:
        # A reply stays with its question, unless the replies run on and on.
        limit = STRETCH_CHARACTERS if message.role == "user" else 2 * STRETCH_CHARACTERS
        # A stretch within one month never has to move to another partition.
        if stretch and (size >= limit or month_of(message.said_at) != month_of(stretch[-1].said_at)):
            yield stretch
            stretch, size = [], 0
        stretch.append(message)
        size += len(_excerpt(message))
    yield stretch


def _stretch_summary(stretch: Sequence[Message]) -> Summary:
    lines = [" ".join((stretch[0].title or "").split()), *map(_excerpt, stretch)]
    return _summary(stretch[-1], "\n".join(filter(None, lines)), tuple(message.message_key for message in stretch))


def _excerpt(message: Message) -> str:
    """Return the message's opening prose, or its code if it has nothing else."""
    limit = EXCERPT_CHARACTERS[message.role]
    words = MARKUP.sub(" ", NOT_PROSE.sub(" ", message.text)).split() or MARKUP.sub(" ", message.text).split()
    text = " ".join(words)
    return text if len(text) <= limit else text[:limit].rsplit(" ", 1)[0]


def _summary(last: Message, text: str, keys: tuple[str, ...]) -> Summary:
    return Summary(
        content_hash("summary", keys[0]), last.conversation_key, last.conversation_id, last.said_at, text, keys
    )
