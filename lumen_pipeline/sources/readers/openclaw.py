"""An OpenClaw session: a tree of entries, of which the last one's branch counts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from lumen_pipeline.sources.readers.fields import Record, ancestry, child, label, words
from lumen_pipeline.sources.records import BadRecord, Conversation, Turn
from lumen_pipeline.sources.timestamps import read_time

FORMAT = "openclaw"
AUTOMATED_PROMPT = re.compile(r"\s*(?:\[[^\]\n]{0,40}\] )?\[(?:cron:|Subagent Context\])")
STARTUP_PROMPT = "A new session was started via /new or /reset"


def recognises(record: Record) -> bool:
    if record.get("type") == "session":
        return "id" in record and not {"version", "cwd", "timestamp"}.isdisjoint(record)
    return record.get("type") == "message" and "role" in child(record, "message")


@dataclass(slots=True)
class _Session:
    id: str | None
    started_at: datetime | None = None
    updated_at: datetime | None = None
    parents: dict[str, str | None] = field(default_factory=dict)
    last: str | None = None
    turns: list[Turn] = field(default_factory=list)


class Transcript:
    def __init__(self, session_id: str | None = None) -> None:
        self._sessions = [_Session(session_id)]

    def add(self, record: Record) -> None:
        session, identifier = self._sessions[-1], label(record.get("id"))
        if record.get("type") == "session":
            if identifier != session.id:
                self._sessions.append(session := _Session(identifier))
            session.started_at = read_time(record.get("timestamp"))
            return
        if identifier and identifier not in session.parents:
            parent = label(record.get("parentId"))
            # Where a link is missing or broken, file order stands in for it.
            session.parents[identifier] = parent if parent in session.parents else session.last
            session.last = identifier
        session.updated_at = read_time(record.get("timestamp")) or session.updated_at
        if turn := _turn(record):
            session.turns.append(turn)

    def finish(self) -> Iterator[Conversation]:
        for session in self._sessions:
            prompts = (turn.text for turn in session.turns if turn.role == "user")
            if session.turns and not AUTOMATED_PROMPT.match(next(prompts, "")):
                yield Conversation(FORMAT, _settled(session), session.id, None, session.started_at, session.updated_at)


def _settled(session: _Session) -> list[Turn]:
    """A rewrite appends history again under new ids. Such a turn keeps its first id, under which it may be stored."""
    branch = set(ancestry(session.parents, session.last))
    turns: list[Turn] = []
    left_behind: dict[tuple[object, ...], int] = {}
    for turn in session.turns:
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
    text = words(message.get("content"))
    if not text or text.startswith(STARTUP_PROMPT) or child(message, "provenance").get("kind") == "inter_session":
        return None
    # The outer time is stamped anew when an entry is appended again.
    said_at = read_time(message.get("timestamp")) or read_time(record.get("timestamp"))
    return Turn(message["role"], text, identifier, said_at=said_at, entry_id=identifier)
