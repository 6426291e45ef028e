"""Both passes of verification with an LLM: for claims against their messages, and for sentences against their facts."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel

from lumen_pipeline.claims.llm.prompts import (
    abridged,
    context_lines,
    conversation_heading,
    first_messages,
    message_line,
)
from lumen_pipeline.claims.passages import Turn, turns_of
from lumen_pipeline.claims.third_person import speaks_of_self
from lumen_pipeline.claims.verification import (
    NAME,
    REASONS,
    Rejection,
    check_grounding,
    speakers_by_conversation,
    verify_claims,
)
from lumen_pipeline.core.rows.claims import Claim, Verdict, Verification
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.language.dates import MONTHS, WEEKDAYS
from lumen_pipeline.language.detection import is_english
from lumen_pipeline.language.markers import is_hedged, is_negated, numbers
from lumen_pipeline.models.cache import Origins
from lumen_pipeline.models.classifier import PairClassifier
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.llm.task import Item, Task, read_prompt

# The source is shown from at least this far before the quote to as far after it. A grid lets claims share it.
MARGIN_BYTES = 450
NEARBY = 100
DATE = re.compile(rf"(?:\d\d? )?(?:{'|'.join(MONTHS)}) \d{{4}}|\b(?:19|20)\d\d\b")
FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
UNCHECKED_TRANSLATION = "only an LLM can check a translation, and none has"

ADDRESS = re.compile(r"(?:\w+://|www\.|\w+@)\S*\w")


class Check(BaseModel):
    verdict: Verdict


class Backing(BaseModel):
    backed: bool


VERIFY = Task("verify", "verify", read_prompt(__package__, "verify"), Check, 12, activity="Checking claims")

CHECK_SENTENCE = Task("check", "verify", read_prompt(__package__, "sentences"), Backing, 10, activity="Checking pages")


def verify_with_llm(
    claims: Sequence[Claim], messages: Sequence[Message], llm: Llm, verifier: PairClassifier, user: str
) -> list[Verification]:
    """Return one verdict for each claim, in the claims' order."""
    verdicts = llm_verdicts(claims, messages, llm, user)
    rest = [claim for claim in claims if claim.claim_id not in verdicts]
    verdicts |= {row.claim_id: row for row in verify_claims(rest, messages, verifier, user)}
    return [verdicts[claim.claim_id] for claim in claims]


def llm_verdicts(claims: Sequence[Claim], messages: Sequence[Message], llm: Llm, user: str) -> dict[str, Verification]:
    """Return verdicts by claim id. A claim that has none is left to the built-in verifier."""
    turns = turns_of(messages)
    people = speakers_by_conversation(messages, user)
    verdicts, grounded = {}, []
    for claim in sorted(claims, key=lambda claim: (claim.conversation_key, claim.position, claim.order)):
        if rejection := _check_grounding(claim, turns.get(claim.message_key), people[claim.conversation_key], user):
            verdicts[claim.claim_id] = Verification(claim.claim_id, rejection.verdict, rejection.reason, None)
        else:
            grounded.append(claim)

    checks: Sequence[Check | None] = [None] * len(grounded)
    if llm.serves("verify"):
        firsts = first_messages(turns)
        replies = {turn.previous.message_key: turn.message for turn in turns.values() if turn.previous}
        sources = [(turns[c.message_key], firsts[c.message_key], replies.get(c.message_key)) for c in grounded]
        checks = llm.answers(VERIFY, [_item(c, *source, user) for c, source in zip(grounded, sources, strict=True)])
    for claim, check in zip(grounded, checks, strict=True):
        if check:
            verdicts[claim.claim_id] = Verification(claim.claim_id, check.verdict, REASONS.get(check.verdict), None)
        elif _is_translation(claim, turns[claim.message_key]):
            verdicts[claim.claim_id] = Verification(claim.claim_id, "unsupported", UNCHECKED_TRANSLATION, None)
    return verdicts


