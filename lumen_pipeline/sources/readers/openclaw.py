"""An OpenClaw session: a tree of entries, of which the active tip's branch counts."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from lumen_pipeline.sources.readers.fields import Record, ancestry, child, label, words
from lumen_pipeline.sources.readers.openclaw_text import Sender, attributed
from lumen_pipeline.sources.records import BadRecord, Conversation, Turn
from lumen_pipeline.sources.timestamps import read_time

FORMAT = "openclaw"


def recognises(record: Record) -> bool:
    if record.get("type") == "session":
        return "id" in record and not {"version", "cwd", "timestamp"}.isdisjoint(record)
    return record.get("type") == "message" and "role" in child(record, "message")


@dataclass(frozen=True, slots=True)
class Window:
    """What OpenClaw's store records of a session besides its entries."""

    chat_type: str | None = None
    automated: bool = False
    copied_from: str | None = None
    """The session that a rewind or a branch switch left."""


@dataclass(slots=True)
class _Session:
    id: str | None
    started_at: datetime | None = None
    updated_at: datetime | None = None
    parents: dict[str, str | None] = field(default_factory=dict)
    tip: str | None = None
    aside: set[str] = field(default_factory=set)
    turns: list[tuple[Turn, Sender]] = field(default_factory=list)

    def link(self, identifier: str, record: Record) -> None:
        """Add an entry to the tree. Where its link is missing or broken, it follows the tip."""
        is_leaf = record.get("type") == "leaf"
        parent = label(record.get("targetId" if is_leaf else "parentId"))
        to_start = is_leaf and record.get("targetId", "") is None
        if not to_start and (parent not in self.parents or (parent in self.aside and not is_leaf)):
            parent = self.tip
        self.parents[identifier] = parent
        if record.get("appendMode") == "side" and not is_leaf:
            self.aside.add(identifier)
        else:
            self.tip = identifier


class Transcript:
    def __init__(self, session_id: str | None = None, window: Window | None = None) -> None:
        self._sessions, self._window = [_Session(session_id)], window or Window()

    def add(self, record: Record) -> None:
        session, identifier = self._sessions[-1], label(record.get("id"))
        if record.get("type") == "session":
            if identifier != session.id:
                self._sessions.append(session := _Session(identifier))
            session.started_at = read_time(record.get("timestamp"))
            return
        if identifier and identifier not in session.parents:
            session.link(identifier, record)
        session.updated_at = read_time(record.get("timestamp")) or session.updated_at
        if turn := _turn(record):
            message = child(record, "message")
            session.turns.append((turn, Sender.of({**message, **child(message, "__openclaw")})))

    def finish(self) -> Iterator[Conversation]:
        window = self._window
        for session in self._sessions:
            if session.turns:
                turns = _settled(session, attributed(session.turns, window.chat_type, window.automated))
                times = (session.started_at, session.updated_at)
                yield Conversation(FORMAT, turns, session.id, None, *times, belongs_to=window.copied_from)


def _settled(session: _Session, appended: list[Turn]) -> list[Turn]:
    """A rewrite appends history again under new ids. Such a turn keeps its first id, under which it may be stored."""
    branch = set(ancestry(session.parents, session.tip))
    turns: list[Turn] = []
    left_behind: dict[tuple[object, ...], int] = {}
    for turn in appended:
        likeness, live = (turn.role, turn.said_at, turn.text), turn.id is None or turn.id in branch
        if likeness in left_behind:
            if live:
                place = left_behind.pop(likeness)
                turns[place] = replace(turns[place], withdrawn=False)
            continue
        if not live:
            left_behind[likeness] = len(turns)
        turns.append(replace(turn, withdrawn=not live))
    return turns


def _turn(record: Record) -> Turn | None:
    identifier, message = label(record.get("id")), child(record, "message")
    if record.get("type") == "compaction":
        return Turn("summary", words(record.get("summary")), identifier, said_at=read_time(record.get("timestamp")))
    if record.get("type") != "message":
        return None
    if "role" not in message:
        raise BadRecord("it has no `message.role`")
    if message["role"] not in ("user", "assistant") or message.get("model") in ("delivery-mirror", "gateway-injected"):
        return None
    if not (text := words(message.get("content"))):
        return None
    by_software = child(message, "provenance").get("kind") in ("inter_session", "internal_system")
    hidden = False in (message.get("display"), record.get("display"))
    # The outer time is stamped anew when an entry is appended again.
    said_at = read_time(message.get("timestamp")) or read_time(record.get("timestamp"))
    return Turn(
        message["role"],
        text,
        identifier,
        said_at=said_at,
        entry_id=identifier,
        typed="" if by_software or hidden else None,
    )
