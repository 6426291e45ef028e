"""Find the sentences that end a belief although they gave no claim, such as "the trip is off".

Each such sentence in a person's own voice meets its few nearest earlier claims, so the cost follows what is new. One
that ends a claim becomes a claim itself, in the speaker's own words, and is then verified and compared like any other.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from lumen_pipeline.claims.neighbours import compare, nearest_earlier
from lumen_pipeline.claims.passages import quote_fields
from lumen_pipeline.claims.statements import spoken_name
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Claim, VoiceSpan
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.language.markers import is_hedged
from lumen_pipeline.models.classifier import PairClassifier
from lumen_pipeline.models.embedder import Embedder

NEIGHBOURS = 3
MIN_SIMILARITY = 0.35
MIN_WORDS, MAX_WORDS = 3, 30
SENTENCE = re.compile(r"[^\s.,;:!?](?:[^\n.!?]|[.!?](?=[^\s.!?]))*")


def find_endings(
    verified: Sequence[Claim],
    voices: Sequence[VoiceSpan],
    messages: Sequence[Message],
    embedder: Embedder,
    judge: PairClassifier,
    user: str,
) -> list[Claim]:
    """Return a claim for each sentence that no verified claim quotes and that ends an earlier one."""
    by_key = {message.message_key: message for message in messages}
    sentences = {each.claim_id: each for each in _unclaimed_sentences(verified, voices, by_key, user)}
    neighbours = nearest_earlier(list(sentences.values()), verified, embedder, NEIGHBOURS, MIN_SIMILARITY)
    pairs = [
        (earlier, sentences[key])
        for key, found in neighbours
        for earlier in found
        if earlier.message_key != sentences[key].message_key
    ]
    endings: dict[str, Claim] = {}
    for (earlier, sentence), scores in zip(pairs, compare(pairs, judge), strict=True):
        if scores["update"] >= judge.threshold("ending"):
            ending = replace(sentence, subject=earlier.subject, entity_id=earlier.entity_id, scope=earlier.scope)
            endings.setdefault(ending.claim_id, replace(ending, score=scores["update"], written_subject=ending.speaker))
    return list(endings.values())


def reported(name: str, words: str) -> str:
    """Return a person's words as a statement. Rewording could invert them."""
    return f"{name[:1].upper()}{name[1:]} said: “{' '.join(words.split())}”."


def _unclaimed_sentences(
    verified: Sequence[Claim], voices: Sequence[VoiceSpan], messages: Mapping[str, Message], user: str
) -> Iterator[Claim]:
    """Yield each own-voice sentence outside the verified quotes as a claim, in the scope of its repository."""
    quoted, scopes = defaultdict(list), {}
    for claim in sorted(verified, key=lambda claim: claim.order):
        quoted[claim.message_key].append((claim.quote_start, claim.quote_end))
        if (message := messages.get(claim.message_key)) and (claim.scope or "").startswith("project:"):
            scopes.setdefault(message.project, claim.scope)
    for span in voices:
        if span.voice != "own" or not (message := messages.get(span.message_key)):
            continue
        for match in SENTENCE.finditer(message.text, span.start, span.end):
            words = match[0].rstrip(" \t\r,;:")
            start, end = match.start(), match.start() + len(words)
            is_quoted = any(start < last and first < end for first, last in quoted[message.message_key])
            if is_quoted or not MIN_WORDS <= len(words.split()) <= MAX_WORDS:
                continue
            speaker = message.voice(user)
            yield Claim(
                claim_id=content_hash("ending", message.message_key, start, end, words),
                subject=speaker,
                statement=reported(spoken_name(speaker), words),
                kind="factual",
                frame="situation",
                speaker=speaker,
                **quote_fields(message, start, end),
                hedged=is_hedged(words),
                marks_change=True,
                scope=message.project and scopes.get(message.project, f"project:{message.project}"),
            )
