"""Read old beliefs against their stored sources once more."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from lumen_pipeline.claims.llm.prompts import abridged
from lumen_pipeline.claims.passages import Turn, turns_of
from lumen_pipeline.claims.verification import SUMMARY, premise_for, write_premise
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.text import counted
from lumen_pipeline.models.llm.task import Item, Task, read_prompt
from lumen_pipeline.query.memory import GroundedBelief
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.reflection.wording import dated, quoted
from lumen_pipeline.store.connection import fetch_all
from lumen_pipeline.store.parquet import from_arrow

BACKED = 0.5  # the nightly pass admits far less, since a refusal there loses the claim
TURN_BYTES = 600
LATEST_CLAIMS = (
    "FROM claims WHERE list_contains($ids, belief_id) "
    "QUALIFY row_number() OVER (PARTITION BY belief_id ORDER BY said_at DESC, claim_id) = 1"
)
THEIR_CONVERSATIONS = f"FROM messages WHERE conversation_key IN (SELECT conversation_key FROM ({LATEST_CLAIMS}))"
FAULTS = {
    "overstated": "which says less than that",
    "misattributed": "which may be about someone else",
    "withdrawn": "which was taken back in the same conversation",
    "unsupported": "which does not clearly say so",
}


class Audit(BaseModel):
    finding: Literal["stands", "overstated", "misattributed", "withdrawn", "unsupported"]


AUDIT = Task("audit", "reflect", read_prompt(__package__, "audit"), Audit, 12, activity="Auditing old beliefs")


def audit(tick: Tick, beliefs: Sequence[GroundedBelief]) -> None:
    given = {"ids": [belief.belief_id for belief in beliefs]}
    rows, messages = fetch_all(tick.home, [(LATEST_CLAIMS, given), (THEIR_CONVERSATIONS, given)])
    claims = dict(zip(rows["belief_id"].to_pylist(), from_arrow(Claim, rows), strict=True))
    turns = turns_of(from_arrow(Message, messages))
    upheld, cost = [], 0.0
    for belief in beliefs:
        claim = claims[belief.belief_id]
        turn = turns[claim.message_key]
        item = _item(claim, turn, list(turns.values()))
        asked = tick.tiers.consult(AUDIT, item, "local")
        finding = asked.answer.finding if asked.answer else _reread(tick, claim, turn)
        if finding in FAULTS:
            tick.think(
                "skeptic",
                "audit",
                f"{dated(belief, tick.zone)} rests on {quoted(claim.quote)}, {FAULTS[finding]}.",
                beliefs=[belief.belief_id],
                messages=item.origins,
                outcome="doubted",
                tier=asked.tier,
                cost=asked.cost,
            )
        else:
            upheld.append(belief)
            cost += asked.cost
    if upheld:
        tick.think(
            "skeptic",
            "audit",
            f"Read {counted(len(upheld), 'old belief')} against the source again, and found no fault. "
            f"The oldest is {dated(upheld[0], tick.zone)}.",
            beliefs=[belief.belief_id for belief in upheld],
            outcome="upheld",
            tier=tick.tiers.best("local"),
            cost=cost,
        )


def _reread(tick: Tick, claim: Claim, turn: Turn) -> str:
    """A belief is doubted only if its quote fails to back it both in its context and alone."""
    speaker = claim.speaker if claim.origin == "stated" else SUMMARY
    alone = write_premise([(speaker, claim.quote)])
    pairs = [(premise, claim.statement) for premise in (premise_for(claim, turn, tick.settings.user), alone)]
    readings = tick.models.verifier.classify(pairs, [turn.keys] * 2)
    if any(reading["verified"] >= BACKED for reading in readings):
        return "stands"
    return max(("unsupported", "overstated", "misattributed"), key=lambda fault: readings[0][fault])


def _item(claim: Claim, turn: Turn, turns: Sequence[Turn]) -> Item:
    message = turn.message
    replies = (each.message for each in turns if each.before and each.before.before is turn)
    around = {"before": turn.previous, "next": next((each for each in replies if each.role == message.role), None)}
    question = {
        "belief": claim.statement,
        "speaker": claim.speaker,
        "words": claim.quote,
        "message": message.text[max(0, claim.quote_start - TURN_BYTES) : claim.quote_end + TURN_BYTES],
        **{name: abridged(each.text, TURN_BYTES) for name, each in around.items() if each},
    }
    return Item(question, tuple(each.message_key for each in (message, *around.values()) if each))
