"""The stored source, written out for the model that verifies a claim."""

import re
from collections.abc import Sequence
from datetime import date

from lumen_pipeline.claims.context import Turn
from lumen_pipeline.claims.passages import first_words, last_words, prose
from lumen_pipeline.claims.person import SECOND_PERSON, name_the_user, second_to_first, to_third_person
from lumen_pipeline.language.relative_dates import resolve_dates
from lumen_pipeline.rows.claims import Claim
from lumen_pipeline.rows.evidence import Message

ASSISTANT = "Assistant"
SUMMARY = "Summary"
WORDS_BEFORE = 45
WORDS_AFTER = 12


def write_premise(
    turns: Sequence[tuple[str, str]], user: str | None = None, said_on: date | None = None, ahead: bool = False
) -> str:
    """Join (speaker, words) turns with "I" and "you" spelled out, since the model cannot track who is who."""
    people = {speaker for speaker, _ in turns if speaker not in (ASSISTANT, SUMMARY)} | ({user} if user else set())
    lines = []
    for speaker, words in turns:
        text = resolve_dates(words, said_on, ahead=ahead) if said_on else words
        text = name_the_user(text, user or "the user") if speaker == SUMMARY else text
        text = to_third_person(text, speaker, pronouns=False)
        listeners = people - {speaker}
        if len(listeners) == 1 and SECOND_PERSON.search(text):
            text = to_third_person(second_to_first(text), listeners.pop(), pronouns=False)
        lines.append(f"{speaker}: {text}")
    return " ".join(lines)


def premise_for(claim: Claim, turn: Turn, user: str) -> str:
    """The quote as it stands in the stored message, with the words around it."""
    message = turn.message
    before = last_words(prose(message.text[: claim.quote_start]), WORDS_BEFORE)
    after = first_words(re.split(r"(?<=[.!?\n])\s", message.text[claim.quote_end :], maxsplit=1)[0], WORDS_AFTER)
    quote = message.text[claim.quote_start : claim.quote_end]
    gap = " " if after[:1].isalnum() else ""
    turns = [(_speaker(message, user), " ".join(f"{before} {quote}{gap}{after}".split()))]
    room = WORDS_BEFORE - len(before.split())
    if turn.previous and room > 10 and (words := last_words(prose(turn.previous.text), room - 10)):
        turns.insert(0, (_speaker(turn.previous, user), words))
    premise = write_premise(turns, claim.speaker, message.said_on, claim.frame == "plan")
    heading = [message.title] if message.title else []
    # A project is often named only once, far above the quote.
    if claim.subject.casefold() not in f"{premise} {heading}".casefold() and _is_named(claim.subject, turn):
        heading.append(claim.subject)
    return f"({first_words(', '.join(heading), 20)}) {premise}" if heading else premise


def _speaker(message: Message, user: str) -> str:
    return {"assistant": ASSISTANT, "summary": SUMMARY}.get(message.role) or message.voice(user)


def _is_named(subject: str, turn: Turn) -> bool:
    return any(subject.casefold() in message.text.casefold() for message in turn.history())
