"""Strip what software added to people's words: wrappers, injected memories, and Lumen's own pasted output.

Reading those back would let a belief become evidence for itself.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from lumen_pipeline.core.rows.evidence import Role
from lumen_pipeline.core.rows.pages import SECTION_TITLES
from lumen_pipeline.core.text import GREATER_THAN, LESS_THAN
from lumen_pipeline.sources.records import Conversation, Turn

# A bare <memory> is not among them, since it is common in people's own XML.
INJECTED_TAGS = (
    r"lumen[-_]context|(?:[a-z0-9]{1,20}[-_]){0,3}memories|active_memory_plugin"
    r"|(?:relevant|recalled|retrieved|user|long[-_]term)[-_]memory|memory[-_](?:context|blocks|recall|metadata)"
    r"|(?:claude[-_]mem|cognee|engram|graphiti|hindsight|honcho|letta|mem0|memos|openviking|supermemory|zep)"
    r"[-_](?:context|memory|recall|facts|profile|message)|observed_from_primary_session"
    r"|hooks?_context|(?:session-start|user-prompt-submit)-hook"
    r"|system[-_]reminder|environment_context|ide_opened_file|ide_selection|ide_diagnostics"
)
TAG = re.compile(
    rf"<(?:/({INJECTED_TAGS})\s{{0,9}}>|({INJECTED_TAGS})(?=[\s>])(?![^<>]{{0,200}}/>))"
    r"|<<<(?:END_(OPENCLAW_INTERNAL_CONTEXT|EXTERNAL_UNTRUSTED_CONTENT)(?: [^<>\n]{0,80})?>>>"
    r"|(?:BEGIN_)?(OPENCLAW_INTERNAL_CONTEXT|EXTERNAL_UNTRUSTED_CONTENT)\b)",
    re.IGNORECASE,
)
# Lumen's block, also with escaped tags, as Gemini CLI stores it. Both tags have one spelling.
OWN_BLOCK = re.compile(
    rf"(?<!`)({LESS_THAN})(lumen\\?[-_]context)({GREATER_THAN})(?:(?!\1\2).)*?(?<!`)\1\\?/\2\3",
    re.IGNORECASE | re.DOTALL,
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
HEARTBEAT = re.compile(
    r"\[OpenClaw heartbeat poll\].*|Read HEARTBEAT\.md if it exists.*|HEARTBEAT_OK|NO_REPLY", re.DOTALL
)
SUMMARY_FOOTER = re.compile(
    r"^Files: none\.?[ \t]*$|\[Capped[^\]\n]{0,80}\]|Expand for details about:.*(?:\n[ \t]*[-*] .*)*"
    r"|\A(?:This session is being continued from a previous|Another language model started to solve this).*\n",
    re.MULTILINE,
)
# A terminal's colours, cursor moves, links and window titles go whole.
CONTROLS = re.compile(
    r"(?:\x1b\[|\x9b)[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\x00-\x08\x0e-\x1f\x9b\ufeff]"
)

DATE = r"\d{4}-\d\d-\d\d"
BAND = r"(?:HIGH|MED|LOW)"
FRONT_MATTER = re.compile(r"^---[ \t]*\n(?:(?:[\w-]+:|[ \t]|- ).*\n){1,40}---[ \t]*$", re.MULTILINE)
GENERATOR = re.compile(r"""^generator:[ \t]*["']?lumen["']?[ \t]*$""", re.MULTILINE)
CITATION = re.compile(rf"” — [^“”]{{1,80}}, (?:imported )?{DATE}|Declared by you, {DATE}")
DATED = re.compile(rf"\({DATE}\)\.$")
# A page's line ends in its month and its footnotes. A copy of the page as rendered has bare numbers for those.
REMARK = r"\([A-Z][a-z]{2,8} \d{4}(?:, .{1,200})?\)"
FOOTNOTES = r"(?:\[\^\d+\]){1,20}$"
FOOTNOTED = re.compile(rf"{FOOTNOTES}|{REMARK}[\d\[\] ]{{0,20}}$")
QUOTE = re.compile(r"“([^“”]*)”")
LUMEN_MARK = re.compile(
    rf"(?:{CITATION.pattern}) · (?:{BAND}|decayed|ended)\b|\*{REMARK}\*{FOOTNOTES}"
    rf"|\({BAND}(?: \d\.\d\d)?, (?:since {DATE}|{DATE} to {DATE})(?:, [^()]{{1,80}})?\)"
    r"(?:$| Against that: | Said later: )"
    r"|^<!-- /?lumen:notes\b.*-->$|^(?:- )?\[All topics\]\(index\.md\)$|^Each statement on a page carries its quote,"
    r"|^- (?:\[\w+\]\((?:\.\./)?(?:profile|timeline)\.md\) · )+\[Index\]\((?:\.\./)?index\.md\)$"
    r"|^(?:From the user's memory, best first|What the user's memory holds about them)\. These are records"
)
HEADLINE = re.compile(
    rf"[\d,]+ beliefs?(?: from [\d,]+ conversations?)?, .{{1,80}}\.$|Last successful run: {DATE} \d\d:\d\d UTC\.$"
    r"|This topic has come up, but nothing lasting|What happened and what changed, by the day|No event or change has"
    r"|## \[.{1,40}\]\(profile/\w+\.md\)$|Nothing about you is both current"
)
HEADING = re.compile(
    r"## (?:Brief|Overview|Active tensions|Declared by you|Established patterns|How things changed|On record|Nuances"
    r"|Recurring hypotheses|Not settled|Unverified inferences|Possibly out of date|Related topics|Notes|Digests"
    r"|Discussed, with nothing to keep|Learned|Changed(?: together)?|Goals|Open questions|Found on the web|Beliefs"
    r"|Open tensions|Said|(?:Linked t|T)opic: .*|Project .{1,80}|Where things stand|How it developed"
    r"|What is open|More|Related|Profile in full|People|Projects|Topics|"
    + "|".join(SECTION_TITLES.values())
    + ")(?:, continued)?$"
)
PAGE_LINE = re.compile(
    rf">$|<lumen-context>$|# Digest of {DATE}$|(?:- |\| )?\[[^\]]*\]\([^()]*\.md\)(?:$| \|| · )|\| \w+ \| Beliefs \|"
    rf"|\|---\|--:\||(?:- |\d+\. )?{DATE} [^“”]{{1,80}}[:,] .*“|less certain, or older\. LOW is|`lumen review` asks "
    r"|Nothing on this topic is both current|Nothing lasting has been learned|right\. MED is less certain"
    r"|\*[\d,]+ more under \[More\]"
)
MARKUP = re.compile(
    rf"^[\s>#•-]+|[*\\]|{FOOTNOTES}|(?<=\))[\d\[\] ]{{1,20}}$|\[(?=[^\[\]]{{1,80}}\]\()|\]\([^()]*\.md\)"
)
PAGE_HINTS = (
    "generator:",
    ").",
    "[^",
    "” — ",
    "Declared by",
    "HIGH",
    "MED",
    "LOW",
    "lumen:notes",
    "index.md",
    "are records",
)


class PublishedLines:
    """The lines of every page and digest that a home has on record. They are loaded when first needed."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder

    def __contains__(self, line: str) -> bool:
        return hash(_without_markup(line)) in self._hashes

    @cached_property
    def _hashes(self) -> set[int]:
        from lumen_pipeline.store.parquet import read_table  # `lumen hook` cleans a prompt, and must start quickly

        hashes: set[int] = set()
        for file in self._folder.glob("*.parquet") if self._folder else ():
            for page in read_table(file, ["markdown", "brief"]).to_pylist():
                lines = {_without_markup(line) for text in page.values() for line in text.split("\n")}
                # A brief's line that only repeats a quote may well be the user's original.
                quoted = {_without_date(quote) for line in lines for quote in QUOTE.findall(line)}
                hashes.update(
                    hash(line) for line in lines if not (DATED.search(line) and _without_date(line) in quoted)
                )
        return hashes


@dataclass(slots=True)
class Cleaner:
    """Cleans the conversations of a file by one home's settings, and counts what it takes out."""

    published: PublishedLines = field(default_factory=PublishedLines)
    user: str | None = None
    reads_automated: bool = False
    cut: int = 0
    """The messages that lost text."""
    automated: int = 0
    """The sessions that lost turns because a program drove them."""

    def turns(self, conversation: Conversation) -> list[Turn]:
        """Return the cleaned turns. One that is left out stays as a blank, so that the others keep their keys."""
        self.automated += not self.reads_automated and any(turn.automated for turn in conversation.turns)
        return list(map(self._turn, conversation.turns))

    def _turn(self, turn: Turn) -> Turn:
        text, speaker = self._text(turn), self._speaker(turn)
        return turn if (text, speaker) == (turn.text, turn.speaker) else replace(turn, text=text, speaker=speaker)

    def _text(self, turn: Turn) -> str:
        if turn.automated and not self.reads_automated:
            return ""
        typed = normalise(turn.text if turn.typed is None else turn.typed)
        text = _without_machine_text(typed, turn.role, self.published)
        self.cut += not turn.withdrawn and (
            text != typed.strip() or turn.typed not in (None, turn.text, turn.text.strip())
        )
        # In the agent's own words, what it was given cannot be told from what it was told.
        return _fenced(text) if text and turn.role == "summary" and turn.after_memory else _with_pastes_fenced(text)

    def _speaker(self, turn: Turn) -> str | None:
        """Return the speaker's name, changed if a stranger has the user's own."""
        namesake = turn.not_owner and self.user and normalise(turn.speaker or "").casefold() == self.user.casefold()
        return f"Another {turn.speaker}" if namesake else turn.speaker


def normalise(text: str) -> str:
    """Return text in NFC, with Unix newlines and no control codes. Half of an emoji, left by a cut, is dropped."""
    if text.isascii() and text.replace("\n", "").isprintable():
        return text
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    return unicodedata.normalize("NFC", CONTROLS.sub("", text.replace("\r\n", "\n").replace("\r", "\n")))


def clean(text: str, role: Role) -> str:
    """Return what the speaker wrote, which is empty if software wrote all of it."""
    return _with_pastes_fenced(_without_machine_text(normalise(text), role, PublishedLines()))


def has_mark(text: str) -> bool:
    """Return True if the text holds a block of Lumen's context, in any spelling."""
    return bool(OWN_BLOCK.search(text))


def is_own_page(text: str) -> bool:
    """Return True if a file is one of Lumen's pages, even if its user has edited or moved it."""
    opening = text.lstrip()
    return opening.startswith("---") and bool(GENERATOR.search(opening.partition("\n---")[0]))


def without_pages(text: str, published: PublishedLines) -> str:
    """Remove a pasted page, brief or entry, and keep what was written around and between its lines.

    A shape proves nothing, since people write dated lists and cite each other too. A cut starts only at a line that
    bears Lumen's mark or stands in a page of this home, and takes in only the lines of a page that adjoin it.
    """
    if not any(hint in text for hint in PAGE_HINTS) and not re.search(REMARK, text):
        return text
    lines = text.split("\n")
    line_numbers = [index for index, line in enumerate(lines) if line.strip()]
    filled = [lines[index].strip() for index in line_numbers]
    front_matter = set(_own_front_matter(text))
    own = {
        number
        for number, line in enumerate(filled)
        if line_numbers[number] in front_matter
        or LUMEN_MARK.search(line)
        or (any(shape.search(line) for shape in (DATED, CITATION, FOOTNOTED)) and line in published)
    }
    if not own:
        return text
    shaped = list(_page_shaped(filled))
    for step, numbers in ((1, range(len(filled))), (-1, range(len(filled) - 1, -1, -1))):
        for number in numbers:
            if number - step in own and (shaped[number] or filled[number] in published):
                own.add(number)
    cut = {line_numbers[number] for number in own}
    cut.update(
        gap for number in own if number + 1 in own for gap in range(line_numbers[number], line_numbers[number + 1])
    )
    return "\n".join(line for index, line in enumerate(lines) if index not in cut)


def _without_machine_text(text: str, role: Role, published: PublishedLines) -> str:
    text = _without_injected(text) if "<" in text else text
    text = without_pages(OWN_BLOCK.sub("", text) if "lumen" in text else text, published)
    if role == "summary":
        return SUMMARY_FOOTER.sub("", text).strip()
    start = 0
    while wrapper := LEADING_WRAPPER.match(text, start):
        start = wrapper.end()
    text = STUB.sub("", REPLY_DIRECTIVE.sub("", text[start:]).lstrip()).strip()
    return "" if HEARTBEAT.fullmatch(text) else text


def _without_injected(text: str) -> str:
    """Remove the blocks that tools injected, in one pass however deeply they nest."""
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


def _with_pastes_fenced(text: str) -> str:
    """Fence pasted text and unclosed blocks, so that they can be searched but give no claims."""
    if "<" not in text:
        return text
    pieces = PASTE.split(text)
    typed = [UNCLOSED.sub(lambda block: _fenced(block[0]), piece).strip() for piece in pieces[::3]]
    pastes = [_fenced(piece) if piece.strip() else "" for piece in pieces[2::3]]
    return "\n\n".join(filter(None, (piece for pair in zip(typed, [*pastes, ""], strict=True) for piece in pair)))


def _fenced(text: str) -> str:
    """Put text in a code fence, breaking up any fence of the same kind within it."""
    fence = "```" if "~~~" in text and "```" not in text else "~~~"
    inner = re.sub(f"{fence}+", lambda run: " ".join(run[0]), text.strip("\n"))
    return f"{fence}\n{inner}\n{fence}"


def _own_front_matter(text: str) -> Iterator[int]:
    """Yield the line numbers of front matter that Lumen wrote."""
    line = position = 0
    for block in FRONT_MATTER.finditer(text):
        if GENERATOR.search(block[0]):
            line, position = line + text.count("\n", position, block.start()), block.start()
            yield from range(line, line + block[0].count("\n") + 1)


def _page_shaped(lines: Sequence[str]) -> Iterator[bool]:
    """Yield whether each line could be a page's. This finds the extent of a page that another home wrote."""
    in_brief = False
    for above, line, below in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        in_brief = bool(DATED.search(line)) and (in_brief or above.startswith(("## Brief", "## Topic: ")))
        yield bool(
            in_brief
            or any(shape.match(line) for shape in (HEADING, HEADLINE, PAGE_LINE))
            or re.search(FOOTNOTES, line)
            or (line.startswith(("## ", "### ")) and re.search(FOOTNOTES, below))
            or (line.startswith(">") and CITATION.search(line))
            or (line.startswith("- ") and below.startswith(">") and CITATION.search(below))
            or (line.startswith("# ") and HEADLINE.match(below))
            or (line.startswith("*") and line.endswith(".*") and HEADING.match(above))
        )


def _without_markup(line: str) -> str:
    """Return the same text for a line of Markdown and for a copy of it as rendered."""
    return MARKUP.sub("", line).strip()


def _without_date(words: str) -> str:
    return DATED.sub("", words.rstrip(". ") + ".").rstrip(". ")
