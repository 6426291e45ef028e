"""A Codex rollout, which writes each message in up to three encodings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from lumen_pipeline.rows.evidence import Role
from lumen_pipeline.sources.readers.fields import Record, child, label, text_parts
from lumen_pipeline.sources.records import Conversation, Fidelity, Turn
from lumen_pipeline.sources.timestamps import read_time

FORMAT = "codex"
SPEAKERS: dict[str | None, Role] = {
    **dict.fromkeys(("user", "user_message", "UserMessage"), "user"),
    **dict.fromkeys(("assistant", "agent_message", "AgentMessage"), "assistant"),
}
# What the person types is also written as an event, so a prompt that looks like this is not lost.
INJECTED = re.compile(r"\s*(?:# AGENTS\.md instructions|</?image\b|<([a-z_]+)[\s>].*</\1>\s*\Z)", re.DOTALL)
IDE_REQUEST = "## My request for Codex:"
ENCODINGS_APART = 4
# A fork restamps its parent's lines as it copies them.
REPLAY_TAKES = timedelta(milliseconds=500)


def recognises(record: Record) -> bool:
    return record.get("type") in ("session_meta", "response_item", "event_msg") and "payload" in record


@dataclass(slots=True)
class _Session:
    meta: Record
    started_at: datetime | None = None
    updated_at: datetime | None = None
    turns: list[Turn] = field(default_factory=list)
    encodings: list[set[str]] = field(default_factory=list)
    standing: list[int] = field(default_factory=list)  # the places of the turns that no rollback took


class Transcript:
    def __init__(self) -> None:
        self._session = _Session({})

    def add(self, record: Record) -> None:
        kind, payload, session = record.get("type"), child(record, "payload"), self._session
        moment = read_time(record.get("timestamp"))
        session.updated_at = moment or session.updated_at
        if kind == "session_meta" and not session.meta:
            session.meta, session.started_at = payload, moment
        elif kind == "compacted":
            self._hear("summary", payload.get("message"), "compacted", moment)
        elif kind == "response_item" and payload.get("type") == "message":
            self._hear(SPEAKERS.get(label(payload.get("role"))), payload.get("content"), "response", moment)
        elif kind == "event_msg" and payload.get("type") == "thread_rolled_back":
            self._roll_back(payload.get("num_turns"))
        elif kind == "event_msg" and payload.get("type") == "item_completed":
            item = child(payload, "item")
            self._hear(SPEAKERS.get(label(item.get("type"))), item.get("content"), "item", moment)
        elif kind == "event_msg":
            self._hear(SPEAKERS.get(label(payload.get("type"))), payload.get("message"), "event", moment)

    def finish(self) -> Iterator[Conversation]:
        session = self._session
        if "subagent" in child(session.meta, "source") or session.meta.get("thread_source") == "subagent":
            return
        parent, standing, start = label(session.meta.get("forked_from_id")), set(session.standing), session.started_at
        if parent and start:
            standing -= {n for n, turn in enumerate(session.turns) if (turn.said_at or start) - start < REPLAY_TAKES}
        turns = [replace(turn, withdrawn=place not in standing) for place, turn in enumerate(session.turns)]
        fidelity = Fidelity.FORKED if parent else Fidelity.ORIGINAL
        yield Conversation(
            FORMAT, turns, label(session.meta.get("id")), None, start, session.updated_at, fidelity, parent
        )

    def _hear(self, role: Role | None, content: object, encoding: str, moment: datetime | None) -> None:
        if role is None:
            return
        parts = text_parts(content)
        if role == "user":
            parts = [p.split(IDE_REQUEST, 1)[-1] for p in parts if encoding != "response" or not INJECTED.match(p)]
        if not (text := "\n\n".join(parts).strip()):
            return
        turns, encodings = self._session.turns, self._session.encodings
        for place in reversed(range(max(0, len(turns) - ENCODINGS_APART), len(turns))):
            same = turns[place].role == role and "".join(turns[place].text.split()) == "".join(text.split())
            if same and encoding not in encodings[place]:
                encodings[place].add(encoding)
                return
            if "user" in (role, turns[place].role):
                break
        self._session.standing.append(len(turns))
        turns.append(Turn(role, text, said_at=moment))
        encodings.append({encoding})

    def _roll_back(self, count: object) -> None:
        left, session = count if isinstance(count, int) else 0, self._session
        while left > 0 and session.standing:
            left -= session.turns[session.standing.pop()].role == "user"
