"""Check each confident belief once more: for conflicts that the nightly run missed, and against its source.

The nightly run compares a claim with a few earlier neighbours, in one order, discounts pairs that are far apart in
meaning, and never sees a declared belief. The skeptic has none of those limits, so it demands several signs that agree.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel

from lumen_pipeline.claims.llm.contradictions import JUDGE
from lumen_pipeline.claims.llm.prompts import abridged
from lumen_pipeline.claims.neighbours import anonymised
from lumen_pipeline.claims.passages import Turn, turns_of
from lumen_pipeline.claims.verification import SUMMARY, premise_for, write_premise
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.text import counted
from lumen_pipeline.entities.mentions import USER_ID
from lumen_pipeline.models.llm.task import Item, Task, read_prompt
from lumen_pipeline.query.memory import GroundedBelief
from lumen_pipeline.reflection.beliefs import belief_words, dated, embed_beliefs, oldest_first, quoted, standing_beliefs
from lumen_pipeline.reflection.state import ParquetTable
from lumen_pipeline.reflection.tick import ReflectionTask, Tick
from lumen_pipeline.store.connection import fetch_all
from lumen_pipeline.store.parquet import from_arrow
from lumen_pipeline.synthesis.markup import day

CheckKind = Literal["conflicts", "audit"]
PER_TICK = 40
CONFIDENT = 0.5
OLD = timedelta(days=90)

NEIGHBOURS, MIN_SIMILARITY, CLOSE = 16, 0.2, 0.5
MIN_CONFLICT_SCORE, LIKELY, NEARLY_CERTAIN = 0.5, 0.7, 0.99

MIN_SUPPORT = 0.5  # the nightly run accepts much less, because a refusal there loses the claim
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


@dataclass(frozen=True, slots=True)
class Scrutiny:
    """One look of the skeptic at one belief."""

    belief_id: Annotated[str, "The belief."]
    kind: Annotated[Literal["conflicts", "audit"], "conflicts (with other beliefs) or audit (against its sources)."]
    checked_at: Annotated[datetime, "When, in UTC."]
    version: Annotated[str, "A digest of the belief's words and of the models that read them."]


SCRUTINIES = ParquetTable("scrutinies", Scrutiny)


@dataclass(frozen=True, slots=True)
class Pair:
    earlier: GroundedBelief
    later: GroundedBelief
    similarity: float

    @property
    def ids(self) -> tuple[str, str]:
        return self.earlier.belief_id, self.later.belief_id

    @property
    def signs(self) -> int:
        """How many signs show that both beliefs are about the same thing, which is where the pair model errs."""
        same_topic = self.earlier.topic_id is not None and self.earlier.topic_id == self.later.topic_id
        return (
            same_topic + bool(belief_words(self.earlier).keys() & belief_words(self.later)) + (self.similarity >= CLOSE)
        )


class AuditReply(BaseModel):
    finding: Literal["stands", "overstated", "misattributed", "withdrawn", "unsupported"]


AUDIT = Task("audit", "reflect", read_prompt(__package__, "audit"), AuditReply, 12, activity="Auditing old beliefs")


def audit_beliefs(tick: Tick) -> int:
    """Check a bounded number of beliefs that have not been checked yet. Return the number of checks on record."""
    checks = {(row.belief_id, row.kind): row for row in SCRUTINIES.read(tick.home) if row.belief_id in tick.beliefs}
    for kind, waiting in _unchecked(tick).items():
        if chosen := waiting[:PER_TICK]:
            (_check_sources if kind == "audit" else _check_conflicts)(tick, chosen)
            checks |= {(b.belief_id, kind): Scrutiny(b.belief_id, kind, tick.now, _version(tick, b)) for b in chosen}
    SCRUTINIES.write(tick.home, checks.values())
    return len(checks)


def _unchecked(tick: Tick) -> dict[CheckKind, list[GroundedBelief]]:
    """Return the beliefs that await each kind of check.

    One check is enough, because a later belief is compared with this one when its own turn comes.
    """
    done = {(row.belief_id, row.kind): row.version for row in SCRUTINIES.read(tick.home)}
    confident = [belief for belief in standing_beliefs(tick) if belief.confidence >= CONFIDENT]
    # What was said in two conversations is hardly a misreading.
    old = [b for b in confident if b.evidence and b.witnesses == 1 and tick.now - b.last_confirmed_at >= OLD]
    wanted: dict[CheckKind, list[GroundedBelief]] = {"conflicts": confident, "audit": oldest_first(old)}
    return {
        kind: [belief for belief in beliefs if done.get((belief.belief_id, kind)) != _version(tick, belief)]
        for kind, beliefs in wanted.items()
    }


def _version(tick: Tick, belief: GroundedBelief) -> str:
    return content_hash(belief.statement, tick.models_version)


def _check_conflicts(tick: Tick, beliefs: Sequence[GroundedBelief]) -> None:
    """Judge the pairs that the pair model takes for a conflict in both orders."""
    pairs = list({pair.ids: pair for pair in _candidates(tick, beliefs)}.values())
    forward = _conflict_scores(tick, [(pair.earlier, pair.later) for pair in pairs])
    suspects = [(pair, score) for pair, score in zip(pairs, forward, strict=True) if score >= MIN_CONFLICT_SCORE]
    backward = _conflict_scores(tick, [(pair.later, pair.earlier) for pair, _ in suspects])
    for (pair, score), reverse in zip(suspects, backward, strict=True):
        if reverse >= MIN_CONFLICT_SCORE:
            _judge_pair(tick, pair, min(score, reverse))


def _candidates(tick: Tick, beliefs: Sequence[GroundedBelief]) -> Iterator[Pair]:
    known = {frozenset((each.earlier_belief_id, each.later_belief_id)) for each in tick.contradictions}
    everything = standing_beliefs(tick)
    for subject in sorted({belief.subject.casefold() for belief in beliefs}):
        # A correction has its entity's name as its subject, unlike the statements on the same matter.
        about = {belief.entity_id for belief in beliefs if belief.subject.casefold() == subject} - {None, USER_ID}
        others = oldest_first(
            each for each in everything if each.subject.casefold() == subject or each.entity_id in about
        )
        vectors, position = embed_beliefs(tick, others), {other.belief_id: n for n, other in enumerate(others)}
        for here in [position[belief.belief_id] for belief in beliefs if belief.belief_id in position]:
            similarities = (vectors @ vectors[here]).round(3)
            for there in map(int, np.argsort(-similarities, kind="stable")[: NEIGHBOURS + 1]):
                pair = Pair(others[min(here, there)], others[max(here, there)], float(similarities[there]))
                is_new = here != there and frozenset(pair.ids) not in known
                if is_new and pair.similarity >= MIN_SIMILARITY and _could_conflict(tick, pair):
                    yield pair


def _could_conflict(tick: Tick, pair: Pair) -> bool:
    """Return False for a plan against a fact, two beliefs from one message, or two people's or projects' beliefs."""
    if len({pair.earlier.entity_id, pair.later.entity_id} - {None, USER_ID}) > 1:
        return False
    first, second = (set(tick.messages_of([key])) for key in pair.ids)
    return (pair.earlier.frame == "plan") == (pair.later.frame == "plan") and first.isdisjoint(second)


def _conflict_scores(tick: Tick, pairs: Sequence[tuple[GroundedBelief, GroundedBelief]]) -> list[float]:
    statements = [(anonymised(a.statement, a.subject), anonymised(b.statement, b.subject)) for a, b in pairs]
    origins = [tick.messages_of([a.belief_id, b.belief_id]) for a, b in pairs]
    return [each["update"] + each["direct"] for each in tick.models.pairs.classify(statements, origins)]


def _judge_pair(tick: Tick, pair: Pair, score: float) -> None:
    """Write a thought if the pair conflicts. An LLM decides, if there is one."""
    earlier, later = pair.earlier, pair.later
    question = {
        "earlier": earlier.statement,
        "later": later.statement,
        "days": [day(earlier.valid_from, tick.zone), day(later.valid_from, tick.zone)],
        "words": later.evidence[0].quote if later.evidence else later.statement,
    }
    ruling = tick.tiers.consult(JUDGE, Item(question, tick.messages_of(pair.ids)))
    if ruling.answer:
        clashes = ruling.answer.relation in ("update", "direct")
    else:
        clashes = score >= NEARLY_CERTAIN or (score >= LIKELY and pair.signs >= 2)
    if clashes:
        text = (
            f"{dated(earlier, tick.zone)} and {dated(later, tick.zone)} are both believed, and can hardly both be true."
        )
        tick.think(
            "skeptic", "conflict", text, beliefs=pair.ids, outcome="conflict", tier=ruling.tier, cost=ruling.cost
        )


def _check_sources(tick: Tick, beliefs: Sequence[GroundedBelief]) -> None:
    """Read each belief against its latest quote, and write a thought for each fault and one for the rest."""
    given = {"ids": [belief.belief_id for belief in beliefs]}
    rows, messages = fetch_all(tick.home, [(LATEST_CLAIMS, given), (THEIR_CONVERSATIONS, given)])
    claims = dict(zip(rows["belief_id"].to_pylist(), from_arrow(Claim, rows), strict=True))
    turns = turns_of(from_arrow(Message, messages))
    upheld, cost = [], 0.0
    for belief in beliefs:
        claim = claims[belief.belief_id]
        turn = turns[claim.message_key]
        item = _audit_item(claim, turn, list(turns.values()))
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
    """Return the verifier's finding. A belief is doubted only if its quote fails both in its context and alone."""
    speaker = claim.speaker if claim.origin == "stated" else SUMMARY
    alone = write_premise([(speaker, claim.quote)])
    pairs = [
        (premise, claim.statement) for premise in (premise_for(claim.as_written(), turn, tick.settings.user), alone)
    ]
    readings = tick.models.verifier.classify(pairs, [turn.keys] * 2)
    if any(reading["verified"] >= MIN_SUPPORT for reading in readings):
        return "stands"
    return max(("unsupported", "overstated", "misattributed"), key=lambda fault: readings[0][fault])


def _audit_item(claim: Claim, turn: Turn, turns: Sequence[Turn]) -> Item:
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


AUDIT_TASK = ReflectionTask(
    is_due=lambda tick: any(_unchecked(tick).values()),
    # A thought may be forgotten for a single shared word, so every belief is checked again.
    forget=lambda home, _: SCRUTINIES.clear(home),
)
