"""Run the tagger over conversations, and read its tags: fact spans, voices and project names."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from lumen_pipeline.claims.passages import LETTERS, Turn, passages_of, prose_ranges, turns_of
from lumen_pipeline.claims.third_person import speaks_of_self
from lumen_pipeline.core.rows.claims import VoiceSpan
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.language.detection import is_english
from lumen_pipeline.language.words import in_dictionary
from lumen_pipeline.models.cache import Origins
from lumen_pipeline.models.suite import Models
from lumen_pipeline.models.tagger import Passage, Tags

MIN_CONFIRMATION_SCORE = 0.7

LABELLED = re.compile(r"\W*Project\**:[ *]*([\w'’&-]+(?: [\w'’&-]+){0,3}?)\**(?: *[.,;(\n]| [–—-] |$)")
# One project must get one name, so what follows it in a heading is cut: "Kelp Line API review".
PROPER_NAME = re.compile(r"[a-z]\S*|\S+(?:(?: (?:of|the|and|&|for|in|on))* (?:[^\Wa-z_][^\WA-Z]*(?:[-'’]\w+)*)\b)*")
REST_OF_NAME = re.compile(r"(?: [A-Z][a-z]+\b)+")
NEW_PART_REACH = 1000
NEW_PART = re.compile(r"\n(?:\s*\n|#+ )\W*\Z")
DETERMINER = re.compile(r"\b(?:the|our|my|an?)\Z", re.IGNORECASE)
HEADING = r"#+ "
LIST_ITEM = r"(?:[-*+•]|\d+[.)]) "


@dataclass(frozen=True, slots=True)
class TaggedPassage:
    offset: int
    """Where the passage starts in its message."""
    passage: Passage
    tags: Tags


@dataclass(frozen=True, slots=True)
class ProjectMention:
    name: str
    start: int
    scope_end: int
    """The facts from `start` up to this offset are about the project."""


def tag_sources(turns: Mapping[str, Turn], models: Models) -> dict[str, list[TaggedPassage]]:
    """Tag all that can hold a claim: user messages, summaries, and answers that the next message confirms."""
    by_message = tag_turns([turn for turn in turns.values() if turn.message.role != "assistant"], models)
    confirmed = [
        turn.before
        for key, turn in turns.items()
        if turn.before and turn.before.message.role == "assistant" and _confirms(by_message.get(key, []))
    ]
    return by_message | tag_turns(confirmed, models)


def tag_turns(turns: Sequence[Turn], models: Models) -> dict[str, list[TaggedPassage]]:
    """Tag the English passages of the turns, and return them by message key."""
    found = [(turn, *each) for turn in turns for each in passages_of(turn) if is_english(each[1].text)]
    tagged = _tags([passage for _, _, passage in found], [turn.keys for turn, _, _ in found], models)
    by_message: dict[str, list[TaggedPassage]] = {}
    for (turn, offset, passage), tags in zip(found, tagged, strict=True):
        by_message.setdefault(turn.message.message_key, []).append(TaggedPassage(offset, passage, tags))
    return by_message


def find_voices(conversations: Sequence[Message], wanted: Collection[str], models: Models) -> list[VoiceSpan]:
    """Return the voices in the user messages whose keys are `wanted`. The spans of a message do not overlap."""
    wanted = set(wanted)
    turns = [turn for key, turn in turns_of(conversations).items() if key in wanted and turn.message.role == "user"]
    by_message = tag_turns(turns, models)
    spans = []
    for message in (turn.message for turn in turns):
        tagged = (
            VoiceSpan(message.message_key, message.said_at, each.offset + run.start, each.offset + run.end, run.voice)
            for each in by_message.get(message.message_key, [])
            for run in each.tags.stretches
        )
        spans += sorted([*tagged, *_outside_prose(message)], key=lambda span: span.start)
    return spans


def find_projects(message: Message, tagged: Iterable[tuple[int, int]]) -> list[ProjectMention]:
    """Return the projects that a "Project:" label or the tagger names in the message, except common nouns."""
    text = message.text
    label = LABELLED.match(text)
    found = [ProjectMention(label[1], 0, len(text))] if label and label[1].lower() not in ("none", "unknown") else []
    for start, end in tagged:
        whole = text[start:end] + (rest[0] if (rest := REST_OF_NAME.match(text, end)) else "")
        name = PROPER_NAME.match(re.sub(r"^Project |['’]s$", "", whole))
        if not name or is_common_noun(name[0], text) or (label and start < label.end()):
            continue
        if message.role != "summary":
            if not (name[0].islower() and in_dictionary(name[0])):
                found.append(ProjectMention(name[0], start, _scope_end(text, start)))
        # A summary is about one project until it begins on another. A name on the way is mostly a tool's.
        elif not found or _begins_part(text, start) or text.startswith((":", " ("), start + len(whole)):
            found.append(ProjectMention(name[0], start, len(text)))
    return found


def project_at(mentions: Sequence[ProjectMention], start: int, end: int) -> str | None:
    """Return the last project that is named before the end of this range and has the range in its scope."""
    return next((each.name for each in reversed(mentions) if each.start < end and start < each.scope_end), None)


def is_common_noun(name: str, text: str) -> bool:
    """Return True if the text uses the name as a common noun, as "ferry" in "our ferry timetable"."""
    if not in_dictionary(name.lower()):
        return False
    uses = re.finditer(rf" {re.escape(name.lower())}(?= \w)", text)  # a pattern that opens with a literal is quick
    return any(DETERMINER.search(text, max(use.start() - 3, 0), use.start()) for use in uses)


def _begins_part(text: str, start: int) -> bool:
    return bool(NEW_PART.search(text, max(start - NEW_PART_REACH, 0), start))


def _tags(passages: Sequence[Passage], origins: Origins, models: Models) -> list[Tags]:
    """Return each passage's tags. The screen reads users' passages first, and the tagger all that it leaves."""
    typed = [n for n, passage in enumerate(passages) if passage.role == "user"]
    personal = [speaks_of_self(passages[n].text) for n in typed]
    screened = models.screen.tag([passages[n] for n in typed], personal, [origins[n] for n in typed])
    found = {n: tags for n, tags in zip(typed, screened, strict=True) if tags}
    rest = [n for n in range(len(passages)) if n not in found]
    found.update(zip(rest, models.tagger.tag([passages[n] for n in rest], [origins[n] for n in rest]), strict=True))
    return [found[n] for n in range(len(passages))]


def _confirms(passages: Sequence[TaggedPassage]) -> bool:
    spans = (span for each in passages for span in each.tags.spans)
    return any(span.frame == "confirmation" and span.score >= MIN_CONFIRMATION_SCORE for span in spans)


def _outside_prose(message: Message) -> Iterator[VoiceSpan]:
    """Yield code, quoted lines and logs, which are material whatever they say."""
    cuts = [0, *(offset for prose in prose_ranges(message.text) for offset in prose), len(message.text)]
    for start, end in zip(cuts[::2], cuts[1::2], strict=True):
        if LETTERS.search(message.text, start, end):
            yield VoiceSpan(message.message_key, message.said_at, start, end, "material")


def _scope_end(text: str, start: int) -> int:
    """Return where the scope of the name at `start` ends.

    In a heading, that is the next heading. In a list, it is the next item that is no deeper. In prose, it is the end of
    the paragraph.
    """
    line = text[text.rfind("\n", 0, start) + 1 :]
    if re.match(HEADING, line):
        boundary = rf"\n{HEADING}"
    elif item := re.match(rf"([ \t]*){LIST_ITEM}", line):
        boundary = rf"\n(?![ \t]{{{len(item[1]) + 1}}})"
    else:
        boundary = rf"\n[ \t\r]*\n|\n{HEADING}"
    found = re.compile(boundary).search(text, start)
    return found.start() if found else len(text)
