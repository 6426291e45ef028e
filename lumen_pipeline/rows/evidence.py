"""What was said."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

Role = Literal["user", "assistant", "summary"]


@dataclass(frozen=True, slots=True)
class Message:
    """A message or an upstream summary, cleaned of wrappers and secrets."""

    message_key: Annotated[str, "Unique, and independent of path and import order."]
    conversation_key: Annotated[str, "Unique to the conversation, and independent of path and import order."]
    conversation_id: Annotated[str, "The source's own id for the conversation. It may repeat."]
    message_id: Annotated[str, "The source's own id for the message. It may repeat."]
    source_id: Annotated[str, "The source that this version was read from."]
    position: Annotated[int, "The order within the conversation, from 0."]
    role: Annotated[Role, "user, assistant or summary."]
    speaker: Annotated[str | None, "Who wrote it."]
    said_at: Annotated[datetime, "When it was said, in UTC."]
    time_estimated: Annotated[bool, "True when the source gave no time and said_at is the day Lumen first saw it."]
    text: Annotated[str, "The cleaned text."]
    title: Annotated[str | None, "The conversation's title."] = None
    covers: Annotated[tuple[str, ...], "For an upstream summary, the keys of the messages under it."] = ()
    version_at: Annotated[datetime | None, "When the source last changed it. The later of two versions wins."] = None

    def voice(self, user: str) -> str:
        """The person that "I" stands for in a user's message, and "the user" in any other."""
        return (self.speaker if self.role == "user" else None) or user
