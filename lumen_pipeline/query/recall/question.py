"""Parse a question: its terms and vector, whose words it asks for, and from when."""

import re
from dataclasses import dataclass
from datetime import date, datetime, tzinfo

from lumen_pipeline.core.times import local_date, offset_at
from lumen_pipeline.errors import LumenError
from lumen_pipeline.language.dates import Span
from lumen_pipeline.language.periods import period_of
from lumen_pipeline.language.words import STOP_WORDS, content_words, stem
from lumen_pipeline.models.light.bert import encode
from lumen_pipeline.query.recall.index import Floats, Index

MAX_CHARACTERS = 2000
MAX_WORDS = 32

ABOUT_SELF = re.compile(r"\b(?:i|my|mine|we|our)\b", re.IGNORECASE)
ABOUT_ASSISTANT = re.compile(
    r"\b(?:did|had) (?:you|the assistant)\b|\b(?:you|the assistant) (?:said|told|gave|wrote|\w{3,}ed)\b", re.IGNORECASE
)
ABOUT_PASTED = re.compile(r"\b(?:i|we) (?:pasted?|quoted?|forward(?:ed)?|role-?play(?:ed)?)\b", re.IGNORECASE)
ASKS_WHEN = re.compile(r"^\W*when\b|\bhow long\b|\b(?:what|which) (?:year|month|week|day|date)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    speakers: tuple[int, ...]
    """The speakers that it names, in its order."""
    wants_assistant: bool
    asks_when: bool
    spans: tuple[Span, ...]
    utc_offset: int
    """The minutes by which the days of the spans are ahead of UTC."""
    terms: tuple[str, ...]
    vector: Floats
    word_vectors: Floats
    """One for each term."""

    @property
    def wants_pasted(self) -> bool:
        return bool(ABOUT_PASTED.search(self.text))

    @property
    def wants_own_words(self) -> bool:
        """Whether it is about the user or another speaker, so that pasted and invented text is no evidence."""
        return bool(self.speakers or ABOUT_SELF.search(self.text)) and not (self.wants_assistant or self.wants_pasted)


def read_question(text: str, index: Index, now: datetime, zone: tzinfo) -> Question:
    """Parse and embed a question. Dates in it are read on the zone's calendar."""
    text = " ".join(text.encode(errors="ignore").decode().split())
    if not text:
        raise LumenError("the question is empty")
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]} {text[-MAX_CHARACTERS // 2 :]}"
    offset = offset_at(now, zone)
    today = local_date(now, offset)
    period = period_of(text, today, sorted({*index.years[-30:], today.year} - {date.max.year, date.min.year}))
    speakers, bare = _without_speakers(period.rest, index.speakers)
    if not speakers and index.user in index.speakers and ABOUT_SELF.search(text):
        speakers = (index.speakers.index(index.user),)
    if not content_words(bare):
        bare = text
    words = dict(list({stem(word): word for word in content_words(bare)}.items())[:MAX_WORDS])
    vector, *_ = vectors = encode(index.model, [bare, *words.values()])
    if vector.shape != index.centre.shape and index.message_keys:
        raise LumenError(
            f"the model {index.model} has changed since the last run: `lumen run` indexes with the new one"
        )
    wants_assistant, asks_when = bool(ABOUT_ASSISTANT.search(text)), bool(ASKS_WHEN.search(text))
    return Question(text, speakers, wants_assistant, asks_when, period.spans, offset, tuple(words), vector, vectors[1:])


def _without_speakers(text: str, names: list[str]) -> tuple[tuple[int, ...], str]:
    """Return the speakers that the text names, and the text with "I" or "my" in place of their names.

    People do not name themselves, so a name says whose messages to read and not what they contain.
    """
    bearers: dict[str, list[int]] = {}
    for number, name in enumerate(names):
        first = name.lower().split()[0]
        for form in {name.lower()} | ({first} - STOP_WORDS if len(first) > 2 else set()):
            bearers.setdefault(form, []).append(number)
    present = sorted((form for form in bearers if form in text.lower()), key=len, reverse=True)
    named: list[int] = []

    def replace(match: re.Match[str]) -> str:
        form = match[1].lower()
        # Where the asker uses capitals, "bill" is no Bill.
        if match[1].islower() and " " not in form and (form in STOP_WORDS or not text.islower()):
            return match[0]
        named.extend(bearers.get(form, ()))
        return "my" if match[2] else "I"

    if present:
        text = re.sub(rf"\b({'|'.join(map(re.escape, present))})\b(['’]s?(?!\w))?", replace, text, flags=re.IGNORECASE)
    return tuple(dict.fromkeys(named)), text
