"""Cut ranked messages into statements: their beliefs, and the sentences that gave no belief and ask nothing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import Literal, Self

from lumen_pipeline.core.rows.beliefs import Belief
from lumen_pipeline.core.rows.claims import Voice, VoiceSpan
from lumen_pipeline.language.passages import CODE, PASSAGE_CHARACTERS, SENTENCE_BREAK
from lumen_pipeline.query.recall.catalogue import StoredMessage, SupportingClaim
from lumen_pipeline.query.recall.hits import CandidateRows, Hit, hit_on_belief, hit_on_span, with_belief
from lumen_pipeline.query.recall.ranking import Candidate

Source = Literal["belief", "own", "task", "unknown", "assistant"]

READ_CHARACTERS = 4000  # of a message
BELIEVED_SHARE = 0.6  # a sentence of which quotes cover this much is left to its beliefs
# People leave out the question mark. "When I was ten" and "do not" ask nothing.
ASKS = re.compile(
    r"[?？]\W*$|^\W*(?:(?:what|who|where|which|why|how)(?:'?s)?\b(?! (?:i|we|a|an)\b)|(?:when|do|does|did|is|are|am|can"
    r"|could|should|would|will) (?:i|we|you|it|there|do|does|did|is|should)\b)"
    r"|\b(?:find|figure|work) out (?:why|what|how)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Statement:
    """Something that was said and could answer a question."""

    text: str
    source: Source
    """A belief, the voice of a user's words, unknown for words with no voice, or the assistant."""
    said_at: datetime
    cosine: float
    """With the question. For words, it is at first that of the passage around them."""
    candidate: Candidate | None = None
    """Its message. None for a belief that was not found through one."""
    span: tuple[int, int] = (0, 0)
    belief: Belief | None = None
    claim: SupportingClaim | None = None

    @classmethod
    def of(cls, belief: Belief, cosine: float = 0) -> Self:
        return cls(belief.statement, "belief", belief.valid_from, cosine, belief=belief)

    @property
    def words(self) -> str:
        """The text with its quote."""
        return f"{self.text} {self.claim.quote}" if self.claim else self.text

    def as_hit(self, score: float, relevance: float, rows: CandidateRows) -> Hit:
        if self.candidate is None:
            assert self.belief
            return hit_on_belief(self.belief, score, relevance, rows)
        hit = replace(hit_on_span(self.candidate, self.span, rows), score=score, relevance=relevance)
        return with_belief(hit, self.belief, self.claim, rows) if self.belief else hit


def statements_of(candidate: Candidate, rows: CandidateRows) -> Iterator[Statement]:
    """Yield a message's beliefs, and its other sentences unless they ask or are pasted or invented."""
    if (message := rows.messages.get(candidate.message_key)) is None:
        return
    made = rows.claims_in[message.message_key]
    for claim, belief in made:
        cosine, span = candidate.claims.get(claim.claim_id, 0), (claim.quote_start, claim.quote_end)
        yield Statement(belief.statement, "belief", message.said_at, cosine, candidate, span, belief, claim)
    if message.message_key in rows.foreign_messages:
        return
    for start, end, voice in sentences(message.text, rows.voices[message.message_key]):
        quoted = {at for claim, _ in made for at in range(max(claim.quote_start, start), min(claim.quote_end, end))}
        if voice in (None, "own", "task") and len(quoted) < BELIEVED_SHARE * (end - start):
            around = [cosine for (first, last), cosine in candidate.passages.items() if first < end and start < last]
            source = _source(message, voice)
            yield Statement(
                message.text[start:end], source, message.said_at, max(around, default=0), candidate, (start, end)
            )


def only_asks(hit: Hit, rows: CandidateRows) -> bool:
    """Return True if the hit is a person's question, with no statement beside it."""
    if hit.belief or hit.speaker.startswith("(") or hit.not_own_words:
        return False
    key = hit.message_keys[0]
    text = rows.messages[key].text
    at = text.find(hit.passage)
    voices = {
        voice for start, end, voice in sentences(text, rows.voices[key]) if at < end and start < at + len(hit.passage)
    }
    return "question" in voices and voices <= {"question", "task"}


def sentences(text: str, voices: Sequence[VoiceSpan]) -> Iterator[tuple[int, int, Voice | None]]:
    """Yield the span and voice of each sentence of prose. One that asks is a `question`, whatever was stored."""
    prose = CODE.sub(lambda code: "\n" * len(code[0]), text[:READ_CHARACTERS])
    breaks = {found.end() for found in SENTENCE_BREAK.finditer(prose)}
    cuts = sorted(
        {0, len(prose), *breaks, *(at for span in voices for at in (span.start, span.end) if at < len(prose))}
    )
    for start, end in pairwise(cuts):
        if found := re.search(r"\w.*\S|\w", prose[start:end][:PASSAGE_CHARACTERS], re.DOTALL):
            first, last = start + found.start(), start + found.end()
            voice = next((span.voice for span in voices if span.start <= first < span.end), None)
            yield first, last, "question" if voice in (None, "own", "task") and ASKS.search(found[0]) else voice


def _source(message: StoredMessage, voice: Voice | None) -> Source:
    if message.role == "assistant":
        return "assistant"
    return "own" if voice == "own" else "task" if voice == "task" else "unknown"
