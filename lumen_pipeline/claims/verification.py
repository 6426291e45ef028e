"""Verify each claim against its stored message. Pass 1 checks it by rule, and pass 2 asks the verifier model."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from lumen_pipeline.claims.passages import (
    TITLE_WORDS,
    Turn,
    excerpt_of,
    first_words,
    per_message,
    prose,
    surroundings,
    turns_of,
)
from lumen_pipeline.core.rows.claims import Claim, Verdict, Verification
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.language.dates import MONTHS, WEEKDAYS
from lumen_pipeline.language.detection import is_function_word
from lumen_pipeline.language.markers import NEGATION, family_ties, is_hedged, is_negated, numbers
from lumen_pipeline.language.relative_dates import resolve_dates
from lumen_pipeline.language.words import in_dictionary
from lumen_pipeline.models.classifier import PairClassifier, Probabilities, calibrated

REASONS: dict[Verdict, str] = {
    "unsupported": "the model finds no support in the source",
    "overstated": "the model finds the source weaker than the claim",
    "misattributed": "the model finds that the source says it of someone else",
}
UNSURE = "the models are not sure enough that it is a lasting fact about the speaker"
DEFAULT_SCORE = 0.9  # for a claim that an LLM or another memory extracted

ROLES = {"stated": "user", "summary": "summary", "inferred": "assistant"}
NEARBY_LETTERS = 100
PREFIX_LENGTH = 5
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

ASSISTANT = "Assistant"
SUMMARY = "Summary"

_resolved, _folded = per_message(resolve_dates), per_message(str.casefold)
_ties_in, _numbers_in, _negations_in = per_message(family_ties), per_message(numbers), per_message(NEGATION.findall)


@dataclass(frozen=True, slots=True)
class Rejection:
    verdict: Verdict
    reason: str


def verify_claims(
    claims: Sequence[Claim], messages: Sequence[Message], verifier: PairClassifier, user: str
) -> list[Verification]:
    """Return one verdict for each claim, in the claims' order."""
    turns = turns_of(messages)
    people = speakers_by_conversation(messages, user)
    rejections = [
        check_grounding(claim, turns.get(claim.message_key), people[claim.conversation_key], user) for claim in claims
    ]
    grounded = [claim for claim, rejection in zip(claims, rejections, strict=True) if rejection is None]
    results = iter(
        verifier.classify(
            [(premise_for(claim, turns[claim.message_key], user), claim.statement) for claim in grounded],
            [turns[claim.message_key].keys for claim in grounded],
        )
    )
    return [
        Verification(claim.claim_id, rejection.verdict, rejection.reason, None)
        if rejection
        else _model_verdict(claim, next(results), verifier)
        for claim, rejection in zip(claims, rejections, strict=True)
    ]


def speakers_by_conversation(messages: Iterable[Message], user: str) -> defaultdict[str, set[str]]:
    people = defaultdict(set)
    for message in messages:
        if message.role == "user":
            people[message.conversation_key].add(message.voice(user))
    return people


def check_grounding(claim: Claim, turn: Turn | None, people: set[str], user: str) -> Rejection | None:
    """Run pass 1, and return the first check that the claim fails.

    `turn` holds the stored message, and `people` are those who speak in its conversation.
    """
    if turn is None or not claim.quote or turn.message.text[claim.quote_start : claim.quote_end] != claim.quote:
        return Rejection("unsupported", "the quote is not in the message")
    message = turn.message
    if message.role != ROLES[claim.origin] or message.voice(user) != claim.speaker:
        return Rejection("misattributed", "someone else said it")
    if _credits_listener(claim, people):
        return Rejection("misattributed", "it is about the listener, who did not say it")
    if not _names_backed(claim, turn, people):
        return Rejection("unsupported", "a name is not in the source")
    nearby = [message.title or "", claim.subject, *(each.text for each in (*turn.context, message))]
    if any(all(tie not in _ties_in(text, loosely=True) for text in nearby) for tie in family_ties(claim.statement)):
        return Rejection("unsupported", "a family tie is not in the source")
    if not _numbers_backed(claim, message, nearby):
        return Rejection("unsupported", "a number is not in the source")
    # A cause or fix repeats the problem, which was told before the quote.
    if _adds_negation(claim, nearby if claim.kind == "causal" else [claim.quote]):
        return Rejection("unsupported", "the negation is not in the source")
    if _affirms_what_is_denied(claim, message.text):
        return Rejection("unsupported", "the source's negation is left out")
    if DENIAL.search(message.text, max(claim.quote_start - 40, 0), claim.quote_start):
        return Rejection("unsupported", "the speaker denies it")
    if claim.hedged and not is_hedged(claim.statement):
        return Rejection("overstated", "the speaker's doubt is left out")
    return None


def write_premise(turns: Iterable[tuple[str, str]]) -> str:
    """Join (speaker, words) turns. No word is changed, so that a writer's mistake cannot confirm itself."""
    return " ".join(f"{speaker}: {' '.join(words.split())}" for speaker, words in turns if words)


