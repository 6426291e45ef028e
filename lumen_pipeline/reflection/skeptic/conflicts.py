"""Find the conflicts that the nightly pass missed.

That pass reads a few earlier neighbours of a claim, in one order, discounts pairs that are far apart in meaning, and
never sees a declared belief. This one does none of that, and makes up for it by wanting signs that agree.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lumen_pipeline.claims.llm.contradictions import JUDGE
from lumen_pipeline.claims.neighbours import anonymised
from lumen_pipeline.models.llm.task import Item
from lumen_pipeline.query.memory import GroundedBelief
from lumen_pipeline.reflection.meaning import oldest_first, standing, vectors_of, words_of
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.reflection.wording import dated
from lumen_pipeline.synthesis.markup import day

NEIGHBOURS, LEAST_SIMILARITY, CLOSE = 16, 0.2, 0.5
WORTH_A_LOOK, LIKELY, ALL_BUT_SURE = 0.5, 0.7, 0.99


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
        """That both are about the same thing, which is where the pair model errs."""
        same_topic = self.earlier.topic_id is not None and self.earlier.topic_id == self.later.topic_id
        return same_topic + bool(words_of(self.earlier).keys() & words_of(self.later)) + (self.similarity >= CLOSE)


def look_for_conflicts(tick: Tick, beliefs: Sequence[GroundedBelief]) -> None:
    pairs = list({pair.ids: pair for pair in _candidates(tick, beliefs)}.values())
    forward = _clashes(tick, [(pair.earlier, pair.later) for pair in pairs])
    suspects = [(pair, chance) for pair, chance in zip(pairs, forward, strict=True) if chance >= WORTH_A_LOOK]
    backward = _clashes(tick, [(pair.later, pair.earlier) for pair, _ in suspects])
    for (pair, chance), reverse in zip(suspects, backward, strict=True):
        if reverse >= WORTH_A_LOOK:
            _rule(tick, pair, min(chance, reverse))


def _candidates(tick: Tick, beliefs: Sequence[GroundedBelief]) -> Iterator[Pair]:
    known = {frozenset((each.earlier_belief_id, each.later_belief_id)) for each in tick.contradictions}
    everything = standing(tick)
    for subject in sorted({belief.subject.casefold() for belief in beliefs}):
        others = oldest_first(other for other in everything if other.subject.casefold() == subject)
        vectors, place = vectors_of(tick, others), {other.belief_id: n for n, other in enumerate(others)}
        for here in [place[belief.belief_id] for belief in beliefs if belief.belief_id in place]:
            alike = (vectors @ vectors[here]).round(3)
            for there in map(int, np.argsort(-alike, kind="stable")[: NEIGHBOURS + 1]):
                pair = Pair(others[min(here, there)], others[max(here, there)], float(alike[there]))
                is_new = here != there and frozenset(pair.ids) not in known
                if is_new and pair.similarity >= LEAST_SIMILARITY and _could_clash(tick, pair):
                    yield pair


def _could_clash(tick: Tick, pair: Pair) -> bool:
    """An intention denies no fact, and what one message says is meant to hold together."""
    first, second = (set(tick.messages_of([key])) for key in pair.ids)
    return (pair.earlier.frame == "plan") == (pair.later.frame == "plan") and first.isdisjoint(second)


def _clashes(tick: Tick, pairs: Sequence[tuple[GroundedBelief, GroundedBelief]]) -> list[float]:
    statements = [(anonymised(a.statement, a.subject), anonymised(b.statement, b.subject)) for a, b in pairs]
    origins = [tick.messages_of([a.belief_id, b.belief_id]) for a, b in pairs]
    return [each["update"] + each["direct"] for each in tick.models.pairs.classify(statements, origins)]


def _rule(tick: Tick, pair: Pair, chance: float) -> None:
    """An LLM has the last word, if there is one."""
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
        clashes = chance >= ALL_BUT_SURE or (chance >= LIKELY and pair.signs >= 2)
    if clashes:
        text = (
            f"{dated(earlier, tick.zone)} and {dated(later, tick.zone)} are both believed, and can hardly both be true."
        )
        tick.think(
            "skeptic", "conflict", text, beliefs=pair.ids, outcome="conflict", tier=ruling.tier, cost=ruling.cost
        )
