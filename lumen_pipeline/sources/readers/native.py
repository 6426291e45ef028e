"""Lumen's own format: a conversation or a summary per record."""

from collections.abc import Iterator

from lumen_pipeline.rows.evidence import Role
from lumen_pipeline.sources.readers.fields import Record, first, label
from lumen_pipeline.sources.records import BadRecord, Conversation, Skip, Turn
from lumen_pipeline.sources.timestamps import read_time

FORMAT = "native"
ROLES: dict[str, Role] = {"user": "user", "human": "user", "assistant": "assistant"}
MACHINE_ROLES = {"system", "developer", "tool", "function"}
TEXT_PARTS = ("text", "input_text", "output_text")
TIME_FIELDS = ("timestamp", "created_at", "create_time", "time", "date")
# Claude's exports and transcripts also have a `summary`. Reading that alone would silently drop their messages.
FOREIGN_FIELDS = {"chat_messages", "leafuuid", "firstkeptentryid"}


def recognises(record: Record) -> bool:
    names = _lowered(record).keys()
    return "messages" in names or ("summary" in names and FOREIGN_FIELDS.isdisjoint(names))


def read(record: Record, position: str) -> Iterator[Conversation | Skip]:
    record = _lowered(record)
    identifier, started_at = label(record.get("id")), read_time(first(record, *TIME_FIELDS))
    messages, summary = record.get("messages"), record.get("summary")
    turns = []
    if isinstance(summary, str) and not messages:
        turns.append(Turn("summary", summary, identifier, said_at=started_at))
    elif not isinstance(messages, list):
        raise BadRecord("it has neither a list of `messages` nor a `summary` text")
    for number, message in enumerate(messages if isinstance(messages, list) else (), 1):
        try:
            if turn := _turn(message):
                turns.append(turn)
        except BadRecord as error:
            yield Skip(f"{position}, message {number}", str(error))
    title, updated_at = label(record.get("title")), read_time(record.get("updated_at"))
    yield Conversation(FORMAT, turns, identifier, title, started_at, updated_at)


def _turn(message: object) -> Turn | None:
    if not isinstance(message, dict):
        raise BadRecord("it is not an object")
    fields = _lowered(message)
    role = (label(fields.get("role")) or "").lower()
    if role in MACHINE_ROLES:
        return None
    if role not in ROLES:
        raise BadRecord("its `role` is not user, assistant, system or tool")
    if "content" not in fields and "tool_calls" not in fields:
        raise BadRecord("it has no `content`")
    return Turn(
        ROLES[role],
        _text(fields.get("content")),
        label(fields.get("id")),
        label(fields.get("name")),
        read_time(first(fields, *TIME_FIELDS)),
        read_time(fields.get("updated_at")),
    )


def _text(content: object) -> str:
    if isinstance(content, dict):
        raise BadRecord("its `content` is neither text nor a list of parts")
    if not isinstance(content, list):
        return "" if content is None else str(content)
    parts = (p.get("text") if isinstance(p, dict) and p.get("type", "text") in TEXT_PARTS else p for p in content)
    return "\n\n".join(part for part in parts if isinstance(part, str))


def _lowered(record: Record) -> Record:
    return {name.strip().lower(): value for name, value in record.items()}