def premise_for(claim: Claim, turn: Turn, user: str) -> str:
    """Return the verifier's premise: the stored quote, with all the context that the writer saw."""
    message, text = turn.message, turn.message.text
    before, after = surroundings(prose(text, claim.quote_start), text[claim.quote_end :])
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


def _model_verdict(claim: Claim, probabilities: Probabilities, verifier: PairClassifier) -> Verification:
    support = probabilities["verified"]
    if support < verifier.threshold("verified"):
        verdict = max(REASONS, key=lambda each: probabilities[each])
        return Verification(claim.claim_id, verdict, REASONS[verdict], support)
    certainty = calibrated(
        verifier.weights.card["calibration"], (DEFAULT_SCORE if claim.score is None else claim.score, support)
    )
    if certainty < verifier.threshold("certain"):
        return Verification(claim.claim_id, "unsupported", UNSURE, support)
    return Verification(claim.claim_id, "verified", None, support, certainty)


def _adds_negation(claim: Claim, sources: Sequence[str]) -> bool:
    """Return True if the statement has more negations than the sources.

    They are counted because a second one inverts a rule. A change may add "no longer", as in quitting something.
    """
    statement = claim.statement.replace("no longer", "") if claim.marks_change else claim.statement
    return len(NEGATION.findall(statement)) > sum(len(_negations_in(text)) for text in sources)


def _affirms_what_is_denied(claim: Claim, text: str) -> bool:
    """Return True if the statement drops a negation. Reads the message, as the quote may start after the "not"."""
    denials = DENIED.finditer(text, max(claim.quote_start - NEARBY_LETTERS, 0), claim.quote_end)
    denied = [word for match in denials if match.end() > claim.quote_start for word in match["denied"].lower().split()]
    stems = [word.removesuffix("e")[:PREFIX_LENGTH] for word in denied if len(word) > 2 and not is_function_word(word)]
    affirmed = ABSENCE.split(claim.statement)[0]
    return not is_negated(claim.statement) and any(re.search(rf"\b{stem}", affirmed, re.I) for stem in stems)


def _credits_listener(claim: Claim, people: set[str]) -> bool:
    """Return True if the statement is about another speaker, whom the quote only addresses.

    What is said to someone is hearsay about them: their facts come from their own words.
    """
    offsets = {name: match.start() for name in people if (match := _mention(name, claim.statement))}
    leading = min(offsets, key=lambda name: (offsets[name], name), default=claim.speaker)
    if leading == claim.speaker or claim.origin != "stated":
        return False
    told_of = rf"(?<!\w)(?<!, ){re.escape(leading)}(?:['’]s)? (?!(?:I|you|your)\b)\w"
    return not re.search(told_of, GREETING.sub("", claim.quote), re.IGNORECASE)


def _mention(name: str, text: str) -> re.Match[str] | None:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE)


def _dated_quote(claim: Claim, message: Message) -> str:
    return resolve_dates(claim.quote, message.said_on, ahead=claim.frame == "plan") if message.said_on else claim.quote


def _dated_message(claim: Claim, message: Message) -> str:
    return _resolved(message.text, message.said_on, ahead=claim.frame == "plan") if message.said_on else message.text


def _numbers_backed(claim: Claim, message: Message, nearby: Sequence[str]) -> bool:
    if missing := numbers(claim.statement) - {1}:
        missing -= numbers(f"{_dated_quote(claim, message)} {claim.speaker}")
    texts = [*nearby, _dated_message(claim, message)] if missing else []
    return all(any(number in _numbers_in(text) for text in texts) for number in missing)


def _names_backed(claim: Claim, turn: Turn, people: set[str]) -> bool:
    message = turn.message
    known = " ".join([*people, claim.speaker, message.title or "", _dated_quote(claim, message)]).casefold()

    def is_in_conversation(name: str) -> bool:
        texts = chain([_dated_message(claim, message)], (each.text for each in turn.history()))
        return any(_holds_name(_folded(text), name) for text in texts)

    return all(_holds_name(known, name) or is_in_conversation(name) for name in _names(claim.statement))


def _names(statement: str) -> set[str]:
    """Return the capitalised words, except dictionary words that open a sentence."""
    words = {word.casefold() for word in CAPITALISED.findall(statement)}
    rare = {word for word in words if not (is_function_word(word) or in_dictionary(word))}
    return rare | {name.casefold() for name in NAME.findall(statement)}


@lru_cache(maxsize=1024)
def _holds_name(text: str, name: str) -> bool:
    """Return True if the name is a whole word of the text. Allows a final "s", and a shortened month or weekday."""
    forms = [name[:size] for size in range(3, len(name) + 1)] if name in CALENDAR else [re.escape(name)]
    return re.search(rf"(?<![^\W_])(?:{'|'.join(forms)})s?(?![^\W\d_])", text) is not None


def _speaker(message: Message, user: str) -> str:
    return {"assistant": ASSISTANT, "summary": SUMMARY}.get(message.role) or message.voice(user)


def _is_named(subject: str, turn: Turn) -> bool:
    return any(subject.casefold() in _folded(message.text) for message in turn.history())
