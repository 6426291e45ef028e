"""The marks by which copies of one conversation find each other, whatever their formats and ids."""

from collections.abc import Iterator, Sequence
from datetime import time

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import ConversationLink
from lumen_pipeline.sources.keys import GLOBAL_ID, OPENING_CHARACTERS
from lumen_pipeline.sources.records import Conversation, Fidelity, Turn

# With no time to go by, the opening must be more than "Good morning".
TELLING_CHARACTERS = 20
UNDATED_TURNS_MARKED = 20
LONGEST_KNOWN_BY_FILE = 1000  # turns: a longer one may be a piece of a table without conversations
TABLES = ("csv", "parquet", "messages")


def kind_of(conversation: Conversation) -> str:
    """Sorts by how much a copy keeps: its format's fidelity, then times, then message ids."""
    first = conversation.turns[0]
    dated = bool(first.said_at or conversation.started_at)
    return f"{conversation.fidelity:d}{dated:d}{bool(first.id):d} {conversation.format}"


def links_of(conversation: Conversation, key: str, file: str = "") -> list[ConversationLink]:
    """The turns must be free of secrets."""
    kind = kind_of(conversation)
    marks = {(content_hash(*mark), side) for *mark, side in _marks(conversation, key, kind)}
    marks |= {(content_hash(*mark), key) for mark in _shared_messages(conversation, file)}
    return [ConversationLink(key, mark, side, f"{kind} {key}") for mark, side in sorted(marks)]


def _marks(conversation: Conversation, key: str, kind: str) -> Iterator[tuple[str, object, str]]:
    """An id joins any two conversations. Words join only different kinds of copy: people do ask the same twice."""
    for identifier in (conversation.id, conversation.belongs_to):
        if identifier and GLOBAL_ID.search(identifier):
            yield "session", identifier, key
    turns = [turn for turn in conversation.turns if turn.text and not turn.withdrawn]
    entries = [turn for turn in turns if turn.entry_id and turn.role == "user"]
    # An LCM conversation runs over many sessions, any of which may begin at any of its turns.
    for turn in entries if conversation.fidelity is Fidelity.SUMMARISED else entries[:1]:
        yield "entry", (turn.entry_id, _words([turn])), key
    for turn in turns:
        if turn.role == "summary" and turn.id and GLOBAL_ID.search(turn.id):
            yield "summary", turn.id, kind
    turns = [turn for turn in turns if turn.role != "summary"] or turns
    if conversation.first_place or not turns:
        return
    start = turns[0].said_at or conversation.started_at
    opening = _reaching(turns, OPENING_CHARACTERS)
    if start:
        yield "start", (start.replace(second=0, microsecond=0), _words(turns[:opening])), kind
    if opening:
        telling = _reaching(turns, TELLING_CHARACTERS)
        yield "exchange", _words(turns[: telling and telling + 1]), "dated" if start else kind


def _shared_messages(conversation: Conversation, file: str) -> Iterator[tuple[object, ...]]:
    """Conversations that hold one and the same message are one: branches of a chat, or exports that overlap."""
    turns = [turn for turn in conversation.turns if turn.text and not turn.withdrawn]
    if not turns or conversation.format == "notes":
        return
    first, name = turns[0], conversation.id
    if first.id and (GLOBAL_ID.search(first.id) or (conversation.fidelity is Fidelity.ORIGINAL and first.said_at)):
        yield "message", first.id, first.said_at, _words([first])
    if first.id and conversation.fidelity is Fidelity.ORIGINAL and first.said_at and first.said_at.microsecond:
        yield "instant", first.said_at, _words([first])
    is_table = conversation.format in TABLES
    if conversation.fidelity is not Fidelity.CONVERTED or (GLOBAL_ID.search(name) if name else not is_table):
        return
    # Its key rests on how it begins, which a row that is added, changed or left out alters.
    start = first.said_at or conversation.started_at
    if file and len(turns) <= LONGEST_KNOWN_BY_FILE and (is_table or first.role == "summary"):
        yield "file", file, name, start and start.date()
    for place, turn in enumerate(turns):
        if turn.said_at:
            is_telling = not name or turn.said_at.time() != time.min or len(turn.text) >= OPENING_CHARACTERS
        else:
            is_telling = is_table and place < UNDATED_TURNS_MARKED and len(turn.text) >= TELLING_CHARACTERS
        if is_telling and turn.role != "assistant":
            yield "row", name, turn.speaker, turn.said_at, _words([turn])


def _reaching(turns: Sequence[Turn], characters: int) -> int | None:
    """How many turns it takes until the person has said so much."""
    for count, turn in enumerate(turns, 1):
        characters -= len(turn.text) if turn.role != "assistant" else 0
        if characters <= 0:
            return count
    return None


def _words(turns: Sequence[Turn]) -> list[str]:
    """Formats join the blocks of a message in different ways."""
    return [" ".join(turn.text.split()) for turn in turns]
