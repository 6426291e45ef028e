"""The stored source as it was typed, set out for the model that verifies a claim."""

from collections.abc import Iterable

from lumen_pipeline.claims.context import Turn
from lumen_pipeline.claims.passages import TITLE_WORDS, excerpt_of, first_words, prose, surroundings
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.evidence import Message

ASSISTANT = "Assistant"
SUMMARY = "Summary"


def write_premise(turns: Iterable[tuple[str, str]]) -> str:
    """Join (speaker, words) turns. No word is changed, so that no slip of the writer's can vouch for itself."""
    return " ".join(f"{speaker}: {' '.join(words.split())}" for speaker, words in turns if words)


def premise_for(claim: Claim, turn: Turn, user: str) -> str:
    """The quote as it stands in the stored message, with all that the writer saw around it."""
    message, text = turn.message, turn.message.text
    before, after = surroundings(prose(text[: claim.quote_start]), text[claim.quote_end :])
    gap = " " if after[:1].isalnum() else ""
    turns = [(_speaker(each, user), excerpt_of(each, turn)) for each in turn.context]
    turns.append((_speaker(message, user), f"{before} {text[claim.quote_start : claim.quote_end]}{gap}{after}"))
    premise = write_premise(turns)
    heading = [first_words(message.title, TITLE_WORDS)] if message.title else []
    if message.role == "summary":
        heading.append(f"the user is {claim.speaker}")
    # A project is often named only once, far above the quote.
    if claim.subject.casefold() not in f"{premise} {heading}".casefold() and _is_named(claim.subject, turn):
        heading.append(claim.subject)
    return f"({', '.join(heading)}) {premise}" if heading else premise


def _speaker(message: Message, user: str) -> str:
    return {"assistant": ASSISTANT, "summary": SUMMARY}.get(message.role) or message.voice(user)


def _is_named(subject: str, turn: Turn) -> bool:
    return any(subject.casefold() in message.text.casefold() for message in turn.history())
