"""Tell a person's own voice from material, tasks, invention and questions."""

from collections.abc import Collection, Iterator, Sequence

from lumen_pipeline.claims.passages import LETTERS, prose_ranges
from lumen_pipeline.models.tagger import Tagger
from lumen_pipeline.rows.claims import VoiceSpan
from lumen_pipeline.rows.evidence import Message


def find_voices(conversations: Sequence[Message], wanted: Collection[str], tagger: Tagger) -> list[VoiceSpan]:
    """Return the voices in the user messages whose keys are `wanted`. The spans of a message do not overlap."""
    wanted = set(wanted)
    messages = (message for message in conversations if message.role == "user" and message.message_key in wanted)
    return [span for message in messages for span in _outside_prose(message)]


def _outside_prose(message: Message) -> Iterator[VoiceSpan]:
    """Yield code, quoted lines and logs, which are material whatever they say."""
    cuts = [0, *(offset for prose in prose_ranges(message.text) for offset in prose), len(message.text)]
    for start, end in zip(cuts[::2], cuts[1::2], strict=True):
        if LETTERS.search(message.text, start, end):
            yield VoiceSpan(message.message_key, message.said_at, start, end, "material")
