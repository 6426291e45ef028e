"""Important beliefs that nobody has mentioned for a long time."""

import math
from collections.abc import Iterator, Set
from datetime import datetime, timedelta

from lumen_pipeline.beliefs.confidence import Decay
from lumen_pipeline.beliefs.model import belief_at
from lumen_pipeline.core.rows.beliefs import BeliefVersion
from lumen_pipeline.core.rows.questions import Question
from lumen_pipeline.core.times import local_day
from lumen_pipeline.language.periods import window_of
from lumen_pipeline.reflection.questions.closing import closed_by_confirmation, closed_if_ended
from lumen_pipeline.reflection.questions.material import Held, Material
from lumen_pipeline.reflection.questions.plans import reported_outcome
from lumen_pipeline.reflection.questions.wording import ask_still, intent_of
from lumen_pipeline.reflection.questions.worth import importance, is_a_state, is_guessed, is_whole
from lumen_pipeline.synthesis.markup import month

KEPT_SHARE = 0.9
SHORTEST_SILENCE = 120  # days
LEAST_IMPORTANCE = 0.55
OF_A_PLAN = 0.7
CAME_UP_SINCE = 0.5


def fading_questions(material: Material, clock: datetime, decided: Set[str]) -> Iterator[Question]:
    """One that the user has `decided` on keeps its row, even if it would not be asked by this clock."""
    for held in material.beliefs.values():
        forced = bool(decided) and not decided.isdisjoint(material.ids("fading", [held]))
        lapse = _last_lapse(held, clock)
        if not (lapse or forced):
            continue
        weight = _weight(held, material)
        if weight < LEAST_IMPORTANCE and not forced:
            continue
        version, since, until = lapse or (held.now, held.said_at, None)
        left = belief_at(version, until or clock).confidence
        lost = 1 - left / version.fresh_confidence if version.fresh_confidence else 0.0
        # What was followed by news of a change has probably been overtaken, though nothing superseded it.
        overtaken = any(claim.marks_change for other in material.sequels(held) for claim in other.claims)
        worth = weight * (0.5 + min(lost, 0.3)) * (CAME_UP_SINCE if overtaken else 1)
        why = (
            f"It last came up in {month(local_day(version.last_confirmed_at, held.zone))}, and its confidence "
            f"has faded from {version.fresh_confidence:.0%} to {left:.0%}."
        )
        question = material.question("fading", [held], ask_still(held, material.user), why, worth, since)
        ended = closed_if_ended(question, held, material)
        if until and held.now.last_confirmed_at > version.last_confirmed_at and not ended:
            ended = closed_by_confirmation(question, held, until)
        yield ended or (held.now.frame == "plan" and reported_outcome(question, held, material, None)) or question


def _weight(held: Held, material: Material) -> float:
    if held.now.frame == "plan":
        undated = window_of(held.now.statement, held.said_on) is None
        meant = undated and held.clause and intent_of(held.clause) and is_whole(held)
        return max(OF_A_PLAN, importance(held, material)) if meant else 0.0
    return importance(held, material) if is_a_state(held) and not is_guessed(held) else 0.0


def _last_lapse(held: Held, clock: datetime) -> tuple[BeliefVersion, datetime, datetime | None] | None:
    """The last time that it went unsaid for too long: the belief then, from when, and until when."""
    until, said_at = held.now.valid_to, held.now.last_confirmed_at
    for version in reversed(held.versions):
        if version.last_confirmed_at < said_at:
            until, said_at = said_at, version.last_confirmed_at
        decay = Decay(version.decay_policy, version.decay_days, version.decay_amount)
        days = decay.days_until_below(version.fresh_confidence, max(1e-9, KEPT_SHARE * version.fresh_confidence))
        days = max(SHORTEST_SILENCE, days)
        if math.isfinite(days) and days <= ((until or clock) - said_at) / timedelta(days=1):
            return version, said_at + timedelta(days=math.floor(days)), until
    return None
