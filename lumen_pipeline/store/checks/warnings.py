"""Signs that a result is poor though well formed. They stop nothing."""

from collections import Counter
from collections.abc import Sequence

from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.times import month_of
from lumen_pipeline.store.expectations import Check, Finding

ONE_THEME = Check("one_theme", "No topic looks like two.", blocking=False)
CLAIM_YIELD = Check("claim_yield", "No month has much text and hardly a claim.", blocking=False)
LANGUAGE = Check("language", "Messages are in a language that the models serve.", blocking=False)

MUCH_TEXT = 10_000  # characters: about 1,700 words


def split_topics(topic_ids: Sequence[str]) -> Finding:
    return Finding.naming(ONE_THEME, "Topics that look like two", topic_ids)


def low_yield(messages: Sequence[Message], claims: Sequence[Claim]) -> Finding:
    """Name the months with less than one claim for each stretch of much text. The assistant's words do not count."""
    characters: Counter[str] = Counter()
    for message in messages:
        if message.role != "assistant":
            characters[month_of(message.said_at)] += len(message.text)
    found = Counter(month_of(claim.said_at) for claim in claims)
    barren = sorted(month for month, size in characters.items() if found[month] < size // MUCH_TEXT)
    return Finding.naming(CLAIM_YIELD, "Months with much text and few claims", barren)


def foreign_text(unserved: Sequence[Message]) -> Finding:
    rule = f"The models read English only, so claims are missed in {len(unserved):,} of the messages"
    return Finding.naming(LANGUAGE, rule, [message.message_key for message in unserved])
