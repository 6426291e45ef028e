"""Strip what software wrapped around people's words, above all memories that a tool injected."""

import re
import unicodedata
from collections import defaultdict

from lumen_pipeline.rows.evidence import Role
from lumen_pipeline.sources.own_pages import without_pages

# Reading these back would let a memory confirm itself.
INJECTED_TAGS = (
    r"lumen[-_]context|relevant[-_]memories|active_memory_plugin|hindsight_memories|supermemory[-_]context"
    r"|claude-mem-context|memory[-_]context|system-reminder|environment_context|ide_opened_file|ide_selection"
)
TAG = re.compile(rf"<(?:/({INJECTED_TAGS})\s{{0,9}}>|({INJECTED_TAGS})(?=[\s>])(?![^<>]{{0,200}}/>))", re.IGNORECASE)
# A block that was cut off runs to the end. It must open a line, or talk about such a tag would lose its remainder.
CUT_OFF = re.compile(rf"^[ \t]*<(?:{INJECTED_TAGS})(?:\s[^<>]*)?(?<!/)>.*", re.DOTALL | re.IGNORECASE | re.MULTILINE)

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


def clean(text: str, role: Role) -> str:
    """What the speaker wrote, or nothing if it was all machinery."""
    text = normalise(text)
    if "<" in text:
        text = CUT_OFF.sub("", _without_injected(text))
    text = without_pages(text)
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
        if tag[2]:
            opened[tag[2].lower()].append(tag.start())
        elif starts := opened[tag[1].lower()]:
            blocks.append((starts.pop(), tag.end()))
    kept, done = [], 0
    for start, end in sorted(blocks):
        kept.append(text[done:start])
        done = max(done, end)
    return "".join([*kept, text[done:]])
