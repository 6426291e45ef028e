"""Verification, pass 1: the checks that need no model."""

import re
from dataclasses import dataclass

from lumen_pipeline.claims.context import Turn
from lumen_pipeline.claims.language import is_common, is_function_word
from lumen_pipeline.claims.markers import NEGATION, is_hedged, is_negated, numbers, ties
from lumen_pipeline.core.rows.claims import Claim, Verdict
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.language.dates import MONTHS, WEEKDAYS
from lumen_pipeline.language.relative_dates import resolve_dates

ROLES = {"stated": "user", "summary": "summary", "inferred": "assistant"}
NEARBY_LETTERS = 100
STEM = 5
# A capital that does not start the statement, or follow a label, marks a name.
NAME = re.compile(r"(?<!^)(?<![:.] )(?<![\w'’\"“-])[A-Z]\w+")
CAPITALISED = re.compile(r"(?<![\w'’-])[A-Z]\w+")
CALENDAR = {name.lower() for name in (*MONTHS, *WEEKDAYS)}
DENIED = re.compile(rf"{NEGATION.pattern}(?P<denied>(?: \w+){{1,2}})", re.IGNORECASE)
DENIAL = re.compile(
    r"(?:(?:not|n['’]t) (?:true|the case|as if|as though)|never said|\buntrue)(?: that)? $", re.IGNORECASE
)
ABSENCE = re.compile(r"\b(?:lack(?:s|ed|ing)?|absence of|missing|instead of|rather than)\b", re.IGNORECASE)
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
    nearby = " ".join([message.title or "", claim.subject, *(each.text for each in (*turn.context, message))])
    if ties(claim.statement) - ties(nearby, loosely=True):
        return Refusal("unsupported", "a family tie is not in the source")
    if not _numbers_backed(claim, message, nearby):
        return Refusal("unsupported", "a number is not in the source")
    # A cause or fix repeats the problem, which was told before the quote.
    if _adds_negation(claim, nearby if claim.kind == "causal" else claim.quote):
        return Refusal("unsupported", "the negation is not in the source")
    if _affirms_what_is_denied(claim, message.text):
        return Refusal("unsupported", "the source's negation is left out")
    if DENIAL.search(message.text, max(claim.quote_start - 40, 0), claim.quote_start):
        return Refusal("unsupported", "the speaker denies it")
    if claim.hedged and not is_hedged(claim.statement):
        return Refusal("overstated", "the speaker's doubt is left out")
    return None


def _adds_negation(claim: Claim, source: str) -> bool:
    """They are counted, since a second one turns a rule round. Whoever has quit something "no longer" does it."""
    statement = claim.statement.replace("no longer", "") if claim.marks_change else claim.statement
    return len(NEGATION.findall(statement)) > len(NEGATION.findall(source))


def _affirms_what_is_denied(claim: Claim, text: str) -> bool:
    """The stored text is read, since the quote may start just after the "not"."""
    denials = DENIED.finditer(text, max(claim.quote_start - NEARBY_LETTERS, 0), claim.quote_end)
    denied = [word for match in denials if match.end() > claim.quote_start for word in match["denied"].lower().split()]
    stems = [word.removesuffix("e")[:STEM] for word in denied if len(word) > 2 and not is_function_word(word)]
    affirmed = ABSENCE.split(claim.statement)[0]
    return not is_negated(claim.statement) and any(re.search(rf"\b{stem}", affirmed, re.I) for stem in stems)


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
    dated = (_dated(text, claim, message) for text in (message.text, claim.quote))
    known = " ".join([*people, claim.speaker, message.title or "", *dated])
    missing = _names(claim.statement)
    for text in (known, *(each.text for each in turn.history())):
        if not missing:
            break
        folded = text.casefold()
        missing = {name for name in missing if not _holds_name(folded, name)}
    return not missing


def _names(statement: str) -> set[str]:
    """The words with a capital, except ordinary ones that open a sentence."""
    words = {word.casefold() for word in CAPITALISED.findall(statement)}
    rare = {word for word in words if not (is_function_word(word) or is_common(word))}
    return rare | {name.casefold() for name in NAME.findall(statement)}


def _holds_name(text: str, name: str) -> bool:
    """As a whole word. A possessive may lack its apostrophe, and a month or weekday may be cut short."""
    forms = [name[:size] for size in range(3, len(name) + 1)] if name in CALENDAR else [re.escape(name)]
    return re.search(rf"(?<![^\W_])(?:{'|'.join(forms)})s?(?![^\W\d_])", text) is not None