def check_sentences(
    llm: Llm, verifier: PairClassifier, cited: Sequence[tuple[str, list[str]]], origins: Origins
) -> list[bool | None]:
    """Return whether each sentence is backed by the facts that it cites, or None if the LLM has not answered."""
    grounded = [n for n, (sentence, facts) in enumerate(cited) if _is_grounded(sentence, " ".join(facts))]
    verdicts: list[bool | None]
    if llm.serves("verify"):
        items = [Item({"sentence": cited[n][0], "facts": cited[n][1]}, tuple(origins[n])) for n in grounded]
        verdicts = [answer.backed if answer else None for answer in llm.answers(CHECK_SENTENCE, items)]
    else:
        pairs = [(" ".join(cited[n][1]), cited[n][0]) for n in grounded]
        probabilities = verifier.classify(pairs, [origins[n] for n in grounded])
        verdicts = [each["verified"] >= verifier.threshold("verified") for each in probabilities]
    found = dict(zip(grounded, verdicts, strict=True))
    return [found.get(n, False) for n in range(len(cited))]


def _check_grounding(claim: Claim, turn: Turn | None, people: set[str], user: str) -> Rejection | None:
    translated = turn is not None and _is_translation(claim, turn)
    if translated:
        # Only digits survive translation. Names, negation and doubt are left to the second pass.
        figures = " ".join(FIGURE.findall(DATE.sub("", claim.statement)))
        rejection = check_grounding(replace(claim, statement=figures, hedged=False), turn, people, user)
    else:
        rejection = check_grounding(claim, turn, people, user)
    if rejection or turn is None or claim.extractor is None:
        return rejection
    # An LLM may write "I" as someone else.
    own = claim.origin == "stated" and claim.subject == claim.speaker and (translated or speaks_of_self(claim.quote))
    if own and claim.speaker.casefold() not in claim.statement.casefold():
        return Rejection("misattributed", "the speaker was talking about themselves")
    return None


def _is_translation(claim: Claim, turn: Turn) -> bool:
    """Return True if an LLM extracted the claim from another language. The quote alone may be too short to tell."""
    around = turn.message.text[max(claim.quote_start - NEARBY, 0) : claim.quote_end + NEARBY]
    return claim.extractor is not None and not (is_english(claim.quote) and is_english(around))


def _item(claim: Claim, turn: Turn, opening: Message, reply: Message | None, user: str) -> Item:
    message = turn.message
    step = MARGIN_BYTES * len(message.text) // len(message.text.encode())
    start, end = max(claim.quote_start // step - 1, 0) * step, (claim.quote_end // step + 2) * step
    shown = f"{'[…] ' if start else ''}{message.text[start:end]}{' […]' if end < len(message.text) else ''}"
    name = message.message_key if shown == message.text else f"{message.message_key} {start} {end}"
    origins = {*turn.keys, opening.message_key}
    question = {"claim": claim.statement}
    if claim.quote != message.text:
        question["quote"] = abridged(claim.quote)
    if message.said_on and DATE.search(claim.statement):
        question["said_on"] = f"{WEEKDAYS[message.said_on.weekday()]} {message.said_on}"
    if message.role == "assistant" and reply:
        question["reply"] = abridged(reply.text)
        origins.add(reply.message_key)
    context = (*context_lines(turn, user, 1), (name, message_line(message, shown, user)))
    return Item(question, tuple(sorted(origins)), conversation_heading(opening), context, group=opening.message_key)


def _is_grounded(sentence: str, facts: str) -> bool:
    return (
        all(name.casefold() in facts.casefold() for name in (*NAME.findall(sentence), *ADDRESS.findall(sentence)))
        and numbers(sentence) <= numbers(facts)
        and (is_negated(facts) or not is_negated(sentence))
        and (is_hedged(sentence) or not is_hedged(facts))
    )
