"""What must hold of claims and of what later stages find out about them, and the signs of a poor result."""

from collections import Counter
from collections.abc import Sequence

from lumen_pipeline.core.rows.claims import Claim, Conflict, DeclaredConflict, Grouping, Verification, VoiceSpan
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.times import month_of
from lumen_pipeline.store.expectations import SHARE, Check, CheckResult, Suite

MESSAGE = (Message, "message_key")
CLAIM = (Claim, "claim_id")

CLAIMS = Suite(
    Claim, ("claim_id",), ranges={"quote_start": (0, None)}, references={"message_key": MESSAGE}, quotes=True
)
VOICES = Suite(VoiceSpan, ("message_key", "start"), ranges={"start": (0, None)}, references={"message_key": MESSAGE})
GROUPINGS = Suite(Grouping, ("claim_id",), references={"claim_id": CLAIM, "group_id": CLAIM})
VERIFICATIONS = Suite(
    Verification, ("claim_id",), ranges={"support": SHARE, "certainty": SHARE}, references={"claim_id": CLAIM}
)
CONFLICTS = Suite(
    Conflict,
    ("earlier_claim_id", "later_claim_id"),
    ranges={"score": SHARE},
    references={"earlier_claim_id": CLAIM, "later_claim_id": CLAIM},
)
DECLARED_CONFLICTS = Suite(
    DeclaredConflict, ("belief_id", "later_claim_id"), ranges={"score": SHARE}, references={"later_claim_id": CLAIM}
)

CLAIM_YIELD = Check("claim_yield", "No month has much text and hardly a claim.", blocking=False)
LANGUAGE = Check("language", "Messages are in a language that the models serve.", blocking=False)

MUCH_TEXT = 10_000  # characters: about 1,700 words


def check_yield(messages: Sequence[Message], claims: Sequence[Claim]) -> CheckResult:
    """Name the months with less than one claim for each stretch of much text. The assistant's words do not count."""
    characters: Counter[str] = Counter()
    for message in messages:
        if message.role != "assistant":
            characters[month_of(message.said_at)] += len(message.text)
    found = Counter(month_of(claim.said_at) for claim in claims)
    barren = sorted(month for month, size in characters.items() if found[month] < size // MUCH_TEXT)
    return CheckResult.naming(CLAIM_YIELD, "Months with much text and few claims", barren)


def check_language(unread: Sequence[Message]) -> CheckResult:
    """Name the messages that no model could read."""
    rule = f"The models read English only, so claims are missed in {len(unread):,} of the messages"
    return CheckResult.naming(LANGUAGE, rule, [message.message_key for message in unread])
