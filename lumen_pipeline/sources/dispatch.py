"""Hand the records of a JSON file or a table to the readers that recognise them."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Protocol

from lumen_pipeline.sources.readers import chatgpt, claude_ai, claude_code, codex, native, openclaw, rows, sharegpt
from lumen_pipeline.sources.readers.fields import Record
from lumen_pipeline.sources.records import BadRecord, Conversation, Item, Part, Skip

# In these a record is a whole conversation.
RECORD_READERS = (chatgpt, claude_ai, sharegpt, native)
# In these a record is an event of a session.
TRANSCRIPT_READERS = (claude_code, codex, openclaw)
RECORDS_TO_DETECT = 100
ENVELOPES = ("conversations", "chats", "data", "items", "summaries")

Records = Iterable[tuple[str, object] | Skip]


class Transcript(Protocol):
    def add(self, record: Record) -> None: ...
    def finish(self) -> Iterator[Conversation]: ...


def is_record(value: object) -> bool:
    """Whether this is a record in its own right. A bare message is also what a broken conversation falls apart into."""
    readers = (*RECORD_READERS, *TRANSCRIPT_READERS)
    return isinstance(value, dict) and (any(r.recognises(value) for r in readers) or rows.names_conversation(value))


def read_items(records: Records, label: str | None = None) -> Generator[Item, None, bool]:
    """Returns whether the format is known. `label` names the format where the container does, as CSV does."""
    remaining, seen = _unwrapped(records), []
    for record in remaining:
        seen.append(record)
        value = None if isinstance(record, Skip) else record[1]
        if isinstance(value, dict) and (is_record(value) or rows.recognises(value)):
            break
        if len(seen) == RECORDS_TO_DETECT and not label:
            return False
        if len(seen) > RECORDS_TO_DETECT and not isinstance(record, Skip):
            return False
    else:
        yield from (record for record in seen if label and isinstance(record, Skip))
        return bool(label and seen and all(isinstance(record, Skip) for record in seen))
    for reader in TRANSCRIPT_READERS:
        if reader.recognises(value):
            yield from _read_transcript(chain(seen, remaining), reader.Transcript())
            return True
    for item in _read_conversations(chain(seen, remaining)):
        yield replace(item, format=label) if label and isinstance(item, Conversation) else item
    return True


def _unwrapped(records: Records) -> Iterator[tuple[str, object] | Skip]:
    """Some tools save their list as `{"conversations": [...]}`."""
    for record in records:
        if not isinstance(record, Skip) and isinstance(value := record[1], dict):
            lists = (value.get(name) for name in ENVELOPES)
            if inner := next((each for each in lists if isinstance(each, list) and each and is_record(each[0])), None):
                yield from ((f"{record[0]}, item {number}", each) for number, each in enumerate(inner, 1))
                continue
        yield record


def _read_transcript(records: Records, transcript: Transcript) -> Iterator[Item]:
    for record in records:
        if isinstance(record, Skip):
            yield record
        elif not isinstance(record[1], dict):
            yield Skip(record[0], "it is not an object")
        else:
            try:
                transcript.add(record[1])
            except BadRecord as error:
                yield Skip(record[0], str(error))
    yield from (Part(conversation.id or "", [conversation]) for conversation in transcript.finish())


def _read_conversations(records: Records) -> Iterator[Conversation | Skip]:
    loose = rows.Grouping()
    for record in records:
        if isinstance(record, Skip):
            yield record
            continue
        position, value = record
        value = value if isinstance(value, dict) else {}
        try:
            if rows.recognises(value):
                yield from loose.add(value)
            elif reader := next((each for each in RECORD_READERS if each.recognises(value)), None):
                yield from reader.read(value, position)
            else:
                yield Skip(position, "it is neither a conversation, a message nor a summary")
        except BadRecord as error:
            yield Skip(position, str(error))
    yield from loose.finish()
