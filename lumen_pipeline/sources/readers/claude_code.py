"""A Claude Code session. It is read in file order, since parent links dangle and parallel tools fork them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import Role
from lumen_pipeline.sources.keys import GLOBAL_ID
from lumen_pipeline.sources.readers.claude_code_text import Dialogs, typed_in
from lumen_pipeline.sources.readers.fields import Record, child, first, label, text_parts
from lumen_pipeline.sources.records import BadRecord, Conversation, Turn
from lumen_pipeline.sources.timestamps import read_time

FORMAT = "claude-code"


def recognises(record: Record) -> bool:
    return "sessionId" in record and record.get("type") in ("user", "assistant") and "message" in record


@dataclass(slots=True)
class _Session:
    key: str | None = None
    title: str | None = None
    parents: dict[str, str | None] = field(default_factory=dict)
    prompts: dict[str, str] = field(default_factory=dict)  # a parent, and the last prompt typed after it
    rewound: set[str] = field(default_factory=set)
    turns: list[tuple[str | None, Turn]] = field(default_factory=list)  # each with its line's uuid
    dialogs: Dialogs = field(default_factory=Dialogs)
    automated: bool = False  # a session can be resumed by a program, or by a person


class Transcript:
    def __init__(self) -> None:
        self._sessions: defaultdict[str | None, _Session] = defaultdict(_Session)
        self._current: str | None = None

    def add(self, record: Record) -> None:
        # In a sidechain the "user" is the parent agent.
        if record.get("isSidechain"):
            return
        self._current = label(record.get("sessionId")) or self._current
        session, uuid = self._sessions[self._current], label(record.get("uuid"))
        session.title = label(first(record, "customTitle", "aiTitle")) or session.title
        parent = label(first(record, "parentUuid", "logicalParentUuid"))
        if uuid in session.parents:
            return
        if uuid:
            # A fork repeats these lines under another session id, so the first of them names the conversation.
            if not session.parents and GLOBAL_ID.fullmatch(uuid):
                session.key = content_hash("conversation", uuid, read_time(record.get("timestamp")))
            session.parents[uuid] = parent
        if entrypoint := label(record.get("entrypoint")):
            session.automated = entrypoint.startswith("sdk-")
        automated = session.automated or str(record.get("cwd")).endswith("observer-sessions")
        turn = _turn(record)
        for each in (*session.dialogs.turns_in(record), *([turn] if turn else [])):
            session.turns.append((uuid, replace(each, automated=automated)))
        # A command that Claude Code runs itself is no prompt, and can share a parent with one.
        is_prompt = turn and turn.role == "user" and not turn.text.lstrip().startswith("<command-name>")
        if uuid and parent and is_prompt and record["type"] == "user":
            if parent in session.prompts:
                session.rewound.add(session.prompts[parent])
            session.prompts[parent] = uuid

    def finish(self) -> Iterator[Conversation]:
        for identifier, session in self._sessions.items():
            for uuid, parent in session.parents.items():
                if parent in session.rewound:
                    session.rewound.add(uuid)
            turns = [replace(turn, withdrawn=uuid in session.rewound) for uuid, turn in session.turns]
            yield Conversation(FORMAT, turns, identifier, session.title, key=session.key)


def _turn(record: Record) -> Turn | None:
    kind, message = record.get("type"), child(record, "message")
    if kind == "attachment":
        # What is typed while a tool runs arrives this way, and so do notifications.
        message = child(record, "attachment")
        if message.get("type") != "queued_command" or message.get("commandMode") not in (None, "prompt"):
            return None
    elif kind == "system" and record.get("subtype") == "local_command":
        message = record
    elif kind not in ("user", "assistant"):
        return None
    elif "content" not in message:
        raise BadRecord("it has no `message.content`")
    origin = child(record, "origin").get("kind") or child(message, "origin").get("kind")
    if record.get("isMeta") or message.get("isMeta") or origin not in (None, "human"):
        return None
    if record.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
        return None
    parts = text_parts(first(message, "content", "prompt"))
    role: Role = "summary" if record.get("isCompactSummary") else "assistant" if kind == "assistant" else "user"
    typed = None
    if role == "user":
        spoken = [(part, words) for part in parts if (words := typed_in(part, "planContent" in record)) is not None]
        parts, typed = [part for part, _ in spoken], "\n\n".join(words for _, words in spoken)
    if not parts:
        return None
    said_at = read_time(record.get("timestamp"))
    return Turn(role, "\n\n".join(parts), label(record.get("uuid")), said_at=said_at, typed=typed)
