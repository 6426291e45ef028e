"""Score concerns under a profile. It is arithmetic alone, so it can be shown, and run ahead, for nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile

from lumen_pipeline.core.rows.reflection import Focus
from lumen_pipeline.core.settings.reflection import Profile
from lumen_pipeline.reflection.attention.concerns import Concern

PARTS = ("novelty", "tension", "staleness", "depth", "momentum", "interruption", "monotony")
REST, FULLY_STALE, TRAIN_OF_THOUGHT = timedelta(days=30), timedelta(days=180), timedelta(days=2)
WORTH_A_THOUGHT = 0.2
BONUS = 0.3
# The penalty on a topic from this many turns in a row, and from this many of the last eight.
IN_A_ROW = ((5, 0.5), (3, 0.3), (2, 0.15))
OF_THE_LAST_EIGHT = ((7, 0.85), (5, 0.45), (3, 0.2))
LEADERS, CROWDED, RESTLESS_NOVELTY = 15, 10, 0.7


@dataclass(frozen=True, slots=True)
class Scored:
    concern: Concern
    parts: dict[str, float]

    @property
    def score(self) -> float:
        return round(min(1.0, max(0.0, sum(self.parts.values()))), 3)


@dataclass(frozen=True)
class Attention:
    concerns: Sequence[Concern]
    name: str
    profile: Profile
    now: datetime

    def rank(self, turns: Sequence[Focus]) -> list[Scored]:
        """What is worth a thought after these turns, best first."""
        turns = [turn for turn in turns if turn.focused_at <= self.now]
        ranked = self._rank(turns, self.profile.novelty)
        # Momentum is meant to favour one topic, so it is no sign of crowding.
        leaders = sorted(ranked, key=lambda each: each.parts["momentum"] - each.score)[:LEADERS]
        crowds = Counter(each.concern.topic_id for each in leaders if each.concern.topic_id)
        if max(crowds.values(), default=0) >= CROWDED:
            return self._rank(turns, max(self.profile.novelty, RESTLESS_NOVELTY))
        return ranked

    def follow(self, turns: Sequence[Focus], tick: int = 0, situation: str = "") -> Iterator[tuple[Scored, Focus]]:
        """The turns that come after these, until nothing is worth a thought."""
        turns = list(turns)
        while ranked := self.rank(turns):
            best = ranked[0]
            turns.append(
                Focus(
                    tick=tick,
                    focused_at=self.now,
                    profile=self.name,
                    situation=situation,
                    about_kind=best.concern.kind,
                    about_id=best.concern.id,
                    covers=best.concern.covers,
                    topic_id=best.concern.topic_id,
                    thought_id=None,
                    score=best.score,
                    **best.parts,
                )
            )
            yield best, turns[-1]

    def _rank(self, turns: Sequence[Focus], novelty: float) -> list[Scored]:
        profile, now = self.profile, self.now
        weights = (novelty, (1 - profile.momentum) / 2, profile.boredom, (1 - novelty) * profile.depth)
        total = sum(weights) or 1.0
        last_turn = {key: turn.focused_at for turn in turns for key in turn.covers}
        train = [turn.topic_id for turn in turns[-8:] if now - turn.focused_at <= TRAIN_OF_THOUGHT]
        penalties = {topic: _monotony(train, topic) for topic in train if topic}
        scored = []
        for concern in self.concerns:
            seen = min(last_turn.get(key, datetime.min) for key in concern.covers)
            changed = min(concern.changed_at, now)
            if changed <= seen and now - seen < REST:
                continue
            staleness = min(1.0, (now - max(seen, changed)) / FULLY_STALE)
            features = (concern.novelty, concern.tension, staleness, concern.depth)
            carries_on = bool(train) and concern.topic_id is not None and concern.topic_id == train[-1]
            # Momentum dulls tension, so a conflict needs a way past it.
            breaks_in = not carries_on and concern.tension >= profile.interrupt
            parts = [weight * feature / total for weight, feature in zip(weights, features, strict=True)]
            parts += [BONUS * profile.momentum * carries_on, BONUS * (1 - profile.interrupt) * breaks_in]
            parts += [0.0 - penalties.get(concern.topic_id or "", 0.0)]
            scored.append(Scored(concern, {name: round(part, 3) for name, part in zip(PARTS, parts, strict=True)}))
        worthy = [each for each in scored if each.score >= WORTH_A_THOUGHT]
        return sorted(worthy, key=lambda each: (-each.score, each.concern.id))


def _monotony(train: Sequence[str | None], topic: str) -> float:
    in_a_row = len(list(takewhile(lambda each: each == topic, reversed(train))))
    counts = ((in_a_row, IN_A_ROW), (train.count(topic), OF_THE_LAST_EIGHT))
    return max((penalty for count, steps in counts for least, penalty in steps if count >= least), default=0.0)
