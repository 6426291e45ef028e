"""Have the tagger read conversations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lumen_pipeline.claims.context import Turn
from lumen_pipeline.claims.language import is_served
from lumen_pipeline.claims.passages import passages_of
from lumen_pipeline.models.tagger import Passage, Tagger, Tags

SURE_CONFIRMATION = 0.7


@dataclass(frozen=True, slots=True)
class Reading:
    offset: int
    """Where the passage starts in its message."""
    passage: Passage
    tags: Tags


def read_turns(turns: Mapping[str, Turn], tagger: Tagger) -> dict[str, list[Reading]]:
    """By message key: people's messages, summaries, and the assistant's answers that the next message confirms."""
    readings = read([turn for turn in turns.values() if turn.message.role != "assistant"], tagger)
    confirmed = [
        turn.before
        for key, turn in turns.items()
        if turn.before and turn.before.message.role == "assistant" and _confirms(readings.get(key, []))
    ]
    return readings | read(confirmed, tagger)


def read(turns: Sequence[Turn], tagger: Tagger) -> dict[str, list[Reading]]:
    found = [(turn, *each) for turn in turns for each in passages_of(turn) if is_served(each[1].text)]
    tagged = tagger.tag([passage for _, _, passage in found], [turn.keys for turn, _, _ in found])
    readings: dict[str, list[Reading]] = {}
    for (turn, offset, passage), tags in zip(found, tagged, strict=True):
        readings.setdefault(turn.message.message_key, []).append(Reading(offset, passage, tags))
    return readings


def _confirms(readings: Sequence[Reading]) -> bool:
    spans = (span for reading in readings for span in reading.tags.spans)
    return any(span.frame == "confirmation" and span.score >= SURE_CONFIRMATION for span in spans)
