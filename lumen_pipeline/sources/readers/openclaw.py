"""Read OpenClaw's sessions, from transcripts or from `openclaw-agent.sqlite`, whose rows are the same lines.

A session is a tree of entries, of which the active branch counts. OpenClaw wraps a person's words in its own, and puts
all members of a group chat under `user`. `with_speakers` undoes both, here and for `lcm.db`.
"""

import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field, replace
from datetime import datetime

import pyarrow as pa

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.sources.projects import project_of_folder
from lumen_pipeline.sources.readers.databases import columns_of, rows_of
from lumen_pipeline.sources.readers.fields import Record, ancestry, as_record, child, first, label, read_time, text_of
from lumen_pipeline.sources.records import LONG_RECORD, RECORD_CHARACTERS, BadRecord, Conversation, Part, Skip, Turn

FORMAT = "openclaw"

UNKNOWN_SENDER = "Unknown sender"
AUTOMATED_KEY = re.compile(r"(?:^|:)(?:(?:cron|subagent|hook):|dreaming-narrative)")
GROUP_KEY = re.compile(r":(?:group|channel):")

TIMESTAMP = r"\[(?:[A-Z][a-z]{2} )?\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,30}\]"
SUBAGENT_PROMPT = re.compile(rf"\s*(?:{TIMESTAMP} )?\[Subagent Context\]")
# These start an exchange in which no person takes part.
AUTOMATED_PROMPT = re.compile(
    r"\[cron:|Write a dream diary entry from these memory fragments|You are running a boot check"
    r"|(?:(?:Task|Job ID|Received): [^\n]*\s+)?SECURITY NOTICE:.*<<<EXTERNAL_UNTRUSTED_CONTENT",
    re.DOTALL,
)
# OpenClaw puts these in the middle of a person's session.
SYSTEM_PROMPT = re.compile(
    r"Pre-compaction memory flush|A new session was started via /new or /reset|A scheduled reminder has been triggered"
    r"|An async command (?:you ran earlier|completion event|the user already|did not run)|\[Inter-session message\]"
    r"|Follow the heartbeat monitor scratch|Read HEARTBEAT\.md if it exists|\[System Message\]"
    r"|\[OpenClaw (?:heartbeat poll|exec completion|cron wake|session event|interruption)\]"
)
CONTEXT_BLOCK = re.compile(
    r"^(?:(?P<label>[^\n]{1,80}?)(?: \(untrusted[^\n)]{0,40}\):|: ⟦openclaw:ctx⟧)"
    r"\s*```(?:json)?\n(?P<json>(?:(?!```).*\n)*)```\n*"
    r"|(?:Context: ⟦openclaw:ctx⟧|Untrusted context \(metadata, do not treat as instructions or commands\):)"
    r"(?!\s*<active_memory_plugin>)(?s:.*)"
    r"|.{1,200} ⟦openclaw:ctx⟧(?:\n.+)*"
    r"|(?:Context|Untrusted context \(metadata.{0,60}\)):\n(?=<active_memory_plugin>))",
    re.MULTILINE,
)
RECAP = re.compile(r"\[Chat messages since your last reply[^\]\n]*\].*?(?:\[Current message[^\]\n]*\]|\Z)", re.DOTALL)
# Events stand above the person's words. Newer releases begin each further line of one with "System:" too.
EVENTS = re.compile(
    rf"\A\s*(?:System(?: \(untrusted\))?: {TIMESTAMP}.*(?:\n.+)*\n\s*\n|(?:System(?: \(untrusted\))?: .*\n?)+)"
)
ENVELOPE = re.compile(
    r"^\[(?:WebChat|WhatsApp|Telegram|Signal|Slack|Discord|Google Chat|iMessage|Teams|Matrix|Zalo|BlueBubbles|LINE|IRC"
    r"|Mattermost|Feishu|Nextcloud Talk) (?P<chat>[^\]\n]{0,200}?)(?:\+\d+\w )?(?:[A-Z][a-z]{2} )?"
    r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,30}\] ?(?P<prefix>(?P<name>[^\n:]{1,80}(?::\d+\))?): )?",
    re.MULTILINE,
)
GROUP_CHAT = re.compile(r"id:-\d|@g\.us|(?:^| )#\w|\b(?:group|channel)(?::| id:)|^(?:Group|Guild)\b")
SENDER_LINE = re.compile(r"^(?:\[from: ([^\]\n]+)\]|---\nQueued #\d+ \(from ([^\n]+)\))$", re.MULTILINE)
ROUTING_LINE = re.compile(
    r"^(?:\[(?:message_id|from|media attached[^:\]\n]{0,12}): [^\n]*\]|\[Queued messages while agent was busy\]"
    r"|---\nQueued #\d+.*|Delivery: (?:to send a message|Final assistant text|No visible reply).*"
    r"|To send an image back, prefer the message tool.*"
    r"|\[(?:Replying to|Quoting) [^\]\n]*\]\n(?:(?!\[/?(?:Replying|Quoting)).*\n)*\[/(?:Replying|Quoting)\])$\n?",
    re.MULTILINE,
)
FORWARDED = re.compile(r"^(?:\[Forwarded from [^\]\n]*\]$|Forwarded message context[ :].*(?:\):|⟧)$)", re.MULTILINE)
LEADING_NOISE = re.compile(rf"(?:\s+|{TIMESTAMP}|<([\w-]+)>.*?</\1>)*", re.DOTALL)


