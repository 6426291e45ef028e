"""A message's place in its conversation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from lumen_pipeline.core.rows.evidence import Message


@dataclass(frozen=True, slots=True)
class Turn:
    message: Message
    before: "Turn | None"
    """The turn that it follows. A summary follows none and is followed by none."""
    opening: Message | None = None
    """The first thing that a person said in the conversation, if that was earlier."""

    @property
    def previous(self) -> Message | None:
        return self.before.message if self.before else None

    @property
    def context(self) -> list[Message]:
        """The earlier messages that a model sees: the opening, and the two turns before."""
        near = list(islice(self.history(), 1, 3))[::-1]
        return [self.opening, *near] if self.opening and self.opening not in near else near

    @property
    def keys(self) -> list[str]:
        """The messages that a model sees when it reads this one."""
        return [message.message_key for message in (*self.context, self.message)]

    def history(self) -> Iterator[Message]:
        """This message, then the earlier ones, newest first."""
        turn: Turn | None = self
        while turn:
            yield turn.message
            turn = turn.before


def turns_of(messages: Iterable[Message]) -> dict[str, Turn]:
    """Every message by its key, in the order of the conversations."""
    turns: dict[str, Turn] = {}
    latest: defaultdict[str, Turn | None] = defaultdict(lambda: None)
    for message in sorted(messages, key=lambda each: (each.conversation_key, each.position, each.message_key)):
        if message.role == "summary":
            turns[message.message_key] = Turn(message, None)
        else:
            before = latest[message.conversation_key]
            spoken = before.message if before and before.message.role == "user" else None
            opening = before.opening if before and before.opening else spoken
            turn = Turn(message, before, opening)
            turns[message.message_key] = latest[message.conversation_key] = turn
    return turns
