"""Put findings through both passes that a claim goes through, with the stored passage as the message."""

import re
from collections.abc import Callable, Sequence

from lumen_pipeline.claims.verification import verify_claims
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Claim, Verification
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.findings import Finding
from lumen_pipeline.language.markers import is_hedged, is_negated, numbers
from lumen_pipeline.models.classifier import PairClassifier
from lumen_pipeline.reflection.research.extracting import Draft

SPEAKER = "Page"
DISMISSAL = re.compile(r"\b(?:myth|misconception|rumou?r|hoax|false(?:ly)?|untrue|wrongly|mistaken(?:ly)?)\b", re.I)


def verified(
    question_id: str, drafts: Sequence[Draft], reader: PairClassifier, is_private: Callable[[str], bool]
) -> list[Finding]:
    """The second pass is always the small model's: it takes no orders from a page, as an LLM might."""
    keyed = {
        content_hash(question_id, each.passage.source.page.url, each.statement, each.extractor): each for each in drafts
    }
    verdicts = {key: refusal for key, draft in keyed.items() if (refusal := _refusal(key, draft, is_private))}
    pairs = [_as_claim(key, draft) for key, draft in keyed.items() if key not in verdicts]
    read = verify_claims([claim for claim, _ in pairs], [message for _, message in pairs], reader, SPEAKER)
    verdicts |= {verdict.claim_id: verdict for verdict in read}
    return [_finding(question_id, draft, verdicts[key]) for key, draft in keyed.items()]


def _refusal(key: str, draft: Draft, is_private: Callable[[str], bool]) -> Verification | None:
    """What a page is held to, over and above a message."""
    if draft.start < 0:
        return Verification(key, "unsupported", "the quote is not in the source", None)
    if is_private(f"{draft.statement}\n{draft.quote}"):
        return Verification(key, "misattributed", "the web is no witness to the user's own life", None)
    denies = [is_negated(text) or bool(DISMISSAL.search(text)) for text in (draft.quote, draft.statement)]
    if denies == [True, False]:
        return Verification(key, "unsupported", "the source's negation is left out", None)
    if not numbers(draft.statement) <= numbers(f"{draft.passage.source.page.title} {draft.quote}"):
        return Verification(key, "unsupported", "a number is not in the quote", None)
    return None


def _as_claim(key: str, draft: Draft) -> tuple[Claim, Message]:
    """Neither leaves this module."""
    source = draft.passage.source
    text, at = draft.passage.text, source.retrieved_at
    # The time is marked as a guess, as "yesterday" on a page is not the day before it was retrieved.
    message = Message(key, key, key, key, "web", 0, "user", SPEAKER, at, True, text, source.page.title)
    claim = Claim(
        claim_id=key,
        subject=SPEAKER,
        statement=draft.statement,
        kind="factual",
        origin="stated",
        frame="situation",
        speaker=SPEAKER,
        message_key=key,
        message_hash=content_hash(text),
        conversation_key=key,
        position=0,
        quote=draft.quote,
        quote_start=draft.start,
        quote_end=draft.start + len(draft.quote),
        said_at=at,
        time_estimated=True,
        hedged=is_hedged(draft.quote),
    )
    return claim, message


def _finding(question_id: str, draft: Draft, verification: Verification) -> Finding:
    source = draft.passage.source
    start, end = (draft.start, draft.start + len(draft.quote)) if draft.start >= 0 else (0, 0)
    return Finding(
        finding_id=verification.claim_id,
        question_id=question_id,
        statement=draft.statement,
        quote=draft.quote,
        quote_start=start,
        quote_end=end,
        source_text=draft.passage.text,
        url=source.page.url,
        title=source.page.title,
        provider=source.provider,
        retrieved_at=source.retrieved_at,
        extractor=draft.extractor,
        verdict=verification.verdict,
        reason=verification.reason,
        support=verification.support,
    )
