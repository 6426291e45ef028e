"""Find the lasting facts in people's words and in upstream summaries."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from lumen_pipeline.claims.context import Turn, turns_of
from lumen_pipeline.claims.language import is_served
from lumen_pipeline.claims.markers import is_hedged
from lumen_pipeline.claims.passages import passages_of
from lumen_pipeline.claims.projects import project_of
from lumen_pipeline.claims.quoting import frame_of, quoting
from lumen_pipeline.claims.spelling import restore_capitals, spellings_by_conversation
from lumen_pipeline.claims.statement import write_statement
from lumen_pipeline.ids import digest
from lumen_pipeline.models.tagger import Passage, Span, Tagger, Tags, Word
from lumen_pipeline.rows.claims import Claim
from lumen_pipeline.rows.evidence import Message


@dataclass(frozen=True, slots=True)
class Reading:
    offset: int
    passage: Passage
    tags: Tags


def extract_claims(conversations: Sequence[Message], wanted: Collection[str], tagger: Tagger, user: str) -> list[Claim]:
    """The claims in the messages whose keys are `wanted`. The rest of each conversation is context."""
    turns = turns_of(conversations)
    readings = _read([turn for turn in turns.values() if turn.message.role != "assistant"], tagger)
    confirmed = [
        turn.before
        for key, turn in turns.items()
        if turn.before and turn.before.message.role == "assistant" and _confirms(readings.get(key, []), tagger)
    ]
    readings |= _read(confirmed, tagger)
    wanted = set(wanted)
    spellings = spellings_by_conversation(conversations)
    claims: list[Claim] = []
    projects: dict[str, str | None] = {}
    for key, turn in turns.items():
        project = projects.get(turn.message.conversation_key)
        for reading in readings.get(key, []):
            project = project_of(reading.passage, reading.tags.project) or project
            if key in wanted:
                claims += claims_in(
                    turn.message,
                    _respelled(reading, spellings[turn.message.conversation_key]),
                    project,
                    tagger.threshold,
                    user,
                )
        projects[turn.message.conversation_key] = project
    return sorted(claims, key=lambda claim: claim.order)


def _read(turns: Sequence[Turn], tagger: Tagger) -> dict[str, list[Reading]]:
    found = [
        (turn, offset, passage)
        for turn in turns
        for offset, passage in passages_of(turn.message, turn.previous)
        if is_served(passage.text)
    ]
    tagged = tagger.tag([passage for _, _, passage in found], [turn.keys for turn, _, _ in found])
    readings: dict[str, list[Reading]] = {}
    for (turn, offset, passage), tags in zip(found, tagged, strict=True):
        readings.setdefault(turn.message.message_key, []).append(Reading(offset, passage, tags))
    return readings


def _respelled(reading: Reading, spellings: Mapping[str, str]) -> Reading:
    def respell(word: Word) -> Word:
        return replace(word, copied=restore_capitals(word.copied, spellings))

    spans = tuple(replace(span, words=tuple(map(respell, span.words))) for span in reading.tags.spans)
    passage = replace(reading.passage, text=restore_capitals(reading.passage.text, spellings))
    return Reading(reading.offset, passage, replace(reading.tags, spans=spans))


def _confirms(readings: Sequence[Reading], tagger: Tagger) -> bool:
    spans = (span for reading in readings for span in reading.tags.spans)
    return any(span.frame == "confirmation" and span.score >= tagger.threshold for span in spans)


def claims_in(message: Message, reading: Reading, project: str | None, threshold: float, user: str) -> Iterator[Claim]:
    """A claim for each span that scores enough and can be made a sentence."""
    speaker = message.voice(user)
    said_on = message.said_on
    for span in reading.tags.spans:
        if span.score < threshold or span.frame == "confirmation":
            continue
        if message.role == "assistant" and span.kind != "causal":
            continue
        about = project if _is_about_project(span, reading.passage, project) else None
        statement = write_statement(span, reading.passage, speaker, about, said_on)
        if statement is None or not is_served(statement):
            continue
        start, end = reading.offset + span.words[0].start, reading.offset + span.words[-1].end
        quote = message.text[start:end]
        yield Claim(
            claim_id=digest(message.message_key, start, end, quote),
            subject=about or speaker,
            statement=statement,
            kind=span.kind,
            frame=frame_of(span.frame, span.kind),
            speaker=speaker,
            **quoting(message, start, end),
            hedged=is_hedged(quote),
            marks_change=span.marks_change,
        )


def _is_about_project(span: Span, passage: Passage, project: str | None) -> bool:
    """In a project's summary, whatever does not mention the user is about the project."""
    if project is None or span.frame == "project":
        return project is not None
    words = " ".join(
        word.inserted + " " + word.copied + " " + passage.text[word.start : word.end] for word in span.words
    )
    return passage.role == "summary" and "user" not in words.lower()