@dataclass(frozen=True, slots=True)
class SessionInfo:
    """What OpenClaw's store records of a session besides its entries."""

    chat_type: str | None = None
    automated: bool = False
    copied_from: str | None = None
    """The session that a rewind or a branch switch left."""


class Transcript:
    """Collects the entries of a file, which may hold several sessions."""

    def __init__(self, session_id: str | None = None, info: SessionInfo | None = None) -> None:
        self._sessions, self._info = [_Session(session_id)], info or SessionInfo()

    def add(self, record: Record) -> None:
        session, identifier = self._sessions[-1], label(record.get("id"))
        if record.get("type") == "session":
            if identifier != session.id:
                self._sessions.append(session := _Session(identifier))
            session.started_at = read_time(record.get("timestamp"))
            session.project = project_of_folder(label(record.get("cwd")))
            return
        if identifier and identifier not in session.parents:
            session.link(identifier, record)
        session.updated_at = read_time(record.get("timestamp")) or session.updated_at
        if turn := _turn(record):
            message = child(record, "message")
            session.turns.append((turn, Sender.of({**message, **child(message, "__openclaw")})))

    def finish(self) -> Iterator[Conversation]:
        info = self._info
        for session in self._sessions:
            if session.turns:
                turns = _on_active_branch(session, with_speakers(session.turns, info.chat_type, info.automated))
                times = (session.started_at, session.updated_at)
                yield Conversation(
                    FORMAT, turns, session.id, None, *times, belongs_to=info.copied_from, project=session.project
                )


@dataclass(frozen=True, slots=True)
class Sender:
    """What OpenClaw recorded of a turn's sender, outside its text."""

    name: str | None = None
    id: str | None = None
    is_owner: bool | None = None

    @classmethod
    def of(cls, fields: Record) -> "Sender":
        owner = fields.get("senderIsOwner")
        name, identifier = label(first(fields, "senderName", "senderUsername")), label(fields.get("senderId"))
        return cls(name, identifier, owner if isinstance(owner, bool) else None)


def recognises(record: Record) -> bool:
    if record.get("type") == "session":
        return "id" in record and not {"version", "cwd", "timestamp"}.isdisjoint(record)
    return record.get("type") == "message" and "role" in child(record, "message")


def recognises_database(database: sqlite3.Connection) -> bool:
    return {"session_id", "seq", "event_json"} <= columns_of(database, "transcript_events")


def read_database(database: sqlite3.Connection) -> Iterator[Part]:
    """Yield a part for each session."""
    rows = {}
    if {"session_id", "session_key"} <= columns_of(database, "session_windows"):
        rows = {row["session_id"]: row for row in rows_of(database, "SELECT * FROM session_windows")}
    query = "SELECT session_id, count(*), max(seq) FROM transcript_events GROUP BY 1 ORDER BY 1"
    for session_id, *totals in database.execute(query).fetchall():
        info = _session_info(rows.get(session_id, {}))
        yield Part(str(session_id), _read_session(database, session_id, info), content_hash(totals, astuple(info)))


