"""The evidence as one run sees it: read once, and in an early wave of a large import only its newest part."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.topics import Summary
from lumen_pipeline.core.times import partition_of
from lumen_pipeline.store.evidence import Evidence


def place_of(row: Message | Summary) -> str:
    """Sorts by time. The conversation breaks ties, since a source without times puts everything on one day."""
    return f"{row.said_at.isoformat(timespec='seconds')} {row.conversation_key}"


def time_of(place: str) -> datetime:
    return datetime.fromisoformat(place.partition(" ")[0])


@dataclass
class Scope:
    evidence: Evidence
    now: datetime
    since: str | None = None
    """The place of the oldest message that counts. None takes in everything."""
    _fingerprints: dict[str, str] = field(default_factory=dict, init=False)
    _said: dict[str, list[Message]] = field(default_factory=dict, init=False)

    def months(self) -> list[str]:
        """The partitions that hold messages, oldest first."""
        first = partition_of(time_of(self.since), self.now) if self.since else ""
        return [month for month in self.evidence.partitions(self.now) if month >= first]

    def cut(self, month: str) -> str:
        """Where the month begins, if only a part of it counts. Otherwise empty."""
        return self.since if self.since and partition_of(time_of(self.since), self.now) == month else ""

    def fingerprint(self, month: str) -> str:
        if month not in self._fingerprints:
            whole = self.evidence.fingerprint(month, self.now)
            self._fingerprints[month] = content_hash(whole, cut) if (cut := self.cut(month)) else whole
        return self._fingerprints[month]

    def said_in(self, month: str) -> list[Message]:
        if month not in self._said:
            messages, cut = self.evidence.read(month, self.now), self.cut(month)
            self._said[month] = [message for message in messages if place_of(message) >= cut] if cut else messages
        return self._said[month]

    def conversations(self, months: Collection[str]) -> list[Message]:
        """The whole of every conversation that touches the months, by conversation and position."""
        if not self.since and set(self.months()) <= set(months):
            return _in_order(message for month in months for message in self.said_in(month))
        found: dict[str, Message] = {}
        for month in months:
            keys = {message.conversation_key for message in self.said_in(month)}
            around = self.evidence.conversations(month, self.now)
            found |= {message.message_key: message for message in around if message.conversation_key in keys}
        return _in_order(found.values())


def _in_order(messages: Iterable[Message]) -> list[Message]:
    return sorted(messages, key=lambda message: (message.conversation_key, message.position))
