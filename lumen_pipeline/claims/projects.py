"""The project that a fact is about. A name reaches as far as the writer's layout takes it, and no further."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lumen_pipeline.claims.language import is_common
from lumen_pipeline.core.rows.evidence import Message

LABELLED = re.compile(r"\W*Project\**:[ *]*([\w'’&-]+(?: [\w'’&-]+){0,3}?)\**(?: *[.,;(\n]| [–—-] |$)")
# One project must get one name, so what follows it in a heading is cut: "Kelp Line API review".
PROPER_NAME = re.compile(r"[a-z]\S*|\S+(?:(?: (?:of|the|and|&|for|in|on))* (?:[^\Wa-z_][^\WA-Z]*(?:[-'’]\w+)*)\b)*")
REST_OF_NAME = re.compile(r"(?: [A-Z][a-z]+\b)+")
NEW_PART = re.compile(r"\n(?:\s*\n|#+ )\W*\Z")
HEADING = r"#+ "
LIST_ITEM = r"(?:[-*+•]|\d+[.)]) "


@dataclass(frozen=True, slots=True)
class Mention:
    name: str
    start: int
    reach: int
    """The offset up to which facts are about it."""


def mentions_in(message: Message, tagged: Iterable[tuple[int, int]]) -> list[Mention]:
    """What a "Project:" label says, and the names that the tagger found, unless they are ordinary nouns here."""
    text = message.text
    label = LABELLED.match(text)
    found = [Mention(label[1], 0, len(text))] if label and label[1].lower() not in ("none", "unknown") else []
    for start, end in tagged:
        whole = text[start:end] + (rest[0] if (rest := REST_OF_NAME.match(text, end)) else "")
        name = PROPER_NAME.match(re.sub(r"^Project |['’]s$", "", whole))
        if not name or is_ordinary(name[0], text) or (label and start < label.end()):
            continue
        if message.role != "summary":
            if not (name[0].islower() and is_common(name[0])):
                found.append(Mention(name[0], start, _reach(text, start)))
        # A summary is about one project until it begins on another. A name on the way is mostly a tool's.
        elif not found or NEW_PART.search(text, 0, start) or text.startswith((":", " ("), start + len(whole)):
            found.append(Mention(name[0], start, len(text)))
    return found


def project_at(mentions: Sequence[Mention], start: int, end: int) -> str | None:
    """The last name that stands before the end of this stretch, and reaches it."""
    return next((each.name for each in reversed(mentions) if each.start < end and start < each.reach), None)


def is_ordinary(name: str, text: str) -> bool:
    """As "ferry" is in "our ferry timetable", whatever capital it has at the start of a title."""
    return is_common(name.lower()) and bool(re.search(rf"\b(?i:the|our|my|an?) {re.escape(name.lower())} \w", text))


def _reach(text: str, start: int) -> int:
    """A heading reaches the next heading, a list item the next that is no deeper, and prose its paragraph's end."""
    line = text[text.rfind("\n", 0, start) + 1 :]
    if re.match(HEADING, line):
        boundary = rf"\n{HEADING}"
    elif item := re.match(rf"([ \t]*){LIST_ITEM}", line):
        boundary = rf"\n(?![ \t]{{{len(item[1]) + 1}}})"
    else:
        boundary = rf"\n[ \t\r]*\n|\n{HEADING}"
    found = re.compile(boundary).search(text, start)
    return found.start() if found else len(text)
