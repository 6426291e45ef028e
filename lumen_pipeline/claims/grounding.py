"""Verification, pass 1: the checks that need no model."""

import re
from dataclasses import dataclass
from itertools import islice

from lumen_pipeline.claims.context import Turn
from lumen_pipeline.claims.markers import is_hedged, is_negated, numbers
from lumen_pipeline.language.relative_dates import resolve_dates
from lumen_pipeline.rows.claims import Claim, Verdict
from lumen_pipeline.rows.evidence import Message

ROLES = {"stated": "user", "summary": "summary", "inferred": "assistant"}
NEARBY_TURNS = 3
# A capital that does not start the statement, or follow a label, marks a name.
NAME = re.compile(r"(?<!^)(?<![:.] )(?<![\w'’\"“-])[A-Z]\w+")
DENIAL = re.compile(
    r"(?:(?:not|n['’]t) (?:true|the case|as if|as though)|never said|\buntrue)(?: that)? $", re.IGNORECASE
)
GREETING = re.compile(r"\b(?:hi|hey|hello|dear|thanks|thank you|sorry|bye) \w+", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Refusal:
    verdict: Verdict
    reason: str


def check_grounding(claim: Claim, turn: Turn | None, people: set[str], user: str) -> Refusal | None:
    """`turn` holds the stored message, and `people` are those who speak in its conversation."""
    if turn is None or not claim.quote or turn.message.text[claim.quote_start : claim.quote_end] != claim.quote:
        return Refusal("unsupported", "the quote is not in the message")
    message = turn.message
    if message.role != ROLES[claim.origin] or message.voice(user) != claim.speaker:
        return Refusal("misattributed", "someone else said it")
    if _credits_listener(claim, people):
        return Refusal("misattributed", "it is about the listener, who did not say it")
    if not _names_backed(claim, turn, people):
        return Refusal("unsupported", "a name is not in the source")
    nearby = " ".join(
        [message.title or "", claim.subject, *(each.text for each in islice(turn.history(), NEARBY_TURNS))]
    )
    if not _numbers_backed(claim, message, nearby):
        return Refusal("unsupported", "a number is not in the source")
    # A cause or fix repeats the problem, which was told before the quote.
    if is_negated(claim.statement) and not is_negated(nearby if claim.kind == "causal" else claim.quote):
        return Refusal("unsupported", "the negation is not in the source")
    if DENIAL.search(message.text, max(claim.quote_start - 40, 0), claim.quote_start):
        return Refusal("unsupported", "the speaker denies it")
    if claim.hedged and not is_hedged(claim.statement):
        return Refusal("overstated", "the speaker's doubt is left out")
    return None


def _credits_listener(claim: Claim, people: set[str]) -> bool:
    """True if the statement leads with another speaker, and the quote does not tell of them by name.

    What one says to someone is hearsay about them: their facts come from their own words.
    """
    places = {name: match.start() for name in people if (match := _mention(name, claim.statement))}
    leading = min(places, key=lambda name: (places[name], name), default=claim.speaker)
    if leading == claim.speaker or claim.origin != "stated":
        return False
    told_of = rf"(?<!\w)(?<!, ){re.escape(leading)}(?:['’]s)? (?!(?:I|you|your)\b)\w"
    return not re.search(told_of, GREETING.sub("", claim.quote), re.IGNORECASE)


def _mention(name: str, text: str) -> re.Match[str] | None:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE)


def _dated(text: str, claim: Claim, message: Message) -> str:
    return resolve_dates(text, message.said_on, ahead=claim.frame == "plan") if message.said_on else text


def _numbers_backed(claim: Claim, message: Message, nearby: str) -> bool:
    if missing := numbers(claim.statement) - {1}:
        dated = (_dated(text, claim, message) for text in (message.text, claim.quote))
        missing -= numbers(f"{nearby} {''.join(dated)} {claim.speaker}")
    return not missing


def _names_backed(claim: Claim, turn: Turn, people: set[str]) -> bool:
    message = turn.message
    known = " ".join([*people, claim.speaker, message.title or "", _dated(claim.quote, claim, message)])
    missing = {name.casefold() for name in NAME.findall(claim.statement)}
    for text in (known, *(each.text for each in turn.history())) if missing else ():
        folded = text.casefold()
        missing = {name for name in missing if name not in folded}
        if not missing:
            break
    return not missing
