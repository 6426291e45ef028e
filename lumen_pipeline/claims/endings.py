"""Find the sentences that end a belief although they gave no claim, such as "the trip is off".

Each such sentence in a person's own voice meets its few nearest earlier claims, so the cost follows what is new. One
that ends a claim becomes a claim itself, in the speaker's own words, and is then verified and compared like any other.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter

from lumen_pipeline.claims.contradictions import score_pairs
from lumen_pipeline.claims.neighbours import nearest_earlier
from lumen_pipeline.claims.passages import quote_fields
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.memo import Memo
from lumen_pipeline.core.rows.claims import Claim, VoiceSpan
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.language.markers import is_hedged
from lumen_pipeline.models.classifier import PairClassifier
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.store.keywords import sentences

NEIGHBOURS = 3
MIN_WORDS, MAX_WORDS = 3, 30


def find_endings(
    extracted: Sequence[Claim],
    verified: Sequence[Claim],
    voices: Sequence[VoiceSpan],
    messages: Sequence[Message],
    scopes: Mapping[str, str],
    embedder: Embedder,
    judge: PairClassifier,
    user: str,
    memo: Memo | None = None,
) -> list[Claim]:
    """Return a claim for each sentence that no verified claim quotes and that surely ends an earlier one.

    It is about the same entity as the claim that it ends. `scopes` gives the scope of each repository, by its
    case-folded name.
    """
    said = [_as_claim(*each, scopes, user) for each in _unclaimed(extracted, verified, voices, messages)]
    neighbours = nearest_earlier(said, verified, embedder, NEIGHBOURS, memo)
    pairs = [
        (earlier, sentence)
        for sentence in said
        for earlier in neighbours[sentence.claim_id]
        if earlier.message_key != sentence.message_key
    ]
    endings: dict[str, Claim] = {}
    for (earlier, sentence), conflict in zip(pairs, score_pairs(pairs, embedder, judge, memo), strict=True):
        if conflict and conflict.kind == "update":
            endings.setdefault(sentence.claim_id, _as_ending(sentence, earlier, conflict.score))
    return list(endings.values())


def reported(speaker: str, words: str) -> str:
    """Return a person's words as a statement. Rewording could invert them."""
    return f"{speaker} said: “{' '.join(words.split())}”."


def _as_ending(sentence: Claim, ended: Claim, score: float) -> Claim:
    return replace(
        sentence,
        subject=ended.subject,
        written_subject=sentence.speaker,
        entity_id=ended.entity_id,
        scope=sentence.scope or ended.scope,
        frame="event" if ended.frame == "plan" else ended.frame,
        score=score,
    )


def _unclaimed(
    extracted: Sequence[Claim], verified: Sequence[Claim], voices: Sequence[VoiceSpan], messages: Sequence[Message]
) -> Iterator[tuple[Message, int, int]]:
    """Yield the offsets of each own-voice sentence that no verified claim quotes.

    Where one quotes a part of the sentence, the clauses whose claims were refused take its place.
    """
    by_key, passed = {message.message_key: message for message in messages}, {claim.claim_id for claim in verified}
    quoted: dict[str, bytearray] = defaultdict(bytearray)  # 1 for each character that is quoted
    refused: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for claim in sorted(extracted, key=lambda each: each.quote_start):
        if claim.claim_id in passed:
            mask = quoted[claim.message_key]
            mask += bytes(max(claim.quote_end - len(mask), 0))
            mask[claim.quote_start : claim.quote_end] = b"\1" * (claim.quote_end - claim.quote_start)
        else:
            refused[claim.message_key].append((claim.quote_start, claim.quote_end))

    def is_free(key: str, start: int, end: int) -> bool:
        return quoted[key].find(1, start, end) < 0

    def clauses(key: str, start: int, end: int) -> list[tuple[int, int]]:
        low, high = (bisect_left(refused[key], offset, key=itemgetter(0)) for offset in (start, end))
        return [(first, last) for first, last in refused[key][low:high] if last <= end]

    for span in voices:
        if span.voice != "own" or not (message := by_key.get(key := span.message_key)):
            continue
        for start, end in _statements_in(message.text, span):
            for first, last in [(start, end)] if is_free(key, start, end) else clauses(key, start, end):
                if MIN_WORDS <= len(message.text[first:last].split()) <= MAX_WORDS and is_free(key, first, last):
                    yield message, first, last


def _as_claim(message: Message, start: int, end: int, scopes: Mapping[str, str], user: str) -> Claim:
    words, speaker = message.text[start:end], message.voice(user)
    return Claim(
        claim_id=content_hash("ending", message.message_key, start, end, words),
        subject=speaker,
        statement=reported(speaker, words),
        kind="factual",
        frame="situation",
        speaker=speaker,
        **quote_fields(message, start, end),
        hedged=is_hedged(words),
        scope=scopes.get((message.project or "").casefold()),
    )


def _statements_in(text: str, span: VoiceSpan) -> Iterator[tuple[int, int]]:
    """Yield the offsets of the span's sentences that are no question."""
    offset = span.start
    for sentence in sentences(text[span.start : span.end]):
        words = sentence.strip(" \t\r\n.,;:!")
        if words and not words.endswith("?"):
            start = offset + sentence.index(words)
            yield start, start + len(words)
        offset += len(sentence)
