"""Tell a person's own voice from material, tasks, invention and questions."""

from collections.abc import Collection, Iterator, Sequence

from lumen_pipeline.claims.context import turns_of
from lumen_pipeline.claims.passages import LETTERS, prose_ranges
from lumen_pipeline.claims.tagging import read
from lumen_pipeline.core.rows.claims import VoiceSpan
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.models.tagger import Tagger


def find_voices(conversations: Sequence[Message], wanted: Collection[str], tagger: Tagger) -> list[VoiceSpan]:
    """Return the voices in the user messages whose keys are `wanted`. The spans of a message do not overlap."""
    wanted = set(wanted)
    turns = [turn for key, turn in turns_of(conversations).items() if key in wanted and turn.message.role == "user"]
    readings = read(turns, tagger)
    spans = []
    for message in (turn.message for turn in turns):
        tagged = (
            VoiceSpan(message.message_key, message.said_at, each.offset + run.start, each.offset + run.end, run.voice)
            for each in readings.get(message.message_key, [])
            for run in each.tags.stretches
        )
        spans += sorted([*tagged, *_outside_prose(message)], key=lambda span: span.start)
    return spans


def _outside_prose(message: Message) -> Iterator[VoiceSpan]:
    """Yield code, quoted lines and logs, which are material whatever they say."""
    cuts = [0, *(offset for prose in prose_ranges(message.text) for offset in prose), len(message.text)]
    for start, end in zip(cuts[::2], cuts[1::2], strict=True):
        if LETTERS.search(message.text, start, end):
            yield VoiceSpan(message.message_key, message.said_at, start, end, "material")
