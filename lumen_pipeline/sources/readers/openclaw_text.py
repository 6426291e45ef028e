"""Who wrote a user turn of OpenClaw, and which of its words. Transcripts and `lcm.db` hold the same turns."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lumen_pipeline.sources.readers.fields import Record, child, first, label
from lumen_pipeline.sources.records import Turn

UNKNOWN_SENDER = "Unknown sender"
AUTOMATED_KEY = re.compile(r"(?:^|:)(?:(?:cron|subagent|hook):|dreaming-narrative)")
GROUP_KEY = re.compile(r":(?:group|channel):")

STAMP = r"\[(?:[A-Z][a-z]{2} )?\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,30}\]"
SUBAGENT_PROMPT = re.compile(rf"\s*(?:{STAMP} )?\[Subagent Context\]")
# These start an exchange in which no person takes part.
AUTOMATED_PROMPT = re.compile(
    r"\[cron:|Write a dream diary entry from these memory fragments|You are running a boot check"
    r"|(?:(?:Task|Job ID|Received): [^\n]*\s+)?SECURITY NOTICE:.*<<<EXTERNAL_UNTRUSTED_CONTENT",
    re.DOTALL,
)
# OpenClaw puts these in the middle of a person's session.
OWN_PROMPT = re.compile(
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
    rf"\A\s*(?:System(?: \(untrusted\))?: {STAMP}.*(?:\n.+)*\n\s*\n|(?:System(?: \(untrusted\))?: .*\n?)+)"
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
LEADING_NOISE = re.compile(rf"(?:\s+|{STAMP}|<([\w-]+)>.*?</\1>)*", re.DOTALL)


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


def attributed(turns: Sequence[tuple[Turn, Sender]], chat_type: str | None, automated: bool) -> list[Turn]:
    """Give each turn of a session its speaker and typed words. `chat_type` is None where it is not on record."""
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
                foreign = OWN_PROMPT.match(opening) or (unattended and not opening.startswith("[cron:"))
                turn = replace(turn, typed="" if foreign else typed)
            if not (sender.is_owner or (sender.is_owner is None and sender.id in owners)):
                turn = _with_speaker(turn, sender, in_group or _shows_group(turn.text), chat_type == "direct")
        result.append(replace(turn, automated=automated or (unattended and turn.role != "summary")))
    # A summary calls whoever spoke "the user".
    if (in_group or any(sender.is_owner is False for _, sender in turns)) and any(turn.speaker for turn in result):
        return [replace(turn, typed="") if turn.role == "summary" else turn for turn in result]
    return result


def _with_speaker(turn: Turn, sender: Sender, in_group: bool, is_direct: bool) -> Turn:
    """A direct chat is the owner's unless OpenClaw says otherwise. In a group, nobody is the owner by default."""
    if in_group or sender.is_owner is False:
        named = " and ".join(dict.fromkeys(_senders_in(turn.text)))
        name = (named if " and " in named else sender.name or named) or sender.id or UNKNOWN_SENDER
        return replace(turn, speaker=name, not_owner=sender.is_owner is False and bool(turn.typed))
    return turn if is_direct else replace(turn, speaker=sender.name)


def _unwrapped(text: str) -> str:
    """What someone forwards was written by another, so it is set off as a quotation."""
    forwarded = FORWARDED.search(text)
    text = RECAP.sub("", CONTEXT_BLOCK.sub("", text))
    text = ENVELOPE.sub(lambda found: "" if _names_sender(found) else found["prefix"] or "", _without_events(text))
    text = ROUTING_LINE.sub("", text).strip()
    return re.sub(r"(?m)^", "> ", FORWARDED.sub("", text).strip()) if forwarded and text else text


def _without_events(text: str) -> str:
    """Memory blocks may stand before them."""
    start = len(text) - len(LEADING_NOISE.sub("", text, count=1))
    if not re.match(rf"System(?: \(untrusted\))?: {STAMP}", text[start:]):
        return text
    return text[:start] + EVENTS.sub("", text[start:])


def _names_sender(envelope: re.Match[str]) -> bool:
    """Whether the words before the first colon are a name, and not the start of the message."""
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
    """Messages that queued up share one turn, so there can be several."""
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
    for block in CONTEXT_BLOCK.finditer(text):
        try:
            fields = json.loads(block["json"] or "")
        except (ValueError, RecursionError):
            continue
        if isinstance(fields, dict):
            yield block["label"], fields