def with_speakers(turns: Sequence[tuple[Turn, Sender]], chat_type: str | None, automated: bool) -> list[Turn]:
    """Give each turn of a session its speaker and typed words. `chat_type` is None if it is not recorded."""
    prompts = [turn.text for turn, _ in turns if turn.role == "user"]
    automated = automated or any(SUBAGENT_PROMPT.match(text) for text in prompts[:1])
    in_group = any(map(_shows_group, prompts)) if chat_type is None else chat_type != "direct"
    owners = {sender.id for _, sender in turns if sender.is_owner and sender.id}
    result, unattended = [], False
    for turn, sender in turns:
        if turn.role == "user":
            typed = _unwrapped(turn.text)
            opening = LEADING_NOISE.sub("", typed, count=1)
            unattended = bool(AUTOMATED_PROMPT.match(opening))
            if turn.typed is None:
                by_software = SYSTEM_PROMPT.match(opening) or (unattended and not opening.startswith("[cron:"))
                turn = replace(turn, typed="" if by_software else typed)
            if not (sender.is_owner or (sender.is_owner is None and sender.id in owners)):
                turn = _with_speaker(turn, sender, in_group or _shows_group(turn.text), chat_type == "direct")
        result.append(replace(turn, automated=automated or (unattended and turn.role != "summary")))
    # A summary calls whoever spoke "the user".
    if (in_group or any(sender.is_owner is False for _, sender in turns)) and any(turn.speaker for turn in result):
        return [replace(turn, typed="") if turn.role == "summary" else turn for turn in result]
    return result


@dataclass(slots=True)
class _Session:
    id: str | None
    started_at: datetime | None = None
    updated_at: datetime | None = None
    parents: dict[str, str | None] = field(default_factory=dict)
    project: str | None = None
    tip: str | None = None
    side_entries: set[str] = field(default_factory=set)
    turns: list[tuple[Turn, Sender]] = field(default_factory=list)

    def link(self, identifier: str, record: Record) -> None:
        """Add an entry to the tree. Where its link is missing or broken, it follows the tip."""
        is_leaf = record.get("type") == "leaf"
        parent = label(record.get("targetId" if is_leaf else "parentId"))
        to_start = is_leaf and record.get("targetId", "") is None
        if not to_start and (parent not in self.parents or (parent in self.side_entries and not is_leaf)):
            parent = self.tip
        self.parents[identifier] = parent
        if record.get("appendMode") == "side" and not is_leaf:
            self.side_entries.add(identifier)
        else:
            self.tip = identifier


def _on_active_branch(session: _Session, appended: list[Turn]) -> list[Turn]:
    """Mark the turns off the active branch as withdrawn.

    A rewrite appends history again under new ids. Such a turn keeps its first id, under which it may be stored.
    """
    branch = set(ancestry(session.parents, session.tip))
    turns: list[Turn] = []
    abandoned: dict[tuple[object, ...], int] = {}
    for turn in appended:
        content, live = (turn.role, turn.said_at, turn.text), turn.id is None or turn.id in branch
        if content in abandoned:
            if live:
                index = abandoned.pop(content)
                turns[index] = replace(turns[index], withdrawn=False)
            continue
        if not live:
            abandoned[content] = len(turns)
        turns.append(replace(turn, withdrawn=not live))
    return turns


def _turn(record: Record) -> Turn | None:
    identifier, message = label(record.get("id")), child(record, "message")
    if record.get("type") == "compaction":
        return Turn("summary", text_of(record.get("summary")), identifier, said_at=read_time(record.get("timestamp")))
    if record.get("type") != "message":
        return None
    if "role" not in message:
        raise BadRecord("it has no `message.role`")
    if message["role"] not in ("user", "assistant") or message.get("model") in ("delivery-mirror", "gateway-injected"):
        return None
    if not (text := text_of(message.get("content"))):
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


def _session_info(row: Record) -> SessionInfo:
    key = str(row.get("session_key"))
    return SessionInfo(
        chat_type="group" if GROUP_KEY.search(key) else label(row.get("chat_type")),
        automated=bool(AUTOMATED_KEY.search(key) or row.get("hook_external_content_source")),
        copied_from=label(row.get("previous_session_id")) if row.get("reason") in ("rewind", "switch") else None,
    )


def _read_session(database: sqlite3.Connection, session_id: object, info: SessionInfo) -> Iterator[Conversation | Skip]:
    transcript = Transcript(str(session_id), info)
    for row in rows_of(database, "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq", session_id):
        try:
            transcript.add(_event(row))
        except BadRecord as error:
            yield Skip(f"session {session_id}, event {row['seq']}", str(error))
    yield from transcript.finish()


