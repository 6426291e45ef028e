"""A message's place in its conversation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lumen_pipeline.rows.evidence import Message


@dataclass(frozen=True, slots=True)
class Turn:
    message: Message
    before: "Turn | None"
    """The turn that it follows. A summary follows none and is followed by none."""

    @property
    def previous(self) -> Message | None:
        return self.before.message if self.before else None

    @property
    def keys(self) -> list[str]:
        """The messages that a model sees when it reads this one."""
        return [message.message_key for message in (self.previous, self.message) if message]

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
            turn = Turn(message, latest[message.conversation_key])
            turns[message.message_key] = latest[message.conversation_key] = turn
    return turns
