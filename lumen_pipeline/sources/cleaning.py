"""Strip what software wrapped around people's words, above all memories that a tool injected."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field, replace

from lumen_pipeline.core.rows.evidence import Role
from lumen_pipeline.sources.own_pages import WrittenLines, without_pages
from lumen_pipeline.sources.records import Conversation, Turn

# Reading these back would let a memory confirm itself. A bare <memory> is common in people's own XML.
INJECTED_TAGS = (
    r"lumen[-_]context|(?:[a-z0-9]{1,20}[-_]){0,3}memories|active_memory_plugin"
    r"|(?:relevant|recalled|retrieved|user|long[-_]term)[-_]memory|memory[-_](?:context|blocks|recall|metadata)"
    r"|(?:claude[-_]mem|cognee|engram|graphiti|hindsight|honcho|letta|mem0|memos|openviking|supermemory|zep)"
    r"[-_](?:context|memory|recall|facts|profile|message)|hook_context|observed_from_primary_session"
    r"|system-reminder|environment_context|ide_opened_file|ide_selection|ide_diagnostics"
)
TAG = re.compile(
    rf"<(?:/({INJECTED_TAGS})\s{{0,9}}>|({INJECTED_TAGS})(?=[\s>])(?![^<>]{{0,200}}/>))"
    r"|<<<(?:END_(OPENCLAW_INTERNAL_CONTEXT|EXTERNAL_UNTRUSTED_CONTENT)(?: [^<>\n]{0,80})?>>>"
    r"|(?:BEGIN_)?(OPENCLAW_INTERNAL_CONTEXT|EXTERNAL_UNTRUSTED_CONTENT)\b)",
    re.IGNORECASE,
)
# Nothing shows where a block without its closing tag ends, so none of it is cut. What is likely its content is fenced.
UNCLOSED = re.compile(
    rf"^(?<!~~~\n)[ \t]*<(?:{INJECTED_TAGS})(?:\s[^<>]{{0,200}})?>(?:\n[ \t]*(?:[-*]|\d+\.) .*)+"
    r"|^(?<!~~~\n)<<<(?:BEGIN_OPENCLAW_INTERNAL_CONTEXT|EXTERNAL_UNTRUSTED_CONTENT)(?s:.*)",
    re.IGNORECASE | re.MULTILINE,
)
PASTE = re.compile(r'<pasted_content id="(\w{1,40})">(.*?)(?:</pasted_content(?: id="\1")?>|\Z)', re.DOTALL)

LEADING_WRAPPER = re.compile(
    r"""\s*(?:
        (?: [^\n]{1,60}\(untrusted[^\n)]{0,40}\): | [^\n]{1,60}:[ ]⟦openclaw:ctx⟧ ) \s* ```(?:json)?\n .*? \n```
      | \[(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[ ]\d{4}-\d\d-\d\d[ ]\d\d:\d\d[^\]\n]{0,30}\]
      | \[Chat[ ]messages[ ]since[ ]your[ ]last[ ]reply[^\]\n]*\] .*? \[Current[ ]message[^\]\n]*\]
    )""",
    re.DOTALL | re.VERBOSE,
)
REPLY_DIRECTIVE = re.compile(r"\[\[\s*(?:reply_to_current|reply_to:[^\]\n]{0,80}|audio_as_voice)\s*\]\]")
# A stub's body is a model's description of the content that it replaced, not the speaker's words.
STUB = re.compile(r"^\[LCM (?:File|Tool Output|Raw Payload):.*", re.DOTALL | re.MULTILINE)
SIGNAL = re.compile(r"\[OpenClaw heartbeat poll\].*|Read HEARTBEAT\.md if it exists.*|HEARTBEAT_OK|NO_REPLY", re.DOTALL)
SUMMARY_FOOTER = re.compile(
    r"^Files: none\.?[ \t]*$|\[Capped[^\]\n]{0,80}\]|Expand for details about:.*(?:\n[ \t]*[-*] .*)*"
    r"|\A(?:This session is being continued from a previous|Another language model started to solve this).*\n",
    re.MULTILINE,
)
# A terminal's colours, cursor moves, links and window titles go whole.
CONTROLS = re.compile(
    r"(?:\x1b\[|\x9b)[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\x00-\x08\x0e-\x1f\x9b\ufeff]"
)


def normalise(text: str) -> str:
    """Give text one spelling that can be stored. Half of an emoji, left by a cut, is dropped."""
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    return unicodedata.normalize("NFC", CONTROLS.sub("", text.replace("\r\n", "\n").replace("\r", "\n")))


@dataclass(slots=True)
class Cleaner:
    """Cleans the conversations of a file by one home's settings, and counts what it takes out."""

    written: WrittenLines = field(default_factory=WrittenLines)
    user: str | None = None
    reads_automated: bool = False
    cut: int = 0
    """The messages that lost text."""
    automated: int = 0
    """The sessions that lost turns because a program drove them."""

    def turns(self, conversation: Conversation) -> list[Turn]:
        """A turn that is left out stays as a blank, so that the others keep their keys."""
        self.automated += not self.reads_automated and any(turn.automated for turn in conversation.turns)
        return [replace(turn, text=self._text(turn), speaker=self._speaker(turn)) for turn in conversation.turns]

    def _text(self, turn: Turn) -> str:
        if turn.automated and not self.reads_automated:
            return ""
        typed = normalise(turn.text if turn.typed is None else turn.typed)
        text = _without_machine_text(typed, turn.role, self.written)
        self.cut += not turn.withdrawn and (
            text != typed.strip() or turn.typed not in (None, turn.text, turn.text.strip())
        )
        return _with_material_fenced(text)

    def _speaker(self, turn: Turn) -> str | None:
        namesake = turn.not_owner and self.user and normalise(turn.speaker or "").casefold() == self.user.casefold()
        return f"Another {turn.speaker}" if namesake else turn.speaker