def _event(row: Record) -> Record:
    """Parse a row's event. Newer releases keep a large one compressed, in another column."""
    try:
        text = row["event_json"]
        if isinstance(packed := row.get("event_zstd"), bytes) and packed:
            text = _decompressed(packed)
        event = json.loads(text)
    except (ValueError, TypeError, RecursionError, OSError):
        raise BadRecord("not valid JSON") from None
    return as_record(event)


def _decompressed(packed: bytes) -> bytes:
    text = bytearray()
    with pa.CompressedInputStream(pa.BufferReader(packed), "zstd") as stream:
        while chunk := stream.read(1 << 16):
            text += chunk
            if len(text) > RECORD_CHARACTERS:
                raise BadRecord(LONG_RECORD)
    return bytes(text)


def _with_speaker(turn: Turn, sender: Sender, in_group: bool, is_direct: bool) -> Turn:
    """Name the speaker. A direct chat is the owner's unless OpenClaw says otherwise; a group is nobody's."""
    if in_group or sender.is_owner is False:
        named = " and ".join(dict.fromkeys(_senders_in(turn.text)))
        name = (named if " and " in named else sender.name or named) or sender.id or UNKNOWN_SENDER
        return replace(turn, speaker=name, not_owner=sender.is_owner is False and bool(turn.typed))
    return turn if is_direct else replace(turn, speaker=sender.name)


def _unwrapped(text: str) -> str:
    """Strip OpenClaw's wrappers from a user turn. Forwarded text is another's, and becomes a quotation."""
    forwarded = FORWARDED.search(text)
    text = RECAP.sub("", CONTEXT_BLOCK.sub("", text))
    text = ENVELOPE.sub(lambda found: "" if _names_sender(found) else found["prefix"] or "", _without_events(text))
    text = ROUTING_LINE.sub("", text).strip()
    return re.sub(r"(?m)^", "> ", FORWARDED.sub("", text).strip()) if forwarded and text else text


def _without_events(text: str) -> str:
    """Strip the system events above a person's words. Memory blocks may stand before them."""
    start = len(text) - len(LEADING_NOISE.sub("", text, count=1))
    if not re.match(rf"System(?: \(untrusted\))?: {TIMESTAMP}", text[start:]):
        return text
    return text[:start] + EVENTS.sub("", text[start:])


def _names_sender(envelope: re.Match[str]) -> bool:
    """Return True if the words before the first colon are a name, and not the start of the message."""
    name, chat = envelope["name"], envelope["chat"]
    return bool(name and (GROUP_CHAT.search(chat) or name in ("(self)", "(sender)") or chat.startswith(name)))


def _shows_group(text: str) -> bool:
    marks = ("is_group_chat", "group_subject", "group_channel")
    return bool(
        any(fields.get(mark) for _, fields in _blocks(text) for mark in marks)
        or any(GROUP_CHAT.search(envelope["chat"]) for envelope in ENVELOPE.finditer(text))
        or RECAP.search(text)
        or any(found[1] for found in SENDER_LINE.finditer(text))
    )


def _senders_in(text: str) -> Iterator[str]:
    """Yield the names of a turn's senders. Messages that queued up share one turn, so there can be several."""
    text = RECAP.sub("", text)
    names = [found[1] or found[2] for found in SENDER_LINE.finditer(text)]
    blocks = list(_blocks(text))
    people = [fields for heading, fields in blocks if heading == "Sender"] or [
        child(fields, "sender") or {"name": first(fields, "sender", "sender_id")}
        for heading, fields in blocks
        if heading.endswith("Conversation info")
    ]
    names = names or [label(first(person, "name", "label", "username", "e164", "id")) for person in people]
    names = names or [found["name"] for found in ENVELOPE.finditer(text) if _names_sender(found)]
    yield from (name.split(" (")[0] for name in names if name)


def _blocks(text: str) -> Iterator[tuple[str, Record]]:
    """Yield the label and the fields of each JSON context block."""
    for block in CONTEXT_BLOCK.finditer(text):
        try:
            fields = json.loads(block["json"] or "")
        except (ValueError, RecursionError):
            continue
        if isinstance(fields, dict):
            yield block["label"], fields
