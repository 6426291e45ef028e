"""Both passes of verification, where an LLM wrote the claims or makes the second pass."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel

from lumen_pipeline.claims.context import Turn, turns_of
from lumen_pipeline.claims.grounding import Refusal, check_grounding
from lumen_pipeline.claims.language import is_served
from lumen_pipeline.claims.llm.lines import abridged, heading, lead_up, line, openings
from lumen_pipeline.claims.person import speaks_of_self
from lumen_pipeline.claims.verify import REASONS, verify_claims
from lumen_pipeline.core.rows.claims import Claim, Verdict, Verification
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.language.dates import MONTHS, WEEKDAYS
from lumen_pipeline.models.classifier import PairClassifier
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.llm.task import Item, Task, read_prompt

# The source is shown from at least this far before the quote to as far after it. A grid lets claims share it.
MARGIN_BYTES = 450
NEARBY = 100
DATE = re.compile(rf"(?:\d\d? )?(?:{'|'.join(MONTHS)}) \d{{4}}|\b(?:19|20)\d\d\b")
FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
UNREAD = "only an LLM can check a translation, and none has"


class Check(BaseModel):
    verdict: Verdict


VERIFY = Task("verify", "verify", read_prompt(__package__, "verify"), Check, 12, activity="Checking claims")


def verify_with_llm(
    claims: Sequence[Claim], messages: Sequence[Message], llm: Llm, reader: PairClassifier, user: str
) -> list[Verification]:
    """One verdict for each claim, in the claims' order."""
    verdicts = llm_verdicts(claims, messages, llm, user)
    rest = [claim for claim in claims if claim.claim_id not in verdicts]
    verdicts |= {row.claim_id: row for row in verify_claims(rest, messages, reader, user)}
    return [verdicts[claim.claim_id] for claim in claims]


def llm_verdicts(claims: Sequence[Claim], messages: Sequence[Message], llm: Llm, user: str) -> dict[str, Verification]:
    """By claim id. A claim that is absent is left to the built-in model."""
    turns = turns_of(messages)
    people = defaultdict(set)
    for message in messages:
        if message.role == "user":
            people[message.conversation_key].add(message.voice(user))
    verdicts, grounded = {}, []
    for claim in sorted(claims, key=lambda claim: (claim.conversation_key, claim.position, claim.order)):
        if refusal := _ground(claim, turns.get(claim.message_key), people[claim.conversation_key], user):
            verdicts[claim.claim_id] = Verification(claim.claim_id, refusal.verdict, refusal.reason, None)
        else:
            grounded.append(claim)

    checks: Sequence[Check | None] = [None] * len(grounded)
    if llm.serves("verify"):
        firsts = openings(turns)
        replies = {turn.previous.message_key: turn.message for turn in turns.values() if turn.previous}
        sources = [(turns[c.message_key], firsts[c.message_key], replies.get(c.message_key)) for c in grounded]
        checks = llm.answers(VERIFY, [_item(c, *source, user) for c, source in zip(grounded, sources, strict=True)])
    for claim, check in zip(grounded, checks, strict=True):
        if check:
            verdicts[claim.claim_id] = Verification(claim.claim_id, check.verdict, REASONS.get(check.verdict), None)
        elif _is_translation(claim, turns[claim.message_key]):
            verdicts[claim.claim_id] = Verification(claim.claim_id, "unsupported", UNREAD, None)
    return verdicts


def _ground(claim: Claim, turn: Turn | None, people: set[str], user: str) -> Refusal | None:
    translated = turn is not None and _is_translation(claim, turn)
    if translated:
        # Only digits survive translation. Names, negation and doubt are left to the second pass.
        figures = " ".join(FIGURE.findall(DATE.sub("", claim.statement)))
        refusal = check_grounding(replace(claim, statement=figures, hedged=False), turn, people, user)
    else:
        refusal = check_grounding(claim, turn, people, user)
    if refusal or turn is None or claim.extractor is None:
        return refusal
    # An LLM may write "I" as someone else.
    own = claim.origin == "stated" and claim.subject == claim.speaker and (translated or speaks_of_self(claim.quote))
    if own and claim.speaker.casefold() not in claim.statement.casefold():
        return Refusal("misattributed", "the speaker was talking about themselves")
    return None


def _is_translation(claim: Claim, turn: Turn) -> bool:
    """A few words may be too few to tell the language by."""
    around = turn.message.text[max(claim.quote_start - NEARBY, 0) : claim.quote_end + NEARBY]
    return claim.extractor is not None and not (is_served(claim.quote) and is_served(around))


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
    context = (*lead_up(turn, user, 1), (name, line(message, shown, user)))
    return Item(question, tuple(sorted(origins)), heading(opening), context, group=opening.message_key)