def clean(text: str, role: Role) -> str:
    """What the speaker wrote, or nothing if it was all machinery."""
    return _with_material_fenced(_without_machine_text(normalise(text), role, WrittenLines()))


def _without_machine_text(text: str, role: Role, written: WrittenLines) -> str:
    text = without_pages(_without_injected(text) if "<" in text else text, written)
    if role == "summary":
        return SUMMARY_FOOTER.sub("", text).strip()
    start = 0
    while wrapper := LEADING_WRAPPER.match(text, start):
        start = wrapper.end()
    text = STUB.sub("", REPLY_DIRECTIVE.sub("", text[start:]).lstrip()).strip()
    return "" if SIGNAL.fullmatch(text) else text


def _without_injected(text: str) -> str:
    """One pass, however deeply the blocks nest."""
    opened: defaultdict[str, list[int]] = defaultdict(list)
    blocks = []
    for tag in TAG.finditer(text):
        if text.endswith("`", 0, tag.start()) and text.startswith(("`", ">`"), tag.end()):
            continue  # talk about the tag
        if name := tag[2] or tag[4]:
            opened[name.lower()].append(tag.start())
        elif starts := opened[(tag[1] or tag[3]).lower()]:
            blocks.append((starts.pop(), tag.end()))
    kept, done = [], 0
    for start, end in sorted(blocks):
        kept.append(text[done:start])
        done = max(done, end)
    return "".join([*kept, text[done:]])


def _with_material_fenced(text: str) -> str:
    """Fenced text can be searched, but no claim is taken from it."""
    if "<" not in text:
        return text
    pieces = PASTE.split(text)
    typed = [UNCLOSED.sub(lambda block: _fenced(block[0]), piece).strip() for piece in pieces[::3]]
    pastes = [_fenced(piece) if piece.strip() else "" for piece in pieces[2::3]]
    return "\n\n".join(filter(None, (piece for pair in zip(typed, [*pastes, ""], strict=True) for piece in pair)))


def _fenced(text: str) -> str:
    """Any fence of the same kind within the text would end it."""
    fence = "```" if "~~~" in text and "```" not in text else "~~~"
    inner = re.sub(f"{fence}+", lambda run: " ".join(run[0]), text.strip("\n"))
    return f"{fence}\n{inner}\n{fence}"
