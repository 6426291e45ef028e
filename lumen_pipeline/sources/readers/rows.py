"""A message or a summary per record, as tables and some logs have them."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date

from lumen_pipeline.core.rows.evidence import Role
from lumen_pipeline.sources.messages import key_of
from lumen_pipeline.sources.readers.fields import (
    ROLES,
    TIME_FIELDS,
    Record,
    first,
    label,
    lowered,
    role_of,
    with_time_fields,
    words,
)
from lumen_pipeline.sources.records import BadRecord, Conversation, Fidelity, Turn
from lumen_pipeline.sources.timestamps import read_offset, read_time

FORMAT = "messages"
CONVERSATION_FIELDS = ("conversation_id", "conversation", "session_id", "chat_id", "thread_id")
SPEAKER_FIELDS = ("speaker", "sender", "author", "from")
TEXT_FIELDS = ("content", "text", "message", "body")
# Conversations may interleave, so rows wait for their fellows until this much is held.
HELD_BYTES = 32 << 20
ROW_BYTES = 400
LONGEST_UNNAMED = 5000


def recognises(record: Record) -> bool:
    fields = lowered(record)
    if not fields.keys().isdisjoint(("messages", "mapping", "chat_messages", "conversations")):
        return False
    spoken = any(isinstance(fields.get(name), str) for name in ("role", *SPEAKER_FIELDS))
    has_text = any(name in fields and not isinstance(fields[name], dict) for name in (*TEXT_FIELDS, "tool_calls"))
    return (spoken and has_text) or ("summary" in fields and first(fields, *CONVERSATION_FIELDS) is not None)


def names_conversation(record: Record) -> bool:
    return recognises(record) and first(lowered(record), *CONVERSATION_FIELDS) is not None


@dataclass(slots=True)
class _Group:
    title: str | None = None
    turns: list[Turn] = field(default_factory=list)
    size: int = 0


class Grouping:
    """Rows that name no conversation make one for each day."""

    def __init__(self) -> None:
        self._open: OrderedDict[str | date | None, _Group] = OrderedDict()
        self._begun: dict[str, tuple[str | None, int]] = {}
        self._size = 0
        self._day: date | None = None

    def add(self, record: Record) -> Iterator[Conversation]:
        fields = with_time_fields(lowered(record))
        if not (turn := _turn(fields)):
            return
        self._day = turn.said_at.date() if turn.said_at else self._day
        name = label(first(fields, *CONVERSATION_FIELDS)) or self._day
        group = self._open.setdefault(name, _Group())
        self._open.move_to_end(name)
        group.title = group.title or label(first(fields, "title", "conversation_title"))
        group.turns.append(turn)
        group.size += len(turn.text) + ROW_BYTES
        self._size += len(turn.text) + ROW_BYTES
        if not isinstance(name, str) and len(group.turns) >= LONGEST_UNNAMED:
            yield self._close(name, for_good=True)
        while self._size > HELD_BYTES:
            yield self._close(next(iter(self._open)), for_good=False)

    def finish(self) -> Iterator[Conversation]:
        yield from (self._close(name, for_good=True) for name in list(self._open))

    def _close(self, name: str | date | None, for_good: bool) -> Conversation:
        group = self._open.pop(name)
        self._size -= group.size
        turns = group.turns
        if all(turn.said_at for turn in turns):
            turns.sort(key=lambda turn: turn.said_at or date.min)  # a sheet may have been sorted by anything
        if not isinstance(name, str):
            return Conversation(FORMAT, turns, None, group.title, fidelity=Fidelity.CONVERTED)
        key, done = self._begun.get(name, (None, 0))
        if done:
            turns = [replace(turn, id=turn.id or f"row {done + place}") for place, turn in enumerate(turns, 1)]
        found = Conversation(FORMAT, turns, name, group.title, fidelity=Fidelity.CONVERTED, key=key, first_place=done)
        if not for_good:
            self._begun[name] = (key or key_of(found), done + len(turns))
        return found


def _turn(fields: Record) -> Turn | None:
    speaker, text = label(first(fields, "name", *SPEAKER_FIELDS)), first(fields, *TEXT_FIELDS)
    role: Role | None
    if text is None and fields.get("summary"):
        # A condensed summary repeats those under it.
        role, text = None if fields.get("kind") == "condensed" else "summary", fields["summary"]
    elif "role" in fields:
        role = role_of(fields["role"])
    elif speaker:
        role, speaker = ROLES.get(speaker.lower(), "user"), None if speaker.lower() in ROLES else speaker
    else:
        raise BadRecord("it has neither a speaker nor a `summary`")
    if role is None:
        return None
    moment = first(fields, *TIME_FIELDS)
    if fields.get("date") and moment is fields.get("time") and isinstance(moment, str) and len(moment) < 12:
        moment = f"{fields['date']} {moment}"
    identifier = label(first(fields, "message_id", "id"))
    said_at, edited_at = read_time(moment), read_time(fields.get("updated_at"))
    return Turn(role, words(text), identifier, speaker, said_at, edited_at, utc_offset=read_offset(moment))
