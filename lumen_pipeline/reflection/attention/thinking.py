"""Turn the concern that has won attention into a thought."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from random import Random

import numpy as np

from lumen_pipeline.core.rows.reflection import Focus, Thought, Tier
from lumen_pipeline.core.settings.reflection import Mix
from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.query.memory import GroundedBelief
from lumen_pipeline.reflection.attention.arithmetic import WAYS, Idea, Matter
from lumen_pipeline.reflection.attention.concerns import Concern
from lumen_pipeline.reflection.attention.pondering import ponder
from lumen_pipeline.reflection.attention.scoring import Scored
from lumen_pipeline.reflection.meaning import RARE, holders_of, named, standing, vectors_of, words_of
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.reflection.tiers import tier_for

MOST_RELATED = 5
ALIKE = 0.35


class Thinker:
    def __init__(self, tick: Tick, mix: Mix) -> None:
        self._tick, self._mix = tick, mix

    def think(self, winner: Scored, turns: Sequence[Focus]) -> Thought | None:
        """None when all that can be said of it has been said."""
        tick, concern = self._tick, winner.concern
        matter = self._matter(concern)
        ways = self._ways(concern, sum(turn.about_id == concern.id for turn in turns))
        idea, asked, shown = ponder(matter, ways[0], tier_for(winner.score))
        if asked.answer and not idea:
            tick.warnings.append(f"A {asked.tier} model's thought went beyond its facts, and was thrown away")
        said = {thought.text for thought in tick.thoughts}
        ideas: list[tuple[str, Idea | None, Tier]] = [(ways[0], idea, asked.tier)]
        ideas += [(way, WAYS[way](matter), "arithmetic") for way in ways]
        for way, idea, tier in ideas:
            if idea and idea.text not in said:
                return tick.think(
                    "attention",
                    way,
                    idea.text,
                    about=(concern.kind, concern.id),
                    beliefs=idea.belief_ids,
                    messages=concern.message_keys if tier == "arithmetic" else shown,
                    parent=self._parent(concern, turns),
                    outcome=idea.outcome,
                    question=idea.question,
                    tier=tier,
                    cost=asked.cost,
                    score=winner.score,
                )
        return None

    def _ways(self, concern: Concern, times_before: int) -> list[str]:
        """In an order drawn by the mix, and the same on every machine. A conflict is looked at first."""
        if concern.kind != "belief":
            return ["review"]
        random = Random(f"{concern.id} {times_before}")
        draws = {way: random.random() ** (1 / weight) for way, weight in self._mix if weight}
        ways = sorted(draws, key=lambda way: -draws[way])
        in_conflict = len(concern.belief_ids) > 1
        return list(dict.fromkeys(["critique", *ways])) if in_conflict else ways

    def _parent(self, concern: Concern, turns: Sequence[Focus]) -> str | None:
        """The last thought on the same matter, or else the one before it in a train on one topic."""
        for thought in reversed(self._tick.thoughts):
            if thought.about_id in concern.covers and thought.outcome != "upheld":
                return thought.thought_id
        return turns[-1].thought_id if turns and concern.topic_id and turns[-1].topic_id == concern.topic_id else None

    def _matter(self, concern: Concern) -> Matter:
        tick, (beliefs, vectors) = self._tick, self._known
        own = next((named(tick, tick.beliefs[key]) for key in concern.belief_ids if key in tick.beliefs), None)
        if own is None or not beliefs:
            return Matter(tick, concern, [], [])
        alike = (vectors @ vectors_of(tick, [own])[0]).round(3)
        nearest = np.argsort(-alike, kind="stable")[: MOST_RELATED + len(concern.belief_ids)]
        related = [beliefs[n] for n in nearest if alike[n] >= ALIKE and beliefs[n].belief_id not in concern.belief_ids]
        rare = {stem for stem in words_of(own) if self._holders[stem] <= RARE}
        return Matter(tick, concern, related, [other for other in related if not rare.isdisjoint(words_of(other))])

    @cached_property
    def _holders(self) -> Counter[str]:
        return holders_of(self._known[0])

    @cached_property
    def _known(self) -> tuple[list[GroundedBelief], Vectors]:
        beliefs = standing(self._tick)
        return beliefs, vectors_of(self._tick, beliefs)
